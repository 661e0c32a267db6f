import random

import pytest

from tiers.text import gist


@pytest.mark.parametrize(
    ("prompts", "expected"),
    [
        (["continue", "Yes, go ahead please", "Why is the cart total wrong?"], "Why is the cart total wrong?"),
        (["/clear", "/review the retry logic"], "/review the retry logic"),
        (["/release patch", "approved"], "/release patch"),
        (["/etc/hosts is ignored"], "/etc/hosts is ignored"),
        (["Base directory for this skill: /x\n\nDo things well", "Fix the login"], "Fix the login"),
        (
            ["Implement the following plan:\n\n# Plan: Cache prices\n\n## Context\n\nEach page asks **twice**."],
            "Cache prices; Each page asks twice.",
        ),
        (["[Image #1] the `Save` button overlaps\n```\ntrace\n```"], "the Save button overlaps"),
        (["```\nKeyError: total\n```"], "KeyError: total"),
        (["Delete src/**/*.pyc and __init__.py"], "Delete src/**/*.pyc and __init__.py"),
        (["好的", "修复登录页面的错误"], "修复登录页面的错误"),
        (["ok, back to main", "Rebase, then ship it when CI passes", "Sort the shelves"], "Sort the shelves"),
        (["2 sounds like the cheap one", "2 totals are wrong"], "2 totals are wrong"),
        (["The export fails:\\\nno such file"], "The export fails: no such file"),
        ([], ""),
    ],
)
def test_the_request_is_the_first_turn_that_stands_alone(prompts, expected):
    assert gist.request(prompts) == expected


FOUND = "The total was rounded twice, in cart.py and in tax.py."


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([FOUND, "Done. Committed and pushed."], FOUND),
        ([FOUND, "Let me check the remaining callers of the rounding helper."], FOUND),
        ([f"Perfect! {FOUND} Should the invoice export round the same way?"], FOUND),
        (
            ["## Summary\n\n| a | b |\n|---|---|\n\n**Changes:**\n- ✅ Moved [rounding](http://x/y) to `money.py`"],
            "Moved rounding to money.py",
        ),
        ([FOUND, "Both are patched in 2.4, tax.py too.", "Sure!"], f"{FOUND} Both are patched in 2.4, tax.py too."),
        ([FOUND, "API Error: 529 the upstream server is overloaded, retry later"], FOUND),
        ([FOUND, "Now update the invoice exporter to call the shared rounding helper."], FOUND),
        ([FOUND, "I now have a complete picture of the invoice exporter and its helpers."], FOUND),
        ([f"Good catch. You're right: {FOUND}"], FOUND),
        ([f"## Step 3: Verify totals\n\n**Findings**\n\n[████░░] 60%\n{FOUND}"], FOUND),
        (["Done."], "Done."),
        (["It is 42."], "It is 42."),
        ([], ""),
    ],
)
def test_the_outcome_is_the_latest_reply_that_reports_something(replies, expected):
    assert gist.outcome(replies) == expected


def test_any_text_gives_one_line_within_its_room():
    pieces = ["```", "\n", "\r", "**", "# ", "- ", "[a](b)", "word ", "价格", "|", "?", ". ", "/x ", "Done", ":"]
    rng = random.Random(1)
    for _ in range(500):
        text, room = "".join(rng.choices(pieces, k=rng.randrange(40))), rng.randrange(1, 60)
        for line in (gist.request([text], room), gist.outcome([text], room)):
            assert len(line) <= room
            assert line == " ".join(line.split())


def test_what_was_done_comes_before_the_checks_that_passed():
    checks = "All 40 tests pass. The only failure is a pre-existing one."
    done = "Migrations now order tables before the views that read from them."
    assert gist.outcome([f"{checks}\n\n{done}"]) == done
    assert gist.outcome([checks]) == checks

"""Which tier answers, and what the reply then holds."""

import json

import pytest
from homes import NOW, terminal
from hypothesis import given
from hypothesis import strategies as st

from recall_skill import Recall, RecallError


@pytest.fixture
def lived_in(home):
    home.memory("[meta] Episode tags (canonical): billing, garden", "The wiki listens on port 7070.")
    home.session("2026-04-01 09:00", "Why is the total wrong?", "Each line was rounded; now only the sum is.")
    home.episode("2026-04-01 09:00", "Fixed the rounding of totals.", "billing")
    home.session("2026-04-08 10:00", "Move the wiki.", terminal("rsync -a wiki/ birch:", "sent 81 files"), "Moved.")
    home.episode("2026-04-08 10:00", "Moved the wiki to a new host; billing can wait.", "servers")
    return home


def tiers(reply):
    return [step.tier for step in reply.trail]


@pytest.mark.parametrize(
    ("question", "tier", "trail"),
    [
        ("which port does the wiki listen on?", "L0", ["L0"]),
        ("what did we do about billing?", "L2", ["L0", "L2", "L3", "L5"]),
        ("when did we fix the rounding?", "L2.5", ["L0", "L2.5", "L3", "L5"]),
        ("the wiki host two weeks ago", "L3", ["L0", "L1", "L3", "L5"]),
        ("rsync to birch", "L4", ["L0", "L2.5", "L4", "L5"]),
        ("rsync -a wiki/ birch:", "L4", ["L4", "L5"]),
    ],
)
def test_the_cheapest_sure_tier_answers_and_each_read_is_a_row(lived_in, question, tier, trail):
    reply = lived_in.ask(question)
    assert (reply.outcome, reply.stop, reply.tier, tiers(reply)) == ("answer", "confident", tier, trail)
    assert lived_in.events() == [(f"recall:{step.tier}", step.results) for step in reply.trail]


def test_a_theme_gives_no_hit_for_a_passing_mention(lived_in):
    assert [str(hit.date) for hit in lived_in.ask("billing").hits] == ["2026-04-01"]


def test_an_episodes_answer_carries_the_real_words(lived_in):
    hit = lived_in.ask("when did we fix the rounding?").hits[0]
    assert (hit.source, hit.session) == ("episodes/2026-04-01.md", "20260401_090000_ab12cd")
    assert "now only the sum is" in hit.text


def test_the_meta_entry_is_never_a_hit(lived_in):
    assert lived_in.ask("canonical episode tags").outcome == "nothing"


def test_what_happened_never_stops_at_hot_memory(lived_in):
    reply = lived_in.ask("when did the wiki listen on port 7070?")
    assert (reply.outcome, reply.tier) == ("candidates", "L0")
    assert "L4" in tiers(reply)


def test_deep_reads_on_and_strict_stops_at_a_plateau(lived_in):
    assert {"L0", "L2.5", "L4"} <= set(tiers(lived_in.ask("which port does the wiki listen on?", deep=True)))
    strict = lived_in.ask("was the wiki cheaper?", strict_gate=True)
    assert (strict.stop, "L4" in tiers(strict)) == ("plateau", False)
    assert "L4" in tiers(lived_in.ask("was the wiki cheaper?"))


def test_the_threshold_is_a_setting(lived_in):
    lived_in.write("recall.toml", "confident = 0.999")
    assert lived_in.ask("which port does the wiki listen on?").outcome == "candidates"


@pytest.mark.parametrize("others", [0, 2])
@pytest.mark.parametrize("store", ["hot", "episode", "transcript"])
def test_on_day_one_all_the_words_are_an_answer_and_half_a_hit(home, store, others):
    texts = ["The boiler pressure drops overnight.", "Book a dentist.", "Renew the passport."][: others + 1]
    for day, text in enumerate(texts, start=1):
        if store == "hot":
            home.memory(*texts)
        else:
            (home.episode if store == "episode" else home.session)(f"2026-04-0{day} 09:00", text)
    assert home.ask("boiler pressure").outcome == "answer"
    half = home.ask("boiler pressure valve warranty")
    assert (half.outcome, texts[0] in half.hits[0].text) == ("candidates", True)


def test_the_reply_as_json(lived_in):
    reply = json.loads(json.dumps(lived_in.ask("sent 81 files").to_dict()))
    assert list(reply) == ["schema", "outcome", "confidence", "tier", "stop", "hits", "trail", "searched", "warnings"]
    assert reply["hits"][0] | {"text": ""} == {
        "tier": "L4",
        "date": "2026-04-08",
        "session": "20260408_100000_ab12cd",
        "source": "sessions/20260408_100000_ab12cd.jsonl",
        "line": 4,
        "text": "",
        "quoted": True,
        "platform": "cli",
        "resume": "hermes --resume 20260408_100000_ab12cd",
    }
    assert list(reply["trail"][0]) == ["tier", "results", "confidence", "ms"]
    assert reply["searched"] == {"episodes": 2, "sessions": 2, "first": "2026-04-01", "last": "2026-04-08"}


def test_an_empty_home_says_how_to_fill_it(home):
    reply = home.ask("anything")
    assert reply.outcome == "nothing"
    assert "recall import" in reply.warnings[0]


def test_reasons_name_what_is_missing_and_why_the_gate_stopped(lived_in):
    reasons = lived_in.ask("rsync birch quota").reasons
    assert "“quota”" in reasons.doubt
    assert "0.7" in reasons.stopped or "0.1" in reasons.stopped


@pytest.mark.parametrize(
    "options", [{"limit": 0}, {"budget": -1}, {"since": "soon"}, {"since": "today", "until": "yesterday"}]
)
def test_bad_arguments(lived_in, options):
    with pytest.raises(RecallError, match=next(iter(options))):
        lived_in.ask("wiki", **options)


def test_any_text_is_a_question_and_the_reply_keeps_its_promises(lived_in):
    for day in range(10, 18):
        lived_in.session(f"2026-04-{day} 09:00", "The wiki is slow. " * day * 9, "Cache the wiki's pages.")
    recall = Recall(lived_in.path)
    pieces = st.text(st.characters(), max_size=8) | st.sampled_from(
        [
            "wiki",
            "billing",
            "yesterday",
            "in April",
            '"',
            "`",
            "Error: ",
            "when did we last",
            "/a/b",
            "--x",
            "\n",
            "\ud83d",
        ]
    )

    @given(st.lists(pieces, max_size=8), st.integers(1, 6), st.integers(1, 3000), st.booleans())
    def check(parts, limit, budget, exact):
        reply = recall.ask(" ".join(parts) + " .", now=NOW, limit=limit, budget=budget, exact=exact)
        assert len(reply.hits) <= limit
        assert sum(len(hit.text) for hit in reply.hits) <= budget
        assert (reply.outcome == "answer") == (reply.confidence >= 0.7)
        assert (reply.outcome == "nothing") == (not reply.hits)
        sessions = [hit.session for hit in reply.hits if hit.session]
        assert len(sessions) == len(set(sessions))

    check()

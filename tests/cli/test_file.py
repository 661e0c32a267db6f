"""`recall file`: the conversations that changed a file."""

import json

import pytest
from agent_logs import Tool
from coding import KILN, SHOP, asks, coded, commits, edits, tells
from homes import run, tool_use

from recall_skill.caller import Caller
from recall_skill.hosts import tool
from tiers.home.location import find_home
from tiers.reader import Reader

WORKTREE = f"{KILN}/.worktrees/cones"


def changed(*arguments):
    return [one["session"][:4] for one in run("file", *arguments, "--json").json["changes"]]


@pytest.fixture
def used(home):
    def change(start, day, cwd, path, *more):
        talk = [asks("Lower the firing heat"), edits(f"{cwd}/{path}"), *more, tells("It now fires at cone five.")]
        coded(home, start, f"2026-04-{day}T09:00", talk, cwd=cwd)

    change("aaaa", 10, KILN, "src/glaze.py", commits("Fire at cone five"), commits("Tidy the shelves"))
    change("bbbb", 11, WORKTREE, "src/glaze.py")
    change("cccc", 12, SHOP, "src/glaze.py")
    change("dddd", 13, KILN, "tests/glaze.py")
    looked = Tool("cat src/glaze.py", "HEAT = 5"), edits(f"{KILN}/src/glaze.py", failed=True)
    coded(home, "eeee", "2026-04-14T09:00", [asks("Is src/glaze.py fine?"), *looked, tells("src/glaze.py is fine.")])
    return home


def test_when_by_whom_at_what_request_and_with_what_conclusion(used):
    assert run("file", "glaze.py", "--until", "2026-04-10") == (
        0,
        "2026-04-10, Friday (kiln · cones · claude-code · aaaa0000)\n"
        "  Asked: Lower the firing heat\n"
        "  Outcome: It now fires at cone five.\n"
        "  Committed: Fire at cone five\n"
        "  Changed: src/glaze.py\n",
        "",
    )
    assert used.events() == [("recall:L4", 1)]


@pytest.mark.parametrize(
    ("typed", "sessions"),
    [
        ("glaze.py", "dddd cccc bbbb aaaa"),
        ("src/glaze.py", "cccc bbbb aaaa"),
        (f"{KILN}/src/glaze.py", "bbbb aaaa"),
        (f"{WORKTREE}/src/glaze.py", "bbbb aaaa"),
        (f"./glaze.py --cwd {KILN}/src", "bbbb aaaa"),
        (f"../tests/glaze.py --cwd {KILN}/src", "dddd"),
        ("glaze.py --project shop", "cccc"),
        ("glaze.py --limit 2", "dddd cccc"),
        ("laze.py", ""),
    ],
)
def test_ways_to_name_it(used, typed, sessions):
    assert changed(*typed.split()) == sessions.split()


def test_a_file_of_this_folder_means_that_one_in_any_checkout(used, tmp_path, monkeypatch):
    for folder in (".git", "src"):
        (tmp_path / "kiln" / folder).mkdir(parents=True)
    (tmp_path / "kiln/src/glaze.py").touch()
    monkeypatch.chdir(tmp_path / "kiln/src")
    assert changed("glaze.py") == ["bbbb", "aaaa"]
    assert len(changed("glaze.py", "--anywhere")) == 4


def test_an_interrupted_change_has_its_conclusion_later(home):
    talk = [asks("Add a cooling ramp"), edits(f"{KILN}/ramp.py"), asks("go on"), tells("The ramp cools by 50 an hour.")]
    coded(home, "aaaa", "2026-04-10T09:00", talk)
    [change] = run("file", "ramp.py", "--json").json["changes"]
    assert (change["request"], change["outcome"]) == (talk[0].text, talk[-1].text)


@pytest.mark.parametrize("typed", ["glace.py", "lib/glaze.py"])
def test_a_near_miss_is_named(used, typed):
    assert run("file", typed) == (
        1,
        f"No conversation changed {typed}. `recall grep` finds mentions of it.\n",
        "note: did you mean tests/glaze.py?\n",
    )


def test_a_group_chat_is_not_quoted_and_its_files_are_not_offered(home):
    written = tool_use("write_file", {"path": "/srv/party.md", "content": "x"}, {"bytes_written": 1})
    home.session("2026-04-10 09:00", "plan the lighthouse trip", written, "Done.", platform="signal", chat_type="group")
    out = run("file", "party.md").out
    assert ("A group chat" in out, "lighthouse" in out) == (True, False)
    assert run("file", "parti.md").err == ""


def test_an_agent_gets_the_history(used):
    reply = json.loads(tool.call(Reader(find_home()), Caller(), {"question": "", "file": f"{KILN}/src/glaze.py"}))
    assert [(hit["date"], hit.get("commits")) for hit in reply["hits"]] == [
        ("2026-04-11", None),
        ("2026-04-10", ["Fire at cone five"]),
    ]
    assert reply["hits"][0]["text"] == "user: Lower the firing heat\nassistant: It now fires at cone five."

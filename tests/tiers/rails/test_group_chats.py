"""Rail 4: a group chat is found, and never quoted."""

import json

import pytest
from homes import jsonl, messages, tool_use

SAID = ("The picnic is at Otter Lake on Sunday.", "Noted, bring marzipan.")
SESSION = "20260401_090000_ab12cd"


def group(home, **meta):
    return home.session("2026-04-01 09:00", *SAID, **{"platform": "signal", "chat_type": "group", **meta})


def first(reply):
    return reply.hits[0].quoted, reply.hits[0].text


def test_only_the_words_that_were_asked_come_back(home):
    group(home)
    (hit,) = home.ask("where is the picnic, by the river?").to_dict()["hits"]
    assert (hit["session"], hit["date"], hit["quoted"], hit["text"]) == (SESSION, "2026-04-01", False, "picnic")


def test_an_episode_stands_in_with_its_summary_alone(home):
    group(home)
    home.write("episodes/2026-04-01.md", "## 9:00 AM\n**Summary:** An outing.\n**Tags:** fun\n> bring marzipan\n")
    for question in ("picnic", "marzipan", "outing", "1 April"):
        assert first(home.ask(question)) == (False, "An outing.")


@pytest.mark.parametrize("command", [("show", SESSION), ("show", f"{SESSION}:2"), ("grep", "picnic")])
def test_by_hand_gives_the_date_platform_and_turns(home, command):
    group(home)
    status, out, _ = home.run(*command)
    assert (status, "Otter" in out) == (0, False)
    assert all(part in out for part in ("2026-04-01", "signal", "2 turns"))


def test_extract_refuses(home, tmp_path):
    wrote = tool_use("write_file", {"path": "plan.txt", "content": SAID[0]}, {"bytes_written": 1})
    home.session("2026-04-01 09:00", "Save it.", wrote, platform="signal", chat_type="group")
    status, _, err = home.run("extract", SESSION, "--to", tmp_path / "out")
    assert (status, err) == (2, f"recall: session {SESSION} is a group chat, and is never quoted.\n")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("meta", "quoted"),
    [
        ({"chat_type": "dm"}, True),
        ({"chat_type": "channel"}, False),
        ({"chat_type": "thread"}, False),
        ({"chat_type": "Group"}, False),
        ({"chat_type": None, "session_key": "agent:main:signal:dm:ana"}, True),
        ({"chat_type": None, "session_key": "agent:main:signal:group:g1"}, False),
        ({"chat_type": None, "platform": "a-platform-of-the-future"}, False),
        ({"chat_type": None, "platform": "cli"}, True),
    ],
)
def test_which_chats_are_groups(home, meta, quoted):
    group(home, **meta)
    assert home.ask("picnic").hits[0].quoted is quoted


def test_an_unknown_type_is_a_group_until_the_setting_says_otherwise(home):
    group(home, chat_type=None)
    reply = home.ask("picnic")
    assert first(reply) == (False, "picnic")
    assert 'set direct_platforms = ["signal"] in recall.toml' in reply.warnings[0]
    home.write("recall.toml", 'direct_platforms = ["Signal"]')
    assert (home.ask("picnic").hits[0].quoted, home.ask("picnic").warnings) == (True, ())
    group(home)
    assert first(home.ask("picnic")) == (False, "picnic")


def test_the_list_of_chats_gives_the_type_while_it_names_the_session(home):
    group(home, chat_type=None)
    listed = {"_README": "notes", "agent:main:signal:dm:ana": {"session_id": SESSION, "chat_type": "dm"}}
    home.write("sessions/sessions.json", json.dumps(listed, indent=2))
    assert home.ask("picnic").hits[0].quoted
    home.write("sessions/sessions.json", "{}")
    assert first(home.ask("picnic")) == (False, "picnic")


def test_one_copy_that_says_group_binds_the_others(home):
    home.session("2026-04-01 09:00", *SAID, "And more.", platform="")
    row = {"id": SESSION, "source": "signal", "chat_type": "group", "messages": messages(SAID[0])}
    home.write("sessions/export.jsonl", jsonl([row]))
    assert first(home.ask("marzipan")) == (False, "marzipan")


def test_no_spelling_is_suggested_from_a_group(home):
    group(home)
    assert home.ask("marzipen").warnings == ()
    group(home, chat_type="dm")
    assert home.ask("marzipen").warnings == ("“marzipen” occurs nowhere, so “marzipan” was searched for",)

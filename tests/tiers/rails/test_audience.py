"""Rail 5: a chat on a messaging platform sees only itself."""

import pytest

NOTICE = "asked from a chat, so only this chat's history was searched"


@pytest.fixture
def chats(home):
    places = {
        "terminal": {},
        "ana": {"platform": "signal", "chat_type": "dm", "chat_id": "ana"},
        "bob": {"platform": "signal", "session_key": "agent:main:signal:dm:bob"},
        "namesake": {"platform": "telegram", "chat_type": "dm", "chat_id": "bob"},
        "club": {"platform": "signal", "chat_type": "group", "chat_id": "g1"},
        "unplaced": {"platform": "signal", "chat_type": "dm"},
    }
    for day, (name, meta) in enumerate(places.items(), start=1):
        home.session(f"2026-04-0{day} 09:00", f"The boiler, says {name}.", session=name, **meta)
        home.episode(f"2026-04-0{day} 09:00", f"Boiler talk with {name}.", tags=f"tag-{name}", session=name)
    home.episode("2026-04-09 09:00", "Boiler serviced, untied.")
    home.memory("[meta] Episode tags (canonical): hot-theme", "The boiler is in the hot cellar.")
    home.write("sessions/broken.jsonl", "oops\n")
    home.write("recall.toml", 'owners = ["signal:ana"]')
    return home


@pytest.fixture
def ask_from(monkeypatch):
    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"HERMES_SESSION_{name.upper()}", value)

    return set_variables


ALL = {"terminal", "ana", "bob", "namesake", "club", "unplaced", None}


@pytest.mark.parametrize(
    ("variables", "seen"),
    [
        ({}, ALL),
        ({"platform": "cli"}, ALL),
        ({"platform": "signal", "chat_id": "ana", "key": "agent:main:signal:dm:ana"}, ALL),
        ({"platform": "signal", "chat_id": "ana", "user_id": "ana"}, ALL),
        ({"platform": "signal", "chat_id": "bob", "key": "agent:main:signal:dm:bob"}, {"bob"}),
        ({"key": "agent:main:signal:dm:bob"}, {"bob"}),
        ({"platform": "signal", "chat_id": "g1", "user_id": "ana", "key": "agent:main:signal:group:g1:ana"}, {"club"}),
        ({"platform": "signal", "chat_id": "g1", "user_id": "ana"}, {"club"}),
        ({"platform": "telegram", "chat_id": "ana", "key": "agent:main:telegram:dm:ana"}, set()),
        ({"platform": "signal"}, set()),
        ({"platform": "signal", "chat_id": "' OR 1=1 --"}, set()),
    ],
)
def test_who_sees_what(chats, ask_from, variables, seen):
    ask_from(**variables)
    for question in ("boiler", "in April"):
        reply = chats.ask(question, deep=True, limit=20)
        assert {hit.session for hit in reply.hits} == seen
        assert (NOTICE in reply.warnings) == (seen != ALL)


def test_no_command_tells_a_stranger_of_the_rest(chats, ask_from, tmp_path):
    ask_from(platform="signal", chat_id="bob", key="agent:main:signal:dm:bob")
    commands = [("ask", "boiler", "--deep", "--explain"), ("ask", "cellar"), ("ask", "terminel"), ("grep", "boiler")]
    commands += [("tags",), ("dates",), ("show", "April 2026"), ("show", "2026-04-01"), ("doctor",), ("stats",)]
    commands += [("ask", "boiler", "--all-profiles"), ("index",)]
    said = "".join(part for command in commands for more in ([], ["--json"]) for part in chats.run(*command, *more)[1:])
    assert "says bob" in said
    others = ["says terminal", "with terminal", "“terminal", "tag-terminal", "namesake", "club", "hot-theme"]
    assert [word for word in (*others, "hot cellar", "untied", "broken", "2026-04-02") if word in said] == []
    for command in [("show", "terminal"), ("extract", "terminal", "--to", tmp_path)]:
        assert chats.run(*command).err.startswith("recall: no session 'terminal' in this chat's history")


@pytest.mark.parametrize("command", [("forget", "bob", "--yes"), ("import", ".")])
def test_a_stranger_changes_nothing(chats, ask_from, command):
    ask_from(platform="signal", chat_id="bob", key="agent:main:signal:dm:bob")
    assert chats.run(*command) == (2, "", f"recall: {command[0]} is only for the owner, not for a chat on signal\n")

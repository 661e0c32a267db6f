"""Other agents' logs and Hermes exports for tests, in the shapes that they write."""

from homes import messages, terminal

ERROR = 'OSError: cannot open "data\\müll.ini"'

SESSION = "20260401_090000_ab12cd"

TALK = messages("Start the importer.", terminal("./importer", ERROR, 1), "The path was wrong.")

TURNS = [
    ("user", "Start the importer."),
    ("call", "terminal ./importer"),
    ("tool", f"{ERROR}\nexit_code: 1"),
    ("assistant", "The path was wrong."),
]


def codex_says(role, text):
    return codex("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])


def claude(kind, content, **more):
    return {
        "type": kind,
        "sessionId": "c1",
        "timestamp": "2026-04-01T09:00:00Z",
        "message": {"content": content},
        **more,
    }


CLAUDE = [
    {"type": "summary", "summary": "okapi", "leafUuid": "in another log"},
    claude("user", "okapi", isMeta=True),
    claude("user", "okapi", isCompactSummary=True),
    claude("user", "<local-command-stdout>okapi</local-command-stdout>"),
    claude("user", "<system-reminder>okapi</system-reminder>Start the importer."),
    claude(
        "assistant",
        [
            {"type": "thinking", "thinking": "okapi"},
            {"type": "tool_use", "id": "t1", "name": "terminal", "input": {"command": "./importer"}},
        ],
    ),
    claude("user", [{"type": "tool_result", "tool_use_id": "t1", "content": [{"type": "text", "text": TURNS[2][1]}]}]),
    {"type": "a-type-of-the-future", "message": "okapi"},
    claude("assistant", [{"type": "text", "text": "The path was wrong."}]),
]


def codex(kind, **payload):
    return {"timestamp": "2026-04-01T09:00:00Z", "type": kind, "payload": payload}


CODEX = [
    codex("session_meta", id="x1", instructions="okapi"),
    codex("session_meta", id="x0"),
    codex_says("developer", "okapi"),
    codex_says("user", "# AGENTS.md instructions for /app\n\nokapi"),
    codex_says("user", "<environment_context>okapi</environment_context>"),
    codex_says("user", "Start the importer."),
    codex("event_msg", type="user_message", message="Start the importer."),
    codex("response_item", type="reasoning", summary=["okapi"]),
    codex("response_item", type="function_call", name="terminal", call_id="t1", arguments='{"command": "./importer"}'),
    codex("response_item", type="function_call_output", call_id="t1", output=TALK[2]["content"]),
    codex("a-type-of-the-future", type="message", role="user", content="okapi"),
    codex("event_msg", type="agent_message", message="The path was wrong."),
    codex_says("assistant", "The path was wrong."),
]


def exported(*turns, session=SESSION, **more):
    timed = [{**message, "timestamp": 1775034000 + number} for number, message in enumerate(messages(*turns))]
    return {
        "id": session,
        "source": "cli",
        "started_at": 1775034000,
        "system_prompt": "okapi",
        "messages": timed,
        **more,
    }

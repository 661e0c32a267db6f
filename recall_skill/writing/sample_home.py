"""A small invented home for `recall demo`, dated back from today."""

from datetime import date, datetime, time, timedelta

import orjson

from recall_skill.writing import write_source
from recall_skill.writing.capture import capture
from tiers.home.location import Home
from tiers.rails.chats import Chat
from tiers.sources.model import Call, Message, Transcript

ERROR = "psycopg.errors.LockNotAvailable: canceling statement due to lock timeout"
QUESTIONS = (
    "which port does the staging gateway use?",
    "what did we do about the duplicate invoices?",
    ERROR,
    "when is the offsite?",
    "what did we decide about kubernetes?",
)

_MEMORY = """[meta] Episode tags (canonical): billing, database, gateway
§
The staging gateway uses port 9443; production uses 443.
§
Releases go out on Tuesdays, never on Fridays.
"""
_SCRIPT = "#!/bin/sh\ncertbot renew --quiet && systemctl reload gateway.service\n"


def _said(*turns: str) -> list[Message]:
    return [Message("assistant" if number % 2 else "user", text) for number, text in enumerate(turns)]


def _used(tool: str, arguments: dict[str, str], result: dict[str, object]) -> list[Message]:
    call = Call(f"{tool}-{len(str(arguments))}", tool, arguments)
    return [Message("assistant", "", calls=(call,)), Message("tool", orjson.dumps(result).decode(), call_id=call.id)]


def _ran(command: str, output: str, status: int) -> list[Message]:
    return _used("terminal", {"command": command}, {"output": output, "exit_code": status})


_CONVERSATIONS: tuple[tuple[int, Chat, list[Message]], ...] = (
    (
        41,
        Chat("cli"),
        _said(
            "Three customers got duplicate invoices from last night's billing run. Why?",
            "The worker retried after a timeout, and the first try had already gone through. I added an"
            " idempotency key per customer and month, and voided the three duplicates.",
        ),
    ),
    (
        23,
        Chat("cli"),
        [
            *_said("Add an index on orders.customer_id in the staging database."),
            *_ran("make migrate", f"Applying 0042_orders_index\n{ERROR}", 1),
            *_ran("make migrate CONCURRENTLY=1", "Applied 0042_orders_index in 38 s", 0),
            Message("assistant", "A report held the table. Building the index concurrently needs no such lock."),
        ],
    ),
    (
        9,
        Chat("signal", "group", "group:demo"),
        _said("When is the offsite? Ring me on +1 202 555 0143 if it moves.", "The offsite is on the 12th."),
    ),
    (
        1,
        Chat("cli"),
        [
            *_said("Write a script that renews the gateway's TLS certificate before it expires."),
            *_used("write_file", {"path": "/srv/gateway/renew.sh", "content": _SCRIPT}, {"bytes_written": 64}),
            Message("assistant", "Renewed for 90 days, and a timer now runs renew.sh two weeks before the end."),
        ],
    ),
)


def fill(home: Home, today: date) -> None:
    write_source(home, "memories/MEMORY.md", _MEMORY.encode())
    for number, (age, chat, messages) in enumerate(_CONVERSATIONS):
        start = datetime.combine(today - timedelta(age), time(10 + number, 30))
        capture(home, Transcript(f"{start:%Y%m%d_%H%M%S}_demo{number}", chat, start.timestamp(), messages))

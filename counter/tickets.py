"""Counting a question once, though two processes may both answer it.

A command that gives up on the resident helper cannot know whether the helper has written the rows, or still will. So
both hold the same ticket, and each write is kept only if it is the first under its name.
"""

import sqlite3
from collections import Counter
from contextvars import ContextVar, Token

_KEPT = 1000

Held = tuple[str, Counter[str]] | None  # the ticket, and how many writes of each kind it has seen here

_held: ContextVar[Held] = ContextVar("ticket", default=None)


def hold(ticket: str) -> Token[Held]:
    return _held.set((ticket, Counter()))


def is_first(db: sqlite3.Connection, kind: str) -> bool:
    """Call it within the transaction that writes the rows."""
    if not (held := _held.get()):
        return True
    ticket, writes = held
    writes[kind] += 1
    db.execute("CREATE TABLE IF NOT EXISTS recall_tickets (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)")
    added = db.execute("INSERT OR IGNORE INTO recall_tickets (name) VALUES (?)", (f"{ticket} {kind} {writes[kind]}",))
    if added.rowcount:
        db.execute("DELETE FROM recall_tickets WHERE id <= ? - ?", (added.lastrowid, _KEPT))
    return bool(added.rowcount)

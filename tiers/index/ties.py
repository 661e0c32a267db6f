"""What follows from several files at once: one row per conversation, and the blocks tied to it."""

import sqlite3
from collections.abc import Iterable
from datetime import date, datetime

from tiers.rails.chats import Chat, strictest
from tiers.text.days import day_at, day_end, day_start

# Writers round a heading's time, or take it a moment after the first message.
_HEADING_SLACK_MINUTES = 2


def settle(catalog: sqlite3.Connection, sessions: Iterable[str], days: Iterable[date]) -> None:
    """Bring `conversations` and the ties up to date, after these sessions and days changed."""
    touched = set(days)
    for session in sessions:
        touched.update(_merge(catalog, session))
    for day in touched:
        _tie(catalog, day)


def _merge(catalog: sqlite3.Connection, session: str) -> list[date]:
    """One session may exist in several forms. The fullest speaks for it, and the strictest chat type."""
    starts = catalog.execute("DELETE FROM conversations WHERE session = ? RETURNING start", (session,)).fetchall()
    copies = catalog.execute(
        "SELECT source, start, end, turns, platform, chat_type, chat_id, chat_key FROM copies"
        " WHERE session = ? ORDER BY turns DESC, by_line DESC, source",
        (session,),
    ).fetchall()
    if copies:
        listed = catalog.execute(
            "SELECT platform, chat_type, chat_id, chat_key FROM chats WHERE session = ?", (session,)
        )
        chat = strictest(Chat(*row[-4:]) for row in (*copies, *listed))
        start, end = min(copy[1] for copy in copies), max(copy[2] for copy in copies)
        catalog.execute(
            "INSERT INTO conversations VALUES (?,?,?,?,?,?,?,?,?)",
            (session, copies[0][0], start, end, copies[0][3], *chat),
        )
        starts.append((start,))
    return [day_at(start) for (start,) in starts]


def _tie(catalog: sqlite3.Connection, day: date) -> None:
    blocks = catalog.execute("SELECT key, minute, named FROM blocks WHERE day = ?", (str(day),)).fetchall()
    if all(named for _, _, named in blocks):
        return
    started = [
        (session, (moment := datetime.fromtimestamp(start)).hour * 60 + moment.minute)
        for session, start in catalog.execute(
            "SELECT session, start FROM conversations WHERE start >= ? AND start < ?",
            (day_start(day), day_end(day)),
        )
    ]
    for key, minute, named in blocks:
        if not named:
            tied = _started_at(started, minute)
            if tied is None and len(blocks) == len(started) == 1:
                tied = started[0][0]
            catalog.execute("UPDATE blocks SET tied = ? WHERE key = ?", (tied, key))


def _started_at(started: list[tuple[str, int]], minute: int | None) -> str | None:
    for slack in (0, _HEADING_SLACK_MINUTES) if minute is not None else ():
        if near := [session for session, start in started if abs(start - (minute or 0)) <= slack]:
            return near[0] if len(near) == 1 else None
    return None

"""Writing rows. Counting never changes or breaks a read, so a failure is only a return value."""

import contextlib
import hashlib
import os
import sqlite3
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from counter import prompts, tickets
from counter.schema import LOCK_SECONDS, PERSON, TABLES, TIER_PREFIX, TIME_COLUMNS, counter_file

_LONGEST_PLATFORM = 64  # an MCP client names itself


class TierRead(NamedTuple):
    tier: str
    results: int
    ms: float


class Verdict(NamedTuple):
    outcome: str | None = None
    tier: str | None = None
    stop: str | None = None


def record_prefetch(
    home: Path,
    agent: str,
    prompt: str,
    *,
    provider: str | None = None,
    count: int | None = None,
    injected: str = "",
    platform: str = "",
    trivial: bool | None = None,
) -> bool:
    """True if a row was written. `trivial` is the host's own judgement of the prompt, where it has one."""
    if not prompts.has_memory(platform):
        return False
    skipped = prompts.is_trivial(prompt) if trivial is None else trivial
    results = 0 if skipped or not provider else prompts.count_injected(injected) if count is None else count
    return _write(home, agent, prompt, [(provider or "none", max(0, results), skipped)], None, platform)


def record_question(
    home: Path, agent: str, caller: str, question: str, reads: Sequence[TierRead], verdict: Verdict, platform: str = ""
) -> bool:
    """Record each tier read. A read by hand (`show`, `grep`) has an empty verdict."""
    events = [(f"{TIER_PREFIX}{read.tier}", read.results, False) for read in reads]
    details: dict[str, object] = {"caller": caller, **verdict._asdict()}
    details |= {"reads": len(reads), "with_results": sum(read.results > 0 for read in reads)}
    details |= {TIME_COLUMNS[read.tier]: read.ms for read in reads}
    # A person who types `/recall` into an agent is not that agent reading its memory.
    return _write(home, agent, question, events, details, "" if caller == PERSON else platform)


def _write(
    home: Path,
    agent: str,
    query: str,
    events: list[tuple[str, int, bool]],
    details: dict[str, object] | None,
    platform: str,
) -> bool:
    now = datetime.now(UTC).replace(microsecond=0)
    try:
        path = counter_file(home)
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        with contextlib.closing(sqlite3.connect(path, timeout=LOCK_SECONDS, isolation_level=None)) as db:
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("BEGIN IMMEDIATE")
            for table in TABLES:
                db.execute(table)
            if not tickets.is_first(db, "question" if details else "prefetch"):
                return True
            digest = hashlib.sha256((_salt(db) + query).encode("utf-8", "replace")).hexdigest()[:16]
            ids = [
                db.execute(
                    "INSERT INTO recall_events (ts, agent, provider, query_hash, result_count, skipped)"
                    " VALUES (?,?,?,?,?,?)",
                    (now.isoformat(), agent, provider, digest, results, skipped),
                ).lastrowid
                for provider, results, skipped in events
            ]
            _attribute(db, ids, platform)
            if details:
                row = {"time": int(now.timestamp()), "first_event": ids[0] if ids else None, **details}
                db.execute(
                    f"INSERT INTO recall_questions ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})",
                    tuple(row.values()),
                )
            db.execute("COMMIT")
    except (sqlite3.Error, OSError, ValueError, OverflowError, RuntimeError):
        return False
    return True


def _attribute(db: sqlite3.Connection, events: list[int | None], platform: str) -> None:
    if events:  # ids come again in a table that was emptied by hand
        db.execute("DELETE FROM recall_platforms WHERE event >= ?", (events[0],))
    if name := platform.strip().lower()[:_LONGEST_PLATFORM].encode("utf-8", "replace").decode():
        db.executemany("INSERT INTO recall_platforms VALUES (?, ?)", [(event, name) for event in events])


def _salt(db: sqlite3.Connection) -> str:
    db.execute("INSERT OR IGNORE INTO recall_meta VALUES ('salt', ?), ('format', '1')", (os.urandom(16).hex(),))
    return str(db.execute("SELECT value FROM recall_meta WHERE key = 'salt'").fetchone()[0])

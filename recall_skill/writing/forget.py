"""`recall forget`: erase conversations, and keep their ids so that nothing brings them back."""

import glob
import os
from datetime import date
from typing import NamedTuple

from recall_skill.writing import write_lock
from recall_skill.writing.episodes import DayFile, is_ours, remove_blocks
from recall_skill.writing.own_files import own_sources
from tiers import l1_l3_episodes as episodes
from tiers import l5_transcript as transcript
from tiers.home import disk
from tiers.home.episode_blocks import day_of
from tiers.home.forgotten import FILE, block_id, forgotten
from tiers.home.location import Home
from tiers.rails import door
from tiers.reader import Reader
from tiers.sources.files import clean_id
from tiers.text.days import day_start
from tiers.view import Conversation, View


class Plan(NamedTuple):
    sessions: list[str]
    files: list[str]  # transcripts to delete
    episodes: list[str]  # day files to take recall's blocks out of
    remaining: list[str]  # files that hold the text, and are not recall's to change
    hidden_blocks: list[str]  # ids of others' blocks about these sessions
    in_hermes: list[str]  # sessions of which Hermes keeps a copy of its own


def plan(view: View, names: list[str], before: date | None) -> Plan:
    view.audience.require_owner("forget")
    home, gone = view.home, forgotten(view.home)
    sessions = {_named(view, name, gone) for name in names}
    if before:
        sessions.update(_ended(view, before))
    conversations = [found for session in sorted(sessions) if (found := view.conversation(session))]
    for conversation in conversations:
        sessions.update(_subagents(view, conversation))
    holders: dict[str, set[str]] = {}
    for source, session in view.rows("SELECT source, session FROM copies"):
        holders.setdefault(source, set()).add(session)
    files = {source for source, held in holders.items() if held <= sessions}
    remaining = {source for source, held in holders.items() if held & sessions} - files
    dumps = [path.name for path in (home.path / "sessions").glob("request_dump_*")]
    tied: dict[str, set[int]] = {}
    for session in sessions:
        named = (*own_sources(session), *([f"sessions/session_{session}.json"] if "/" not in session else []))
        files.update(s for s in named if s not in holders and os.path.lexists(home.path / s))
        remaining.update(f"sessions/{name}" for name in dumps if name.startswith(f"request_dump_{session}_"))
        for episode in episodes.tied_to(view, session):
            tied.setdefault(episode.source, set()).add(episode.line)
    for source in files:
        if (path := home.path / source).is_symlink() or (path.exists() and path.stat().st_nlink > 1):
            remaining.add(f"whatever {source} is linked to")
    for conversation in conversations if view.hot.entries else ():
        remaining.update(transcript.saved_to_hot(view, conversation))
    foreign = view.rows("SELECT session FROM conversations WHERE platform IN ('claude-code', 'codex')")
    in_hermes = sorted(sessions.difference(session for (session,) in foreign))
    ours, theirs, hidden = _blocks(home, sessions, tied, everywhere=bool(sessions & gone))
    return Plan(sorted(sessions), sorted(files), sorted(ours), sorted(remaining | theirs), hidden, in_hermes)


def erase(reader: Reader, plan: Plan) -> None:
    """The ids go on the list first: from then on nothing shows these conversations, even after a crash."""
    home, sessions = reader.home, set(plan.sessions)
    with write_lock(home):
        listed = sorted(forgotten(home).union(sessions, plan.hidden_blocks))
        disk.replace(home.path / FILE, "".join(f"{entry}\n" for entry in listed).encode())
        for source in plan.files:
            (home.path / source).unlink(missing_ok=True)
        for source in plan.episodes:
            remove_blocks(home, source, lambda block: is_ours(block) and block.session in sessions)
        for folder in door.FOLDERS:
            for draft in glob.glob(".*.draft", root_dir=home.path / folder):  # left by a killed writer
                (home.path / folder / draft).unlink()
    reader.index.erase()


def _named(view: View, name: str, gone: frozenset[str]) -> str:
    """An id on the list is taken again, to finish an erasure that was cut short. A block may outlive its transcript."""
    name = clean_id(name)
    if name and (name in gone or episodes.tied_to(view, name)):
        return name
    return transcript.resolve(view, name).session


def _ended(view: View, before: date) -> list[str]:
    ended = view.rows(
        "SELECT session FROM conversations WHERE end < :start_of_day UNION SELECT tied FROM blocks"
        " WHERE day < :day AND tied IS NOT NULL AND tied NOT IN (SELECT session FROM conversations)",
        start_of_day=day_start(before),
        day=str(before),
    )
    return [session for (session,) in ended]


def _subagents(view: View, conversation: Conversation) -> list[str]:
    """Claude Code's subagents are imported as SESSION_AGENT, and hold parts of their parent's conversation."""
    if conversation.platform != "claude-code":
        return []
    query = "SELECT session FROM conversations WHERE session > :parent || '_' AND session < :parent || '`'"
    return [session for (session,) in view.rows(query, parent=conversation.session)]


def _blocks(
    home: Home, sessions: set[str], tied: dict[str, set[int]], *, everywhere: bool
) -> tuple[set[str], set[str], list[str]]:
    ours, theirs, hidden = set(), set(), []
    for source in door.scan(home) if everywhere else tied:
        day = day_of(source)
        for block in DayFile(home, source).blocks if day else ():
            if block.session in sessions and is_ours(block):
                ours.add(source)
            elif day and (block.session in sessions or block.line in tied.get(source, ())):
                theirs.add(source)
                hidden.append(block_id(day, block.text))
    return ours, theirs, hidden

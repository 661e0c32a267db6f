"""Recall's own block in a day's episode file. Every other byte of that file stays as it is."""

import dataclasses
import itertools
import os
import zlib
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import NamedTuple

from recall_skill.writing import summaries, write_source
from tiers.home.episode_blocks import Block, bare_id, blocks_in, lines_of
from tiers.home.location import Home
from tiers.home.settings import Settings, load_settings
from tiers.l0_hot import read_hot
from tiers.rails import door
from tiers.rails.errors import RecallError
from tiers.sources.echoes import settled
from tiers.sources.model import Transcript

_LATER = " Later: "
_BESIDE = ".recall.md"  # for a day whose own file cannot be added to, such as one saved as UTF-16


class DayFile(NamedTuple):
    source: str
    lines: list[str]  # undecodable bytes survive in them as surrogates
    blocks: list[Block]

    def with_block(self, old: Block | None, text: str) -> bytes:
        """The file with `old` replaced by `text`, or with `text` added."""
        if old:
            end = old.end + (not text and old.end < len(self.lines) and not self.lines[old.end].strip())
            lines = [*self.lines[: old.line - 1], text, *self.lines[end:]]
        else:
            last = self.lines[-1] if self.lines else "\n"
            gap = "" if not last.strip() else "\n" if last.endswith(("\n", "\r")) else "\n\n"
            lines = [*self.lines, gap, text, "\n"]
        return "".join(lines).encode("utf-8", "surrogateescape")


def day_file(home: Home, source: str) -> DayFile:
    data = b""
    if os.path.lexists(home.path / source):
        with door.open_source(home, source) as file:
            data = file.read()
    # The blocks are decoded as the index decodes them, so that both give one the same id.
    return DayFile(
        source, lines_of(data.decode("utf-8", "surrogateescape")), blocks_in(data.decode("utf-8", "replace"))
    )


def is_ours(block: Block) -> bool:
    return block.written_by.startswith("recall")


def keep_episode(home: Home, transcript: Transcript, by_model: str | None = None) -> None:
    """Write or update the conversation's block. The caller holds the write lock."""
    transcript = dataclasses.replace(transcript, messages=list(settled(transcript.messages)))
    start = datetime.fromtimestamp(transcript.start or 0)
    file, old = _find(home, start.date(), transcript.id)
    if old and not (is_ours(old) and old.written_by.split()[1:2] == [_checksum(old.text, old.tags)]):
        return  # someone else wrote this block, or has edited it
    covered = 0  # how many messages a model's summary covers
    themes = read_hot(home).themes
    if transcript.chat.is_group(_settings(home)):
        tags = summaries.themes_in(transcript, themes)
        summary = summaries.of_group(tags)
    else:
        tags = summaries.tags_of(transcript, themes)
        if all(message.retold for message in transcript.messages):
            summary = "Only a look-up."
        elif by_model and by_model.strip():
            summary, covered = summaries.one_paragraph(by_model), len(transcript.messages)
        elif old and (covered := _covered(old)):
            later = summaries.without_model(transcript, covered)
            summary = old.summary.partition(_LATER)[0] + (_LATER + later if later else "")
        else:
            summary = summaries.without_model(transcript) or "A conversation with nothing said."
    text = _block(start, summary, tags, transcript.id, covered)
    if not old or "".join(file.lines[old.line - 1 : old.end]) != text:
        write_source(home, file.source, file.with_block(old, text))


def remove_blocks(home: Home, source: str, unwanted: Callable[[Block], bool]) -> None:
    file = day_file(home, source)
    data = None
    for block in reversed(file.blocks):
        if unwanted(block):
            data = file.with_block(block, "")
            file = file._replace(lines=lines_of(data.decode("utf-8", "surrogateescape")))
    if data is not None and data.strip():
        write_source(home, source, data)
    elif data is not None:
        (home.path / source).unlink()


def _find(home: Home, day: date, session: str) -> tuple[DayFile, Block | None]:
    """The days either side too: the block may have been written in another time zone."""
    own = None
    for shift, ending in itertools.product((0, -1, 1), (".md", _BESIDE)):
        try:
            file = day_file(home, f"episodes/{day + timedelta(shift)}{ending}")
        except OSError:
            continue
        if named := [block for block in file.blocks if block.session == bare_id(session)]:
            return file, max(named, key=is_ours)
        if not (own or shift or "\0" in "".join(file.lines[:2])):
            own = file
    return own or day_file(home, f"episodes/{day}{_BESIDE}"), None


def _block(start: datetime, summary: str, tags: tuple[str, ...], session: str, covered: int) -> str:
    clock = f"{start.hour % 12 or 12}:{start.minute:02} {'AM' if start.hour < 12 else 'PM'}"
    body = f"## Episode — {clock}\nsummary: {summary}\ntags: {', '.join(tags)}\nsession: {session}\n"
    (parsed,) = blocks_in(body)
    by_model = f" model {covered}" if covered else ""
    return f"{body}written-by: recall {_checksum(parsed.text, parsed.tags)}{by_model}\n\n---\n"


def _covered(block: Block) -> int:
    words = block.written_by.split()
    return int(words[3]) if words[2:3] == ["model"] and words[3:] and words[3].isdecimal() else 0


def _checksum(text: str, tags: tuple[str, ...]) -> str:
    return f"{zlib.crc32(' '.join((text, *tags)).encode('utf-8', 'replace')):08x}"


def _settings(home: Home) -> Settings:
    try:
        return load_settings(home)
    except RecallError:
        return Settings()  # a typo in recall.toml must not lose a turn, and the defaults are the strictest

"""The home as one caller may see it, for the length of one question."""

from collections.abc import Iterable
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from tiers.home.location import Home
from tiers.home.settings import Settings
from tiers.index.store import Store
from tiers.index.term_index import TermIndex
from tiers.l0_hot import Hot, read_hot
from tiers.notices import Kind, Notice, ReadLog
from tiers.rails import door
from tiers.rails.chats import Audience, Chat
from tiers.rails.masks import one_line
from tiers.scope import Filters
from tiers.text.days import Span, day_at

_LISTED_PROBLEMS = 8


class Conversation(NamedTuple):
    session: str
    source: str
    start: float
    end: float
    turns: int
    platform: str
    group: bool
    untyped: bool  # a group only because its type is unknown

    @property
    def days(self) -> Span:
        return Span(day_at(self.start), day_at(self.end))


class Searched(NamedTuple):
    episodes: int
    sessions: int
    first: date | None
    last: date | None


class View:
    def __init__(self, home: Home, settings: Settings, audience: Audience, filters: Filters, store: Store) -> None:
        self.home, self.settings, self.audience, self.filters = home, settings, audience, filters
        self.turns, self.chunks, self.blocks = (TermIndex(index) for index in store.shelves.values())
        self.log = ReadLog()
        self._catalog = store.catalog
        self._conversations: dict[str, Conversation | None] = {}
        span, chat = filters.span or Span(), audience.chat or Chat()
        self._bound = {
            "asking": audience.session,
            "tag": filters.tag,
            "platform": chat.platform,
            "chat": chat.id or None,
            "chat_key": chat.key or None,
            "start": span.start,
            "end": span.end,
            "first": str(span.first),
            "last": str(span.last),
        }

    def rows(self, sql: str, **values: Any) -> list[Any]:
        """Query the catalog. `{sessions}` and `{blocks}` in `sql` stand for what is in view."""
        sql = sql.format(sessions=self._session_rule, blocks=self._block_rule)
        return self._catalog.execute(sql, self._bound | values).fetchall()

    @property
    def narrowed(self) -> bool:
        return bool(self.audience.chat or any(self.filters))

    @cached_property
    def hot(self) -> Hot:
        """A chat sees no hot memory, not even its themes: it is about the owner."""
        return Hot([], (), {}, []) if self.audience.chat else read_hot(self.home)

    @cached_property
    def chunk_scope(self) -> tuple[list[int] | None, list[int]]:
        """The keys to search (None for all), and the keys to leave out."""
        if not self.narrowed:
            return None, self._keys("SELECT key FROM chunks WHERE session = :asking")
        return self._keys("SELECT key FROM chunks WHERE {sessions} AND end >= :start AND start < :end"), []

    @cached_property
    def block_scope(self) -> tuple[list[int] | None, list[int]]:
        if not self.narrowed:
            return None, self._keys("SELECT key FROM blocks WHERE tied = :asking")
        return self._keys("SELECT key FROM blocks WHERE {blocks}"), []

    def conversation(self, session: str | None) -> Conversation | None:
        if session and session not in self._conversations:
            found = self.rows("SELECT * FROM conversations WHERE session = :session", session=session)
            self._conversations[session] = self._conversation(found[0]) if found else None
        return self._conversations.get(session or "")

    def note_shown(self, conversation: Conversation | None) -> None:
        if conversation and conversation.untyped:
            self.log.note(Kind.UNTYPED_CHAT, conversation.platform)

    def unchanged(self, source: str) -> bool:
        indexed = self.rows("SELECT signature FROM files WHERE source = :source", source=source)
        same = bool(indexed) and indexed[0][0] == door.signature(self.home, source)
        self.log.stale |= not same
        return same

    def searched(self) -> Searched:
        """Counts by subtraction and ends by index, so that the usual case visits no rows."""
        if self.narrowed:
            sessions, start, end = self.rows(
                "SELECT count(*), min(start), max(end) FROM conversations"
                " WHERE {sessions} AND end >= :start AND start < :end"
            )[0]
            episodes, *days = self.rows("SELECT count(*), min(day), max(day) FROM blocks WHERE {blocks}")[0]
        else:
            sessions, start, end, episodes, *days = self.rows(
                "SELECT (SELECT count(*) FROM conversations) - (SELECT count(*) FROM conversations"
                " WHERE session = :asking), (SELECT min(start) FROM conversations WHERE {sessions}),"
                " (SELECT max(end) FROM conversations WHERE {sessions}),"
                " (SELECT count(*) FROM blocks) - (SELECT count(*) FROM blocks WHERE tied = :asking),"
                " (SELECT min(day) FROM blocks WHERE {blocks}), (SELECT max(day) FROM blocks WHERE {blocks})"
            )[0]
        ends = [day_at(time) for time in (start, end) if time] + [date.fromisoformat(day) for day in days if day]
        return Searched(episodes, sessions, min(ends, default=None), max(ends, default=None))

    def notices(self) -> list[Notice]:
        """The warnings for a reply. File names tell of other conversations, so a chat gets none."""
        if self.audience.chat:
            return [*self.log.notices, Notice(Kind.CHAT_ONLY)]
        problems = [row[0] for row in self.rows("SELECT problem FROM problems ORDER BY source DESC, rowid")]
        listed = [Notice(Kind.FILE_PROBLEM, (text,)) for text in (*self.hot.warnings, *problems[:_LISTED_PROBLEMS])]
        more = len(problems) - _LISTED_PROBLEMS
        return [*self.log.notices, *listed, *([Notice(Kind.MORE_PROBLEMS, (more,))] if more > 0 else [])]

    @cached_property
    def _session_rule(self) -> str:
        return " AND ".join(["session != :asking", *self._limits("session", "blocks.tied")])

    @cached_property
    def _block_rule(self) -> str:
        rules = ["tied IS NOT :asking", *self._limits("tied", "blocks.key", "key")]
        return " AND ".join([*rules, "day BETWEEN :first AND :last"] if self.filters.span else rules)

    def _limits(self, session: str, tagged: str, column: str | None = None) -> Iterable[str]:
        if self.audience.chat:
            yield (
                f"{session} IN (SELECT session FROM conversations"
                " WHERE platform = :platform AND (chat_id = :chat OR chat_key = :chat_key))"
            )
        if self.filters.tag:
            yield f"{column or session} IN (SELECT {tagged} FROM tags JOIN blocks USING (key) WHERE tag = :tag)"

    def _conversation(self, row: Any) -> Conversation:
        session, source, start, end, turns, *fields = row
        chat = Chat(*fields)
        platform = chat.platform if chat.platform.isidentifier() else one_line(chat.platform[:40])
        return Conversation(
            session, source, start, end, turns, platform, chat.is_group(self.settings), chat.type_unknown(self.settings)
        )

    def _keys(self, sql: str) -> list[int]:
        return [key for (key,) in self.rows(sql)]

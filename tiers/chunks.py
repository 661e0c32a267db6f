"""A chunk of one conversation, and its turns read back from the file."""

from collections.abc import Iterable, Iterator
from typing import Any

from tiers.index import schema
from tiers.rails import door
from tiers.rails.masks import searchable
from tiers.rails.personal import mask_personal
from tiers.sources.cleaning import cleaned
from tiers.sources.hermes import message_in
from tiers.sources.records import record_at
from tiers.sources.turns import turn_text
from tiers.text.days import Span, day_at
from tiers.view import Conversation, View


class Chunk:
    def __init__(self, view: View, conversation: Conversation, row: Any) -> None:
        self.conversation = conversation
        self.key: int = row[0]
        self.source: str = row[2]
        self.number: int = row[3]
        self.start: float = row[4]
        self.end: float = row[5]
        self.size = schema.outline_turns(len(row[6]))
        self._view, self._outline = view, row[6]
        self._texts: dict[int, str] = {}

    @property
    def days(self) -> Span:
        return Span(day_at(self.start), day_at(self.end))

    def spot(self, place: int) -> schema.Spot:
        return schema.unpack_spot(self._outline, place)

    def in_view(self, place: int) -> bool:
        """A long conversation may run past either end of `since` and `until`."""
        span = self._view.filters.span
        return not span or span.start <= self.spot(place).time < span.end

    def quote(self, places: Iterable[int]) -> dict[int, str]:
        """Whole turns, masked. A group chat gives none."""
        if self.conversation.group:
            return {}
        return {place: mask_personal(text) for place, text in self._read(places).items()}

    def _read(self, places: Iterable[int]) -> dict[int, str]:
        """With personal data still in, so only for `tiers`. Leaves out a turn that the file no longer has."""
        wanted = sorted(set(places))
        if missing := [place for place in wanted if place not in self._texts]:
            try:
                self._load(missing)
            except OSError:
                self._view.log.stale = True
        return {place: self._texts[place] for place in wanted if place in self._texts}

    def _load(self, places: list[int]) -> None:
        offset, record = -1, {}
        with door.open_source(self._view.home, self.source) as file:
            for place in places:
                spot = self.spot(place)
                if spot.offset != offset:
                    offset, record = spot.offset, record_at(file, spot.offset)
                message = message_in(record, spot.line)
                text = turn_text(cleaned(message), spot.part) if message else ""
                if schema.checksum(text) == spot.checksum:
                    self._texts[place] = searchable(text)
                else:
                    self._view.log.stale = True


def load(view: View, keys: Iterable[int]) -> Iterator[Chunk]:
    """Those of `keys` that are in view, in the same order."""
    keys = list(dict.fromkeys(keys))
    rows = {row[0]: row for row in _select(view, f"key IN ({','.join(map(str, keys))})")}
    for key in keys:
        if key in rows and (conversation := view.conversation(rows[key][1])):
            yield Chunk(view, conversation, rows[key])


def of_session(view: View, session: str) -> list[Chunk]:
    """The conversation's fullest copy, in order."""
    conversation = view.conversation(session)
    if not conversation:
        return []
    condition = "session = :session AND +source = :source ORDER BY number"
    rows = _select(view, condition, session=session, source=conversation.source)
    return [Chunk(view, conversation, row) for row in rows]


def _select(view: View, condition: str, **values: Any) -> list[Any]:
    return view.rows(
        f"SELECT * FROM chunks WHERE {{sessions}} AND end >= :start AND start < :end AND {condition}", **values
    )

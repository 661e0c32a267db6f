"""A conversation as its exchanges. They come from the index's outline, so only the turns that are quoted are read."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from tiers import chunks
from tiers.chunks import Chunk
from tiers.index.catalog.values import FileChange
from tiers.rails.masks import one_line
from tiers.sources.turns import ASSISTANT, USER
from tiers.view import View


class TurnRef(NamedTuple):
    chunk: Chunk
    place: int
    line: int
    time: float

    @property
    def text(self) -> str:
        """Masked. Empty for a group chat, and if the file has changed since."""
        return self.chunk.quote([self.place], whole_turns=True).get(self.place, "")


@dataclass(slots=True)
class Exchange:
    requests: list[TurnRef] = field(default_factory=list)  # several, if the user spoke twice in a row
    replies: list[TurnRef] = field(default_factory=list)
    steps: list[TurnRef] = field(default_factory=list)  # calls and their output

    @property
    def turns(self) -> list[TurnRef]:
        return sorted((*self.requests, *self.replies, *self.steps), key=lambda turn: (turn.chunk.number, turn.place))


def exchanges_in(parts: Iterable[Chunk]) -> list[Exchange]:
    """Of consecutive chunks. A very long exchange runs on from one into the next."""
    found: list[Exchange] = []
    previous = -1
    for chunk in parts:
        for place in range(chunk.size):
            if (spot := chunk.spot(place)).start:
                continue
            if not found or (spot.role == USER and previous != USER):
                found.append(Exchange())
            last, previous = found[-1], spot.role
            kind = last.requests if spot.role == USER else last.replies if spot.role == ASSISTANT else last.steps
            kind.append(TurnRef(chunk, place, spot.line, spot.time))
    return found


def of_session(view: View, session: str) -> list[Exchange]:
    return exchanges_in(chunks.of_session(view, session))


def shown_path(change: FileChange) -> str:
    """Relative to the conversation's folder, if it lies inside."""
    return one_line(change.relative)

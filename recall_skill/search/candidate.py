"""A source that a tier found, on its way to becoming a hit."""

from datetime import date
from typing import NamedTuple

from tiers.l0_hot import Entry
from tiers.l1_l3_episodes import Episode
from tiers.l4_search import Match
from tiers.text.days import day_at, day_start
from tiers.text.exact import NONE
from tiers.view import Conversation


class Candidate:
    """A hot entry, an episode, a transcript, or an episode with the transcript that it is tied to."""

    def __init__(
        self,
        tier: str,
        *,
        entry: Entry | None = None,
        episode: Episode | None = None,
        match: Match | None = None,
        conversation: Conversation | None = None,
    ) -> None:
        self.tier, self.entry, self.episode, self.match = tier, entry, episode, match
        self.conversation = match.chunk.conversation if match else conversation
        self.words = 0  # the question's words in its best passage
        self.place = 0  # its best turn
        self.coverage = 0.0
        self.exact = match.exact if match else NONE
        self.inputs: dict[str, float] = {}
        self.score = 0.0

    @property
    def session(self) -> str | None:
        return self.conversation.session if self.conversation else self.episode.session if self.episode else None

    @property
    def key(self) -> object:
        """There is one hit per key."""
        return self.session or self.episode or self.entry

    @property
    def cron(self) -> bool:
        return bool(self.conversation and self.conversation.platform == "cron")

    @property
    def time(self) -> float:
        if self.match and self.tier in ("L4", "L5"):
            return self.match.chunk.spot(self.place).time
        if self.episode:
            return day_start(self.episode.day) + 60 * (self.episode.minute or 0) + self.episode.line / 1e6
        if self.entry:
            return (day_start(self.entry.day) if self.entry.day else 0) + self.entry.line / 1e6
        return self.conversation.start if self.conversation else 0

    @property
    def day(self) -> date | None:
        if self.entry:
            return self.entry.day
        return self.episode.day if self.episode and self.tier != "L4" else day_at(self.time)


class Ranking(NamedTuple):
    """One tier's finds, best first, and the chance that the first is right."""

    found: list[Candidate]
    confidence: float = 0.0
    model: str = ""
    inputs: dict[str, float] | None = None

"""The reply, as the API returns it and as JSON."""

import datetime
from dataclasses import dataclass
from typing import Any, NamedTuple

from recall_skill.search.gate import Step
from tiers.notices import Notice
from tiers.view import Conversation, Searched

SCHEMA = 1
ANSWER, CANDIDATES, NOTHING = "answer", "candidates", "nothing"
NO_STAND_IN = "(a group chat)"  # the text of an unquoted hit that has no summary and matched no word


@dataclass(frozen=True, slots=True)
class Hit:
    tier: str
    date: datetime.date | None
    session: str | None
    source: str
    line: int | None
    text: str
    quoted: bool = True
    platform: str | None = None  # with `turns`, only for a group chat, which is described and not quoted
    turns: int | None = None
    agent: str | None = None  # only when several profiles were searched

    @classmethod
    def of(cls, tier: str, date: datetime.date, conversation: Conversation, line: int | None, text: str) -> "Hit":
        if not conversation.group:
            return cls(tier, date, conversation.session, conversation.source, line, text)
        about = conversation.platform, conversation.turns
        return cls(tier, date, conversation.session, conversation.source, None, text, False, *about)

    @property
    def opens(self) -> str | None:
        """What to give `recall show`, or the tool's `open`, to read one tier deeper."""
        if self.session:
            in_transcript = self.line and self.source.startswith("sessions/")
            return f"{self.session}:{self.line}" if in_transcript else self.session
        return str(self.date) if self.date and self.tier != "L0" else None

    def to_dict(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in self.__slots__}
        optional = ("platform", "turns", "agent")
        fields["date"] = _iso(self.date)
        return {name: value for name, value in fields.items() if value is not None or name not in optional}


class Reasons(NamedTuple):
    """In words, for people."""

    won: str = ""
    doubt: str = ""
    stopped: str = ""
    terms: tuple[str, ...] = ()  # what to highlight


@dataclass(frozen=True, slots=True)
class Reply:
    outcome: str
    confidence: float
    stop: str
    hits: tuple[Hit, ...]
    trail: tuple[Step, ...]
    searched: Searched
    warnings: tuple[str, ...]
    reasons: Reasons
    notices: tuple[Notice, ...] = ()  # the warnings, as values

    @property
    def tier(self) -> str | None:
        return self.hits[0].tier if self.hits else None

    def to_dict(self) -> dict[str, Any]:
        searched = self.searched
        return {
            "schema": SCHEMA,
            "outcome": self.outcome,
            "confidence": self.confidence,
            "tier": self.tier,
            "stop": self.stop,
            "hits": [hit.to_dict() for hit in self.hits],
            "trail": [
                {
                    "tier": step.tier,
                    "results": step.results,
                    "confidence": step.confidence,
                    "ms": round(step.ms, 1),
                }
                for step in self.trail
            ],
            "searched": searched._asdict() | {"first": _iso(searched.first), "last": _iso(searched.last)},
            "warnings": list(self.warnings),
        }


def _iso(day: datetime.date | None) -> str | None:
    return day.isoformat() if day else None

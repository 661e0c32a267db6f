"""What went on, day by day, as the catalog alone knows it. No conversation is loaded for this."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from tiers.text.days import Span, day_at, day_end, day_start
from tiers.view import View


class Activity(NamedTuple):
    """One conversation on one day, or an episode that is tied to none."""

    day: date
    time: float  # about when it began that day
    session: str | None
    episode: int | None  # the block's key
    routine: bool

    @property
    def identity(self) -> str | int | None:
        return self.session or self.episode


def activity_during(view: View, spans: Iterable[Span]) -> list[Activity]:
    """Oldest first. A subagent's work is part of its parent's."""
    found: dict[tuple[date, str | int], Activity] = {}
    parents: dict[str, str] = {}
    for span in spans:
        parents |= view.catalog.side_runs(span)
        day, end = span.first, 0.0
        for time, session in view.catalog.moments(span):
            if time >= end:
                end = day_end(day := day_at(time))
            if (day, session) not in found:
                found[day, session] = Activity(day, time, session, None, parents.get(session) == "")
        for key, written, minute, line, tied in view.catalog.episode_places(span):
            day = date.fromisoformat(written)
            if not (spoken := found.get((day, tied or key))):
                noted = day_start(day) + 60 * (minute or 0) + line / 1e6
                found[day, tied or key] = Activity(day, noted, tied, key, parents.get(tied or "") == "")
            elif spoken.episode is None:
                found[day, tied or key] = Activity(day, spoken.time, tied, key, spoken.routine)
    own = (one for one in found.values() if (one.day, parents.get(one.session or "")) not in found)
    return sorted(own, key=lambda one: one.time)

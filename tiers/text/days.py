"""Instants and the user's local days."""

from datetime import date, datetime, time
from typing import NamedTuple

EARLIEST, LATEST = date(1971, 1, 1), date(2999, 12, 31)


class Span(NamedTuple):
    """Whole local days, both ends included."""

    first: date = EARLIEST
    last: date = LATEST

    @property
    def start(self) -> float:
        return day_start(self.first)

    @property
    def end(self) -> float:
        return day_end(self.last)

    def days_from(self, other: "Span") -> int:
        """0 if the two overlap."""
        return max(0, (self.first - other.last).days, (other.first - self.last).days)


def day_at(instant: float) -> date:
    return date.fromtimestamp(instant)


def day_start(day: date) -> float:
    return datetime.combine(min(max(day, EARLIEST), LATEST), time.min).timestamp()


def day_end(day: date) -> float:
    return day_start(date.fromordinal(min(day, LATEST).toordinal() + 1))

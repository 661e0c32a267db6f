"""Dates and counts as people read them."""

from collections.abc import Sequence
from datetime import date

from tiers.index.catalog.values import Searched

_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
_TIERS = {
    "L0": "hot memory",
    "L1": "dates",
    "L2": "tags",
    "L2.5": "episodes",
    "L3": "the day's episodes",
    "L4": "transcripts",
    "L5": "one transcript",
}


def tier_name(tier: str) -> str:
    return f"{tier} {_TIERS.get(tier, '')}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: Sequence[object]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, (", ".join(map(str, items[:-1])), *map(str, items[-1:]))))


def day_in_words(day: date, today: date) -> str:
    """As in "Tue 14 Apr 2026, 8 months ago"."""
    return f"{weekday(day)[:3]} {day.day} {MONTHS[day.month - 1]} {day.year}, {age(day, today)}"


def weekday(day: date) -> str:
    return _WEEKDAYS[day.weekday()]


def held_in_words(searched: Searched) -> str:
    return f"{counted(searched.sessions, 'conversation')} and {counted(searched.episodes, 'episode')}"


def searched_in_words(searched: Searched) -> str:
    span = f", from {searched.first} to {searched.last}" if searched.first else ""
    return f"Searched {counted(searched.episodes, 'episode')} and {counted(searched.sessions, 'conversation')}{span}."


def age(day: date, today: date) -> str:
    days = (today - day).days
    if days < 2:
        return {0: "today", 1: "yesterday"}.get(days, f"{counted(-days, 'day')} ahead")
    for unit, length, below in (("day", 1, 14), ("week", 7, 61), ("month", 30.4, 730)):
        if days < below:
            return f"{counted(int(days / length), unit)} ago"
    return f"{counted(days // 365, 'year')} ago"

"""The choices for each filter, and the line that says which are set."""

from collections.abc import Mapping
from datetime import date, timedelta

from rich.text import Text

from recall_skill.question.dates import parse_span
from recall_skill.request import Narrowing
from tiers.rails.errors import RecallError
from tiers.rails.masks import one_line


def by_name(narrowing: Narrowing, field: str, names: Mapping[str, int]) -> dict[str, Narrowing]:
    """`field` is `project` or `platform`."""

    def chosen(name: str | None) -> Narrowing:
        return narrowing._replace(project=name) if field == "project" else narrowing._replace(platform=name)

    return {"All": chosen(None)} | {f"{one_line(name)} ({count:,})": chosen(name) for name, count in names.items()}


def by_date(narrowing: Narrowing, today: date) -> dict[str, Narrowing]:
    yesterday = today - timedelta(1)
    spans = {"Any time": (None, None), "Today": (today, today), "Yesterday": (yesterday, yesterday)}
    spans |= {f"The last {days} days": (today - timedelta(days - 1), today) for days in (7, 30, 90)}
    return {label: narrowing._replace(since=first, until=last) for label, (first, last) in spans.items()}


def by_typed_date(narrowing: Narrowing, today: date, typed: str) -> dict[str, Narrowing]:
    try:
        first, last = parse_span(typed, today)
    except RecallError:
        return {}
    options = (narrowing._replace(since=a, until=b) for a, b in ((first, last), (first, None), (None, last)))
    return {_days(option): option for option in options}


def described(narrowing: Narrowing) -> Text:
    values = {"^P project": narrowing.project, "^G agent": narrowing.platform, "^T date": _days(narrowing)}
    line = Text()
    for label, value in values.items():
        key, name = label.split()
        line.append_tokens([(key, "bold"), (f" {name}: ", "dim")])
        line.append(one_line(value or "all"), "bold cyan" if value else "dim").append("  ")
    return line


def _days(narrowing: Narrowing) -> str:
    since, until = narrowing.since, narrowing.until
    if since and until:
        return str(since) if since == until else f"{since} to {until}"
    return f"since {since}" if since else f"until {until}" if until else ""

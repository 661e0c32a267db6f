"""`Recall`: ask a home a question, and count the reads."""

import os
from datetime import date, datetime

from recall_skill.counting import counted_read
from recall_skill.present import answers
from recall_skill.question.dates import parse_span
from recall_skill.question.parse import parse_question
from recall_skill.reply import Reply
from recall_skill.search.gate import Gate
from tiers.home.location import find_home
from tiers.home.settings import load_settings
from tiers.rails.errors import RecallError
from tiers.rails.masks import showable
from tiers.reader import Reader
from tiers.text.days import EARLIEST, LATEST, Span
from tiers.view import Filters, View

MAX_LIMIT = 1000
AROUND = 5

Day = str | date | None


class Recall:
    """One Hermes home. Keep it for many questions: it sees changes to the files by itself."""

    def __init__(self, home: str | os.PathLike[str] | None = None, profile: str | None = None) -> None:
        self._reader = Reader(find_home(home, profile))
        self._caller: str | None = None
        load_settings(self._reader.home)

    def ask(
        self,
        question: str,
        *,
        now: datetime | None = None,
        since: Day = None,
        until: Day = None,
        tag: str | None = None,
        exact: bool = False,
        deep: bool = False,
        limit: int = 5,
        budget: int = 4000,
        strict_gate: bool = False,
    ) -> Reply:
        """Answer from the cheapest tier that is sure. Raises `RecallError` for bad input."""
        today = _today(now)
        parsed = parse_question(question, today, exact=exact)
        check_sizes(limit, budget)

        def read(view: View) -> Reply:
            gate = Gate(view.settings.confident, view.settings.plateau, strict_gate, deep)
            for text, spans, _ in parsed.dates:
                if len(spans) > 1:
                    view.warn(f"{text} can be {spans[0].first} or {spans[1].first}; both readings were tried")
            if parsed.terms and not exact:
                return answers.answer(view, parsed, gate, limit, budget)
            from recall_skill.present import date_listing, single_tier

            if parsed.unnamed:
                return date_listing.what_happened_lately(view, parsed.newest, gate, limit, budget)
            if parsed.dates:
                return date_listing.what_happened(view, parsed.spans, gate, limit, budget)
            return single_tier.find_exact(view, parsed.text, gate, limit, budget)

        return counted_read(
            self._reader, self._caller, question, read, filters_of(since, until, tag, today), judged=True
        )

    def open(
        self, target: str | date, *, now: datetime | None = None, around: int = AROUND, budget: int | None = 4000
    ) -> Reply:
        """Read one tier deeper: a date's conversations (L3), or `SESSION[:LINE]` (L5). No budget means all."""
        from recall_skill.present import date_listing, single_tier

        check_sizes(1, 1 if budget is None else budget)
        target = str(target) if isinstance(target, str | date) else ""  # refused like an empty one
        span = single_tier.as_span(target, _today(now))
        if span is None:
            return counted_read(
                self._reader,
                self._caller,
                target,
                lambda view: single_tier.open_session(view, target, around, budget),
                own=True,
            )
        limit, room = (max(1, budget // 200), budget) if budget else (MAX_LIMIT, 1 << 40)
        return counted_read(
            self._reader,
            self._caller,
            target,
            lambda view: date_listing.what_happened(view, [span], Gate(), limit, room),
        )


def configured(reader: Reader, caller: str | None = None) -> Recall:
    """For the command line and the hosts, which say who asks and how long they can wait."""
    recall = Recall.__new__(Recall)
    recall._reader, recall._caller = reader, caller
    return recall


def filters_of(since: Day, until: Day, tag: str | None, today: date) -> Filters:
    first = parse_span(since, today, "since").first if since else EARLIEST
    last = parse_span(until, today, "until").last if until else LATEST
    if first > last:
        raise RecallError(f"since ({first}) is after until ({last})")
    if not isinstance(tag, str | None):
        raise RecallError("tag must be one tag, as text")
    tag = " ".join(showable(tag or "").lstrip("#").lower().split())
    return Filters(Span(first, last) if since or until else None, tag or None)


def _today(now: datetime | None) -> date:
    return parse_span(now or datetime.now(), date.today(), "now").first


def check_sizes(limit: int, budget: int) -> None:
    if not isinstance(limit, int) or not 1 <= limit <= MAX_LIMIT:
        raise RecallError(f"limit must be a whole number from 1 to {MAX_LIMIT}")
    if not isinstance(budget, int) or budget < 1:
        raise RecallError("budget must be a whole number of characters, at least 1")

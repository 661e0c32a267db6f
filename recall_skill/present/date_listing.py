"""A question that is only a date: that span's conversations in order, through L1 and L3."""

import time
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from recall_skill.present.answers import reply_with
from recall_skill.present.cutting import GAP, clipped
from recall_skill.present.excerpts import stand_in
from recall_skill.reply import Hit, Reasons, Reply
from recall_skill.search.gate import Gate, Trail
from tiers import chunks
from tiers import l1_l3_episodes as episodes
from tiers.index.catalog.values import Conversation, Episode
from tiers.notices import Kind
from tiers.sources.turns import ASSISTANT, ROLES, USER
from tiers.text.days import EARLIEST, Span, day_at, day_start
from tiers.view import View

_LATELY = timedelta(6)
_SURE = 0.95  # the only conversation of its day; the rest is the chance of a misremembered date


class _Event(NamedTuple):
    tier: str
    episode: Episode | None
    conversation: Conversation | None


def what_happened_lately(view: View, newest: bool | None, gate: Gate, limit: int, budget: int) -> Reply:
    """With no date either: the last or first conversation, or those of `since` and `until`, or of the latest week."""
    searched = view.catalog.searched()
    first, last = searched.first or EARLIEST, searched.last or EARLIEST
    if newest is not None:
        day = last if newest else first
        return what_happened(view, [Span(day, day)], gate, limit, budget, latest=newest, only_one=True)
    span = view.filters.span or Span(last - _LATELY, last)
    return what_happened(view, [span], gate, limit, budget, latest=not view.filters.span)


def what_happened(
    view: View,
    spans: Sequence[Span],
    gate: Gate,
    limit: int,
    budget: int,
    *,
    latest: bool = False,
    only_one: bool = False,
) -> Reply:
    """Of too many, the earliest are listed, or the latest if the span has no start."""
    trail, began = Trail(), time.perf_counter()
    days = {day.day for span in spans for day in episodes.active_days(view, span)}
    trail.record("L1", len(days), 0.0, began)
    if not days:
        nearest = sorted({day for span in spans for day in episodes.nearest_days(view, span)})
        if nearest:
            view.log.note(Kind.NEAREST_DAYS, ", ".join(map(str, nearest)))
        return reply_with(view, gate, [], trail, Reasons(stopped="no day in that span has an episode or a turn"))
    began = time.perf_counter()
    events = _events(view, spans)
    step = -1 if latest or spans[0].first == EARLIEST else 1
    # Scheduled runs give way to conversations.
    kept = sorted(events[::step], key=lambda event: bool((talk := event[1].conversation) and talk.routine))[
        : 1 if only_one else limit
    ]
    listed = sorted(kept, key=lambda event: event[0])
    if only_one:
        events = listed
    elif len(events) > limit:
        view.log.note(Kind.MORE_IN_SPAN, len(events) - limit)
    room, confidence = budget // max(1, len(listed)), _SURE / max(1, len(events))
    hits = [_hit(view, one, start, room, alone=len(events) == 1) for start, one in listed]
    trail.record("L3", sum(bool(one.episode) for _, one in events), confidence, began)
    if opened := sum(one.tier == "L5" or (len(events) == 1 and bool(one.conversation)) for _, one in listed):
        trail.record("L5", opened, confidence, time.perf_counter())
    reasons = Reasons(
        won="the conversations of that time are listed in order",
        doubt=f"{len(events)} conversations took place then",
        stopped="the question is only a date, so its conversations are listed",
    )
    return reply_with(view, gate, [hit for hit in hits if hit.text or not view.log.stale], trail, reasons)


def _events(view: View, spans: Sequence[Span]) -> list[tuple[float, _Event]]:
    events: dict[object, tuple[float, _Event]] = {}
    for span in spans:
        for episode in view.catalog.episodes_during(span):
            talk = view.catalog.conversation(episode.session)
            started = talk and day_at(talk.start) == episode.day and talk.start
            written = day_start(episode.day) + 60 * (episode.minute or 0) + episode.line / 1e6
            events.setdefault(episode.session or episode, (started or written, _Event("L3", episode, talk)))
        for conversation, start in episodes.conversations_during(view, span):
            events.setdefault(conversation.session, (start, _Event("L5", None, conversation)))
    return sorted(events.values(), key=lambda event: event[0])


def _hit(view: View, one: _Event, start: float, room: int, *, alone: bool) -> Hit:
    conversation, episode = one.conversation, one.episode
    day: date = episode.day if episode else day_at(start)
    if conversation and conversation.group:
        return Hit.of(one.tier, day, conversation, None, clipped(stand_in(view, conversation), room))
    if episode:
        text = clipped(episodes.text_of(view, episode) or "", room)
        if alone and conversation and text and room - len(text) > 100:
            text += f"\n{GAP}\n{_outline(view, conversation, start, room - len(text) - 3)[1]}"
        return Hit.of_episode(one.tier, episode, conversation, text)
    assert conversation
    return Hit.of(one.tier, day, conversation, *_outline(view, conversation, start, room))


def _outline(view: View, conversation: Conversation, start: float, room: int) -> tuple[int | None, str]:
    """How the conversation opened from `start` on, and how it ended that day."""
    turns = [
        (chunk, place, spot)
        for chunk in chunks.of_session(view, conversation.session)
        if chunk.end >= start and day_at(chunk.start) <= day_at(start)
        for place in range(chunk.size)
        if (spot := chunk.spot(place)).time >= start and day_at(spot.time) == day_at(start) and not spot.start
    ]
    opening = [turn for turn in turns if turn[2].role == USER][:1] or turns[:1]
    closing = [turn for turn in turns if turn[2].role == ASSISTANT and turn not in opening][-1:]
    lines = [
        clipped(f"{ROLES[spot.role]}: {text}", min(600, (room - 3) // 2 if closing else room))
        for chunk, place, spot in opening + closing
        for text in chunk.quote([place], whole_turns=True).values()
    ]
    skipped = closing and turns.index(closing[0]) > turns.index(opening[0]) + 1 and all(lines)
    return opening[0][2].line if opening else None, (f"\n{GAP}\n" if skipped else "\n").join(lines)

"""L1, L2, L2.5 and L3: episodes by date, by tag, by their text, and a day at a time."""

import functools
from collections import Counter
from collections.abc import Iterable
from datetime import date
from typing import Any, NamedTuple

from tiers.query import Query
from tiers.rails.personal import mask_personal
from tiers.text.days import Span, day_at
from tiers.text.exact import NONE, Needle
from tiers.view import Conversation, View

_COLUMNS = "SELECT key, source, day, line, minute, tied, tags FROM blocks"
_POOL = 30
_CLOSELY_READ = 12  # of those, the ones whose sentences are looked at one by one


class Episode(NamedTuple):
    key: int
    source: str
    day: date
    line: int
    minute: int | None
    session: str | None
    tags: tuple[str, ...]


class EpisodeMatch(NamedTuple):
    episode: Episode
    words: int
    score: float  # BM25
    sentences: list[int]  # the words that each sentence holds
    exact: int


class Day(NamedTuple):
    day: date
    episodes: int
    sessions: int


def active_days(view: View, span: Span) -> list[Day]:
    """L1: the days in `span` that have an episode or a conversation, oldest first."""
    written = dict(
        view.rows(
            "SELECT day, count(*) FROM blocks WHERE {blocks} AND day BETWEEN :a AND :b GROUP BY day",
            a=str(span.first),
            b=str(span.last),
        )
    )
    spoken = Counter(day for day, _ in {(day_at(time), session) for time, session in _moments(view, span)})
    days = sorted({*map(date.fromisoformat, written), *spoken})
    return [Day(day, written.get(str(day), 0), spoken[day]) for day in days]


def nearest_days(view: View, span: Span) -> list[date]:
    """The last active day before `span` and the first after it."""
    found = []
    for pick, order, side, time, day in (
        (max, "DESC", "<", span.start, span.first),
        (min, "ASC", ">", span.end - 1, span.last),
    ):
        moment = f"SELECT time FROM moments WHERE {{sessions}} AND time {side} :t ORDER BY time {order} LIMIT 1"
        block = f"SELECT day FROM blocks WHERE {{blocks}} AND day {side} :d ORDER BY day {order} LIMIT 1"
        days = [day_at(row[0]) for row in view.rows(moment, t=time)]
        days += [date.fromisoformat(row[0]) for row in view.rows(block, d=str(day))]
        found += [pick(days)] if days else []
    return found


def conversations_during(view: View, span: Span) -> list[tuple[Conversation, float]]:
    """Each conversation with a turn in `span`, and about when its first such turn was."""
    first: dict[str, float] = {}
    for time, session in _moments(view, span):
        first.setdefault(session, time)
    found = ((view.conversation(session), time) for session, time in first.items())
    return [(conversation, max(time, conversation.start)) for conversation, time in found if conversation]


def tag_counts(view: View) -> dict[str, int]:
    return dict(
        view.rows(
            "SELECT tag, count(*) FROM tags WHERE key IN (SELECT key FROM blocks WHERE {blocks})"
            " GROUP BY tag ORDER BY 2 DESC, 1"
        )
    )


def tagged(view: View, tag: str, limit: int, *, newest: bool = True) -> list[Episode]:
    """L2: reads only the tags."""
    order = "DESC" if newest else "ASC"
    return _select(
        view,
        f"key IN (SELECT key FROM tags WHERE tag = :theme) ORDER BY day {order}, line {order} LIMIT {limit}",
        theme=tag,
    )


def search(
    view: View, query: Query, needle: Needle | None, span: Span | None = None, newest: bool | None = None
) -> list[EpisodeMatch]:
    """L2.5, or with a span L3: the blocks that match best, and if asked the latest or earliest full matches."""
    if not query.known or not view.blocks.size:
        return []
    only, without = view.block_scope
    if span:
        only = [episode.key for episode in during(view, span)]
    shelf = view.blocks
    any_word = shelf.any_of(query.known)
    scores = shelf.best(shelf.narrowed(any_word, only, without), _POOL)
    if newest is not None:
        every_word = shelf.narrowed(shelf.all_of(query.known), only, without)
        scores |= shelf.best(shelf.narrowed(any_word, shelf.find(every_word, _POOL, "key", newest=newest)[1]), _POOL)
    marks = shelf.best(shelf.narrowed(shelf.marks([[term] for term in query.terms]), scores), len(scores))
    texts = dict(view.rows(f"SELECT key, text FROM blocks WHERE key IN ({','.join(map(str, scores))})"))

    @functools.cache  # routine work leaves the same summary day after day
    def read(text: str) -> tuple[list[int], int]:
        return [query.mask_in(sentence) for sentence in sentences_in(text)], needle.grade(text) if needle else NONE

    found = sorted(by_key(view, scores), key=lambda one: (-query.coverage(int(marks[one.key])), -scores[one.key]))
    matches = []
    for place, episode in enumerate(found):
        mask = int(marks[episode.key])
        close = place < _CLOSELY_READ or mask == query.everything
        sentences, exact = read(texts[episode.key]) if close else ([mask & -mask], NONE)
        matches.append(EpisodeMatch(episode, mask, scores[episode.key], sentences, exact))
    return matches


def by_key(view: View, keys: Iterable[int]) -> list[Episode]:
    return _select(view, f"key IN ({','.join(map(str, keys))})")


def during(view: View, span: Span) -> list[Episode]:
    """L3: every block of these days, in order."""
    return _select(view, "day BETWEEN :a AND :b ORDER BY day, source, line", a=str(span.first), b=str(span.last))


def tied_to(view: View, session: str) -> list[Episode]:
    return _select(view, "tied = :session ORDER BY named = '', day DESC", session=session)


def text_of(view: View, episode: Episode) -> str | None:
    """The block's text, or only its summary for a group chat. None if its file has changed since."""
    if not view.unchanged(episode.source):
        return None
    conversation = view.conversation(episode.session)
    column = "summary" if conversation and conversation.group else "text"
    ((text,),) = view.rows(f"SELECT {column} FROM blocks WHERE key = :key", key=episode.key)
    return mask_personal(text) or f"tags: {', '.join(episode.tags)}"


def sentences_in(text: str) -> list[str]:
    return text.replace("\n", ". ").split(". ")


def _moments(view: View, span: Span) -> Iterable[tuple[float, str]]:
    return view.rows(
        "SELECT time, session FROM moments WHERE {sessions} AND time >= max(:a, :start) AND time < min(:b, :end)",
        a=span.start,
        b=span.end,
    )


def _select(view: View, condition: str, **values: Any) -> list[Episode]:
    return [
        Episode(key, source, date.fromisoformat(day), line, minute, tied, tuple(filter(None, tags.split(","))))
        for key, source, day, line, minute, tied, tags in view.rows(
            f"{_COLUMNS} WHERE {{blocks}} AND {condition}", **values
        )
    ]

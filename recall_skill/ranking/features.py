"""What a source holds of a question, as the named inputs of `weights.INPUTS`."""

import math
from collections.abc import Sequence

from recall_skill.ranking import weights
from recall_skill.search.candidate import Candidate
from tiers.l4_search import TurnMatch
from tiers.query import Query
from tiers.semantic.consult import SIMILAR_TURNS
from tiers.sources.turns import USER
from tiers.text.days import Span

_WINDOW = 3
_WINDOWS_TRIED = 3  # around this many of a conversation's best turns


def note_evidence(found: Candidate, query: Query, words: int, sentences: Sequence[int], spans: Sequence[Span]) -> None:
    """For a hot entry or an episode."""
    found.words = words
    found.coverage = query.coverage(words)
    day = found.day
    found.inputs |= {
        "coverage": found.coverage,
        "sentence": max(map(query.coverage, sentences), default=0.0),
        "date": _nearness(Span(day, day), spans) if day else 0.0,
    }


def transcript_evidence(found: Candidate, query: Query, spans: Sequence[Span]) -> None:
    match = found.match
    assert match
    scored = sorted(((turn_score(turn, query), turn) for turn in match.turns), key=_earliest_best)
    by_place = {turn.place: turn for turn in match.turns}
    window, words, pairs = 0.0, 0, 0
    for first in {turn.place - back for _, turn in scored[:_WINDOWS_TRIED] for back in range(_WINDOW)}:
        turns = [by_place[place] for place in range(first, first + _WINDOW) if place in by_place]
        window, words = max((window, words), _window(turns, query))
    for place, mask in match.pairs.items():
        pairs |= mask if place in by_place else 0
    score, best = scored[0] if scored else (0.0, TurnMatch(0, USER, 0, 0))
    found.place = match.exact_place if match.exact else best.place
    if match.similar and not match.exact and score < weights.HALF_FLOOR:
        found.place = max(match.similar, key=match.similar.__getitem__)
    found.words, found.coverage = words, query.coverage(words)
    found.inputs |= {
        "window": window,
        "turn": score,
        "user": next((value for value, turn in scored if turn.role == USER), 0.0),
        "whole": match.score,
        "coverage": query.coverage(match.words),
        "pairs": pairs.bit_count() / max(2, len(query.pairs)),
        "opening": 1 / (1 + best.place) if scored and not match.chunk.number else 0.0,
        "length": math.log(min(best.length or 200, 10_000) + 20) / 5,
        "date": _nearness(match.chunk.days, spans) if spans else 0.0,
    }
    if match.similar:
        closest = sorted(match.similar.values(), reverse=True)[:SIMILAR_TURNS]
        worded = {turn.place: weights.WORDS_BESIDE_MEANING * value for value, turn in scored}
        found.inputs["meaning"], found.inputs["subject"] = closest[0], sum(closest) / len(closest)
        found.inputs["both"] = max(likeness + worded.get(place, 0.0) for place, likeness in match.similar.items())


def relative(found: Sequence[Candidate], *names: str) -> None:
    """Turn these inputs into shares of the best rival's."""
    for name in names:
        best = max((one.inputs.get(name, 0.0) for one in found), default=0.0)
        for one in found if best > 0 else ():
            one.inputs[name] = one.inputs.get(name, 0.0) / best


def turn_score(turn: TurnMatch, query: Query) -> float:
    return query.turn_coverage(turn.words) / (1 + turn.length / weights.HALF_LENGTH)


def _earliest_best(scored: tuple[float, TurnMatch]) -> tuple[float, int]:
    return -scored[0], scored[1].place


def _window(turns: list[TurnMatch], query: Query) -> tuple[float, int]:
    """Each word counts once, in the shortest turn that has it."""
    score, words = 0.0, 0
    for turn in sorted(turns, key=lambda turn: turn.length):
        score += query.coverage(turn.words & ~words) / (1 + turn.length / weights.HALF_LENGTH)
        words |= turn.words
    return score, words


def _nearness(days: Span, spans: Sequence[Span]) -> float:
    return max((1 / (1 + span.days_from(days) / weights.HALF_DAYS) for span in spans), default=0.0)

"""Putting one tier's finds in order: the fitted score, then the rules that outrank it."""

import math

from recall_skill.question.parse import Question
from recall_skill.ranking import weights
from recall_skill.search.candidate import Candidate
from tiers.query import Query
from tiers.sources.turns import ASSISTANT

_OTHER_COPY = 1.0  # a lesser copy of a session is used only if it matches this much better


def rank(found: list[Candidate], model: str, question: Question, query: Query) -> list[Candidate]:
    """Best first, one per conversation, and none below the relevance floor."""
    for one in found:
        one.score = weights.weighed(model, one.inputs) + weights.THEME * one.inputs.get("theme", 0.0)
    names = query.mask(question.names)
    if not any(_relevant(one, names, query) for one in found):
        return []
    best = max(one.coverage for one in found)
    spoken = max((one.coverage for one in found if not one.cron), default=0.0)

    def standing(one: Candidate) -> tuple[bool, bool, int, float, float]:
        # A scheduled run repeats itself, so it comes after any conversation that matches about as well.
        routine = one.cron and spoken >= weights.RIVAL * one.coverage
        lesser = bool(one.match and one.match.chunk.source != one.match.chunk.conversation.source)
        return bool(one.exact), not routine, one.exact, one.score - _OTHER_COPY * lesser, one.time

    kept: dict[object, Candidate] = {}
    for one in sorted(found, key=standing, reverse=True):
        on_date = one.inputs.get("date", 0.0) > 0.5
        if one.coverage >= weights.RUNNER_UP_FLOOR * best or on_date or _relevant(one, names, query):
            kept.setdefault(one.key, one)
    return _in_time_order(list(kept.values()), question)


def peers(ranked: list[Candidate], question: Question) -> list[Candidate]:
    """The finds that time alone puts in front."""
    first = ranked[0]
    alike = [one for one in ranked if one.exact == first.exact and one.cron == first.cron]
    if first.exact and question.newest is not None:
        return alike
    if question.newest is not None:
        best = max(one.coverage for one in alike)
        date = first.inputs.get("date", 0.0)
        if best <= 0.5:  # the words say little, so meaning, if it was consulted, tells which are good
            alike = [one for one in alike if one is first or _likeness(one) >= weights.GOOD * _likeness(first)]
        return [
            one
            for one in alike
            if one is first or (one.coverage >= weights.GOOD * best and one.inputs.get("date", 0.0) >= date)
        ]
    if first.exact and question.error:
        return [one for one in alike if one.inputs.get("date") == first.inputs.get("date")]
    latest = max((one for one in alike if _as_good(one, first, question)), key=lambda one: one.time)
    return [latest]


def _as_good(one: Candidate, first: Candidate, question: Question) -> bool:
    """Whether the two may be statements of one fact, so that the later should stand."""
    slack = weights.LATER
    unit = "turn" if first.match else "sentence"
    if one.inputs.get(unit, 0.0) > weights.GOOD * first.inputs.get(unit, 0.0):
        if first.coverage > 0.5 and not question.past:
            slack = weights.LATER_STANDING
        elif first.coverage > 0.999:
            slack = weights.LATER_WHOLE
    return one.words == first.words and abs(first.score - one.score) < slack


def _in_time_order(ranked: list[Candidate], question: Question) -> list[Candidate]:
    leading = sorted(peers(ranked, question), key=lambda one: one.time, reverse=question.newest is not False)
    return leading + [one for one in ranked if one not in leading]


def _relevant(one: Candidate, names: int, query: Query) -> bool:
    """The relevance floor."""
    asked, held = len(query.words), one.words.bit_count()
    alike = _likeness(one) >= (weights.MEANING_FLOOR if asked > 2 else weights.TERSE_MEANING_FLOOR)
    if one.exact or one.coverage >= weights.NEARLY_ALL or alike:
        return True
    if (query.young or not one.match) and 2 * held >= asked and one.coverage >= weights.HALF_FLOOR:
        return True
    if one.match:
        said = [turn for turn in one.match.turns if turn.role <= ASSISTANT]
        together = max((t.words.bit_count() / (1 + t.length / weights.HALF_LENGTH) for t in said), default=0.0)
        named = any(turn.words & names for turn in said)
    else:
        together, named = held * one.inputs["sentence"] / max(one.coverage, 1e-9), bool(one.words & names)
    if names and not named and one.coverage < weights.NAMELESS_FLOOR:
        return False
    strength = together / math.sqrt(asked or 1) - weights.UNKNOWN_COST * query.unknown
    return strength >= weights.FLOOR or one.inputs.get("window", 0.0) >= weights.WINDOW_FLOOR


def _likeness(one: Candidate) -> float:
    return max(one.inputs.get("meaning", 0.0), one.inputs.get("gist", 0.0))

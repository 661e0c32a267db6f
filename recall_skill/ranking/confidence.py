"""The chance that the first hit is the right one. Everything that it rests on is gathered here."""

import math

from recall_skill.question.parse import Question
from recall_skill.ranking import weights
from recall_skill.ranking.order import peers
from recall_skill.search.candidate import Candidate, Ranking
from tiers.query import Query
from tiers.text.exact import RETYPED

_ENOUGH_LEAD = 4.0
_ENOUGH_WORDS, _ENOUGH_RARE_WORDS = 6, 4
_RARE = 1.5  # a word in under a quarter of the conversations


def judge(ranked: list[Candidate], kind: str, question: Question, query: Query) -> Ranking:
    """`kind` is `notes`, `transcripts` or `meaning`, and picks the fitted model."""
    if not ranked:
        return Ranking([])
    first, rivals = ranked[0], _rivals(ranked, question)
    inputs = _inputs(first, rivals, question, query)
    pasted = question.error or (first.exact >= RETYPED and (first.coverage >= weights.GOOD or not question.literal))
    model = "sure_exact" if pasted else f"sure_{kind}"
    confidence = _with_margin(1 / (1 + math.exp(-weights.weighed(model, inputs))))
    if not pasted and inputs.get("coverage", 0.0) <= 0.5 and inputs.get("meaning", 0.0) < weights.SAME_MEANING:
        confidence = min(confidence, weights.HALF_HELD)
    if inputs["alone"] and not pasted and (query.young or not first.match):
        confidence = max(confidence, weights.LONE)
    if not pasted and _lacks_particular(first, question, query):
        confidence = min(confidence, weights.HALF_HELD)
    return Ranking(ranked, confidence, model, inputs)


def _with_margin(chance: float) -> float:
    """A wrong answer costs more than a list, so chances just over the threshold are stated just under it."""
    return chance - weights.MARGIN * max(0.0, 1 - abs(chance - 0.7 - weights.MARGIN) / (2 * weights.MARGIN))


def _lacks_particular(first: Candidate, question: Question, query: Query) -> bool:
    """A name that the home has never seen, or a number that the hit lacks, may well mean another thing of its kind."""
    held = first.match.words if first.match else first.words
    numbers = query.mask(term for term in query.terms if term.isdigit())
    return bool(query.mask(question.names) & ~query.mask(query.known) or numbers & ~held)


def _rivals(ranked: list[Candidate], question: Question) -> list[Candidate]:
    """Not those that a rule puts behind the first: inexact ones, cron runs, or earlier ones for "last"."""
    first = ranked[0]
    settled = peers(ranked, question) if question.newest is not None else [first]
    return [one for one in ranked if one not in settled and one.exact >= first.exact and (first.cron or not one.cron)]


def _inputs(first: Candidate, rivals: list[Candidate], question: Question, query: Query) -> dict[str, float]:
    gaps = [min(first.score - rival.score, 30.0) for rival in rivals]
    share = 1 / (1 + sum(math.exp(-max(gap, -30.0)) for gap in gaps))
    off_date = 1 - first.inputs.get("date", 0.0) if question.dates else 0.0
    rare = query.mask(word.term for word in query.words if word.rarity > _RARE)
    return {
        **first.inputs,
        "bias": 1.0,
        "share": share,
        "lead": max(0.0, min([*gaps, _ENOUGH_LEAD])) / _ENOUGH_LEAD,
        "closer": first.inputs.get("meaning", 0.0) - max((one.inputs.get("meaning", 0.0) for one in rivals), default=0),
        "clear": share * first.inputs.get("window" if first.match else "sentence", 0.0),
        "held": min(first.words.bit_count(), _ENOUGH_WORDS) / _ENOUGH_WORDS,
        "rare": min((first.words & rare).bit_count(), _ENOUGH_RARE_WORDS) / _ENOUGH_RARE_WORDS,
        "specific": min([_RARE, *(word.rarity for word in query.words)]) / _RARE,
        "alone": float(not off_date and _alone(first, rivals, query)),
        "unknown": query.unknown,
        "off_date": off_date,
        "exact": float(bool(first.exact)),
        "whole_text": float(first.exact >= RETYPED),
    }


def _alone(first: Candidate, rivals: list[Candidate], query: Query) -> bool:
    """It holds every word, close together, and nothing else comes near."""
    if first.match:
        close = first.inputs["coverage"] > 0.999 and (not rivals or first.inputs["window"] > 0.5)
    else:
        close = first.words == query.everything and (not rivals or first.inputs["sentence"] > weights.GOOD)
    return close and all(rival.coverage < weights.RIVAL for rival in rivals)

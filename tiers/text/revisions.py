"""Whether a passage says that something was changed from what it had been. Both take its index terms."""

import functools

from tiers.text import words

_REVERTING = "revert,reverted,roll back,rolled back,undo,undid,undone,backed out,no longer,superseded,scrapped"
_REVISING = "instead,switch,replace,rename,raise,lower,increase,reduce,bump,move,remove,drop,migrate,from now,change"


def reverts(terms: str) -> bool:
    return _holds(terms, _REVERTING)


def revises(terms: str) -> bool:
    return _holds(terms, _REVISING)


def _holds(terms: str, cues: str) -> bool:
    return any(map(f" {terms} ".__contains__, _as_terms(cues)))


@functools.cache
def _as_terms(cues: str) -> set[str]:
    return {f" {' '.join(words.terms(cue))} " for cue in cues.split(",")}

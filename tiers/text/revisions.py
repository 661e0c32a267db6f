"""Whether a passage says that something was changed from what it had been."""

import functools
import re

from tiers.text import words

_REVERTING = "revert,reverted,roll back,rolled back,undo,undid,undone,backed out,no longer,superseded,scrapped"
_REVISING = "instead,switch,replace,rename,raise,lower,increase,reduce,bump,move,remove,drop,migrate,from now,change"
# Stems cannot tell "we rolled back" and "undo that" from "how to roll back" and "an undo button".
_DONE = re.compile(
    r"\b(?:revert(?:ed|ing)|roll(?:ed|ing) back|undid|undone|backed out|no longer|superseded|scrapped"
    r"|(?:revert|roll back|undo) (?:the|that|this|those|it|my|our|your|to))\b",
    re.IGNORECASE,
)


def reverts(terms: str, text: str) -> bool:
    """`terms` are the index terms of `text`, which are quicker to search."""
    return _holds(terms, _REVERTING) and bool(_DONE.search(text))


def revises(terms: str) -> bool:
    return _holds(terms, _REVISING)


def _holds(terms: str, cues: str) -> bool:
    return any(map(f" {terms} ".__contains__, _as_terms(cues)))


@functools.cache
def _as_terms(cues: str) -> set[str]:
    return {f" {' '.join(words.terms(cue))} " for cue in cues.split(",")}

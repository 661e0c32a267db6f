"""What the tiers search for: a question's words, with how rare each is in this home."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from tiers.index.term_index import MAX_MARKS
from tiers.text import words
from tiers.view import View

# Rarity is -log of a word's share of the conversations. The share is smoothed, since in a home of three
# every word is common, and floored, so that "rare" means the same among 200 conversations and 10,000.
_IMAGINED_CONVERSATIONS = 10
_RAREST_SHARE = 1 / 200
# Character pairs that straddle two Chinese or Japanese words occur nowhere, and were never meant.
_STRADDLING = 0.15
_LIGHT_SHARE = 0.2  # a word that is common everywhere counts as at least this common here


class Word(NamedTuple):
    term: str
    rarity: float  # among conversations
    turn_rarity: float
    known: bool


class Query:
    """Sets of its words are bit masks: bit n stands for `words[n]`."""

    def __init__(
        self,
        view: View,
        terms: Sequence[str],
        pairs: Sequence[tuple[str, ...]],
        parts: Mapping[str, list[str]],
        light: Collection[str],
    ) -> None:
        """`parts` are a camelCase word's. They stand in for the word, or beside it if the home has it whole."""
        every = dict.fromkeys(part for term in terms for part in (term, *parts.get(term, ())))
        weighed = [word for term in every if (word := _weigh(view, term, term in light)).known or term not in parts]
        pairs = [*pairs, *(pair for split in parts.values() for pair in pairwise(split))]
        kept = set(sorted(weighed, key=lambda word: -word.turn_rarity)[:MAX_MARKS])
        self.words = [word for word in weighed if word in kept]
        self.terms = [word.term for word in self.words]
        self._bits = {term: 1 << bit for bit, term in enumerate(self.terms)}
        self.known = [word.term for word in self.words if word.known]
        self.pairs = [pair for pair in dict.fromkeys(pairs) if set(pair) & set(self.known)][:MAX_MARKS]
        self.everything = (1 << len(self.words)) - 1
        self.coverage = _Shares([word.rarity for word in self.words]).__getitem__
        self.turn_coverage = _Shares([word.turn_rarity for word in self.words]).__getitem__
        self.young = view.chunks.size <= _IMAGINED_CONVERSATIONS  # too few for chance matches
        self.unknown = 1 - self.coverage(self.mask(self.known))

    def mask(self, terms: Iterable[str]) -> int:
        return sum(map(self._bits.__getitem__, self._bits.keys() & terms))

    def mask_in(self, text: str) -> int:
        return self.mask(words.present(text))


class _Shares(dict[int, float]):
    def __init__(self, weights: list[float]) -> None:
        total = sum(weights)
        self.shares = [weight / total for weight in weights]
        self[0] = 0.0

    def __missing__(self, mask: int) -> float:
        lowest = mask & -mask
        share = self[mask] = self[mask ^ lowest] + self.shares[lowest.bit_length() - 1]
        return share


def _weigh(view: View, term: str, light: bool) -> Word:
    chunks, blocks, turns = (shelf.holding(term) for shelf in (view.chunks, view.blocks, view.turns))
    known = bool(chunks or blocks) or any(term in entry.terms for entry in view.hot.entries)
    size = max(view.chunks.size, view.blocks.size)
    share = (max(chunks, blocks) + 0.5) / (size + _IMAGINED_CONVERSATIONS)
    turn_share = (max(turns, blocks) + 0.5) / (max(view.turns.size, size) + 10 * _IMAGINED_CONVERSATIONS)
    scale = _STRADDLING if not known and words.is_unspaced(term) else 1.0
    least = _LIGHT_SHARE if light else _RAREST_SHARE
    return Word(
        term,
        scale * (0.05 - math.log(max(share, least))),
        scale * (0.05 - math.log(max(turn_share, least / 20))),
        known,
    )

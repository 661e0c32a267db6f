"""A question as a row of words, and phrases to look for in it.

A phrase is slots with spaces between. Compiling as many regular expressions would take longer than a search.

    a|b    one of these words; a name in capitals stands for a class of words
    a?     optional
    (a)    must be there, but is no part of the match
    !a     this word is not next; or, as the first slot, does not come just before
    *      a few words of the same clause, no part of the match
    ^  $   the start and the end of a clause
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

PASTED = "\0"  # stands in for text that is not the asker's own

_CLASSES = {
    "WE": "we|i|you|weve|ive|youve|us",
    "IT": "it|that|this|them|those",
    "THE": "the|a|an|our|my|your|that|this|any|some",
    "DID": "did|do|does|have|has|had|was|were|is|are|am",
    "WH": "what|whats|whatd|when|where|wheres|which|who|why|whyd|how|howd|hows|whether|if",
    "ABOUT": "about|regarding|concerning|re",
    "TALK": "chat|chats|conversation|conversations|discussion|discussions",
    "FIX": "fix|fixed|solve|solved|resolve|resolved|repair|repaired|fixing|solving|resolving",
    "EDIT": "change|changes|edit|edits|modification|modifications|update|updates|revision|touch|write|commit",
}
_GAP = 12
_CLAUSE_ENDS = ",;:.?!—–"
_DASHES = ("-", "--", "—", "–", "->", "=>")


class Word(NamedTuple):
    typed: str  # with its punctuation
    plain: str  # in lower case, without that or an apostrophe; a name such as ubuntu-latest stays whole
    closes: bool  # a clause ends with it


class _Slot(NamedTuple):
    mark: str
    choices: frozenset[str]


def words_of(text: str) -> list[Word]:
    found: list[Word] = []
    for typed in text.split():
        if typed in _DASHES or not typed.strip(_CLAUSE_ENDS):
            found[-1:] = [word._replace(closes=True) for word in found[-1:]]
            continue
        plain = typed.lower().lstrip("(¿¡").rstrip(f"{_CLAUSE_ENDS})…")
        if plain[:1].isalpha() and plain[-1].isalpha():
            plain = plain.replace("'", "").replace("’", "")
        if typed[0] == "(" and found:
            found[-1] = found[-1]._replace(closes=True)
        found.append(Word(typed, plain, typed[-1] in f"{_CLAUSE_ENDS})…"))
    found[-1:] = [word._replace(closes=True) for word in found[-1:]]
    return found


class Sentence:
    def __init__(self, text: str) -> None:
        self.words = words_of(text)
        self.plain = [word.plain for word in self.words]
        self._held = set(self.plain)

    def clauses(self) -> Iterator[range]:
        start = 0
        for at, word in enumerate(self.words):
            if word.closes:
                yield range(start, at + 1)
                start = at + 1

    def find(self, phrase: str) -> Iterator[list[int]]:
        """The places of the words of each match."""
        for slot in phrase.split():
            if slot[0] not in "^$*!" and slot[-1] != "?" and self._held.isdisjoint(_slot(slot).choices):
                return
        slots = [_slot(slot) for slot in phrase.split()]
        barred = slots.pop(0).choices if slots[0].mark == "!" else ()
        for at in range(len(self.words)):
            if (self._opens(at) or self.plain[at - 1] not in barred) and (found := self._match(slots, at)) is not None:
                yield found

    def has(self, *phrases: str) -> bool:
        return any(next(self.find(phrase), None) is not None for phrase in phrases)

    def _opens(self, at: int) -> bool:
        return at == 0 or self.words[at - 1].closes

    def _match(self, slots: list[_Slot], at: int, begun: bool = False) -> list[int] | None:
        if not slots:
            return []
        (mark, choices), rest = slots[0], slots[1:]
        ended = at == len(self.words) or (begun and self._opens(at))
        here = not ended and self.plain[at] in choices
        if mark in ("^", "$", "!"):
            return self._match(rest, at, begun) if {"^": self._opens(at), "$": ended, "!": not here}[mark] else None
        if mark == "*":
            return self._after_gap(rest, at)
        if here and (found := self._match(rest, at + 1, True)) is not None:
            return found if mark == "(" else [at, *found]
        return self._match(rest, at, begun) if mark == "?" else None

    def _after_gap(self, slots: list[_Slot], start: int) -> list[int] | None:
        for at in range(start, start + _GAP):
            if (found := self._match(slots, at, True)) is not None or self._opens(at):
                return found
        return None


@functools.cache
def _slot(text: str) -> _Slot:
    mark = text[0] if text[0] in "^$*!(" else "?" if text[-1] == "?" else ""
    choices = text.strip("!()?")
    if not choices.islower():
        choices = "|".join(_CLASSES.get(choice, choice) for choice in choices.split("|"))
    return _Slot(mark, frozenset(choices.split("|")))

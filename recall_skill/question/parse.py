"""A question's shape: its content words, its dates, and whether it is pasted text. No query syntax."""

import re
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from recall_skill.question.date_ranges import find_ranges
from recall_skill.question.dates import Phrase
from recall_skill.question.pasted import core_of, pasted_in
from recall_skill.question.stop_words import LIGHT_WORDS, STOP_WORDS
from tiers.rails.errors import RecallError
from tiers.rails.masks import searchable
from tiers.text import words
from tiers.text.days import Span
from tiers.text.exact import Needle

MAX_QUESTION = 20_000

_WORD = r"[^\W_]+(?:\+\+|[#%](?!\w))?"
_CODE = r"[A-Za-z]\d+"  # F28 is not F22, though they share a part
_ORDER = (
    r"(?i)\b(?:when (?:did|was|were|have) (?:we|i|you|it) (?P<a>first|last)"
    r"|(?:the )?(?P<b>first|last|most recent|latest|earliest) (?:time|thing|conversation|chat))\b"
)
# Other ways to ask for the first or the last, and how each is put in the usual way.
_REORDERED = (
    (
        r"(?i)\bwhen (?:was|were) ([^?]{1,60}?) (last|first) (?!(?:week|weekend|month|year|night|\w+day)\b)",
        r"when did we \2 \1 ",
    ),
    (r"(?i)^(wh\w+ did (?:we|i|you) [^?]{1,60}?) (last|first)\W*$", r"\1 \2 time"),
)
_IDLE_VERBS = (
    r"(?i)\b(?:we|i|you) (?:been )?(?:work(?:ed|ing)? on|leave off|(?:get|got) (?:done|up to)"
    r"|go over|look at|end(?:ed)? up)\b"
)
_SEARCHING = (
    r"(?i)^(?:please )?(?:find|look up|search(?: \w+){0,2} for|check for|is there|do (?:we|you) have)(?: [a-z]+){0,3}"
    r" (?:context|history|information|notes?|conversations?|discussions?|mentions?|anything) (?:about|on|of)\b"
    r"|,? so (?:that )?(?:i|we) (?:can|don't|do not)\b[^.?!]*"
)
_NOW = r"(?i)(?<!\bwhat) (?:right now|now|nowadays|these days|at the moment)(?=\W*$)|\bcurrently\b"
_UNNAMED = (
    r"(?i)\W*(?:what|where) (?:did|have|had|was|were|happened)\b(?!.*\babout (?!last|recently|lately|earlier|before)\w)"
)
_WHEN = r"(?i)\bwhen\b"
_PAST = (
    r"(?i)\b(?:when(?!'s| is| are| do(?:es)?\b| will)|did|happen(?:ed)?|ago|was|were"
    r"|ha(?:ve|d) (?:we|i|you)|discussed|decided|talked)\b"
)


class Question(NamedTuple):
    text: str
    terms: list[str]  # the content words, as index terms
    spelled: dict[str, str]  # each term as it was typed
    parts: dict[str, list[str]]  # a camelCase term's parts
    light: list[str]  # the terms of words that are common everywhere
    names: list[str]  # the terms of words that are capitalised in mid-sentence
    pairs: list[tuple[str, ...]]  # terms that stand side by side
    dates: list[Phrase]
    needle: Needle | None  # text to look for as it stands
    literal: bool  # an error, path, command or quotation: transcripts come first
    error: bool  # only an exact match can answer
    past: bool  # it asks what happened, not what is so
    when: bool
    newest: bool | None  # True for "when did we last" or "now", False for "first"
    unnamed: bool  # it names neither a topic nor a date: "what were we working on?"

    @property
    def spans(self) -> list[Span]:
        return [span for phrase in self.dates for span in phrase.spans]


def parse_question(text: str, today: date, *, exact: bool = False) -> Question:
    if not isinstance(text, str):
        raise RecallError("the question must be text")
    if len(text) > MAX_QUESTION:
        raise RecallError(f"the question is over the limit of {MAX_QUESTION:,} characters; paste its key line")
    # History holds secrets masked, so a pasted line matches only if its secret is masked too.
    text = searchable(text).strip()
    if not text:
        raise RecallError("the question is empty; try: recall what did we do yesterday")
    rest = text
    for pattern, usual in _REORDERED if not exact and ("last" in text or "first" in text) else ():
        rest = re.sub(pattern, usual, rest)
    order = None if exact else re.search(_ORDER, rest)
    rest = rest.replace(order[0], "when did we", 1) if order else rest
    needle, error = (text, False) if exact else pasted_in(rest)
    current = not needle and bool(re.search(_NOW, text))
    dates: list[Phrase] = []
    if not exact:
        before, found, after = rest.partition(needle) if needle else (rest, "", "")
        dates, around = find_ranges(f"{before}\0{after}", today)
        rest = found if error else _subject(around).replace("\0", found)
    typed = re.findall(_WORD, rest)
    content = [word for word in typed if word.lower() not in STOP_WORDS]
    if current:  # the later statement seldom repeats a verb such as "use"
        content = [word for word in content if word.lower() not in LIGHT_WORDS] or content
    unnamed = not (content or needle or dates) and bool(re.match(_UNNAMED, text))
    if not content and (needle or not (dates or unnamed)):
        content = typed
    spelled, parts = _terms(content)
    # Lone letters say little, so the common words beside them count too.
    every_pair = content is typed or all(len(word) == 1 and word.isascii() for word in content)
    core = needle or core_of(rest)
    return Question(
        text=text,
        terms=list(spelled),
        spelled=spelled,
        parts=parts,
        light=[] if error else [term for term, word in spelled.items() if word.lower() in LIGHT_WORDS],
        names=words.terms(" ".join(re.findall(r"(?<=[a-z,] )[A-Z][a-z]+\b", rest))),
        pairs=[pair for pair in pairwise(words.terms(rest)) if every_pair or set(pair) <= spelled.keys()],
        dates=dates,
        needle=Needle(core) if needle or len(words.terms(core)) > 3 else None,
        literal=bool(needle),
        error=error,
        past=bool(dates or order or re.search(_PAST, text)),
        when=bool(re.search(_WHEN, text)),
        newest=(order["a"] or order["b"]).lower() not in ("first", "earliest") if order else current or None,
        unnamed=unnamed,
    )


def _subject(text: str) -> str:
    """Without the phrases that only say how to search, or why."""
    return re.sub(_IDLE_VERBS, " ", re.sub(_SEARCHING, " ", re.sub(_NOW, " ", text)))


def _terms(content: list[str]) -> tuple[dict[str, str], dict[str, list[str]]]:
    spelled: dict[str, str] = {}
    parts: dict[str, list[str]] = {}
    for word in content:
        found, extras = words.terms(word), words.extra_terms(word)
        if word[-1] in "+#%":
            found += extras
        elif word.isascii() and found and extras and not re.fullmatch(_CODE, word):
            parts[found[0]] = extras
        # Pairs of hiragana are mostly particles and endings.
        meaningful = [term for term in found if not all("ぁ" <= letter <= "ゖ" for letter in term)]
        for term in meaningful or found:
            spelled.setdefault(term, term if words.is_unspaced(term) or len(found) > 2 else word)
    return spelled, parts

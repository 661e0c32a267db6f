"""Spelling suggestions: a word of the home that is one edit from a word that it lacks."""

import re
from collections import Counter

from tiers import chunks
from tiers import l1_l3_episodes as episodes
from tiers.index.schema import unpack_shape
from tiers.rails.masks import ANY_MASK
from tiers.text import words
from tiers.view import View

_SHORTEST = 4
_LONG = 7  # a shorter word with another first letter is mostly another word: "cake" and "make"
_SAMPLES = 6


def suggest(view: View, word: str) -> str | None:
    """Taken from text that this caller may be shown, so never personal data or a group chat's word."""
    word = word.lower()
    terms = words.terms(word)
    if len(word) < _SHORTEST or not word.isalpha() or len(terms) != 1 or words.is_unspaced(word):
        return None
    # A slip can defeat the stemmer, as in "migratoins", so shorter forms are tried too.
    stems = list(dict.fromkeys([terms[0], *(word[:-cut] for cut in (2, 3, 4) if len(word) - cut > _SHORTEST)]))
    seen = Counter(
        candidate
        for text in _samples(view, stems)
        for candidate in re.findall(r"[^\W\d_]+", re.sub(ANY_MASK, " ", text).lower())
        if one_edit_apart(word, candidate) and (word[0] == candidate[0] or len(word) >= _LONG)
    )
    return seen.most_common(1)[0][0] if seen else None


def one_edit_apart(a: str, b: str) -> bool:
    """One letter added, dropped or changed, or two neighbours swapped."""
    if a == b or abs(len(a) - len(b)) > 1:
        return False
    same = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    a, b = a[same:], b[same:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


def _samples(view: View, stems: list[str]) -> list[str]:
    texts = [entry.text for entry in view.hot.entries]
    for stem in stems:
        near = view.turns.narrowed(view.turns.near(stem), *view.chunk_scope)
        for _, key, shape in zip(*view.turns.find(near, _SAMPLES, "key", "shape"), strict=True):
            for chunk in chunks.load(view, [key]):
                texts += chunk.quote([unpack_shape(shape)[0]]).values()
        near = view.blocks.narrowed(view.blocks.near(stem), *view.block_scope)
        for episode in episodes.by_key(view, view.blocks.best(near, _SAMPLES)):
            conversation = view.conversation(episode.session)
            if not (conversation and conversation.group):
                texts.append(episodes.text_of(view, episode) or "")
    return texts

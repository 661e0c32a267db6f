"""Cutting a conversation into chunks of whole exchanges, and a long spoken turn into passages."""

from collections.abc import Iterator, Sequence

from tiers.sources.turns import USER, Turn

_CHUNK_TURNS, _CHUNK_CHARACTERS = 400, 250_000  # an exchange that is twice this is cut too
MOST_PASSAGES = 1 << 16  # of a chunk; the rest of a giant turn is one passage

_PASSAGE = 560  # characters: about ninety words, which a reranker reads whole
_UNCUT = 700
_CUTS = ("\n\n", "\n", ". ", "。", " ")


def chunks_of(turns: Sequence[Turn]) -> Iterator[Sequence[Turn]]:
    start = size = 0
    for end, turn in enumerate(turns):
        fullness = max((end - start) / _CHUNK_TURNS, size / _CHUNK_CHARACTERS)
        if fullness >= (1 if turn.role == USER else 2):
            yield turns[start:end]
            start, size = end, 0
        size += len(turn.text)
    if turns:
        yield turns[start:]


def passages_in(text: str) -> list[tuple[int, int]]:
    """Where each starts and ends. Cuts fall between paragraphs if they can, else between lines or sentences."""
    spans, start = list[tuple[int, int]](), 0
    while len(text) - start > _UNCUT and len(spans) < MOST_PASSAGES // 2:
        earliest, end = start + _PASSAGE // 2, start + _PASSAGE
        end = next((at + len(cut) for cut in _CUTS if (at := text.rfind(cut, earliest, end)) >= 0), end)
        spans.append((start, end))
        start = end
    return [*spans, (start, len(text))]

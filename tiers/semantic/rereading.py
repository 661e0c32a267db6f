"""The reranker at work: it reads the question with a few passages of each of the best chunks."""

from collections.abc import Sequence
from pathlib import Path

from tiers.chunks import Chunk
from tiers.matches import Match
from tiers.notices import Kind
from tiers.rails.errors import RecallError
from tiers.sources.turns import ASSISTANT
from tiers.view import View

_ROOM = 620  # characters; a short passage is read with its neighbours


def reread(view: View, folder: Path, question: str, chosen: Sequence[tuple[Match, int]]) -> bool:
    """Fill in each match's `read` for the place given with it. Only scores leave, so group chats are read too."""
    from tiers.semantic.reranker import load_reranker

    texts = [_in_context(match.chunk, place) for match, place in chosen]
    try:
        scores = load_reranker(folder).scores(question, texts)
    except RecallError as error:
        view.log.note(Kind.MODEL_OFF, str(error))
        return False
    for (match, place), score in zip(chosen, scores, strict=True):
        match.read[place] = score
    return True


def _in_context(chunk: Chunk, place: int) -> str:
    places, left = [place], _ROOM - chunk.spot(place).length
    for near in (place - 1, place + 1):
        if 0 <= near < chunk.size and (spot := chunk.spot(near)).role <= ASSISTANT and spot.length <= left:
            places.append(near)
            left -= spot.length
    return " ".join(" ".join(chunk.unmasked(places).values())[: 2 * _ROOM].split())

"""A cross-encoder in ONNX form: how well a passage answers a question."""

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from tiers.rails.errors import RecallError
from tiers.semantic.model import open_onnx, token_ids
from tiers.semantic.reranker_files import GRAPH

_MOST_TOKENS = 256  # of a question and a passage together
_MOST_QUESTION_TOKENS = 64  # a pasted error must leave room for the passage
_MOST_CHARACTERS = 16 * _MOST_TOKENS  # spares tokenizing text that is then cut
_THREADS = 2


class Reranker:
    def __init__(self, folder: Path) -> None:
        try:
            self._tokenizer, self._session = open_onnx(folder, folder / GRAPH)
        except RecallError as error:
            raise RecallError(f"the reranker is damaged, and `recall semantic` builds it again: {error}") from None

    def scores(self, question: str, passages: Sequence[str]) -> list[float]:
        """A logit for each passage, from about -11 to 11. None depends on the other passages."""
        asked = self._tokens(question, _MOST_QUESTION_TOKENS)
        room = _MOST_TOKENS - len(asked)
        told = [self._tokens(passage, room + 1)[1:] for passage in passages]  # a pair has one [CLS]
        # A pair to a thread: nothing is padded, and no thread waits for another at each operator.
        with ThreadPoolExecutor(_THREADS) as pool:
            return list(pool.map(functools.partial(self._score, asked), told))

    def _tokens(self, text: str, most: int) -> list[int]:
        """[CLS], the start of the text, and [SEP]."""
        *start, separator = token_ids(self._tokenizer, text[:_MOST_CHARACTERS])
        return [*start[: most - 1], separator]

    def _score(self, asked: list[int], told: list[int]) -> float:
        pair = {
            "tokens": asked + told,
            "segments": [0] * len(asked) + [1] * len(told),
            "positions": list(range(len(asked) + len(told))),
        }
        (logit,) = self._session.run(None, {name: np.array([row], dtype=np.int64) for name, row in pair.items()})
        return float(logit.item())


load_reranker = functools.cache(Reranker)

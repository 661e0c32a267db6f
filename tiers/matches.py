"""What a source holds of a query."""

from typing import NamedTuple

from tiers.chunks import Chunk
from tiers.index.catalog.values import Episode, FileChange
from tiers.l0_hot import Entry
from tiers.text.exact import NONE


class Mark(NamedTuple):
    """A passage that holds some of the words."""

    place: int
    exchange: int
    role: int
    flags: int
    length: int
    words: int


class NoteMatch(NamedTuple):
    """A hot entry or an episode."""

    note: Entry | Episode
    words: int
    sentences: list[int]  # the words that each sentence holds
    length: int
    score: float = 0.0  # BM25
    exact: int = NONE
    themes: int = 0  # the words that name one of its tags
    dated: bool = False  # its text has the question's date phrase
    meaning: float = 0.0


class Match:
    """One chunk of a transcript."""

    def __init__(self, chunk: Chunk, exact: int = NONE, place: int = 0) -> None:
        self.chunk = chunk
        self.exact, self.place = exact, place  # `place` is where the text stands, or the file was changed
        self.change: FileChange | None = None  # the write to the file that the question is about
        self.named = False  # the question gives its session's id
        self.score = 0.0  # BM25 of the chunk's prose
        self.passage_scores: dict[int, float] = {}  # per place, BM25, for the best passages of the home
        self.said: list[Mark] = []
        self.tools: list[Mark] = []
        self.pairs: dict[int, int] = {}  # per place, the query's word pairs that stand side by side there
        self.similar: dict[int, float] = {}  # per place, likeness of meaning, if that was consulted
        self.read: dict[int, float] = {}  # per place, the reranker's logit, if it read the passage

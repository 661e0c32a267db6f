"""L4: search all transcripts. Gathers likely conversations, then which words each of their turns holds."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from tiers import chunks
from tiers.chunks import Chunk
from tiers.index.schema import unpack_shape
from tiers.query import Query
from tiers.text import words
from tiers.text.days import Span
from tiers.text.exact import NONE, SAME_LINE, Needle
from tiers.view import View

# The pool is bounded in turns, since each matching turn costs the same to weigh whatever holds it.
_POOL_TURNS = 900
_POOL_CHUNKS = 48
_BY_TURN = 6  # taken for one good turn, which a long conversation's own score would bury
_CRON_RUNS = 3
_RAREST_WORDS = 8
_EXACT_PAGE, _EXACT_PAGES, _EXACT_PER_CHUNK = 80, 4, 6
_NEEDLE_TERMS = 64


class TurnMatch(NamedTuple):
    place: int
    role: int
    length: int
    words: int


class Match:
    """What one chunk holds of a query."""

    __slots__ = ("chunk", "exact", "exact_place", "pairs", "score", "similar", "turns")

    def __init__(self, chunk: Chunk, exact: int = NONE, exact_place: int = 0) -> None:
        self.chunk, self.exact, self.exact_place = chunk, exact, exact_place
        self.score = 0.0  # BM25 of the whole chunk
        self.turns: list[TurnMatch] = []
        self.pairs: dict[int, int] = {}  # per place, the query's word pairs that stand side by side there
        self.similar: dict[int, float] = {}  # per place, likeness of meaning, if that was consulted

    @property
    def words(self) -> int:
        """Those that any of its turns holds."""
        held = 0
        for turn in self.turns:
            held |= turn.words
        return held


def exact_matches(view: View, needle: Needle, wanted: int, span: Span | None, newest: bool) -> list[Match]:
    """Chunks that hold the needle. The index proposes turns by their terms; the files' text decides."""
    terms = words.terms(needle.text)[:_NEEDLE_TERMS]
    if not terms:
        return []
    shelf, (only, without) = view.turns, view.chunk_scope
    if span:
        only = _during(view, span)
    phrase = shelf.phrase(terms)
    if signed := [term for term in words.extra_terms(needle.text) if not term.isalnum()]:
        phrase = phrase.and_must_match(shelf.all_of(signed))
    found: list[Match] = []
    for cron in (False, True) if shelf.has_cron else (False,):
        seen = list(without)
        for _ in range(_EXACT_PAGES):
            query = shelf.narrowed(phrase, only, seen, cron)
            _, keys, shapes = shelf.find(query, _EXACT_PAGE, "key", "shape", newest=newest)
            places: dict[int, list[int]] = {}
            for key, shape in zip(keys, shapes, strict=True):
                places.setdefault(key, []).append(unpack_shape(shape)[0])
            seen += places
            for chunk in chunks.load(view, places):
                found += _verified(chunk, places[chunk.key], needle)
                if len({m.chunk.conversation for m in found if m.exact >= SAME_LINE}) >= wanted:
                    return found
            if len(keys) < _EXACT_PAGE:
                break
    return found


def search(
    view: View,
    query: Query,
    *,
    wanted: int,
    given: Sequence[Match] = (),
    sessions: Collection[str] = (),
    spans: Sequence[Span] = (),
    newest: bool | None = None,
    thorough: bool = True,
) -> list[Match]:
    """The best chunks by words, and besides them `given` and the best of `sessions` and of each span."""
    pool = {match.chunk.key: match for match in given}
    if query.known:
        favoured = [key for session in sessions for key in best_of_session(view, query, session)]
        for span in spans:
            favoured += _best_among(view, query, _during(view, span), wanted)
        if newest is not None:
            favoured += _by_time(view, query, wanted, newest)
        for chunk in _pool(view, query, favoured, wanted, _POOL_TURNS if thorough else 0):
            pool.setdefault(chunk.key, Match(chunk))
    return weigh(view, query, pool.values(), pairs=thorough)


def within(view: View, query: Query, session: str) -> Match | None:
    """L5: the part of one conversation that matches best."""
    found = [*chunks.load(view, best_of_session(view, query, session))] or chunks.of_session(view, session)
    pool = {chunk.key: Match(chunk) for chunk in found[:1]}
    if pool and query.known:
        _find_turns(view, query, pool)
    return next(iter(pool.values()), None)


def weigh(view: View, query: Query, matches: Iterable[Match], *, pairs: bool = True) -> list[Match]:
    """Fill in each match's score and turns."""
    pool = {match.chunk.key: match for match in matches}
    if not pool or not query.known:
        return list(pool.values())
    shelf = view.chunks
    for key, score in shelf.best(shelf.narrowed(shelf.any_of(query.known), pool), len(pool)).items():
        pool[key].score = score
    _find_turns(view, query, pool)
    for mask, match, shape in _marked(view, query.pairs, pool) if pairs and query.pairs else ():
        match.pairs[unpack_shape(shape)[0]] = mask
    return list(pool.values())


def _find_turns(view: View, query: Query, pool: dict[int, Match]) -> None:
    for mask, match, shape in _marked(view, [[term] for term in query.terms], pool):
        match.turns.append(TurnMatch(*unpack_shape(shape), mask))
    for match in pool.values():
        match.turns.sort()
        if view.filters.span:
            match.turns = [turn for turn in match.turns if match.chunk.in_view(turn.place)]


def _marked(view: View, phrases: Sequence[Sequence[str]], pool: dict[int, Match]) -> Iterable[tuple[int, Match, int]]:
    """Each turn of the pool that has any of the phrases: which ones, its match, and its shape."""
    shelf, size = view.turns, sum(match.chunk.size for match in pool.values())
    masks, keys, shapes = shelf.find(shelf.narrowed(shelf.marks(phrases), pool), size, "key", "shape")
    return zip(map(int, masks), map(pool.__getitem__, keys), shapes, strict=True)


def _verified(chunk: Chunk, places: list[int], needle: Needle) -> list[Match]:
    best = Match(chunk)
    # An error's first appearance is the one that the fix follows.
    for place in [place for place in sorted(places) if chunk.in_view(place)][:_EXACT_PER_CHUNK]:
        grade = needle.grade(chunk._read([place]).get(place, ""))
        if grade > best.exact:
            best.exact, best.exact_place = grade, place
        if grade >= SAME_LINE:
            break
    return [best] if best.exact else []


def _pool(view: View, query: Query, favoured: list[int], wanted: int, turns: int) -> list[Chunk]:
    shelf, (only, without) = view.chunks, view.chunk_scope
    any_word = shelf.any_of(query.known)
    ranked = shelf.best(shelf.narrowed(any_word, only, without, False), max(_POOL_CHUNKS, 3 * wanted))
    if shelf.has_cron:
        favoured += shelf.best(shelf.narrowed(any_word, only, without, True), max(_CRON_RUNS, wanted - len(ranked)))
    if turns and len(ranked) >= _POOL_CHUNKS:
        rarest = sorted((word for word in query.words if word.known), key=lambda word: -word.turn_rarity)
        by_turn = view.turns.narrowed(view.turns.any_of([word.term for word in rarest[:_RAREST_WORDS]]), only)
        favoured += list(view.turns.best(by_turn, 4 * _BY_TURN))[:_BY_TURN]
    pool: list[Chunk] = []
    for chunk in chunks.load(view, [*favoured, *ranked]):
        enough = len({other.conversation.session for other in pool}) > wanted if turns <= 0 else False
        if chunk.key not in favoured and enough:
            break
        pool.append(chunk)
        turns -= chunk.size
    return pool


def best_of_session(view: View, query: Query, session: str) -> list[int]:
    keys = [key for (key,) in view.rows("SELECT key FROM chunks WHERE session = :session", session=session)]
    return keys if len(keys) < 2 else _best_among(view, query, keys, 1)


def _during(view: View, span: Span) -> list[int]:
    rows = view.rows(
        "SELECT DISTINCT key FROM moments WHERE {sessions} AND time >= :a AND time < :b",
        a=span.start,
        b=span.end,
    )
    return [key for (key,) in rows]


def _best_among(view: View, query: Query, keys: list[int], wanted: int) -> list[int]:
    shelf = view.chunks
    return list(shelf.best(shelf.narrowed(shelf.any_of(query.known), keys), wanted))


def _by_time(view: View, query: Query, wanted: int, newest: bool) -> list[int]:
    """The latest or earliest turns with every word, which a score alone may not rank among the best."""
    only, without = view.chunk_scope
    every_word = view.turns.narrowed(view.turns.all_of(query.known), only, without, False)
    return list(dict.fromkeys(view.turns.find(every_word, 8 * wanted, "key", newest=newest)[1]))[:wanted]

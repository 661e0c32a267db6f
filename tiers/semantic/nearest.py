"""The turns nearest in meaning to a question, among those embedded so far."""

import contextlib
import heapq
import sqlite3
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tiers import chunks
from tiers import l1_l3_episodes as episodes
from tiers import l4_search as sessions
from tiers.home import disk
from tiers.index import background
from tiers.l4_search import Match
from tiers.notices import Kind
from tiers.query import Query
from tiers.rails.errors import RecallError
from tiers.semantic.consult import SIMILAR_TURNS, Alike
from tiers.semantic.model import load_model
from tiers.semantic.vectors import SCALE, lock_file, vector_file, wanted_keys
from tiers.view import View

_NEAREST, _NEAREST_EPISODES = 10, 5
_RESTART_SECONDS = 60

_Likeness = dict[int, tuple[bytes, NDArray[np.floating]]]  # per key: its places, packed, and their cosines

_started: dict[Path, float] = {}


def nearest(view: View, folder: Path, query: Query, question: str, matches: list[Match]) -> Alike | None:
    likeness: _Likeness = {}
    try:
        if vector_file(view.home).exists():
            likeness = _likeness(view, folder, question)
    except RecallError as error:
        view.log.note(Kind.MODEL_OFF, str(error))
        return None
    except (sqlite3.Error, ValueError):
        pass  # damaged; the embedding job makes the file again
    if any(key not in likeness for key in wanted_keys(view)):
        _catch_up(view)
    best = {key: float(cosines.max()) for key, (places, cosines) in likeness.items() if places}
    blocks = dict(view.rows("SELECT key, tied FROM blocks WHERE {blocks}"))
    only, without = view.chunk_scope
    spoken = (best.keys() - blocks.keys() if only is None else best.keys() & only).difference(without)
    notes = heapq.nlargest(_NEAREST_EPISODES, best.keys() & blocks.keys(), key=best.__getitem__)
    top = heapq.nlargest(_NEAREST, spoken, key=best.__getitem__)
    top += [key for note in notes if blocks[note] for key in sessions.best_of_session(view, query, blocks[note])]
    if not top and not notes:
        return None
    given = {match.chunk.key for match in matches}
    added = [Match(chunk) for chunk in chunks.load(view, top) if chunk.key not in given]
    widened = [*matches, *sessions.weigh(view, query, added)]
    for match in widened:
        if match.chunk.key in best:
            match.similar = _similar(match, *likeness[match.chunk.key])
    pooled = {match.chunk.conversation.session for match in widened}
    notes += [key for key, session in blocks.items() if session in pooled and key in best]
    return Alike(widened, [(episode, best[episode.key]) for episode in episodes.by_key(view, notes)])


def _similar(match: Match, places: bytes, cosines: NDArray[np.floating]) -> dict[int, float]:
    every = zip(np.frombuffer(places, np.uint16).tolist(), cosines.tolist(), strict=True)
    turns = {place: cosine for place, cosine in every if match.chunk.in_view(place)}
    kept = {*heapq.nlargest(SIMILAR_TURNS, turns, key=turns.__getitem__), *(turn.place for turn in match.turns)}
    return {place: cosine for place, cosine in turns.items() if place in kept}


def _likeness(view: View, folder: Path, question: str) -> _Likeness:
    """Vectors are read a row at a time, so that only their cosines are held."""
    model = load_model(folder)
    asked = model.embed(question) / SCALE
    found: _Likeness = {}
    with contextlib.closing(sqlite3.connect(f"{vector_file(view.home).as_uri()}?mode=ro", uri=True, timeout=1)) as db:
        for key, places, matrix in db.execute("SELECT key, places, matrix FROM vectors WHERE model = ?", (model.name,)):
            found[key] = places, np.frombuffer(matrix, np.int8).reshape(-1, len(asked)) @ asked
    return found


def _catch_up(view: View) -> None:
    if time.monotonic() - _started.get(view.home.path, -_RESTART_SECONDS) < _RESTART_SECONDS:
        return
    _started[view.home.path] = time.monotonic()
    with contextlib.suppress(OSError):
        with disk.locked(lock_file(view.home), 0):
            pass  # so nobody is at it
        background.start(background.VECTORS, view.home)

"""The passages nearest in meaning to a question, among those embedded so far."""

import contextlib
import heapq
import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tiers import chunks, l4_search
from tiers.home import disk
from tiers.index import background
from tiers.index.catalog.values import Episode
from tiers.index.vector_file import vector_file
from tiers.matches import Match
from tiers.notices import Kind
from tiers.query import Query
from tiers.rails.errors import RecallError
from tiers.semantic.model import load_model
from tiers.semantic.vectors import SCALE, lock_file
from tiers.view import View

_NEAREST, _NEAREST_EPISODES = 10, 5
_SIMILAR_PASSAGES = 4  # a match has the likeness of its nearest few passages, and of those that hold a word
_RESTART_SECONDS = 60

_Likeness = dict[int, tuple[bytes, NDArray[np.floating]]]  # per key: its places, packed, and their cosines

_started: dict[Path, float] = {}


class Alike(NamedTuple):
    matches: list[Match]  # those given and those nearest in meaning, each with its passages' likeness
    episodes: list[tuple[Episode, float]]  # the nearest, and those of `matches`, each with its best sentence's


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
    if any(key not in likeness for key in view.catalog.keys_newest_first()):
        _catch_up(view)
    best = {key: float(cosines.max()) for key, (places, cosines) in likeness.items() if places}
    blocks = {episode.key: episode for episode in view.catalog.episodes(best)}
    notes = heapq.nlargest(_NEAREST_EPISODES, blocks, key=best.__getitem__)
    spoken = chunks.load(view, sorted(best.keys() - blocks.keys(), key=best.__getitem__, reverse=True))
    top = [chunk.key for chunk, _ in zip(spoken, range(_NEAREST), strict=False)]
    top += [k for note in notes if (tied := blocks[note].session) for k in l4_search.best_of_session(view, query, tied)]
    if not top and not notes:
        return None
    given = {match.chunk.key for match in matches}
    widened = [
        *matches,
        *l4_search.weigh(view, query, (Match(c) for c in chunks.load(view, top) if c.key not in given)),
    ]
    for match in widened:
        if match.chunk.key in best:
            match.similar = _similar(match, *likeness[match.chunk.key])
    pooled = {match.chunk.conversation.session for match in widened}
    notes += [key for key, episode in blocks.items() if episode.session in pooled]
    return Alike(widened, [(blocks[key], best[key]) for key in dict.fromkeys(notes)])


def _similar(match: Match, places: bytes, cosines: NDArray[np.floating]) -> dict[int, float]:
    every = zip(np.frombuffer(places, np.uint16).tolist(), cosines.tolist(), strict=True)
    own = {place: cosine for place, cosine in every if match.chunk.in_view(place)}
    kept = {*heapq.nlargest(_SIMILAR_PASSAGES, own, key=own.__getitem__), *(mark.place for mark in match.said)}
    return {place: cosine for place, cosine in own.items() if place in kept}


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

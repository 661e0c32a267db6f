"""How near the chunks and episodes in view are to one question."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from tiers.index.vector_file import Row, VectorFile
from tiers.semantic import sketches
from tiers.view import View

_READ_CHUNKS, _READ_EPISODES = 400, 200  # of those whose sketches are nearest
_FEW_SESSIONS = 5_000  # a scope this narrow is listed; a wider one is asked about the nearest keys


class Likeness:
    def __init__(self, view: View, file: VectorFile, asked: NDArray[np.float32]) -> None:
        self._view, self._file, self._asked = view, file, asked / sketches.SCALE
        self.best: dict[int, float] = {}  # the cosine of the nearest vector, for each key that was read
        self._cosines: dict[int, tuple[bytes, NDArray[np.floating]]] = {}
        self._episodes: set[int] = set()
        self._measure(file.loose_rows())
        if scan := sketches.scan(file, asked):
            self.read(self._likeliest(scan, _READ_CHUNKS, episodes=False))
            self.read(self._likeliest(scan, _READ_EPISODES, episodes=True))

    def nearest(self, count: int, *, episodes: bool) -> list[int]:
        """Keys in view, nearest first."""
        keys = [key for key in self.best if (key in self._episodes) == episodes]
        keys.sort(key=lambda key: (-self.best[key], key))
        return self._in_view(np.array(keys, np.int64), count, episodes=episodes)

    def read(self, keys: Iterable[int]) -> None:
        self._measure(self._file.rows(key for key in keys if key not in self.best))

    def passages(self, key: int) -> dict[int, float]:
        places, cosines = self._cosines[key]
        return dict(zip(np.frombuffer(places, np.uint16).tolist(), cosines.tolist(), strict=True))

    def _measure(self, rows: Iterable[Row]) -> None:
        """A row at a time, so that only the cosines are held."""
        for row in rows:
            if row.places:
                cosines = sketches.matrix_of(row) @ self._asked
                self.best[row.key], self._cosines[row.key] = float(cosines.max()), (row.places, cosines)
                if row.is_episode:
                    self._episodes.add(row.key)

    def _likeliest(self, scan: sketches.Scan, count: int, *, episodes: bool) -> list[int]:
        own, catalog = scan.episodes == episodes, self._view.catalog
        if self._view.scope.narrowed and own.any() and catalog.searched().sessions <= _FEW_SESSIONS:
            own &= np.isin(scan.keys, catalog.keys_in_scope(None, episodes=episodes))
        order = np.argsort(scan.distances[own].astype(np.uint16), kind="stable")  # so narrow a type sorts by counting
        return self._in_view(scan.keys[own][order], count, episodes=episodes)

    def _in_view(self, keys: NDArray[np.int64], count: int, *, episodes: bool) -> list[int]:
        """The first `count` that the caller may see."""
        found, start, page = list[int](), 0, count
        while len(found) < count and (asked := keys[start : start + page].tolist()):
            found += filter(set(self._view.catalog.keys_in_scope(asked, episodes=episodes)).__contains__, asked)
            start, page = start + page, 2 * page
        return found[:count]

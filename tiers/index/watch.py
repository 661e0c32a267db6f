"""Which files changed. A running process looks at all of them only when it has a reason to."""

import os
import sqlite3
import time

from tiers.home.location import Home
from tiers.index import prescan
from tiers.rails import door

_RESCAN_SECONDS = 45
_ACTIVE_SECONDS = 26 * 3600
_LATEST_FILES = 64  # also watched, whatever the dates inside them
_CLOCK_TICK_SECONDS = 2  # a folder that changed this recently can change again and keep its time


class Watch:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.files: dict[str, int] = {}
        self._expires = 0.0
        self._watched: dict[str, int | None] = {}
        self._complete = False

    def quiet(self, catalog: sqlite3.Connection) -> bool:
        """True if nothing that is watched has changed since the last scan."""
        if time.monotonic() > self._expires:
            return False
        if not self._complete:  # left until now, because most processes ask only once
            recent = catalog.execute(
                "SELECT source FROM files WHERE active > ?"
                " UNION SELECT * FROM (SELECT source FROM files ORDER BY modified DESC LIMIT ?)",
                (time.time() - _ACTIVE_SECONDS, _LATEST_FILES),
            )
            self._watched.update((source, self.files.get(source)) for (source,) in recent)
            self._complete = True
        return all(door.signature(self.home, source) == seen for source, seen in self._watched.items())

    def scan(self) -> None:
        if (files := prescan.finished_scan(self.home)) is not None:
            self.files, self._expires = files, 0
            return
        self._watched = {folder: door.signature(self.home, folder) for folder in door.FOLDERS}
        self._complete = False
        settled = all(self._age(folder) > _CLOCK_TICK_SECONDS for folder in door.FOLDERS)
        self._expires = time.monotonic() + _RESCAN_SECONDS if settled else 0
        self.files = door.scan(self.home)

    def changes(self, catalog: sqlite3.Connection) -> dict[str, int | None]:
        """The last scan against the catalog: new signatures, and None for files that are gone."""
        # Mostly there are none, which a sum shows in a fifth of the time. The shift keeps it within 64 bits.
        summed = catalog.execute("SELECT count(*), coalesce(sum(signature >> 24), 0) FROM files").fetchone()
        if summed == (len(self.files), sum(signature >> 24 for signature in self.files.values())):
            return {}
        indexed = dict(catalog.execute("SELECT source, signature FROM files"))
        return {source: self.files.get(source) for source, _ in indexed.items() ^ self.files.items()}

    def confirmed_changes(self, catalog: sqlite3.Connection) -> dict[str, int | None]:
        """Each is looked at again: since the scan, another process may have indexed newer contents."""
        changes = self.changes(catalog)
        if all(door.signature(self.home, source) == seen for source, seen in changes.items()):
            return changes
        self.scan()
        return self.changes(catalog)

    def distrust(self) -> None:
        self._expires = 0

    def _age(self, folder: str) -> float:
        try:
            return time.time() - os.stat(self.home.path / folder).st_mtime
        except OSError:
            return float("inf")

"""Which files changed. All of them are looked at only when there is a reason to."""

import os
import time
from collections.abc import Collection

from tiers.home.location import Home
from tiers.index import background, written
from tiers.index.store import Store
from tiers.rails import door

_RESCAN_SECONDS = 45
_ACTIVE_SECONDS = 26 * 3600
_LATEST_FILES = 64  # also watched, whatever the dates inside them
_LARGE = 4000  # files; looking at more takes longer than a question, so it is left to a background job

Changes = dict[str, int | None]  # new signatures, and None for files that are gone


class Watch:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._scanned: float | None = None  # when this process last looked at every file
        self._distrusted = False
        self._told: set[str] | None = None
        self._unsettled: set[str] = set()  # found changed, and not known to be indexed
        # Each folder's state when it was last listed, and when all that was found there had been indexed.
        self._listed: dict[str, int | None] = {}
        self._settled: dict[str, int | None] = {}

    def trust(self, sources: Collection[str]) -> None:
        """For a process with a file watcher: these are all that changed since it last said so."""
        self._told = (self._told or set()) | set(filter(door.is_scanned, sources))

    def distrust(self) -> None:
        self._distrusted = True

    def start_over(self) -> None:
        """Look as a new process would."""
        self._scanned = self._told = None

    def changes(self, store: Store) -> Changes:
        """Against the catalog. They stay changes until they are indexed and `settled` is called."""
        scanned = store.database.state("scanned")
        self._listed = {folder: self._state_of(folder) for folder in door.FOLDERS}
        likely = self._likely(store, scanned) if scanned and not self._distrusted else None
        if likely is None:
            self._scanned, self._distrusted = time.monotonic(), False
            files, indexed = door.scan(self.home), store.writer.signatures()
            found: Changes = {source: now for source, now in files.items() if indexed.get(source) != now}
            found |= dict.fromkeys(indexed.keys() - files.keys())
        else:
            found = self.confirmed(store, likely | self._unsettled)
        self._unsettled = set(found)
        if not found:
            self._settle()
        return found

    def _likely(self, store: Store, scanned: float) -> set[str] | None:
        """The files that may have changed; None for all."""
        if self._told is not None and self._scanned is not None:
            return self._told
        catalog = store.writer
        large = catalog.is_large(_LARGE)
        moved = [
            folder
            for folder, state in self._listed.items()
            if state is None
            or state not in (self._settled.get(folder), store.database.state(folder) if large else None)
        ]
        due = self._scanned is None or time.monotonic() - self._scanned > _RESCAN_SECONDS
        if not large and (due or moved):
            return None
        if due and time.time() - scanned > _RESCAN_SECONDS:
            self._scanned = time.monotonic()
            background.start(background.INDEX, self.home)
        sources = {*catalog.recent_sources(time.time() - _ACTIVE_SECONDS, _LATEST_FILES), *written.marked(self.home)}
        for folder in moved:
            names = catalog.names_in(folder).symmetric_difference(door.names(self.home, folder))
            sources.update(filter(door.is_scanned, (f"{folder}/{name}" for name in names)))
        return sources | (self._told or set())

    def confirmed(self, store: Store, sources: Collection[str]) -> Changes:
        """Each is looked at again: since the last look, another process may have indexed newer contents."""
        indexed = store.writer.signatures(sources) if sources else {}
        return {source: now for source in sources if (now := door.signature(self.home, source)) != indexed.get(source)}

    def settled(self, store: Store) -> None:
        """All changes are indexed. The caller holds the lock."""
        self._settle()
        self.note_folders(store)
        if not store.database.state("scanned"):
            store.database.set_state("scanned", time.time())
        marked = written.marked(self.home)
        for source in marked.difference(self.confirmed(store, marked)):
            written.unmark(self.home, source)

    def note_folders(self, store: Store) -> None:
        """So that other processes need not list them."""
        for folder, state in self._settled.items():
            store.database.set_state(folder, state)

    def _settle(self) -> None:
        self._unsettled = set()
        self._settled, self._told = self._listed, None if self._told is None else set()

    def _state_of(self, folder: str) -> int | None:
        """None if it changed so recently that it can change again and keep its time."""
        try:
            changed = os.stat(f"{self.home.path}/{folder}").st_mtime_ns
        except OSError:
            return 0
        tick = 2e7 if changed % 10**7 else 2e9
        return None if abs(time.time_ns() - changed) < tick else door.signature(self.home, folder)

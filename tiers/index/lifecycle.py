"""The index as a question meets it: current, rebuilt if damaged, elsewhere if the home cannot be written."""

import contextlib
import os
import time
import weakref
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import tantivy

from tiers.home import disk
from tiers.home.forgotten import forgotten
from tiers.home.location import Home
from tiers.index import background
from tiers.index.schema import VERSION
from tiers.index.store import Damaged, Store, Unwritable, borrow, guarded
from tiers.index.watch import Watch
from tiers.rails.errors import RecallError

FOLDER = "recall"

_POINTER = "current"
_POLL_SECONDS = 0.05


class Index:
    store: Store

    def __init__(self, home: Home) -> None:
        self.home = home
        self.folder = home.path / FOLDER
        self.watch = Watch(home)
        self.whole = False
        self.private = False  # in a temporary folder or in memory, for this process alone
        self._open: tuple[str, str] | None = None  # the store's folder name and stamp
        self._condemned = ""

    def refresh(self, patience: float | None = None, progress: Callable[[int, int], None] | None = None) -> None:
        """Catch up with the files, then leave a read transaction open for `release` to end.

        With `patience`, give up after that many seconds and let another process go on with the build.
        """
        deadline = None if patience is None else time.monotonic() + patience
        failure = ""
        for attempt in range(5):
            try:
                with guarded():
                    self._refresh(deadline, progress)
                return
            except (Damaged, Unwritable) as error:
                failure = str(error)
                self.recover(error, in_memory=attempt > 2)
        raise RecallError(f"the index cannot be built, here or in memory: {failure}")

    def release(self) -> None:
        if hasattr(self, "store"):
            self.store.catalog.rollback()

    def recover(self, error: Exception, *, in_memory: bool = False) -> None:
        self.watch.distrust()
        if isinstance(error, Damaged) and not (self.private or in_memory):
            self._condemned = self._open[0] if self._open else self._pointer()
            self._open = None
        else:
            self._go_private(in_memory=in_memory or self.private)

    def erase(self) -> None:
        """Remove every file of the index. Deleted terms stay in Tantivy's segments, so nothing less will do."""
        with self._locked(None):
            self._sweep(keep=())
        self._open = None

    def _refresh(self, deadline: float | None, progress: Callable[[int, int], None] | None) -> None:
        self.release()
        if self._is_current():
            return
        try:
            with self._locked(None if deadline is None else max(0.0, deadline - time.monotonic())):
                self._catch_up(deadline, progress)
                self._begin()
        except disk.Busy:
            self.watch.scan()  # again: the files, and the index, may have moved on during the wait
        else:
            if self.whole or self.private or deadline is None:
                return
            background.start("index", self.home)
            while time.monotonic() < deadline and self.watch.changes(self.store.catalog):
                self.release()
                time.sleep(_POLL_SECONDS)
        if not self._attach():
            self.store = Store(None, "", create=True)  # the builder has yet to make one
        self.whole = self._begin() and not self.watch.changes(self.store.catalog)
        if not self.whole:
            self.watch.distrust()

    def _is_current(self) -> bool:
        """If it is not, the files have just been scanned."""
        sound = self._attach() and self._begin() and self._zone() == _zone()
        if not (sound and self.whole and self.watch.quiet(self.store.catalog)):
            self.watch.scan()
            self.whole = sound and not self.watch.changes(self.store.catalog)
        return self.whole

    def _catch_up(self, deadline: float | None, progress: Callable[[int, int], None] | None) -> None:
        from tiers.index.build import Build

        self.release()
        if not self._attach():
            self._create()
        build = Build(self.home, self.store, forgotten(self.home))
        self.store.reload()
        if not self.store.in_step():
            build.repair()
        if self._zone() != _zone():
            # Times without a zone are local, and ties follow local days, so every file is looked at again.
            self.store.catalog.execute("UPDATE files SET signature = 0")
            self.store.catalog.execute("UPDATE state SET zone = ?", (_zone(),))
        changes = self.watch.confirmed_changes(self.store.catalog)
        self.whole = not changes or build.update(changes, deadline, progress)

    def _begin(self) -> bool:
        self.release()
        self.store.catalog.execute("BEGIN")
        return self.store.in_step()

    def _attach(self) -> bool:
        """Open the home's current store, if it has a sound one."""
        self.release()
        stamp = self._stamp()
        if self.private:
            self.store.check(stamp)
            return True
        name = self._pointer()
        if not name or name == self._condemned:
            self._open = None
            return False
        if self._open == (name, stamp):
            self.store.check(stamp)
        else:
            self._open, self.whole = (name, stamp), False
            if not os.access(self.folder / name / "turns", os.W_OK) and (self.folder / name / "turns").is_dir():
                raise Unwritable("the index is read-only")
            self.store = Store(self.folder / name, stamp, create=False)
        return True

    def _create(self) -> None:
        name, stamp = f"index-{os.urandom(4).hex()}", self._stamp()
        self._sweep(keep=(background.VECTORS,))
        (self.folder / name).mkdir(mode=0o700)
        self.store = Store(self.folder / name, stamp, create=True)
        disk.replace(self.folder / _POINTER, name.encode())
        self._open = name, stamp

    def _go_private(self, *, in_memory: bool) -> None:
        import shutil
        import tempfile

        self.private, self.whole, stamp = True, False, self._stamp()
        for seed in () if in_memory else (self._pointer(), ""):
            with contextlib.suppress(Damaged, Unwritable), guarded():
                folder = Path(tempfile.mkdtemp(prefix="recall-index-"))
                weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
                if seed:
                    borrow(self.folder / seed, folder)
                self.store = Store(folder, stamp, create=not seed)
                return
        self.store = Store(None, stamp, create=True)

    @contextlib.contextmanager
    def _locked(self, patience: float | None) -> Iterator[None]:
        if self.private:
            yield
            return
        if self.folder.is_symlink() or self.folder.is_file():
            raise Unwritable("recall/ is not a folder")  # whatever it leads to is not ours to sweep
        self.folder.mkdir(mode=0o700, exist_ok=True)
        if self.folder.stat().st_mode & 0o077:
            self.folder.chmod(self.folder.stat().st_mode & 0o700)
        with disk.locked(self.folder / "index.lock", patience):
            yield

    def _sweep(self, keep: tuple[str, ...]) -> None:
        import shutil

        (self.folder / _POINTER).unlink(missing_ok=True)
        for path in self.folder.iterdir():
            if path.name.startswith("index-"):
                shutil.rmtree(path, ignore_errors=True)
            elif path.name.startswith(background.VECTORS) and not path.name.startswith(keep):
                path.unlink(missing_ok=True)

    def _pointer(self) -> str:
        try:
            name = (self.folder / _POINTER).read_bytes().decode("latin-1")
        except OSError:
            return ""
        return name if name.startswith("index-") and name[6:].isalnum() else ""

    def _stamp(self) -> str:
        erased = zlib.crc32("\n".join(sorted(forgotten(self.home))).encode())
        return f"{VERSION} {tantivy.tantivy.__version__} {erased}"

    def _zone(self) -> str:
        return str(self.store.catalog.execute("SELECT zone FROM state").fetchone()[0])


def _zone() -> str:
    return f"{time.tzname} {time.timezone} {time.altzone}"

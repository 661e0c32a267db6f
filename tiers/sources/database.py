"""Reading another program's SQLite file, perhaps while it is written, without creating or changing any file there."""

import contextlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from tiers.sources.logfiles import open_file, signature_of

_MAGIC = b"SQLite format 3\0"
_WAL_MODE = b"\2"  # byte 18 of the header
_LOCK_SECONDS = 2


def database_signature(path: Path) -> str:
    return signature_of(path, Path(f"{os.path.realpath(path)}-wal"))


@contextlib.contextmanager
def opened(path: Path, tables: Collection[str]) -> Iterator[sqlite3.Connection]:
    """Only `tables` can be read: the others may hold credentials. Any failure is an `OSError`."""
    real = Path(os.path.realpath(path))
    with open_file(real) as file:
        header = file.read(20)
    if not header.startswith(_MAGIC):
        raise OSError("it is not a SQLite database")

    def allow(action: int, table: str | None, *_: str | None) -> int:
        refused = action == sqlite3.SQLITE_READ and table not in tables and table != "sqlite_master"
        return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK

    try:
        with (
            _address(real, header[18:19] == _WAL_MODE) as address,
            contextlib.closing(sqlite3.connect(address, uri=True, timeout=_LOCK_SECONDS)) as database,
        ):
            database.row_factory = sqlite3.Row
            database.text_factory = lambda data: data.decode("utf-8", "replace")
            database.set_authorizer(allow)
            yield database
    except sqlite3.Error as error:
        raise OSError(f"SQLite says: {error}") from None


def has_tables(path: Path, tables: Collection[str]) -> bool:
    with contextlib.suppress(OSError), opened(path, ()) as database:
        return tables_in(database) >= set(tables)
    return False


def tables_in(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


@contextlib.contextmanager
def _address(path: Path, write_ahead: bool) -> Iterator[str]:
    """Even a read-only connection would create the -wal and -shm files, and write to the second."""
    wal = Path(f"{path}-wal")
    if not write_ahead:
        yield f"{path.as_uri()}?mode=ro"
    elif not wal.exists():
        before = signature_of(path)
        yield f"{path.as_uri()}?immutable=1"
        if signature_of(path) != before:
            raise OSError("it changed while it was read; the next sync reads it again")
    elif Path(f"{path}-shm").exists():
        yield f"{path.as_uri()}?mode=ro&readonly_shm=1"
    else:  # a backup, which SQLite can read only by making a -shm file
        with tempfile.TemporaryDirectory() as folder:
            shutil.copyfile(wal, Path(folder, "copy-wal"))
            yield shutil.copyfile(path, Path(folder, "copy")).as_uri()

"""Where the vectors are kept, and erasing from there. It needs no model, since the extra may have been removed."""

import contextlib
import sqlite3
from collections.abc import Collection
from pathlib import Path

from tiers.home.location import Home
from tiers.index.background import VECTORS
from tiers.index.lifecycle import FOLDER
from tiers.index.segments import shred


def vector_file(home: Home) -> Path:
    return home.path / FOLDER / f"{VECTORS}.db"


def keep_only(home: Home, keys: Collection[int]) -> None:
    if not (path := vector_file(home)).exists():
        return
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=10)) as db, db:
            db.execute("PRAGMA secure_delete = ON")
            gone = {key for (key,) in db.execute("SELECT key FROM vectors")}.difference(keys)
            db.executemany("DELETE FROM vectors WHERE key = ?", [(key,) for key in gone])
    except sqlite3.Error:
        shred(path)

"""The write path: capture, import, episodes and forget. Each change swaps in a whole file, under one lock."""

import contextlib
from pathlib import Path

from tiers.home import disk
from tiers.home.location import Home
from tiers.rails.door import Refused

_LOCK = ".recall.lock"  # beside the index's folder, which may be deleted at any moment
_PATIENCE_SECONDS = 60


def write_lock(home: Home) -> contextlib.AbstractContextManager[None]:
    return disk.locked(home.path / _LOCK, _PATIENCE_SECONDS)


def write_source(home: Home, source: str, data: bytes) -> None:
    path: Path = home.path / source
    if path.parent.is_symlink():
        raise Refused(f"{path.parent} is a link, which recall would not read through")
    path.parent.mkdir(mode=0o700, exist_ok=True)
    disk.replace(path, data)

"""A mark for each transcript that recall added to. Its folder does not change then, so nothing else would tell."""

import contextlib
import os

from tiers.home.location import Home
from tiers.rails import door

_FOLDER = "recall/written"


def mark_written(home: Home, source: str) -> None:
    with contextlib.suppress(OSError):
        (home.path / _FOLDER).mkdir(mode=0o700, exist_ok=True)
        os.close(os.open(home.path / _FOLDER / os.path.basename(source), os.O_CREAT | os.O_WRONLY, 0o600))


def marked(home: Home) -> set[str]:
    return set(filter(door.is_scanned, (f"sessions/{name}" for name in door.names(home, _FOLDER))))


def unmark(home: Home, source: str) -> None:
    with contextlib.suppress(OSError):
        (home.path / _FOLDER / os.path.basename(source)).unlink()

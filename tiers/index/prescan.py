"""A head start for a process that asks once: a child looks at the files while its parent imports the search."""

import marshal
import os
from pathlib import Path

from tiers.home.location import Home
from tiers.rails import door

_started: dict[Path, tuple[int, int]] = {}  # per home, the child and its pipe


def start_scan(home: Home) -> None:
    """It forks, so call it only before any thread exists."""
    try:
        reading, writing = os.pipe()
        child = os.fork()
    except (AttributeError, OSError):  # Windows, or no process to be had
        return
    if child:
        os.close(writing)
        _started[home.path] = child, reading
        return
    try:
        os.close(reading)
        with open(writing, "wb") as pipe:
            pipe.write(marshal.dumps(door.scan(home)))
    finally:
        os._exit(0)


def finished_scan(home: Home) -> dict[str, int] | None:
    """What `door.scan` gave the child, once. None if there was no child, or it failed."""
    if home.path not in _started:
        return None
    child, reading = _started.pop(home.path)
    try:
        with open(reading, "rb") as pipe:
            files: dict[str, int] = marshal.loads(pipe.read())
        os.waitpid(child, 0)
    except (EOFError, ValueError, OSError):
        return None
    return files

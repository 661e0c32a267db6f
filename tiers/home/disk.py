"""Writing so that a crash leaves the old file or the new one, and one writer at a time."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path


class Busy(TimeoutError):
    """Another process holds the lock."""


@contextlib.contextmanager
def locked(path: Path, patience: float | None) -> Iterator[None]:
    """Hold the lock at `path`. The system frees it if the holder is killed."""
    import locket  # filelock would add asyncio's import, 60 ms, to every turn

    # Taking the lock empties its file, so that must not be a link to another.
    os.close(os.open(path, os.O_CREAT | os.O_WRONLY | getattr(os, "O_NOFOLLOW", 0), 0o600))
    lock = locket.lock_file(str(path), timeout=patience, retry_period=0.01)
    try:
        lock.acquire()
    except locket.LockError:
        raise Busy(f"another process holds {path}") from None
    try:
        yield
    finally:
        lock.release()


def replace(path: Path, data: bytes | Iterable[bytes], *, durable: bool = True) -> None:
    """Swap in new contents, keeping the file's mode (0600 if new). The caller holds a lock."""
    draft = path.with_name(f".{path.name}.draft")
    draft.unlink(missing_ok=True)
    try:
        with open(os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600), "wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode & 0o777)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def append(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Add to a file that exists and is no link. A crash may leave a part of `data`. The caller holds a lock."""
    flags = os.O_WRONLY | os.O_APPEND | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
    with open(os.open(path, flags), "wb") as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())

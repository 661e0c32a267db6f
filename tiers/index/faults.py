"""What can go wrong with the index. Only Tantivy's and SQLite's own calls are guarded, so a bug condemns nothing."""

import sqlite3

_NO_ROOM = ("space", "full", "denied", "read-only", "readonly", "too large", "quota", "disk i/o", "permitted")


class Damaged(Exception):
    """The index cannot be trusted, and must be built again."""


class Unwritable(Exception):
    """The index may be sound, but there is no room or no right to write beside it."""


class _Guard:
    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None or isinstance(error, sqlite3.ProgrammingError | UnicodeError):
            return
        # A Rust panic arrives as a class that is no Exception and cannot be imported.
        if isinstance(error, ValueError | OSError | sqlite3.Error) or "Panic" in type(error).__name__:
            unwritable = any(sign in str(error).rpartition("/")[2].lower() for sign in _NO_ROOM)
            raise (Unwritable if unwritable else Damaged)(str(error)) from error


guarded = _Guard()

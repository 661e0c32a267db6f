"""Where a command gets its `Reader`: a new one, or within the helper the one that is kept warm."""

from collections.abc import Callable
from contextvars import ContextVar

from tiers.home.location import Home
from tiers.reader import Reader

lender: ContextVar[Callable[[Home, bool], Reader] | None] = ContextVar("lender", default=None)


class Declined(BaseException):
    """The command had better answer by itself. Not an `Exception`, which a hook would swallow."""


def reader_for(home: Home, progress: Callable[[int, int], None] | None = None) -> Reader:
    """`progress` marks a caller who waits for all of the history, and wants to see how far it is."""
    lend = lender.get()
    return lend(home, progress is not None) if lend else Reader(home, progress)

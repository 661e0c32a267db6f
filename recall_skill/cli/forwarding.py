"""Having the resident helper run a command, and playing its output back. This must stay quick to import."""

import os
import sys

from recall_skill.hosts.resident.client import Attempt


def forwarded(attempt: Attempt, arguments: list[str]) -> int | None:
    """The exit status, or None if the helper gave no answer. Nothing is printed before all of it has come."""
    try:
        streams = {name: _described(name) for name in ("stdin", "stdout", "stderr")}
    except (AttributeError, OSError):  # one is closed
        return None
    if not (answer := attempt.ask("command", (arguments, streams))):
        return None
    status, pieces = answer
    for name, data in pieces:
        if name == "call":
            import pickle

            pickle.loads(data)()
            sys.stdout.flush()
        else:
            getattr(sys, name).buffer.write(data)
            getattr(sys, name).flush()
    return int(status)


def _described(name: str) -> tuple[str, tuple[int, ...] | None]:
    stream = getattr(sys, name)
    return stream.encoding, tuple(os.get_terminal_size(stream.fileno())) if stream.isatty() else None

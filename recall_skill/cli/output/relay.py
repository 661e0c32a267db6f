"""A command's output as the resident helper collects it, to be played back on the command's own streams."""

import contextlib
import io
import os
import sys
from collections.abc import Callable, Iterator

Piece = tuple[str, bytes]  # the name of a stream and its bytes, or "call" and a pickled function
Stream = tuple[str, tuple[int, int] | None]  # its encoding, and a terminal's columns and rows


class _Sink(io.RawIOBase):
    def __init__(self, name: str, size: tuple[int, int] | None, pieces: list[Piece]) -> None:
        self.label, self.size, self.pieces = name, size, pieces

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self.size is not None

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.pieces.append((self.label, bytes(data)))
        return len(data)


@contextlib.contextmanager
def collected(streams: dict[str, Stream]) -> Iterator[list[Piece]]:
    """Stand in for the standard streams, as the command has described its own."""
    pieces: list[Piece] = []
    before = {name: getattr(sys, name) for name in streams}
    try:
        for name, (encoding, size) in streams.items():
            sink = _Sink(name, size, pieces)
            setattr(sys, name, io.TextIOWrapper(sink, encoding, "replace", write_through=True))
        yield pieces
    finally:
        for name, stream in before.items():
            setattr(sys, name, stream)


def terminal_size(name: str) -> tuple[int, int]:
    """The columns and rows of "stdout" or "stderr"."""
    stream = getattr(sys, name)
    if isinstance(sink := getattr(stream, "buffer", None), _Sink) and sink.size:
        return sink.size
    columns, rows = os.get_terminal_size(stream.fileno())
    return columns, rows


def at_terminal(interact: Callable[[], object]) -> None:
    """For a pager or a prompt, which only the command's own process can run. `interact` must be fit for pickling."""
    if isinstance(sink := getattr(sys.stdout, "buffer", None), _Sink):
        import pickle

        sink.pieces.append(("call", pickle.dumps(interact)))
    else:
        interact()

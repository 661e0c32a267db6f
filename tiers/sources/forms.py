"""Recognising a file's form by its content, for `recall import`. A new form is a module in `FORMS`."""

import itertools
from collections.abc import Iterator
from typing import BinaryIO

from tiers.sources import claude_code, codex, hermes
from tiers.sources.model import Transcript, Warn
from tiers.sources.records import records

FORMS = (claude_code, codex, hermes)

_LOOKED_AT = 500  # records; logs open with any amount of bookkeeping


def read_any(file: BinaryIO, name: str, warn: Warn) -> Iterator[Transcript] | None:
    """None if no form recognises the file."""
    stream, head = records(file, warn, growing=False), []
    for record in itertools.islice(stream, _LOOKED_AT):
        head.append(record)
        for form in FORMS:
            if form.recognises(record.value):
                transcripts: Iterator[Transcript] = form.read(itertools.chain(head, stream), name, warn)
                return transcripts
    return None

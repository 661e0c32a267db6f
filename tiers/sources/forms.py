"""Recognising a stream's form by its content: standard input, or a file that is no agent's log."""

import itertools
from collections.abc import Iterator
from typing import BinaryIO

from tiers.sources import hermes
from tiers.sources.agents import claude_code, codex
from tiers.sources.appended import parse
from tiers.sources.logfiles import LOOKED_AT
from tiers.sources.model import Transcript, Warn
from tiers.sources.records import records

_LOGS = (claude_code, codex)


def read_any(file: BinaryIO, name: str, warn: Warn) -> Iterator[Transcript] | None:
    """None if no form recognises the file."""
    stream, head = records(file, warn, growing=False), []
    for record in itertools.islice(stream, LOOKED_AT):
        head.append(record)
        for form in _LOGS:
            if form.is_record(record.value):
                return parse(form.Log(name, warn), itertools.chain(head, stream))
        if hermes.recognises(record.value):
            return hermes.read(itertools.chain(head, stream), name, warn)
    return None

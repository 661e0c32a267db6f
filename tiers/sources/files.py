"""The transcripts in one file under `sessions/`, read through the door."""

import os
from collections.abc import Iterator

from tiers.home.location import Home
from tiers.rails import door
from tiers.rails.masks import inert
from tiers.sources import hermes
from tiers.sources.model import Transcript, Warn
from tiers.sources.records import records

MAX_ID = 200


def clean_id(session: str) -> str:
    return " ".join(inert(session[:MAX_ID]).split())


def transcripts_in(home: Home, source: str, warn: Warn = lambda _: None) -> Iterator[Transcript]:
    """Each has a start: at worst, when its file last changed."""
    with door.open_source(home, source) as file:
        status = os.fstat(file.fileno())
        if not status.st_size:
            warn("is empty")
        name = source.rpartition("/")[2].rpartition(".")[0]
        for transcript in hermes.read(records(file, warn), name, warn):
            transcript.id = clean_id(transcript.id)
            transcript.start = transcript.start or status.st_mtime
            yield transcript


def transcript_in(home: Home, source: str, session: str) -> Transcript | None:
    """The last, if the file holds the session more than once: exports get joined end to end."""
    found = None
    for transcript in transcripts_in(home, source):
        if transcript.id == session:
            found = transcript
    return found

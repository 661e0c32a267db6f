"""A transcript file, masked and turned into terms. This is most of a build, so other processes can share it."""

import contextlib
import os
import pickle
import sys
from collections.abc import Collection, Iterator, Sequence
from typing import IO, NamedTuple

from tiers.home.location import Home
from tiers.index import schema
from tiers.rails import door
from tiers.rails.chats import Chat
from tiers.rails.masks import searchable
from tiers.sources.files import transcripts_in
from tiers.sources.model import Transcript
from tiers.sources.turns import ASSISTANT, Turn, turns_of
from tiers.sources.withheld import WITHHELD
from tiers.text import words

_CHUNK_TURNS = 400
_CHUNK_CHARACTERS = 400_000
_MOST_WORKERS = 2  # more would outrun the one thread that writes the index
MOST_PROBLEMS = 3  # per file


class NewChunk(NamedTuple):
    key: int
    session: str
    number: int
    cron: bool
    outline: bytes
    texts: list[str]


class Copy(NamedTuple):
    """One conversation as one file has it. It follows its new chunks."""

    session: str
    start: float
    end: float
    turns: int
    by_line: bool
    chat: Chat
    keys: list[int]


class Job(NamedTuple):
    source: str
    known: Collection[int]  # chunks that are indexed already


Item = NewChunk | Copy | str  # a string is a problem with the file


def prepare(home: Home, forgotten: Collection[str], job: Job) -> Iterator[Item]:
    problems: list[str] = []
    known = set(job.known)

    def warn(problem: str) -> None:
        if len(problems) < MOST_PROBLEMS:
            problems.append(problem)

    with door.reading(warn):
        for transcript in transcripts_in(home, job.source, warn):
            if transcript.id not in forgotten:
                yield from _conversation(job.source, transcript, known)
    yield from problems


@contextlib.contextmanager
def shared_out(home: Home, forgotten: Collection[str], jobs: Sequence[Job]) -> Iterator[Iterator[Iterator[Item]]]:
    """Each job's items, in order, prepared by other processes. A worker that fails is stood in for.

    Not `multiprocessing`: it would import the caller's main module again, or fork a process with threads.
    """
    import subprocess

    count = min(_MOST_WORKERS, os.cpu_count() or 1)
    with contextlib.ExitStack() as stack:
        pipes: dict[int, IO[bytes]] = {}
        for number in range(count if count > 1 else 0):
            with contextlib.suppress(OSError):
                command, pipe = [sys.executable, "-P", "-c", f"import {__name__} as p; p.work()"], subprocess.PIPE
                worker = stack.enter_context(
                    subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
                )
                stack.callback(worker.kill)
                assert worker.stdin and worker.stdout
                with worker.stdin:
                    pickle.dump((home, forgotten, jobs[number::count]), worker.stdin)
                pipes[number] = worker.stdout

        def items(number: int, job: Job) -> Iterator[Item]:
            received = set(job.known)
            try:
                while (item := pickle.load(pipes[number])) is not None:
                    received.update([item.key] if isinstance(item, NewChunk) else ())
                    yield item
            except (KeyError, EOFError, pickle.UnpicklingError):
                pipes.pop(number, None)
                yield from prepare(home, forgotten, Job(job.source, received))

        yield (items(place % count, job) for place, job in enumerate(jobs))


def work() -> None:
    home, forgotten, jobs = pickle.load(sys.stdin.buffer)
    for job in jobs:
        for item in prepare(home, forgotten, job):
            pickle.dump(item, sys.stdout.buffer)
        pickle.dump(None, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _conversation(source: str, transcript: Transcript, known: set[int]) -> Iterator[Item]:
    turns = list(turns_of(transcript))
    original = [turn for turn in turns if turn.text != WITHHELD and not turn.retold]
    cron, keys = transcript.chat.platform == "cron", []
    for number, chunk in enumerate(_chunks(original)):
        outline = schema.pack_outline(map(_spot, chunk))
        keys.append(key := schema.key_of(source, transcript.id, str(cron), outline.hex()))
        if key not in known:
            known.add(key)
            texts = [words.indexed(searchable(turn.text)) for turn in chunk]
            yield NewChunk(key, transcript.id, number, cron, outline, texts)
    if times := [turn.time for turn in turns]:
        said = sum(turn.role <= ASSISTANT for turn in turns)
        yield Copy(transcript.id, min(times), max(times), said, transcript.by_line, transcript.chat, keys)


def _spot(turn: Turn) -> schema.Spot:
    return schema.Spot(
        turn.role, len(turn.text), turn.time, turn.line, turn.offset, turn.part, schema.checksum(turn.text)
    )


def _chunks(turns: list[Turn]) -> Iterator[list[Turn]]:
    start = size = 0
    for end, turn in enumerate(turns, start=1):
        size += len(turn.text)
        if end - start == _CHUNK_TURNS or size >= _CHUNK_CHARACTERS or end == len(turns):
            yield turns[start:end]
            start, size = end, 0

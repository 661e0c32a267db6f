"""Bringing a store up to date with the files that changed. The caller holds the lock."""

import contextlib
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from datetime import date
from typing import cast

import tantivy

from tiers.home.episode_blocks import blocks_in, day_of
from tiers.home.forgotten import block_id
from tiers.home.location import Home
from tiers.index import schema
from tiers.index.prepare import MOST_PROBLEMS, Copy, Item, Job, NewChunk, prepare, shared_out
from tiers.index.store import Store
from tiers.index.ties import settle
from tiers.rails import door
from tiers.rails.masks import searchable, showable
from tiers.sources.hermes import chats_in
from tiers.sources.model import Warn
from tiers.sources.records import records
from tiers.text import words
from tiers.text.days import day_end

Progress = Callable[[int, int], None]

_SHARED_BYTES = 8_000_000  # below this, starting other processes costs more than they save
_HEAPS = {"turns": 96_000_000, "chunks": 32_000_000, "blocks": 15_000_000}
# Commits come early, so that a waiting question has something to search, then ever more rarely.
_FIRST_COMMIT_SECONDS, _COMMIT_SECONDS = 0.4, 12.0
_BYTES_PER_SECOND = 10e6  # on the slow side; only decides what fits before a deadline


class Build:
    def __init__(self, home: Home, store: Store, forgotten: frozenset[str]) -> None:
        self.home, self.store, self.forgotten = home, store, forgotten
        self.run = store.catalog.execute
        self.writers: dict[str, tantivy.IndexWriter] = {}
        self.sessions: set[str] = set()
        self.days: set[date] = set()

    def update(self, changes: dict[str, int | None], deadline: float | None, progress: Progress | None) -> bool:
        """Index `changes` (signatures; None for a file that is gone), newest first. True if all are done."""
        began, whole = time.monotonic(), True
        due = began + _FIRST_COMMIT_SECONDS
        ordered = sorted(changes, key=self._urgency, reverse=True)
        with self._transaction(), self._prepared(ordered, share=deadline is None) as prepared:
            for done, source in enumerate(ordered, start=1):
                items = next(prepared) if _is_transcript(source) else iter(())
                if deadline and time.monotonic() + self._stat(source)[0] / _BYTES_PER_SECOND > deadline:
                    whole = False
                    if time.monotonic() > deadline:
                        break
                    continue
                self._index(source, changes[source], items)
                if progress:
                    progress(done, len(changes))
                if time.monotonic() > due and done < len(changes):
                    self._commit()
                    _return_memory()
                    self.run("BEGIN IMMEDIATE")
                    due = time.monotonic() + min(2 * (time.monotonic() - began), _COMMIT_SECONDS)
        return whole

    def repair(self) -> None:
        """After a crash between the shelves' commit and the catalog's, make the two agree."""
        with self._transaction():
            for shelf, index in self.store.shelves.items():
                query = tantivy.Query.range_query(
                    index.schema, "shape", tantivy.FieldType.Unsigned, 0, schema.FIRST_PLACE_END - 1
                )
                searcher = index.searcher()
                hits = searcher.search(query, searcher.num_docs + 1, count=False).hits
                shelved = set(cast(list[int], searcher.fast_field_values("key", [address for _, address in hits])))
                table = "blocks" if shelf == "blocks" else "chunks"
                listed = dict(self.run(f"SELECT key, source FROM {table}").fetchall())
                for key in shelved - listed.keys():
                    self._unshelve(shelf, key)
                for key in listed.keys() - shelved:
                    self._drop(table, key)
                    self.run("UPDATE files SET signature = 0 WHERE source = ?", (listed[key],))

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self._commit(last=True)
        finally:
            self.writers.clear()
            self.store.catalog.rollback()

    def _commit(self, *, last: bool = False) -> None:
        settle(self.store.catalog, self.sessions, self.days)
        self.sessions.clear()
        self.days.clear()
        for writer in self.writers.values():
            writer.commit()
        while last and self.writers:
            self.writers.popitem()[1].wait_merging_threads()
        self.store.seal()
        self.run("COMMIT")

    def _prepared(self, sources: list[str], *, share: bool) -> AbstractContextManager[Iterator[Iterator[Item]]]:
        sources = list(filter(_is_transcript, sources))
        jobs = (Job(source, self._keys("chunks", source)) for source in sources)
        if share and len(sources) > 1 and sum(self._stat(source)[0] for source in sources) > _SHARED_BYTES:
            return shared_out(self.home, self.forgotten, list(jobs))
        return contextlib.nullcontext(prepare(self.home, self.forgotten, job) for job in jobs)

    def _index(self, source: str, signature: int | None, items: Iterator[Item]) -> None:
        problems: list[str] = []
        if _is_transcript(source):
            active = self._index_transcripts(source, items, problems.append)
        elif source == door.CHAT_LIST:
            active = self._index_chats(problems.append)
        else:
            active = self._index_episodes(source, problems.append)
        self.run("DELETE FROM problems WHERE source = ?", (source,))
        self.run("DELETE FROM files WHERE source = ?", (source,))
        if signature is not None:
            self.run("INSERT INTO files VALUES (?,?,?,?)", (source, signature, self._stat(source)[1], active))
            for problem in problems[:MOST_PROBLEMS]:
                self.run("INSERT INTO problems VALUES (?,?)", (source, f"{source} {problem}"))

    def _index_chats(self, warn: Warn) -> float:
        before = set(self.run("DELETE FROM chats RETURNING *").fetchall())
        with door.reading(warn), door.open_source(self.home, door.CHAT_LIST) as file:
            for record in records(file, warn):
                for session, chat in chats_in(record.value).items():
                    self.run("INSERT OR REPLACE INTO chats VALUES (?,?,?,?,?)", (session, *chat))
        self.sessions.update(row[0] for row in before ^ set(self.run("SELECT * FROM chats")))
        return float("inf")

    def _index_episodes(self, source: str, warn: Warn) -> float:
        day = day_of(source)
        if day is None:
            warn("is not named for a day (YYYY-MM-DD.md) and was skipped")
            return 0
        self.days.add(day)
        text, stale = "", self._keys("blocks", source)
        with door.reading(warn):
            text, problems = door.read_note(self.home, source)
            for problem in problems:
                warn(problem.removeprefix(f"{source} "))
        for block in blocks_in(text):
            key = schema.key_of(source, repr(block))
            if key in stale:
                stale.remove(key)
            elif self.forgotten.isdisjoint((block.session, block_id(day, block.text))):
                tags = [showable(tag) for tag in block.tags]
                named = searchable(block.session)
                body, summary = searchable(block.text), searchable(block.summary)
                row = (key, source, str(day), block.line, block.minute, named, named or None, summary, body)
                self.run("INSERT INTO blocks VALUES (?,?,?,?,?,?,?,?,?,?)", (*row, ",".join(tags)))
                for tag in tags:
                    self.run("INSERT OR IGNORE INTO tags VALUES (?,?)", (tag, key))
                self._shelve("blocks", key, day_end(day), False, words.indexed(" ".join((body, *tags))))
        for key in stale:
            self._drop("blocks", key)
        return day_end(day)

    def _index_transcripts(self, source: str, items: Iterator[Item], warn: Warn) -> float:
        gone = self.run("DELETE FROM copies WHERE source = ? RETURNING session", (source,)).fetchall()
        self.sessions.update(session for (session,) in gone)
        copies: dict[str, Copy] = {}
        for item in items:
            if isinstance(item, NewChunk):
                self._add_chunk(source, item)
            elif isinstance(item, Copy):
                copies[item.session] = item
            else:
                warn(item)
        for session, start, end, turns, by_line, chat, _ in copies.values():
            row = (session, source, start, end, turns, by_line, *chat)
            self.run("INSERT INTO copies VALUES (?,?,?,?,?,?,?,?,?,?)", row)
        self.sessions.update(copies)
        for key in self._keys("chunks", source).difference(*(copy.keys for copy in copies.values())):
            self._drop("chunks", key)
        return max((copy.end for copy in copies.values()), default=0.0)

    def _add_chunk(self, source: str, chunk: NewChunk) -> None:
        key, session, number, cron, outline, texts = chunk
        spots = [schema.unpack_spot(outline, place) for place in range(len(texts))]
        for place, (spot, text) in enumerate(zip(spots, texts, strict=True)):
            self._writer("turns").add_document(_document(key, spot.time, cron, text, schema.pack_shape(place, spot)))
        times = [spot.time for spot in spots]
        self._shelve("chunks", key, min(times), cron, " ".join(texts))
        row = (key, session, source, number, min(times), max(times), outline)
        self.run("INSERT INTO chunks VALUES (?,?,?,?,?,?,?)", row)
        for moment in {int(at - at % schema.MOMENT_SECONDS) for at in times}:
            self.run("INSERT INTO moments VALUES (?,?,?)", (moment, key, session))

    def _shelve(self, shelf: str, key: int, time: float, cron: bool, text: str) -> None:
        self._writer(shelf).add_document(_document(key, time, cron, text))

    def _drop(self, table: str, key: int) -> None:
        self.run(f"DELETE FROM {table} WHERE key = ?", (key,))
        self.run(f"DELETE FROM {'tags' if table == 'blocks' else 'moments'} WHERE key = ?", (key,))
        for shelf in ("blocks",) if table == "blocks" else ("turns", "chunks"):
            self._unshelve(shelf, key)

    def _unshelve(self, shelf: str, key: int) -> None:
        # By query: `delete_documents_by_term` makes a signed term, which matches no unsigned key.
        query = tantivy.Query.term_query(self.store.shelves[shelf].schema, "key", key)
        self._writer(shelf).delete_documents_by_query(query)

    def _keys(self, table: str, source: str) -> set[int]:
        return {key for (key,) in self.run(f"SELECT key FROM {table} WHERE source = ?", (source,))}

    def _writer(self, shelf: str) -> tantivy.IndexWriter:
        if shelf not in self.writers:
            self.writers[shelf] = self.store.shelves[shelf].writer(_HEAPS[shelf], 1)
        return self.writers[shelf]

    def _stat(self, source: str) -> tuple[int, float]:
        try:
            status = os.stat(f"{self.home.path}/{source}")
        except OSError:
            return 0, 0
        return status.st_size, status.st_mtime

    def _urgency(self, source: str) -> tuple[bool, str, str]:
        """Chat types first, since the rails need them; then by the date in the name, else the file's own."""
        named = re.search(r"(?<![0-9a-f])(20\d\d)-?([01]\d)-?([0-3]\d)(?![0-9a-f])", source)
        day = "".join(named.groups()) if named else time.strftime("%Y%m%d", time.localtime(self._stat(source)[1]))
        return source == door.CHAT_LIST, day, source


def _return_memory() -> None:
    """glibc keeps what each commit frees, in pieces that the next cannot use, so a long build would grow and grow."""
    import ctypes

    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _is_transcript(source: str) -> bool:
    return source.startswith("sessions/") and source != door.CHAT_LIST


def _document(key: int, time: float, cron: bool, text: str, shape: int = 0) -> tantivy.Document:
    document = tantivy.Document()
    document.add_unsigned("key", key)
    document.add_unsigned("shape", shape)
    document.add_unsigned("time", int(time))
    document.add_boolean("cron", cron)
    document.add_text("text", text)
    return document

"""What the index holds. Change any of it, or how text becomes terms, and raise `VERSION`.

A conversation is indexed in chunks of turns. A chunk's key is a hash of its contents, so a file that
grew re-indexes only its last one. Tantivy holds terms and no text; turns are read back from their files.
"""

import hashlib
import struct
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import tantivy

VERSION = 4

CATALOG = """
CREATE TABLE state (stamp TEXT NOT NULL, zone TEXT NOT NULL, commits TEXT NOT NULL, seal BLOB NOT NULL);
CREATE TABLE files (
    source TEXT PRIMARY KEY, signature INTEGER NOT NULL, modified REAL NOT NULL, active REAL NOT NULL
) WITHOUT ROWID;
CREATE TABLE problems (source TEXT NOT NULL, problem TEXT NOT NULL);
CREATE INDEX problems_source ON problems (source);
CREATE TABLE copies (
    session TEXT NOT NULL, source TEXT NOT NULL, start REAL NOT NULL, end REAL NOT NULL,
    turns INTEGER NOT NULL, by_line INTEGER NOT NULL,
    platform TEXT NOT NULL, chat_type TEXT NOT NULL, chat_id TEXT NOT NULL, chat_key TEXT NOT NULL,
    PRIMARY KEY (session, source)
) WITHOUT ROWID;
CREATE INDEX copies_source ON copies (source);
CREATE TABLE chats (
    session TEXT PRIMARY KEY, platform TEXT NOT NULL, chat_type TEXT NOT NULL, chat_id TEXT NOT NULL,
    chat_key TEXT NOT NULL
);
CREATE TABLE conversations (
    session TEXT PRIMARY KEY, source TEXT NOT NULL, start REAL NOT NULL, end REAL NOT NULL,
    turns INTEGER NOT NULL,
    platform TEXT NOT NULL, chat_type TEXT NOT NULL, chat_id TEXT NOT NULL, chat_key TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX conversations_start ON conversations (start);
CREATE INDEX conversations_end ON conversations (end);
CREATE TABLE chunks (
    key INTEGER PRIMARY KEY, session TEXT NOT NULL, source TEXT NOT NULL, number INTEGER NOT NULL,
    start REAL NOT NULL, end REAL NOT NULL, outline BLOB NOT NULL
);
CREATE INDEX chunks_session ON chunks (session);
CREATE INDEX chunks_source ON chunks (source);
CREATE TABLE moments (
    time INTEGER NOT NULL, key INTEGER NOT NULL, session TEXT NOT NULL, PRIMARY KEY (time, key)
) WITHOUT ROWID;
CREATE INDEX moments_key ON moments (key);
CREATE TABLE blocks (
    key INTEGER PRIMARY KEY, source TEXT NOT NULL, day TEXT NOT NULL, line INTEGER NOT NULL, minute INTEGER,
    named TEXT NOT NULL, tied TEXT, summary TEXT NOT NULL, text TEXT NOT NULL, tags TEXT NOT NULL
);
CREATE INDEX blocks_source ON blocks (source);
CREATE INDEX blocks_day ON blocks (day);
CREATE INDEX blocks_tied ON blocks (tied);
CREATE TABLE tags (tag TEXT NOT NULL, key INTEGER NOT NULL, PRIMARY KEY (tag, key)) WITHOUT ROWID;
CREATE INDEX tags_key ON tags (key);
"""

# Every time zone's offset is a multiple of this, so a moment falls on one local day wherever it is asked.
MOMENT_SECONDS = 900

# Apart, because BM25 takes its average length and document count from the whole of an index.
SHELVES = ("turns", "chunks", "blocks")

_SPOT = struct.Struct("<BIdIQII")
_PLACE_SHIFT, _ROLE_SHIFT = 26, 24
FIRST_PLACE_END = 1 << _PLACE_SHIFT
_LONGEST = (1 << _ROLE_SHIFT) - 1


class Spot(NamedTuple):
    """Where a turn is in its file, and enough about it to choose turns before reading any."""

    role: int
    length: int
    time: float
    line: int
    offset: int
    part: int
    checksum: int


def shelf_schema(shelf: str) -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_unsigned_field("key", indexed=True, fast=True)
    builder.add_unsigned_field("shape", fast=True)
    builder.add_unsigned_field("time", fast=True)
    builder.add_boolean_field("cron", indexed=True)
    builder.add_text_field("text", tokenizer_name="whitespace", index_option="position" if shelf == "turns" else "freq")
    return builder.build()


def key_of(*parts: str) -> int:
    digest = hashlib.blake2b("\0".join(parts).encode("utf-8", "replace"), digest_size=8).digest()
    return int.from_bytes(digest) >> 1  # SQLite's integers are signed


def checksum(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "replace"))


def pack_outline(spots: Iterable[Spot]) -> bytes:
    return b"".join(_SPOT.pack(*spot) for spot in spots)


def unpack_spot(outline: bytes, place: int) -> Spot:
    return Spot._make(_SPOT.unpack_from(outline, place * _SPOT.size))


def outline_turns(size: int) -> int:
    return size // _SPOT.size


def pack_shape(place: int, spot: Spot) -> int:
    return place << _PLACE_SHIFT | spot.role << _ROLE_SHIFT | min(spot.length, _LONGEST)


def unpack_shape(shape: int) -> tuple[int, int, int]:
    """A turn's place in its chunk, its role and its length."""
    return shape >> _PLACE_SHIFT, shape >> _ROLE_SHIFT & 3, shape & _LONGEST

"""A large home's vectors at one bit a component. Faiss scans these, and only the likeliest vectors are then read.

Every sketch is scanned, where a graph or a tree would visit a few. So a narrow filter loses nothing, nothing is
trained, and erasing a conversation rewrites one small batch.
"""

import sqlite3
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tiers.index.vector_file import Row, VectorFile

SCALE = 127  # a component is stored as one signed byte

_SMALL_HOME = 50_000  # vectors; up to here all are read for each question
_MOST_LOOSE = 4_000  # past that, this many may wait for a sketch
_BATCH = 20_000
_ENTRY = np.dtype([("key", "<i8"), ("size", "<i4"), ("episode", "?")])


class Scan(NamedTuple):
    """For each chunk or episode that has a sketch, how far its nearest vector is from the question."""

    keys: NDArray[np.int64]
    episodes: NDArray[np.bool_]
    distances: NDArray[np.int32]


def matrix_of(row: Row) -> NDArray[np.int8]:
    return np.frombuffer(row.matrix, np.int8).reshape(len(row.places) // 2, -1)


def sketch_loose_rows(file: VectorFile) -> None:
    """If enough have gathered. Each batch is a transaction, so questions and `forget` get their turns."""
    if file.loose_size() <= (_MOST_LOOSE if file.state("centre") else _SMALL_HOME):
        return
    file.drop_sketches_under(_BATCH)
    while _sketch_batch(file):
        pass


def scan(file: VectorFile, asked: NDArray[np.float32]) -> Scan | None:
    """None in a small home."""
    if not (centre := file.state("centre")):
        return None
    question = _bits(asked[np.newaxis] * SCALE, centre)
    width, listed, nearest = question.size, [np.empty(0, _ENTRY)], [np.empty(0, np.int32)]
    for packed, bits in file.sketches():
        entries, codes = np.frombuffer(packed, _ENTRY), np.frombuffer(bits, np.uint8).reshape(-1, width)
        sizes = entries["size"]
        if sizes.min() < 1 or sizes.sum() != len(codes):
            raise sqlite3.DatabaseError("a sketch is damaged")
        listed.append(entries)
        nearest.append(np.minimum.reduceat(_distances(question, codes), np.cumsum(sizes) - sizes))
    every = np.frombuffer(b"".join(entries.tobytes() for entries in listed), _ENTRY)
    return Scan(every["key"], every["episode"], np.concatenate(nearest))


def _distances(question: NDArray[np.uint8], codes: NDArray[np.uint8]) -> NDArray[np.int32]:
    """In how many bits each code differs from the question's."""
    distances = np.empty(len(codes), np.int32)
    try:
        from faiss import hammings, swig_ptr
    except ImportError:  # release 0.1's extra has no Faiss, and is only slower for it
        np.bitwise_count(codes.view(np.uint64) ^ question.view(np.uint64)).sum(axis=1, out=distances)
    else:
        hammings(swig_ptr(question), swig_ptr(codes), 1, len(codes), question.size, swig_ptr(distances))
    return distances


def _sketch_batch(file: VectorFile) -> bool:
    with file.transaction():
        rows, size = list[Row](), 0
        for row in file.loose_rows():
            rows.append(row)
            if (size := size + len(row.places) // 2) >= _BATCH:
                break
        if rows:
            matrix = np.concatenate([matrix_of(row) for row in rows])
            if not (centre := file.state("centre")):
                file.set_state("centre", centre := matrix.mean(axis=0, dtype=np.float32).tobytes())
            entries = np.array([(row.key, len(row.places) // 2, row.is_episode) for row in rows], _ENTRY)
            file.add_sketch([row.key for row in rows], size, entries.tobytes(), _bits(matrix, centre).tobytes())
    return size >= _BATCH


def _bits(matrix: NDArray[np.number], centre: bytes) -> NDArray[np.uint8]:
    """Which side of the centre each component is on: one person's history leans one way. Faiss takes whole words."""
    bits = np.packbits(matrix > np.frombuffer(centre, np.float32), axis=1)
    return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8)))

"""A Bloom filter of the letter runs in each long list of words, so that a search reads only those that can match."""

from collections.abc import Iterator

from tiers.index.catalog.database import Database

_FORMATS = {4: "I", 8: "Q"}  # runs of these lengths can be read as integers, without a loop in Python
_PAGE_BYTES = 900  # so that a page needs no overflow page of SQLite's
_PAGE_BITS = 8 * _PAGE_BYTES
_BITS_PER_BYTE = 4  # of the list
_SHORT_LIST = 100_000  # bytes
_MOST_PROBES = 12


def pages_for(listed: bytes) -> int:
    """None for a list that is as quickly read."""
    return 0 if len(listed) < _SHORT_LIST else len(listed) * _BITS_PER_BYTE // _PAGE_BITS + 1


def add_filter(db: Database, row: int, listed: bytes) -> None:
    if not (pages := pages_for(listed)):
        return
    size, bits = _odd_size(pages), bytearray(pages * _PAGE_BYTES)
    long_words = b"\n".join(word for word in listed.split() if len(word) >= max(_FORMATS))
    for place in map(size.__rmod__, {*_grams(listed, min(_FORMATS)), *_grams(long_words, max(_FORMATS))}):
        bits[place >> 3] |= 1 << (place & 7)
    paged = ((row, page, bits[page * _PAGE_BYTES : (page + 1) * _PAGE_BYTES]) for page in range(pages))
    db.each("INSERT INTO grams VALUES (?,?,?)", paged)


def may_hold(db: Database, row: int, pages: int, fragment: bytes) -> bool:
    grams = [gram for length in sorted(_FORMATS, reverse=True) for gram in _grams(fragment, length)]
    for gram in grams[:_MOST_PROBES] if pages else ():
        page, place = divmod(gram % _odd_size(pages), _PAGE_BITS)
        for bits in db.column("SELECT bits FROM grams WHERE list = ? AND page = ?", (row, page)):
            if not bits[place >> 3] >> (place & 7) & 1:
                return False
    return True


def _odd_size(pages: int) -> int:
    """The remainder by an odd number depends on every letter of a run."""
    return pages * _PAGE_BITS - 1


def _grams(data: bytes, length: int) -> Iterator[int]:
    for start in range(min(length, len(data))):
        end = len(data) - (len(data) - start) % length
        yield from memoryview(data[start:end]).cast(_FORMATS[length]) if end > start else ()  # type: ignore[call-overload]

"""Rail 2 across runs: a masked secret is known by a short hash, so that its repeat is found without keeping it."""

import hashlib
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_WORD = re.compile(r"[^\W_]+")
_CUE_CHARACTERS, _CUE_BITS, _CHECK_BYTES = 5, 10, 4  # enough to tell it from other text, and no more


class Fingerprint(NamedTuple):
    cue: int  # of the end of its longest word, which is what a scan looks for
    cue_end: int
    length: int
    check: int


def fingerprints_of(secrets: Iterable[str]) -> Iterator[Fingerprint]:
    for secret in secrets:
        if word := max(_WORD.finditer(secret), key=lambda word: len(word[0]), default=None):
            yield Fingerprint(_cue(word[0]), word.end(), len(secret), _check(secret))


class Fingerprints:
    def __init__(self, fingerprints: Iterable[Fingerprint]) -> None:
        self._by_cue: dict[int, list[Fingerprint]] = {}
        for fingerprint in fingerprints:
            self._by_cue.setdefault(fingerprint.cue, []).append(fingerprint)

    def secrets_in(self, text: str) -> set[str]:
        found = set()
        cued = {word: alike for word in set(_WORD.findall(text)) if (alike := self._by_cue.get(_cue(word)))}
        for word in _WORD.finditer(text) if cued else ():
            for _, cue_end, length, check in cued.get(word[0], ()):
                if (start := word.end() - cue_end) >= 0 and _check(secret := text[start : start + length]) == check:
                    found.add(secret)
        return found


def _cue(word: str) -> int:
    return zlib.crc32(word[-_CUE_CHARACTERS:].encode("utf-8", "replace")) % (1 << _CUE_BITS)


def _check(secret: str) -> int:
    return int.from_bytes(hashlib.blake2b(secret.encode("utf-8", "replace"), digest_size=_CHECK_BYTES).digest())

"""What setup has done to the user's files, so that `--undo` takes back that and no more. It holds no file's text."""

import contextlib
import difflib
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from tiers.home import disk
from tiers.home.location import Home
from tiers.rails import door
from tiers.rails.errors import RecallError

FILE = "recall_setup.json"
MAX_FILE_BYTES = 64 << 20

_COMPARED = 5000  # characters that differ, beyond which no exact reversal is worked out
_REPLACED = 16  # characters of the old text that a reversal may hold, such as `false` or `null`


class Reversal(NamedTuple):
    """Gives back the old text exactly, while the file is still as setup left it."""

    digest: str = ""
    cuts: Sequence[tuple[int, int, str]] = ()

    @classmethod
    def of(cls, before: str, after: str) -> "Reversal":
        start = len(os.path.commonprefix([before, after]))  # noqa: RUF071
        end = len(os.path.commonprefix([before[start:][::-1], after[start:][::-1]]))  # noqa: RUF071
        new, old = after[start : len(after) - end], before[start : len(before) - end]
        if len(new) + len(old) > _COMPARED:
            return cls()
        steps = difflib.SequenceMatcher(None, new, old, autojunk=False).get_opcodes()
        cuts = [(start + a, start + b, old[c:d]) for kind, a, b, c, d in steps if kind != "equal"]
        return cls(_digest(after), cuts) if sum(len(cut[2]) for cut in cuts) <= _REPLACED else cls()

    def applied(self, text: str) -> str | None:
        if _digest(text) != self.digest:
            return None
        for start, end, old in reversed(self.cuts):
            text = text[:start] + old + text[end:]
        return text


class Record(NamedTuple):
    kind: str
    platform: str
    path: str
    keys: list[str]  # of an entry in that file; none if the whole file is recall's
    value: Any  # the entry, or the names of the files
    depth: int  # how many of the keys were there before
    reversal: Reversal


class Ledger:
    """Each record is saved before its file is written, so a setup that is killed can still be undone."""

    def __init__(self, home: Home) -> None:
        self.home = home
        try:
            stored = orjson.loads(door.read_own(home, FILE) or '{"records": [], "created": []}')
            self.records = [Record(**one | {"reversal": Reversal(*one["reversal"])}) for one in stored["records"]]
            self.created: list[str] = list(map(os.fspath, stored["created"]))
        except (ValueError, TypeError, KeyError):
            raise RecallError(f"{home.path / FILE} is damaged; move it aside and try again") from None

    def find(self, like: Record) -> Record | None:
        """That of the same change, though its command may have been another."""
        same = (one for one in self.records if one[:3] == like[:3] and one.keys == like.keys)
        return next((one for one in same if like.kind != "logs" or one.value == like.value), None)

    def keep(self, record: Record) -> None:
        if not (earlier := self.find(record)) or record.reversal.digest or earlier.value != record.value:
            self.records = [*(one for one in self.records if one is not earlier), record]
            self.save()

    def save(self) -> None:
        if self.records:
            stored = {"records": [record._asdict() for record in self.records], "created": self.created}
            disk.replace(self.home.path / FILE, orjson.dumps(stored, option=orjson.OPT_INDENT_2, default=list))
        else:
            (self.home.path / FILE).unlink(missing_ok=True)

    def will_create(self, path: Path) -> None:
        if missing := [str(one) for one in (path, *path.parents) if not os.path.lexists(one)]:
            self.created = list(dict.fromkeys([*self.created, *missing]))

    def write(self, path: Path, data: bytes) -> None:
        """Through a link, to the file that it leads to."""
        path = path.resolve()
        if not path.exists():
            self.will_create(path)
            self.save()
            path.parent.mkdir(parents=True, exist_ok=True)
        disk.replace(path, data)

    def restore(self, path: Path, text: str, *, empty: bool) -> None:
        """A file that setup created goes once it is `empty`."""
        path = path.resolve()
        if empty and str(path) in self.created:
            path.unlink(missing_ok=True)
        else:
            disk.replace(path, encoded(text))

    def remove_empty_folders(self) -> None:
        for name in sorted(self.created, key=len, reverse=True):
            with contextlib.suppress(OSError):
                os.rmdir(name)
        self.created = list(filter(os.path.lexists, self.created))


def read_settings(path: Path) -> str:
    """Empty if there is no such file. Bytes that are not UTF-8 survive the round trip."""
    if not path.exists():
        return ""
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"is not a regular file of at most {MAX_FILE_BYTES >> 20} MB")
    return path.read_bytes().decode("utf-8", "surrogateescape")


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _digest(text: str) -> str:
    return hashlib.sha256(encoded(text)).hexdigest()

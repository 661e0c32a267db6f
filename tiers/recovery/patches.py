"""Edits to a text as Hermes makes them: a replacement, a V4A patch, and the diff that it reports afterwards."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_OPERATION = r"\*\*\*\s*(Add|Update|Delete|Move)\s+File:\s*(.+)"


class Hunk(NamedTuple):
    hint: str
    old: list[str]
    new: list[str]


class Operation(NamedTuple):
    kind: str  # Add, Update, Delete or Move
    target: str
    lines: list[str]


def replaced(text: str, old: str, new: str, everywhere: bool = False) -> str | None:
    """None unless `old` stands in the text exactly."""
    if not old or old not in text or (text.count(old) > 1 and not everywhere):
        return None
    return text.replace(old, new)


def in_style_of(before: str, text: str) -> str:
    """Hermes keeps a file's Windows line ends and byte-order mark when it writes it again."""
    if "\r\n" in before[:4096]:
        text = re.sub(r"\r\n?|\n", "\r\n", text)
    return "\ufeff" + text.removeprefix("\ufeff") if before.startswith("\ufeff") else text


def operations(patch: str) -> list[Operation]:
    found: list[Operation] = []
    for line in patch.split("\n"):
        if re.search(r"\*\*\* ?End Patch", line):
            break
        if header := re.match(_OPERATION, line):
            found.append(Operation(header[1], header[2].strip(), []))
        elif found and line and not line.startswith("\\"):
            found[-1].lines.append(line)
    return found


def updated(text: str, operation: Operation) -> str | None:
    for hint, old, new in _hunks(operation.lines):
        added = "\n".join(new)
        if old:
            if (edited := replaced(text, "\n".join(old), added)) is None:
                return None
            text = edited
        elif not hint or hint not in text:
            text = text.rstrip("\n") + f"\n{added}\n"
        elif end := text.find("\n", text.find(hint)) + 1:
            text = f"{text[:end]}{added}\n{text[end:]}"
        else:
            text = f"{text}\n{added}"
    return text


def by_diff(text: str, diff: str, name: str) -> str | None:
    """Hermes also matches loosely and re-indents. Its diff says what came of that; None if that does not fit."""
    _, *pieces = re.split(r"(?m)^--- (?:a/.*|/dev/null)\n\+\+\+ (.*)\n", diff)
    bodies = [body for file, body in zip(pieces[::2], pieces[1::2], strict=True) if file.endswith(f"/{name}")]
    if len(bodies) != 1:
        return None
    _, *hunks = re.split(r"(?m)^@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@\n", bodies[0])
    lines = text.removeprefix("\ufeff").splitlines(keepends=True)
    for start, removed, added, body in reversed(list(zip(*[iter(hunks)] * 4, strict=True))):
        rows = body.splitlines(keepends=True)
        old, new = ([row[1:] for row in rows if row[0] in signs] for signs in (" -", " +"))
        first = int(start) - bool(old)
        if (len(old), len(new)) != (int(removed or 1), int(added or 1)) or lines[first : first + len(old)] != old:
            return None
        lines[first : first + len(old)] = new
    return "".join(lines) if hunks else None


def _hunks(lines: list[str]) -> Iterator[Hunk]:
    hunk = Hunk("", [], [])
    for line in (*lines, "@@"):
        if line.startswith("@@"):
            if hunk.old != hunk.new:
                yield hunk
            hint = re.match(r"@@(.+?)@@", line)
            hunk = Hunk(hint[1].strip() if hint else "", [], [])
        else:
            text = line[1:] if line[0] in "+- " else line
            hunk.old.extend([] if line[0] == "+" else [text])
            hunk.new.extend([] if line[0] == "-" else [text])

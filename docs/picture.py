"""Draw docs/demo.svg from what recall prints on a terminal, asked of the demo's home: python docs/picture.py"""

import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from datetime import date
from html import escape
from pathlib import Path

import pexpect
from rich.console import Console
from rich.text import Text

from recall_skill.writing import sample_home
from tiers.home.location import find_home

PICTURE = Path(__file__).with_name("demo.svg")
TODAY = date(2026, 4, 22)
QUESTIONS = (
    "which port does the staging gateway use?",
    "psycopg.errors.LockNotAvailable",
    "what did we decide about kubernetes?",
)

COLUMNS, CELL, ROW, MARGIN, TITLE_BAR = 80, 9, 21, 22, 30
INK, DIM = "#e6edf3", "#8b949e"
COLOURS = {2: "#7ee787", 3: "#f2cc60", 6: "#79c0ff"}  # by ANSI number


def session() -> list[Text]:
    printed = []
    with tempfile.TemporaryDirectory() as folder:
        sample_home.fill(find_home(folder), TODAY)
        variables = {name: value for name, value in os.environ.items() if not name.startswith(("HERMES_", "NO_COLOR"))}
        variables |= {"HERMES_HOME": folder, "TERM": "xterm-256color"}
        for question in QUESTIONS:
            arguments = ["-m", "recall_skill", question, "--now", str(TODAY)]
            with pexpect.spawn(sys.executable, arguments, env=variables, dimensions=(50, COLUMNS)) as child:
                reply = child.read().decode().replace("\r\n", "\n")
            printed.append(f"\x1b[2m$\x1b[0m \x1b[1mrecall {shlex.quote(question)}\x1b[0m\n{reply}")
    return list(Text.from_ansi("\n".join(printed).rstrip()).split(allow_blank=True))


def drawn(lines: list[Text]) -> str:
    width, height = COLUMNS * CELL + 2 * MARGIN, len(lines) * ROW + 2 * MARGIN + TITLE_BAR - 8
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" role="img"',
            '  font-family="ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="15">',
            "<title>Three questions put to recall in a terminal</title>",
            f'<rect width="{width}" height="{height}" rx="10" fill="#161b22"/>',
            *(f'<circle cx="{MARGIN + 6 + 20 * dot}" cy="24" r="6" fill="#30363d"/>' for dot in range(3)),
            *(span for row, line in enumerate(lines) for span in _spans(line, TITLE_BAR + MARGIN + 12 + row * ROW)),
            "</svg>\n",
        ]
    )


def _spans(line: Text, y: int) -> Iterator[str]:
    """Each run is placed and sized by its columns, so that any monospace font lines up."""
    column = 0
    for text, style, _ in line.render(Console()):
        if words := text.strip():
            x = MARGIN + CELL * (column + text.index(words))
            fill = DIM if style and style.dim else COLOURS[style.color.number] if style and style.color else INK
            weight = ' font-weight="bold"' if style and style.bold else ""
            place = f'x="{x}" y="{y}" textLength="{CELL * len(words)}"'
            yield f'<text {place} fill="{fill}"{weight} xml:space="preserve">{escape(words)}</text>'
        column += len(text)


if __name__ == "__main__":
    PICTURE.write_text(drawn(session()), "utf-8")

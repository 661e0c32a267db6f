"""The vectors of a home's prose, made newest first and kept a chunk at a time, so that work resumes."""

import contextlib
import functools
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from tiers import chunks
from tiers import l1_l3_episodes as episodes
from tiers.home import disk
from tiers.home.location import Home
from tiers.home.settings import load_settings
from tiers.index.lifecycle import FOLDER
from tiers.index.schema import checksum
from tiers.index.vector_file import vector_file
from tiers.reader import Reader
from tiers.semantic.consult import model_folder
from tiers.semantic.model import Model, load_model
from tiers.sources.turns import ASSISTANT
from tiers.view import View

SCALE = 127  # a component is stored as one signed byte

_OPENING = 700  # characters of a turn; a small model blurs anything longer
_SHORTEST = 12
_SENTENCES = 24  # of an episode
_TABLE = """CREATE TABLE IF NOT EXISTS vectors (
    key INTEGER PRIMARY KEY, model TEXT NOT NULL, owner TEXT NOT NULL, places BLOB NOT NULL,
    checksums BLOB NOT NULL, matrix BLOB NOT NULL)"""


def lock_file(home: Home) -> Path:
    return home.path / FOLDER / "embed.lock"


def embed_history(reader: Reader, patience: float | None, progress: Callable[[int, int], None] | None = None) -> int:
    """Embed what has no vectors yet, and return how many chunks and episodes that was."""
    folder = model_folder(reader.home, load_settings(reader.home))
    wanted = reader.read(lambda view: view.catalog.keys_newest_first())
    if not folder or reader.index.private:
        return 0
    model = load_model(folder)
    with (
        contextlib.suppress(disk.Busy),
        disk.locked(lock_file(reader.home), patience),
        _opened(reader.home) as db,
    ):
        db.execute("DELETE FROM vectors WHERE model != ?", (model.name,))
        stored = {key for (key,) in db.execute("SELECT key FROM vectors")}
        missing = [key for key in wanted if key not in stored]
        for done, key in enumerate(missing, start=1):
            _embed(db, model, key, *reader.read(functools.partial(_prose, key=key)))
            if progress:
                progress(done, len(missing))
        db.executemany("DELETE FROM vectors WHERE key = ?", [(key,) for key in stored.difference(wanted)])
        return len(missing)
    return 0


@contextlib.contextmanager
def _opened(home: Home) -> Iterator[sqlite3.Connection]:
    path = vector_file(home)
    path.touch(0o600)
    try:
        with contextlib.closing(sqlite3.connect(path)) as db:
            sound = db.execute("PRAGMA quick_check").fetchone() == ("ok",)
    except sqlite3.DatabaseError:
        sound = False
    if not sound:
        path.unlink()
        path.touch(0o600)
    with contextlib.closing(sqlite3.connect(path, timeout=10, isolation_level=None)) as db:
        db.executescript(f"PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; {_TABLE}")
        db.execute("CREATE INDEX IF NOT EXISTS owner ON vectors (owner)")
        yield db


def _prose(view: View, key: int) -> tuple[str, dict[int, tuple[int, str]]]:
    """Whose it is, and each place's checksum and text. Tool calls and their output are not prose."""
    for chunk in chunks.load(view, [key]):
        places = [place for place in range(chunk.size) if chunk.spot(place).role <= ASSISTANT]
        texts = chunk.unmasked(places)
        return f"{chunk.conversation.session} {chunk.number}", {
            place: (checksum(text), text) for place, text in texts.items() if len(text) >= _SHORTEST
        }
    text = "".join(episodes.text_of(view, episode) or "" for episode in view.catalog.episodes([key]))
    sentences = [sentence for sentence in episodes.sentences_in(text) if len(sentence) >= _SHORTEST][:_SENTENCES]
    return str(key), {place: (checksum(sentence), sentence) for place, sentence in enumerate(sentences)}


def _embed(db: sqlite3.Connection, model: Model, key: int, owner: str, prose: dict[int, tuple[int, str]]) -> None:
    # A conversation that grew has a new key, but its earlier turns keep their vectors.
    known: dict[int, bytes] = {}
    for checksums, matrix in db.execute("SELECT checksums, matrix FROM vectors WHERE owner = ?", (owner,)):
        sums = np.frombuffer(checksums, np.uint32).tolist()
        width = len(matrix) // max(1, len(sums))
        known |= {crc: matrix[row * width : (row + 1) * width] for row, crc in enumerate(sums)}
    rows = [
        known.get(crc) or np.round(model.embed(text[:_OPENING]) * SCALE).astype(np.int8).tobytes()
        for crc, text in prose.values()
    ]
    places = np.array(list(prose), np.uint16).tobytes()
    checksums = np.array([crc for crc, _ in prose.values()], np.uint32).tobytes()
    db.execute(
        "INSERT OR REPLACE INTO vectors VALUES (?,?,?,?,?,?)",
        (key, model.name, owner, places, checksums, b"".join(rows)),
    )

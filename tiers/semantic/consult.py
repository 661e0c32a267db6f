"""Search by meaning: the `semantic` extra. Nothing heavy is imported unless a model is in place."""

import os
from pathlib import Path
from typing import NamedTuple

from tiers.home.location import Home
from tiers.home.settings import Settings
from tiers.l1_l3_episodes import Episode
from tiers.l4_search import Match
from tiers.query import Query
from tiers.view import View

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
LIBRARIES = ("numpy", "onnxruntime", "tokenizers")
SIMILAR_TURNS = 4  # a match has the likeness of its nearest few turns, and of those that hold a word


class Alike(NamedTuple):
    matches: list[Match]  # those given and those nearest in meaning, each with its turns' likeness
    episodes: list[tuple[Episode, float]]  # the nearest, and those of `matches`, each with its best sentence's


def download_folder() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache, "recall", DEFAULT_MODEL.partition("/")[2])


def model_folder(home: Home, settings: Settings) -> Path | None:
    """The model to use, or None if search by meaning is off."""
    from importlib.util import find_spec

    named = settings.semantic_model
    folder = home.path / os.path.expanduser(named) if named else download_folder()
    if settings.semantic and (named or os.path.isfile(folder / "tokenizer.json")):
        return folder if all(map(find_spec, LIBRARIES)) else None
    return None


def by_meaning(view: View, query: Query, question: str, matches: list[Match]) -> Alike | None:
    folder = model_folder(view.home, view.settings)
    if not folder:
        return None
    from tiers.semantic.nearest import nearest

    return nearest(view, folder, query, question, matches)

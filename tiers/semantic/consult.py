"""Whether search by meaning is on, and where its model is."""

import os
from pathlib import Path

from tiers.home.location import Home
from tiers.home.settings import Settings

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
LIBRARIES = ("numpy", "onnxruntime", "tokenizers")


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

"""Downloads the reranker's weights and builds its graph, once."""

import os
import tempfile
from pathlib import Path

from tiers.rails.errors import RecallError
from tiers.semantic.model import fetch
from tiers.semantic.reranker import Reranker
from tiers.semantic.reranker_files import GRAPH, RERANKER, TOKENIZER, reranker_download_folder

_WEIGHTS, _CONFIG = "model.safetensors", "config.json"


def reranker_loads() -> bool:
    try:
        Reranker(reranker_download_folder())
    except RecallError:
        return False
    return True


def install_reranker() -> Path:
    """Nothing is put in place until the graph has been built and has scored a pair."""
    from safetensors import SafetensorError

    from tiers.semantic.reranker_graph import build_graph

    folder = reranker_download_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".building-", dir=folder) as temporary:
            draft = Path(temporary)
            fetch(RERANKER, (_CONFIG, TOKENIZER, _WEIGHTS), draft)
            (draft / GRAPH).write_bytes(build_graph(draft / _WEIGHTS, draft / _CONFIG))
            Reranker(draft).scores("a question", ["a passage"])
            for name in (TOKENIZER, GRAPH):  # the graph last: it marks the reranker as complete
                os.replace(draft / name, folder / name)
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise RecallError(f"cannot build the reranker in {folder}: {error}") from None
    return folder

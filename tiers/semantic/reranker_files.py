"""Where the reranker is kept, and whether it is on. Nothing heavy is imported."""

import os
from pathlib import Path

from tiers.home.settings import Settings
from tiers.semantic.consult import LIBRARIES, download_folder

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
EXTRA_LIBRARIES = (*LIBRARIES, "faiss", "huggingface_hub", "onnx", "safetensors")  # all that `recall semantic` needs


def reranker_download_folder() -> Path:
    return download_folder().with_name(RERANKER.partition("/")[2])


def reranker_folder(settings: Settings) -> Path | None:
    """The reranker to use, or None if it is off or not installed."""
    from importlib.util import find_spec

    folder = reranker_download_folder()
    return folder if settings.semantic and os.path.isfile(folder / GRAPH) and all(map(find_spec, LIBRARIES)) else None

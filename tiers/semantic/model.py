"""A sentence model in ONNX form: text to unit vectors."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Tokenizer

from tiers.rails.errors import RecallError
from tiers.semantic.consult import DEFAULT_MODEL, download_folder

_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_MOST_TOKENS = 192


def open_onnx(folder: Path, weights: Path) -> tuple[CompiledTokenizer, onnxruntime.InferenceSession]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # it runs beside an agent that has work of its own
    options.log_severity_level = 4
    onnxruntime.disable_telemetry_events()
    try:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        return tokenizer, onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])
    except Exception as error:  # both libraries raise the bare class
        raise RecallError(f"{folder} needs a sound tokenizer.json and model.onnx: {error}") from None


def token_ids(tokenizer: CompiledTokenizer, text: str) -> list[int]:
    encoding = tokenizer.encode(text.encode(errors="ignore").decode())  # it refuses half a surrogate pair
    return [token for token, real in zip(encoding.ids, encoding.attention_mask, strict=True) if real]


class Model:
    def __init__(self, folder: Path) -> None:
        weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), folder / _WEIGHTS[-1])
        self._tokenizer, self._session = open_onnx(folder, weights)
        self._inputs = [given.name for given in self._session.get_inputs()]
        self.name = f"{folder.name} {weights.stat().st_size}"

    def embed(self, text: str) -> NDArray[np.float32]:
        """One at a time: on a CPU, padding a batch costs more than batching saves."""
        row = np.array([token_ids(self._tokenizer, text)[:_MOST_TOKENS]], dtype=np.int64)
        given = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        mean = self._session.run(None, {name: given[name] for name in self._inputs})[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)


load_model = functools.cache(Model)


def fetch(model: str, names: Sequence[str], folder: Path) -> None:
    """The only place where recall uses the network."""
    from huggingface_hub import hf_hub_download

    try:
        for name in names:
            hf_hub_download(model, name, local_dir=folder)
    except Exception as error:
        raise RecallError(f"cannot download {model}: {str(error)[:300]}") from None


def download() -> Path:
    folder = download_folder()
    fetch(DEFAULT_MODEL, (_WEIGHTS[0], "tokenizer.json"), folder)  # the tokenizer last: it marks the model as complete
    return folder

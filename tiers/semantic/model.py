"""A sentence model in ONNX form: text to unit vectors."""

import functools
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tiers.rails.errors import RecallError
from tiers.semantic.consult import DEFAULT_MODEL, download_folder

_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_MOST_TOKENS = 192


class Model:
    def __init__(self, folder: Path) -> None:
        weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), folder / _WEIGHTS[-1])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # it runs beside an agent that has work of its own
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
            self._session = onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])
        except Exception as error:  # both libraries raise the bare class
            raise RecallError(f"{folder} needs a sound tokenizer.json and model.onnx: {error}") from None
        self._inputs = [given.name for given in self._session.get_inputs()]
        self.name = f"{folder.name} {weights.stat().st_size}"

    def embed(self, text: str) -> NDArray[np.float32]:
        """One at a time: on a CPU, padding a batch costs more than batching saves."""
        encoding = self._tokenizer.encode(text)
        ids = [token for token, real in zip(encoding.ids, encoding.attention_mask, strict=True) if real]
        row = np.array([ids[:_MOST_TOKENS]], dtype=np.int64)
        given = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        mean = self._session.run(None, {name: given[name] for name in self._inputs})[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)


load_model = functools.cache(Model)


def download() -> Path:
    """The only place where recall uses the network."""
    from huggingface_hub import hf_hub_download

    folder = download_folder()
    try:
        for name in (_WEIGHTS[0], "tokenizer.json"):  # the tokenizer last: it marks the model as complete
            hf_hub_download(DEFAULT_MODEL, name, local_dir=folder)
    except Exception as error:
        raise RecallError(f"cannot download {DEFAULT_MODEL}: {str(error)[:300]}") from None
    return folder

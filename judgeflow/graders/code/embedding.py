"""Sentence embeddings from an ONNX model with mean pooling."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

_WINDOW_TOKENS = 256
_TOKENIZER, _NETWORK = "tokenizer.json", "onnx/model.onnx"


class Embedder:
    """A long text is read in windows, so that none of it is cut."""

    def __init__(self, model: str) -> None:
        onnxruntime.disable_telemetry_events()
        self._tokenizer = Tokenizer.from_file(_file(model, _TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._session = onnxruntime.InferenceSession(_file(model, _NETWORK))

    def __call__(self, text: str) -> Any:
        start, *ids, end = self._tokenizer.encode(text).ids
        step = _WINDOW_TOKENS - 2
        total = sum(self._summed([start, *ids[at : at + step], end]) for at in range(0, max(1, len(ids)), step))
        return total / np.linalg.norm(total)

    def _summed(self, ids: list[int]) -> Any:
        tokens = np.array([ids], dtype=np.int64)
        inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        return self._session.run(None, {one.name: inputs[one.name] for one in self._session.get_inputs()})[0][0].sum(0)


def is_downloaded(model: str) -> bool:
    from huggingface_hub import try_to_load_from_cache

    return all(isinstance(try_to_load_from_cache(model, name), str) for name in (_TOKENIZER, _NETWORK))


def _file(model: str, name: str) -> str:
    if Path(model).is_dir():
        return str((Path(model) / name).resolve(strict=True))
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # Once downloaded it is never checked for updates, which would change scores under one version.
    cached = try_to_load_from_cache(model, name)
    try:
        return cached if isinstance(cached, str) else str(hf_hub_download(model, name))
    except Exception as error:  # the hub client fails in many ways, and all have the same remedy
        raise OSError(str(error)) from error

"""A dataclass's fields to tensors and JSON, and back."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

_CSR = ("data", "indices", "indptr")


class Packed:
    def __init__(self, texts: dict[str, Any], tensors: dict[str, Tensor]) -> None:
        self.texts, self.tensors = texts, tensors

    def put(self, name: str, source: object, *fields: str) -> None:
        """Arrays become tensors; a sparse matrix becomes three, with its shape among the texts."""
        texts = self.texts[name] = {}
        for field in fields:
            value = getattr(source, field)
            if isinstance(value, csr_array):
                self.put(f"{name}.{field}", value, "shape", *_CSR)
            elif isinstance(value, np.ndarray):
                self.tensors[f"{name}.{field}"] = torch.tensor(value)
            else:
                texts[field] = value

    def get(self, name: str) -> dict[str, Any]:
        fields = self.texts[name] | {
            key: value.numpy() for key, value in self.state(name).items() if "." not in key
        }
        for key in self.texts:
            if key.rpartition(".")[0] == name:
                parts = self.get(key)
                fields[key.rpartition(".")[2]] = csr_array(tuple(map(parts.get, _CSR)), tuple(parts["shape"]))
        return fields

    def put_state(self, name: str, state: dict[str, Tensor]) -> None:
        self.tensors |= {f"{name}.{key}": value for key, value in state.items()}

    def state(self, name: str) -> dict[str, Tensor]:
        prefix = f"{name}."
        return {
            key.removeprefix(prefix): value for key, value in self.tensors.items() if key.startswith(prefix)
        }

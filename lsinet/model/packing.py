"""A dataclass's fields to arrays and JSON, and back."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

_CSR = ("data", "indices", "indptr")


class Packed:
    def __init__(self, texts: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self.texts, self.arrays = texts, arrays

    def put(self, name: str, source: object, *fields: str) -> None:
        """A sparse matrix becomes three arrays, with its shape among the texts."""
        texts = self.texts[name] = {}
        for field in fields:
            value = getattr(source, field)
            if isinstance(value, csr_array):
                self.put(f"{name}.{field}", value, "shape", *_CSR)
            elif isinstance(value, np.ndarray):
                self.arrays[f"{name}.{field}"] = np.asarray(value, order="C")
            else:
                texts[field] = value

    def get(self, name: str) -> dict[str, Any]:
        fields = self.texts[name] | {key: value for key, value in self._under(name).items() if "." not in key}
        for key in self.texts:
            if key.rpartition(".")[0] == name:
                parts = self.get(key)
                fields[key.rpartition(".")[2]] = csr_array(tuple(map(parts.get, _CSR)), tuple(parts["shape"]))
        return fields

    def put_state(self, name: str, state: dict[str, Tensor]) -> None:
        for key, value in state.items():
            self.arrays[f"{name}.{key}"] = value.contiguous().numpy(force=True)

    def state(self, name: str) -> dict[str, Tensor]:
        return {key: torch.from_numpy(value) for key, value in self._under(name).items()}

    def _under(self, name: str) -> dict[str, np.ndarray]:
        prefix = f"{name}."
        return {key.removeprefix(prefix): one for key, one in self.arrays.items() if key.startswith(prefix)}

"""The base of modules whose sizes follow the data."""

from typing import Any

import torch
from torch import Tensor, nn

from lsinet.nn.sparse import Rows


class Fitted(nn.Module):
    """Its buffers start empty, and take their shapes from `fit` or from a loaded state."""

    def __init__(self, *buffers: str) -> None:
        super().__init__()
        for name in buffers:
            self.register_buffer(name, torch.empty(0))

    @property
    def device(self) -> torch.device:
        return next(self.buffers()).device

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        for name, buffer in self._buffers.items():
            if prefix + name in state and buffer is not None:
                self._buffers[name] = torch.empty_like(state[prefix + name], device=buffer.device)
        super()._load_from_state_dict(state, prefix, *rest)


class SparseTable(Fitted):
    """Holds `Rows` as buffers."""

    starts: Tensor
    columns: Tensor
    values: Tensor

    def __init__(self, width: int) -> None:
        super().__init__("starts", "columns", "values")
        self.width = width

    def set(self, rows: Rows) -> None:
        rows = rows.to(self.device)
        self.starts, self.columns, self.values = rows.starts, rows.columns, rows.values

    def take(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return Rows(self.starts, self.columns, self.values, self.width).take(rows)

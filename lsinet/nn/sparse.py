"""A sparse matrix as three plain tensors, which unlike torch's CSR type can be copied and saved."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from lsinet.errors import InputError

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")


@dataclass
class Rows:
    starts: Tensor  # rows + 1
    columns: Tensor
    values: Tensor
    width: int

    @classmethod
    def of(cls, matrix: csr_array) -> "Rows":
        """Shares the matrix's memory where the types allow."""
        starts, columns = (torch.from_numpy(part).int() for part in (matrix.indptr, matrix.indices))
        return cls(starts, columns, torch.from_numpy(matrix.data).float(), matrix.shape[1])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def to(self, device: torch.device | str, **options: Any) -> "Rows":
        parts = (part.to(device, **options) for part in (self.starts, self.columns, self.values))
        return Rows(next(parts), next(parts), next(parts), self.width)

    def __matmul__(self, dense: Tensor) -> Tensor:
        """`embedding_bag` is torch's fastest sparse × dense product."""
        return functional.embedding_bag(
            self.columns,
            dense.contiguous(),
            self.starts,
            mode="sum",
            per_sample_weights=self.values,
            include_last_offset=True,
        )

    def row_numbers(self) -> Tensor:
        return torch.repeat_interleave(self.starts.diff(), output_size=len(self.columns))

    def take(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The entries of some rows: the position of each one's row in `rows`, its column and its value."""
        first = self.starts.index_select(0, rows)
        lengths = self.starts.index_select(0, rows + 1) - first
        owner = torch.repeat_interleave(lengths)
        at = (first + lengths - lengths.cumsum(0, dtype=torch.int32)).index_select(0, owner)
        at += torch.arange(len(at), dtype=torch.int32, device=at.device)
        return owner, self.columns.index_select(0, at), self.values.index_select(0, at)

    def tensor(self) -> Tensor:
        shape = (len(self), self.width)
        return torch.sparse_csr_tensor(self.starts, self.columns, self.values, shape, check_invariants=False)


def as_csr(matrix: Any) -> csr_array:
    """Any SciPy, NumPy or torch matrix, checked: an index out of range would crash the process."""
    if isinstance(matrix, Tensor):
        entries = matrix.detach().cpu().to_sparse_coo().coalesce()
        values, places = entries.values().float().numpy(), entries.indices().numpy()
        if ((places.T < 0) | (np.array(matrix.shape) <= places.T)).any():
            raise InputError("The matrix has an index out of range.")
        matrix = csr_array((values, places), tuple(matrix.shape))
    found = csr_array(matrix, dtype=np.float32)
    if found.ndim != 2:
        raise InputError("The matrix must be records × terms.")
    if found.nnz and not 0 <= found.indices.min() <= found.indices.max() < found.shape[1]:
        raise InputError("The matrix has a column index out of range.")
    if not np.isfinite(found.data).all():
        raise InputError("The matrix holds NaN or infinity.")
    return found

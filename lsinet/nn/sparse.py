"""A sparse matrix as three plain tensors, which unlike torch's CSR type can be copied and saved."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from lsinet.errors import InputError

warnings.filterwarnings("ignore", "Sparse (CSR tensor support is in beta|invariant checks)")


@dataclass
class Rows:
    starts: Tensor  # rows + 1
    columns: Tensor
    values: Tensor
    width: int

    @classmethod
    def of(cls, matrix: csr_array) -> "Rows":
        """Shares the matrix's memory where the types allow."""
        if max(matrix.nnz, *matrix.shape) >= 1 << 31:
            raise InputError(
                "The matrix is too large: it must have fewer than 2³¹ entries, rows and columns."
            )
        starts, columns = (torch.from_numpy(part).int() for part in (matrix.indptr, matrix.indices))
        return cls(starts, columns, torch.from_numpy(matrix.data).float(), matrix.shape[1])

    @classmethod
    def of_tensor(cls, matrix: Tensor) -> "Rows":
        """Of any layout. By way of COO, whose indices nothing follows before `as_rows` has checked them."""
        entries = matrix.to_sparse_coo().coalesce()
        row, column = entries.indices()
        starts = torch.searchsorted(row, torch.arange(len(matrix) + 1, device=row.device), out_int32=True)
        return cls(starts, column.clamp(-1, 2**31 - 1).int(), entries.values().float(), matrix.shape[1])

    @classmethod
    def counting(cls, rows: Tensor, columns: Tensor, height: int, width: int) -> "Rows":
        """How often each row and column occur together."""
        columns, counts, starts, _ = distinct_cells(rows, columns, height, width)
        return cls(starts.int(), columns.int(), counts.float(), width)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def device(self) -> torch.device:
        return self.values.device

    def to(self, device: torch.device | str) -> "Rows":
        return Rows(self.starts.to(device), self.columns.to(device), self.values.to(device), self.width)

    def __matmul__(self, dense: Tensor) -> Tensor:
        """`embedding_bag` is torch's fastest product on a CPU. On a GPU it would wait for the longest row."""
        if dense.is_cuda:
            return self.tensor() @ dense.contiguous()
        return functional.embedding_bag(
            self.columns,
            dense.contiguous(),
            self.starts,
            mode="sum",
            per_sample_weights=self.values,
            include_last_offset=True,
        )

    @cached_property
    def T(self) -> "Rows":
        """SciPy's counting sort is four times as fast as any sort of torch's on a CPU."""
        if self.values.is_cpu:
            return Rows.of(self.scipy().T.tocsr())
        columns, order = self.columns.sort(stable=True)
        firsts = torch.arange(self.width + 1, dtype=columns.dtype, device=self.device)
        starts = torch.searchsorted(columns, firsts, out_int32=True)
        return Rows(starts, self.row_numbers()[order], self.values[order], len(self))

    def row_numbers(self) -> Tensor:
        return torch.repeat_interleave(self.starts.diff(), output_size=len(self.columns))

    def cells(self) -> Tensor:
        """Each entry's place in the dense matrix, counted row by row."""
        return self.row_numbers().long() * self.width + self.columns

    def __getitem__(self, rows: Tensor) -> "Rows":
        starts, at = self.places(rows)
        return Rows(starts, self.columns.index_select(0, at), self.values.index_select(0, at), self.width)

    def places(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The starts of `self[rows]`, and where its entries are in this matrix."""
        first = self.starts.index_select(0, rows)
        lengths = self.starts.index_select(0, rows + 1) - first
        starts = starts_of(lengths)
        at = (first - starts[:-1]).repeat_interleave(lengths)
        return starts, at.add_(torch.arange(len(at), dtype=torch.int32, device=at.device))

    def take(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The entries of some rows: the position of each one's row in `rows`, its column and its value."""
        found = self[rows]
        return found.row_numbers(), found.columns, found.values

    def only(self, kept: Tensor) -> "Rows":
        """The entries that are marked true."""
        at = kept.nonzero()[:, 0]
        columns, values = self.columns.index_select(0, at), self.values.index_select(0, at)
        return Rows(starts_of(kept).index_select(0, self.starts), columns, values, self.width)

    def column_counts(self, rows: Tensor) -> Tensor:
        return self[rows].columns.bincount(minlength=self.width)

    def split(self, bounds: Tensor) -> list["Rows"]:
        """Views of the rows from each bound to the next."""
        rows, entries = pairwise(bounds.tolist()), pairwise(self.starts[bounds].tolist())
        return [
            Rows(self.starts[top : end + 1] - a, self.columns[a:b], self.values[a:b], self.width)
            for (top, end), (a, b) in zip(rows, entries, strict=True)
        ]

    def blocks(self, size: int) -> list["Rows"]:
        return self.split(torch.tensor([*range(0, len(self), size), len(self)], device=self.device))

    def dense(self) -> Tensor:
        found = self.values.new_zeros(len(self) * self.width).index_add_(0, self.cells(), self.values)
        return found.view(len(self), self.width)

    def scipy(self) -> csr_array:
        parts = (part.cpu().numpy() for part in (self.values, self.columns, self.starts))
        return csr_array(tuple(parts), (len(self), self.width))

    def tensor(self) -> Tensor:
        shape = (len(self), self.width)
        return torch.sparse_csr_tensor(self.starts, self.columns, self.values, shape, check_invariants=False)


def stacked(parts: list[Rows]) -> Rows:
    """The rows of one part, then those of the next."""
    if len(parts) == 1:
        return parts[0]
    starts = starts_of(torch.cat([part.starts.diff() for part in parts]))
    columns, values = torch.cat([part.columns for part in parts]), torch.cat([part.values for part in parts])
    return Rows(starts, columns, values, parts[0].width)


def starts_of(lengths: Tensor) -> Tensor:
    return functional.pad(lengths.cumsum(0, dtype=torch.int32), (1, 0))


def cell_numbers(rows: Tensor, columns: Tensor, height: int, width: int) -> Tensor:
    """Places in a dense matrix, counted row by row: in 32 bits where those suffice, as they sort faster."""
    kind = torch.int32 if height * width < 1 << 31 else torch.int64
    return torch.add(columns.to(kind), rows.to(kind), alpha=width)


def distinct_cells(rows: Tensor, columns: Tensor, height: int, width: int) -> tuple[Tensor, ...]:
    """Each row's distinct columns, their counts, where each row starts, and the entries' order."""
    cells, order = cell_numbers(rows, columns, height, width).sort(stable=True)
    cells, counts = cells.unique_consecutive(return_counts=True)
    firsts = torch.arange(height + 1, dtype=cells.dtype, device=cells.device) * width
    return (cells % width).long(), counts, torch.searchsorted(cells, firsts), order


def as_rows(matrix: Any) -> Rows:
    """Any SciPy, NumPy or torch matrix, where it is, and checked: an index out of range would crash."""
    if isinstance(matrix, Rows):
        return matrix
    matrix = matrix.detach() if isinstance(matrix, Tensor) else csr_array(matrix, dtype=np.float32)
    if matrix.ndim != 2:
        raise InputError("The matrix must be records × terms.")
    found = Rows.of_tensor(matrix) if isinstance(matrix, Tensor) else Rows.of(matrix)
    if len(found.values):
        lowest, highest = found.columns.aminmax()
        if lowest < 0 or highest >= found.width or found.starts[-1] - found.starts[0] != len(found.values):
            raise InputError("The matrix has an index out of range.")
        if not torch.stack(found.values.aminmax()).isfinite().all():
            raise InputError("The matrix holds NaN or infinity.")
    return found

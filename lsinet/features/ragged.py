"""Lists of lists as SciPy CSR matrices, whose rows keep their order and their repeats."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from typing import Any

import numpy as np
from scipy.sparse import csr_array


def numbering() -> defaultdict[Any, int]:
    """A dict that gives each new key the next number."""
    return defaultdict(count().__next__)


def encode(rows: Sequence[Sequence[Any]], number: Callable[[Any], int]) -> tuple[np.ndarray, np.ndarray]:
    """The items' numbers end to end, and where each row starts."""
    starts = starts_of(np.fromiter(map(len, rows), np.int32, len(rows)))
    return np.fromiter(map(number, chain.from_iterable(rows)), np.int32, starts[-1]), starts


def numbered(rows: Iterable[Sequence[Any]]) -> tuple[csr_array, list[Any]]:
    """Rows × distinct items, and those items."""
    numbers = numbering()
    return matrix(*encode(list(rows), numbers.__getitem__), len(numbers)), list(numbers)


def matrix(
    columns: np.ndarray, starts: np.ndarray, width: int, values: np.ndarray | None = None
) -> csr_array:
    """Entries whose column is negative are left out."""
    values = np.ones(len(columns), np.float32) if values is None else values
    if len(columns) and columns.min() < 0:
        kept = columns >= 0
        columns, values, starts = columns[kept], values[kept], starts_of(kept)[starts]
    return csr_array((values, columns, starts), shape=(len(starts) - 1, width))


def starts_of(lengths: np.ndarray) -> np.ndarray:
    starts = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=starts[1:])
    return starts


def row_numbers(rows: csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.repeat(np.arange(rows.shape[0], dtype=np.int32), np.diff(rows.indptr))


def expand(rows: csr_array, parts: csr_array) -> csr_array:
    """Each entry of `rows` replaced, in order, by its row of `parts`."""
    taken = parts[rows.indices]
    return csr_array((taken.data, taken.indices, taken.indptr[rows.indptr]), (rows.shape[0], parts.shape[1]))


def strongest(rows: csr_array, most: int) -> csr_array:
    """The `most` largest entries of each row. Of equal ones, the earlier stay."""
    lengths = np.diff(rows.indptr)
    crowded = np.flatnonzero(np.repeat(lengths > most, lengths))
    row = row_numbers(rows)[crowded].astype(np.int64)
    # The bits of a positive float sort as the float does.
    order = np.argsort((row << 32) - rows.data[crowded].astype(np.float32).view(np.int32), kind="stable")
    columns = rows.indices.copy()
    columns[crowded[order][crowded - rows.indptr[row] >= most]] = -1
    return matrix(columns, rows.indptr, rows.shape[1], rows.data)

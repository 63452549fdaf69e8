"""Lists of lists as SciPy CSR matrices, whose rows keep their order and their repeats."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

FEW = 4096  # entries: with fewer, SciPy's checks of its arguments take longer than the work


def numbering() -> defaultdict[Any, int]:
    """A dict that gives each new key the next number."""
    return defaultdict(count().__next__)


def encode(rows: Sequence[Sequence[Any]], number: Callable[[Any], int]) -> tuple[np.ndarray, np.ndarray]:
    """The items' numbers end to end, and where each row starts."""
    starts = starts_of(np.fromiter(map(len, rows), np.int32, len(rows)))
    return np.fromiter(map(number, chain.from_iterable(rows)), np.int32, starts[-1]), starts


def numbered(rows: Iterable[Sequence[Any]]) -> tuple[csr_array, list[Any]]:
    """Rows × distinct items, and those items. Only one row is held at a time."""
    numbers, columns, starts = numbering(), array("i"), array("i", [0])
    for row in rows:
        columns.extend(map(numbers.__getitem__, row))
        starts.append(len(columns))
    return matrix(np.asarray(columns), np.asarray(starts), len(numbers)), list(numbers)


def matrix(
    columns: np.ndarray, starts: np.ndarray, width: int, values: np.ndarray | None = None
) -> csr_array:
    """Entries whose column is negative are left out."""
    values = np.ones(len(columns), np.float32) if values is None else values
    if len(columns) and columns.min() < 0:
        kept = columns >= 0
        columns, values, starts = (
            columns[kept],
            values[kept],
            starts - np.flatnonzero(~kept).searchsorted(starts).astype(np.int32),
        )
    return csr_array((values, columns, starts), (len(starts) - 1, width))


def starts_of(lengths: np.ndarray) -> np.ndarray:
    starts = np.zeros(len(lengths) + 1, np.int32)
    lengths.cumsum(out=starts[1:])
    return starts


def row_numbers(rows: csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.arange(rows.shape[0], dtype=np.int32).repeat(rows.indptr[1:] - rows.indptr[:-1])


def take(rows: csr_array, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The starts, columns and values of `rows[numbers]`."""
    if len(numbers) >= FEW:
        taken = rows[numbers]
        return taken.indptr, taken.indices, taken.data
    first = rows.indptr[numbers]
    lengths = rows.indptr[numbers + 1] - first
    starts = starts_of(lengths)
    at = (first - starts[:-1]).repeat(lengths) + np.arange(starts[-1])
    return starts, rows.indices[at], rows.data[at]


def beside(left: csr_array, right: csr_array) -> csr_array:
    """The columns of one, then those of the other."""
    if left.nnz + right.nnz >= FEW:
        return hstack([left, right], format="csr")
    order = np.concatenate([row_numbers(left), row_numbers(right)]).argsort(kind="stable")
    columns = np.concatenate([left.indices, right.indices + left.shape[1]])[order]
    values = np.concatenate([left.data, right.data])[order]
    return matrix(columns, left.indptr + right.indptr, left.shape[1] + right.shape[1], values)


def expand(rows: csr_array, parts: csr_array) -> csr_array:
    """Each entry of `rows` replaced, in order, by its row of `parts`."""
    starts, columns, values = take(parts, rows.indices)
    return matrix(columns, starts[rows.indptr], parts.shape[1], values)


def strongest(rows: csr_array, most: int) -> csr_array:
    """The `most` largest entries of each row. Of equal ones, the earlier stay."""
    lengths = np.diff(rows.indptr)
    crowded = np.flatnonzero(np.repeat(lengths > most, lengths))
    if not len(crowded):
        return rows
    sizes = lengths[lengths > most]
    firsts = starts_of(sizes)[:-1]
    # The bits of a positive float sort as the float does, so one plain sort orders every row.
    keys = (firsts.repeat(sizes).astype(np.int64) << 32) - rows.data[crowded].astype(np.float32).view(
        np.int32
    )
    last = np.sort(keys)[firsts + most - 1].repeat(sizes)
    better, ties = keys < last, starts_of(keys == last)
    room = most - np.add.reduceat(better, firsts, dtype=np.int32) + ties[firsts]
    columns = rows.indices.copy()
    columns[crowded[~better & ((keys > last) | (ties[1:] > room.repeat(sizes)))]] = -1
    return matrix(columns, rows.indptr, rows.shape[1], rows.data)

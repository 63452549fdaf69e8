"""Lists of lists as SciPy CSR matrices, whose rows keep their order and their repeats."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Sized
from itertools import chain, count
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array, vstack

FEW = 4096  # entries: with fewer, SciPy's checks of its arguments take longer than the work


class Memo(dict[Any, Any]):
    """A function's results by argument, of which some may be `known`."""

    def __init__(self, function: Callable[[Any], Any], known: Iterable[tuple[Any, Any]] = ()) -> None:
        super().__init__(known)
        self.function = function

    def __missing__(self, argument: Any) -> Any:
        return self.setdefault(argument, self.function(argument))


def numbering() -> defaultdict[Any, int]:
    """A dict that gives each new key the next number."""
    return defaultdict(count().__next__)


def encode(rows: Sequence[Sequence[Any]], number: Callable[[Any], int]) -> tuple[np.ndarray, np.ndarray]:
    """The items' numbers end to end, and where each row starts."""
    starts = starts_of(lengths_of(rows))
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
        columns, values = columns[kept], values[kept]
        starts = starts - np.flatnonzero(~kept).searchsorted(starts).astype(np.int32)
    return csr_array((values, columns, starts), (len(starts) - 1, width))


def lengths_of(rows: Sequence[Sized]) -> np.ndarray:
    return np.fromiter(map(len, rows), np.int32, len(rows))


def starts_of(lengths: np.ndarray) -> np.ndarray:
    starts = np.zeros(len(lengths) + 1, np.int32)
    lengths.cumsum(out=starts[1:])
    return starts


def spans(firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges from each of `firsts`, end to end."""
    found = (firsts + lengths - lengths.cumsum()).repeat(lengths)
    found += np.arange(len(found))
    return found


def row_numbers(rows: csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.arange(rows.shape[0], dtype=np.int32).repeat(rows.indptr[1:] - rows.indptr[:-1])


def indices_of(rows: csr_array | csc_array, number: int) -> np.ndarray:
    """The columns of one row; of a CSC matrix, the rows of one column."""
    return rows.indices[rows.indptr[number] : rows.indptr[number + 1]]


def each_row(rows: csr_array) -> list[np.ndarray]:
    """The columns of every row."""
    return np.split(rows.indices, rows.indptr[1:-1])


def take(rows: csr_array, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The starts, columns and values of `rows[numbers]`."""
    if len(numbers) >= FEW:
        taken = rows[numbers]
        return taken.indptr, taken.indices, taken.data
    first = rows.indptr[numbers]
    lengths = rows.indptr[numbers + 1] - first
    at = spans(first, lengths)
    return starts_of(lengths), rows.indices[at], rows.data[at]


def part(rows: csr_array, start: int, stop: int) -> csr_array:
    """`rows[start:stop]`, which may share its entries with `rows`."""
    starts = rows.indptr[start : stop + 1]
    entries = slice(starts[0], starts[-1])
    return csr_array(
        (rows.data[entries], rows.indices[entries], starts - starts[0]), (stop - start, rows.shape[1])
    )


def stacked(blocks: Sequence[csr_array]) -> csr_array:
    return blocks[0] if len(blocks) == 1 else vstack(blocks, format="csr")


def scale_rows(rows: csr_array, lengths: np.ndarray | float = 1) -> csr_array:
    """Give each row that Euclidean length, in place. Rows of zeros stay as they are."""
    sizes = rows.indptr[1:] - rows.indptr[:-1]
    squares, filled = np.zeros(len(sizes), np.float32), sizes > 0
    squares[filled] = np.add.reduceat(rows.data * rows.data, rows.indptr[:-1][filled])
    rows.data *= (lengths / np.sqrt(squares + 1e-24)).repeat(sizes)
    return rows


def expand(numbers: np.ndarray, starts: np.ndarray, parts: csr_array) -> csr_array:
    """Rows of numbers, given end to end and by their starts, with each replaced by its row of `parts`."""
    ends, columns, values = take(parts, numbers)
    return matrix(columns, ends[starts], parts.shape[1], values)


def best_of_each(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The position of each distinct key's largest value, in the keys' order. Of equal ones, the first."""
    if len(keys) < 2:
        return np.arange(len(keys))
    order = keys.argsort()
    keys, values = keys[order], values[order]
    bounds = np.concatenate([[True], keys[1:] != keys[:-1], [True]]).nonzero()[0]
    if len(bounds) > len(keys):  # no key repeats
        return order
    firsts = bounds[:-1]
    order[values < np.maximum.reduceat(values, firsts).repeat(bounds[1:] - firsts)] = len(keys)
    return np.minimum.reduceat(order, firsts)


def strongest(rows: csr_array, most: int) -> csr_array:
    """The `most` largest entries of each row. Of equal ones, the earlier stay."""
    lengths = rows.indptr[1:] - rows.indptr[:-1]
    sizes = lengths[lengths > most]
    if not len(sizes):
        return rows
    crowded = spans(rows.indptr[:-1][lengths > most], sizes)
    firsts = starts_of(sizes)[:-1]
    # The bits of a positive float sort as the float does, so one plain sort orders every row.
    bits = rows.data[crowded].astype(np.float32).view(np.int32)
    keys = (firsts.repeat(sizes).astype(np.int64) << 32) - bits
    last = np.sort(keys)[firsts + most - 1].repeat(sizes)
    better, ties = keys < last, starts_of(keys == last)
    room = most - np.add.reduceat(better, firsts, dtype=np.int32) + ties[firsts]
    columns = rows.indices.copy()
    columns[crowded[~better & ((keys > last) | (ties[1:] > room.repeat(sizes)))]] = -1
    return matrix(columns, rows.indptr, rows.shape[1], rows.data)

"""Numbers the distinct strings among millions, without making a Python object of each.

Arrays are made from buffers and read as buffers, as Arrow's other ways in and out import pandas.
"""

from collections.abc import Callable, Sequence
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from lsinet.features.blocks import cut, side_by_side
from lsinet.features.ragged import expand, lengths_of, matrix, stacked, starts_of

_FEWEST, _MOST = 1 << 21, 1 << 25  # characters in a block: the larger, the fewer pieces are met twice


def distinct_words(
    texts: Sequence[str], lengths: np.ndarray, table: bytes, spaced: Callable[[list[str]], list[str]]
) -> tuple[csr_array, list[str]]:
    """Texts × distinct words, in reading order, and those words.

    `spaced` puts spaces between words, and `table` does the same to the bytes of ASCII. The table cuts the
    texts into pieces, and only the distinct pieces that are not ASCII are left for `spaced`.
    """
    starts = np.append(0, lengths.cumsum(dtype=np.int64))
    size = np.clip(starts[-1], _FEWEST, _MOST)
    blocks = side_by_side(lambda block: _split(_array(texts[block], table)), cut(starts, size))
    pieces = pa.concat_arrays([found for _, found in blocks])
    others = pc.invert(pc.string_is_ascii(pieces))
    parts, found = _split(pc.replace_with_mask(pieces, others, _array(spaced(_list(pieces.filter(others))))))
    blank = np.diff(_ends(found)) == 0  # what a space at either end leaves
    columns = np.where(blank, -1, starts_of(~blank)[:-1])
    word_list = list(filter(None, _list(found)))
    parts = matrix(columns.take(parts.indices), parts.indptr, len(word_list))
    firsts = starts_of(lengths_of([found for _, found in blocks]))

    def in_words(block: int) -> csr_array:
        rows = blocks[block][0]
        return expand(rows.indices + firsts[block], rows.indptr, parts)

    return stacked(side_by_side(in_words, range(len(blocks)))), word_list


def distinct_items(items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each item's number, and the distinct items."""
    buffers = [None, pa.py_buffer(items.view("B"))]
    encoded = pa.Array.from_buffers(pa.binary(items.itemsize), len(items), buffers).dictionary_encode()
    return _numpy(encoded.indices), _numpy(encoded.dictionary, items.dtype)


def _split(texts: pa.StringArray) -> tuple[csr_array, pa.StringArray]:
    """Texts × the distinct pieces between their white space, and those pieces."""
    lists = pc.ascii_split_whitespace(texts)
    encoded = lists.values.dictionary_encode()
    return matrix(_numpy(encoded.indices), _numpy(lists.offsets), len(encoded.dictionary)), encoded.dictionary


def _array(texts: Sequence[str], table: bytes | None = None) -> pa.StringArray:
    encoded = list(map(str.encode, texts, repeat("utf-8"), repeat("replace")))
    offsets, content = starts_of(lengths_of(encoded)), b"".join(encoded).translate(table)
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(content))


def _list(pieces: pa.StringArray) -> list[str]:
    ends = _ends(pieces)
    lines = np.insert(np.frombuffer(pieces.buffers()[2], np.uint8, ends[-1]), ends[1:], ord("\n"))
    return str(lines.data, "utf-8").split("\n")[:-1]


def _ends(pieces: pa.StringArray) -> np.ndarray:
    return np.frombuffer(pieces.buffers()[1], np.int32, len(pieces) + 1)


def _numpy(array: pa.Array, dtype: np.dtype | type = np.int32) -> np.ndarray:
    return np.frombuffer(array.buffers()[1], dtype, len(array))

"""Numbers the distinct strings among millions, without making a Python object of each.

Arrow is imported on first use, which one record never comes to. Its arrays are made from buffers and read as
buffers, as its other ways in and out import pandas.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lsinet.features.ragged import lengths_of, starts_of

if TYPE_CHECKING:
    import pyarrow as pa


def distinct_pieces(texts: Sequence[bytes], table: bytes | None) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Translate UTF-8 texts by a table and split them at ASCII white space.

    Gives the pieces' numbers end to end, where each text starts among them, and the distinct pieces.
    A text that starts or ends with a space has the piece "" there.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    offsets, content = starts_of(lengths_of(texts)), b"".join(texts).translate(table)
    lists = pc.ascii_split_whitespace(
        pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(content))
    )
    encoded = lists.values.dictionary_encode()
    _, offsets, content = encoded.dictionary.buffers()
    ends = np.frombuffer(offsets, np.int32, len(encoded.dictionary) + 1)
    lines = np.insert(np.frombuffer(content, np.uint8, ends[-1]), ends[1:-1], ord("\n"))
    return _numbers(encoded.indices), _numbers(lists.offsets), str(lines.data, "utf-8").split("\n")


def distinct_items(items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each item's number, and the distinct items."""
    import pyarrow as pa

    array = pa.Array.from_buffers(
        pa.binary(items.itemsize), len(items), [None, pa.py_buffer(items.view("B"))]
    )
    encoded = array.dictionary_encode()
    found = encoded.dictionary
    return _numbers(encoded.indices), np.frombuffer(found.buffers()[1], items.dtype, len(found))


def _numbers(array: "pa.Int32Array") -> np.ndarray:
    return np.frombuffer(array.buffers()[1], np.int32, len(array))

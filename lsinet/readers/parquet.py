"""Parquet, a batch at a time. The format holds a repeated value once, so rows are measured before they
are unpacked.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lsinet.readers.names import Wanted
from lsinet.readers.source import MAX_RECORD, File, Row

BATCH = 256
BLIND = 8 * MAX_RECORD  # the most that a batch may come to, if its text cannot be measured packed
ITEM = 8  # the bytes that a place in a list takes
DICT = 64  # the least that a row or a struct takes


def rows(file: File, wanted: Wanted) -> Iterator[Row]:
    file.unit, number, unpacked = "row", 0, 0
    try:
        stream = file.seekable_bytes()
        parquet = pq.ParquetFile(stream)
        groups = [_chunks(parquet, group) for group in range(parquet.num_row_groups)]
        file.check_expansion(_stated_size(parquet, groups))
        text = [column.path for column in parquet.schema if column.physical_type == "BYTE_ARRAY"]
        folded = pq.ParquetFile(stream, read_dictionary=text)

        def check(sizes: np.ndarray) -> None:
            if sizes.max(initial=0) > MAX_RECORD:
                raise file.too_large(number + 1 + int(np.argmax(sizes > MAX_RECORD)))
            file.check_expansion(unpacked + int(sizes.sum()))

        for group, chunks in enumerate(groups):
            sizes, most = _measured(folded, group, chunks)
            check(sizes)
            most = min(most, 2 * MAX_RECORD // int(sizes.max(initial=1)))
            for batch in parquet.iter_batches(most, [group], use_threads=False):
                check(sizes := sum(map(_sizes, batch.columns), np.zeros(len(batch), np.int64)))
                unpacked += int(sizes.sum())
                # As a Python float, a 32-bit 330.1 would be 330.1000061035156.
                columns = [c.cast(pa.string()) if c.type == pa.float32() else c for c in batch.columns]
                for row in pa.record_batch(columns, names=batch.schema.names).to_pylist():
                    number += 1
                    yield number, row, row
    except (pa.ArrowException, OSError, ValueError, IndexError, OverflowError) as error:
        raise file.error(None, f"this is not a readable Parquet file ({error}). Export it again.") from None


def _chunks(parquet: pq.ParquetFile, group: int) -> list[Any]:
    # pyarrow aborts the process on a damaged chunk's metadata, unless a reader has met it first.
    next(parquet.reader.iter_batches(0, [group], use_threads=False), None)
    return list(map(parquet.metadata.row_group(group).column, range(len(parquet.schema))))


def _stated_size(parquet: pq.ParquetFile, groups: list[list[Any]]) -> int:
    """The pages, and what every row and value takes however well it packs."""
    widths = [max(column.length, ITEM if column.max_repetition_level else 1) for column in parquet.schema]
    rows = sum(parquet.metadata.row_group(group).num_rows for group in range(len(groups)))
    return rows * DICT + sum(
        max(chunk.total_uncompressed_size, chunk.num_values * width)
        for chunks in groups
        for chunk, width in zip(chunks, widths, strict=True)
    )


def _measured(folded: pq.ParquetFile, group: int, chunks: list[Any]) -> tuple[np.ndarray, int]:
    """What each row takes from the group's dictionaries, and the most rows to unpack at once."""
    sizes, most = np.zeros(1, np.int64), BATCH
    for place, chunk in enumerate(chunks):
        if "DELTA_BYTE_ARRAY" in chunk.encodings:  # differences: any value may be as long as them all
            most = min(most, BLIND // max(chunk.total_uncompressed_size, 1) or 1)
        elif chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page:
            table = folded.reader.read_row_group(group, [place], use_threads=False)
            sizes = sizes + np.concatenate([np.zeros(0, np.int64), *map(_sizes, table[0].chunks)])
    return sizes, most


def _sizes(array: pa.Array) -> np.ndarray:
    """The bytes of each item's text, lists and structs."""
    if isinstance(array, pa.ExtensionArray):
        return _sizes(array.storage)
    if isinstance(array, pa.DictionaryArray):
        places = array.indices.cast(pa.int64()).fill_null(len(array.dictionary))
        return np.append(_sizes(array.dictionary), 0)[places.to_numpy()]
    if isinstance(array, pa.StructArray):
        return sum(map(_sizes, array.flatten()), DICT * array.is_valid().cast(pa.int64()).to_numpy())
    if isinstance(array, pa.MapArray):
        return _sizes(pa.ListArray.from_arrays(array.offsets, array.values))
    if pa.types.is_nested(array.type):  # the five kinds of list
        ends = np.cumsum(pc.list_value_length(array).fill_null(0).to_numpy())
        return np.diff(np.append(0, np.cumsum(_sizes(array.flatten()) + ITEM))[np.append(0, ends)])
    if isinstance(array, pa.StringArray | pa.LargeStringArray | pa.BinaryArray | pa.LargeBinaryArray):
        return pc.binary_length(array).fill_null(0).to_numpy().astype(np.int64)
    return np.zeros(len(array), np.int64)

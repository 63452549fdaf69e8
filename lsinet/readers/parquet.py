"""Parquet, a batch at a time."""

import io
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from lsinet.readers.names import Wanted
from lsinet.readers.source import MAX_RECORD, File, Row

BATCH = 256


def rows(file: File, wanted: Wanted) -> Iterator[Row]:
    file.unit, number = "row", 0
    try:
        stream = file.seekable_bytes()
        parquet = pq.ParquetFile(stream)
        unpacked = sum(parquet.metadata.row_group(at).total_byte_size for at in range(parquet.num_row_groups))
        file.check_expansion(stream.seek(0, io.SEEK_END), unpacked)
        for batch in parquet.iter_batches(BATCH, use_threads=False):
            # As a Python float, a 32-bit 330.1 would be 330.1000061035156.
            columns = [c.cast(pa.string()) if c.type == pa.float32() else c for c in batch.columns]
            large = batch.nbytes > MAX_RECORD
            for at, row in enumerate(pa.record_batch(columns, names=batch.schema.names).to_pylist()):
                number += 1
                if large and batch.slice(at, 1).nbytes > MAX_RECORD:
                    raise file.too_large(number)
                yield number, row, row
    except (pa.ArrowException, OSError, ValueError) as error:
        raise file.error(None, f"this is not a readable Parquet file ({error}). Export it again.") from None

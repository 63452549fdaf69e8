"""Parquet, a batch at a time."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from lsinet.readers.names import Wanted
from lsinet.readers.source import MAX_RECORD, File, Row

BATCH = 256


def rows(file: File, wanted: Wanted) -> Iterator[Row]:
    file.unit, number = "row", 0
    try:
        parquet = pq.ParquetFile(file.seekable_bytes())
        groups = [parquet.metadata.row_group(at) for at in range(parquet.num_row_groups)]
        packed = sum(
            group.column(at).total_compressed_size for group in groups for at in range(group.num_columns)
        )
        file.check_expansion(packed, sum(group.total_byte_size for group in groups))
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

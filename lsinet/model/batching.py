"""A stream cut into batches whose memory is bounded."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from lsinet.records import Record

BATCH = 8192  # records
BATCH_TEXT = 2_000_000  # characters
Item = TypeVar("Item")


def share_of_batch(record: Record) -> float:
    return max(1 / BATCH, sum(map(len, record.text.values())) / BATCH_TEXT)


def batches(items: Iterable[Item], share: Callable[[Any], float] = share_of_batch) -> Iterator[list[Item]]:
    batch: list[Item] = []
    filled = 0.0
    for item in items:
        batch.append(item)
        filled += share(item)
        if filled >= 1:
            yield batch
            batch, filled = [], 0.0
    if batch:
        yield batch

"""Many rows in blocks, side by side: NumPy, SciPy and Arrow release the GIL, and temporaries stay small."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np
import torch

Block = TypeVar("Block")
Result = TypeVar("Result")


def cut(starts: np.ndarray, size: int, most: int = 1 << 30) -> list[slice]:
    """Equal runs of rows, of up to `size` entries unless a thread would then get over `most` runs."""
    rows, threads = len(starts) - 1, torch.get_num_threads()
    if starts[-1] <= size // 4:  # too few to share out
        return [slice(0, rows)]
    count = threads * min(most, -(-int(starts[-1]) // (size * threads)))
    inner = starts.searchsorted(np.linspace(0, starts[-1], count + 1)[1:-1].astype(starts.dtype))
    return [slice(*ends) for ends in pairwise(sorted({0, *inner.tolist(), rows}))]


def side_by_side(work: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
    """`work` must not call this in turn."""
    threads = torch.get_num_threads()
    if len(blocks) == 1 or threads == 1:
        return list(map(work, blocks))
    return list(_pool(threads, os.getpid()).map(work, blocks))


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Kept, as a new thread must first fault in its memory. A forked process needs its own."""
    return ThreadPoolExecutor(threads)

"""Many rows in blocks, side by side: NumPy, SciPy and Arrow release the GIL, and temporaries stay small."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np
import torch

Block = TypeVar("Block")
Result = TypeVar("Result")


def cut(starts: np.ndarray, size: int, most: int) -> list[slice]:
    """Runs of rows with about `size` entries each, or more where a thread would get over `most` runs."""
    rows, threads = len(starts) - 1, torch.get_num_threads()
    if starts[-1] <= size:
        return [slice(0, rows)]
    count = threads * min(most, -(-int(starts[-1]) // (size * threads)))
    inner = starts.searchsorted(np.linspace(0, starts[-1], count + 1)[1:-1].astype(starts.dtype))
    return [slice(*ends) for ends in pairwise(sorted({0, *inner.tolist(), rows}))]


def side_by_side(work: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
    if len(blocks) == 1:
        return [work(blocks[0])]
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(work, blocks))

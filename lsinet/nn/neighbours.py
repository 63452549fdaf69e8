"""Exact nearest neighbours by cosine, in memory that does not grow with the number of pairs."""

import math
from typing import Any

import torch
from torch import Tensor

from lsinet.errors import InputError


def block_rows(width: int, device: torch.device) -> int:
    """How many rows of a dense block to work on at once."""
    cells = torch.cuda.mem_get_info(device)[0] // 256 if device.type == "cuda" else 1 << 22
    return max(16, cells // max(1, width))


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """As `topk`, but faster on wide rows: the k largest lie in the k groups with the largest maxima."""
    rows, width = scores.shape
    depth = int(math.sqrt(width / k) * 0.7)
    if depth < 4 or rows == 1:
        return scores.topk(min(k, width))
    groups = width // depth  # group g is the columns g, g + groups, g + 2 groups, ...
    maxima = scores[:, : depth * groups].unflatten(1, (depth, groups)).amax(1)
    winners = maxima.topk(k, sorted=False).indices
    members = winners[:, None] + torch.arange(0, depth * groups, groups, device=scores.device)[:, None]
    rest = torch.arange(depth * groups, width, device=scores.device).expand(rows, -1)
    columns = torch.cat([members.flatten(1), rest], 1)
    best, at = scores.gather(1, columns).topk(k)
    return best, columns.gather(1, at)


@torch.no_grad()
def nearest(queries: Any, keys: Any, k: int = 30) -> tuple[Tensor, Tensor]:
    """The cosines and indices (queries × k, best first) of the nearest keys. Rows must have unit length."""
    keys = torch.as_tensor(keys, dtype=torch.float32)
    queries = torch.as_tensor(queries, dtype=torch.float32, device=keys.device)
    if k < 1 or queries.ndim != 2 or keys.ndim != 2 or queries.shape[1] != keys.shape[1] or not len(keys):
        raise InputError("nearest needs k of 1 or more, a key, and queries and keys of the same width.")
    if len(queries) == 1:
        cosines, indices = top_k(queries @ keys.T, k)
        return cosines.clamp_(-1, 1), indices
    step = max(block_rows(len(keys), keys.device), min(256, (1 << 25) // len(keys)))
    block = keys.new_empty(min(step, len(queries)), len(keys))
    found = [top_k(torch.mm(part, keys.T, out=block[: len(part)]), k) for part in queries.split(step)]
    cosines, indices = (torch.cat(parts) for parts in zip(*found, strict=True))
    return cosines.clamp_(-1, 1), indices  # rounding can pass 1

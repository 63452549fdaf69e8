"""Exact nearest neighbours by cosine, in memory that does not grow with the number of pairs."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from lsinet.errors import InputError
from lsinet.nn.device import block_rows, has_fast_bfloat16
from lsinet.nn.sparse import Rows, starts_of

DEPTH = 16  # keys in a group, and groups in a band
FEW, SLABS = 8, 8  # queries, and parts of the keys
SIFTED_FROM = 128  # queries: for fewer, converting the keys costs more than it saves


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """As `topk`, but faster on wide rows: the k largest lie in the k groups with the largest maxima."""
    rows, width = scores.shape
    depth = int(math.sqrt(width / k) * 0.7)
    if depth < 4:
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
    many = len(queries) >= SIFTED_FROM and len(keys) >= 1.5 * k * DEPTH**2
    sifted = many and keys.is_cpu and has_fast_bfloat16(keys.device)
    cosines, indices = (_sifted if sifted else _compared)(queries, keys, k)
    return cosines.clamp_(-1, 1), indices  # rounding can pass 1


def _blocks(queries: Tensor, keys: Tensor) -> tuple[int, Tensor]:
    """How many queries to take at once, and room for their cosines."""
    step = max(block_rows(len(keys), keys.device), min(256, (1 << 27) // len(keys)))
    return step, keys.new_empty(min(step, len(queries)), len(keys))


def _compared(queries: Tensor, keys: Tensor, k: int) -> tuple[Tensor, Tensor]:
    if len(queries) <= FEW:  # the library would give so thin a product one thread, so it is cut into slabs
        whole = len(keys) // SLABS * SLABS
        slabs = keys[:whole].unflatten(0, (SLABS, whole // SLABS)) @ queries.T.expand(SLABS, -1, -1)
        return top_k(torch.cat([slabs.flatten(0, 1).T, queries @ keys[whole:].T], 1), k)
    step, block = _blocks(queries, keys)
    found = [top_k(torch.mm(part, keys.T, out=block[: len(part)]), k) for part in queries.split(step)]
    cosines, indices = map(torch.cat, zip(*found, strict=True))
    return cosines, indices


def _sifted(queries: Tensor, keys: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """A product in bfloat16, five times as fast, rules out the keys that no rounding error could bring
    among the k nearest. The few others are compared in float32.
    """
    rough_keys = functional.pad(keys.bfloat16(), (0, 0, 0, -len(keys) % DEPTH**2))
    key_error = (keys - rough_keys[: len(keys)]).norm(dim=1).max()
    longest = keys.norm(dim=1).max() + key_error
    errors = (queries - queries.bfloat16()).norm(dim=1) * longest + queries.norm(dim=1) * (key_error + 1e-5)
    step, block = _blocks(queries, rough_keys)
    found, unsure = [], []
    for part, error in zip(queries.split(step), errors.split(step), strict=True):
        # Positive floats sort as their bits do, and integers are compared far faster.
        rough = torch.mm(part.bfloat16(), rough_keys.T, out=block[: len(part)]).view(torch.int16)
        rough = rough.unflatten(1, (DEPTH, -1))
        groups = rough.amax(1)
        bands = groups.unflatten(1, (DEPTH, -1)).amax(1)
        reached = bands.topk(k, sorted=False).values.amin(1).view(torch.bfloat16).float()  # by k keys or more
        lowest = (reached * (1 - 2**-8) - 2 * error).bfloat16()
        floor = lowest.view(torch.int16)[:, None]
        unsure.append(~(lowest > 0) | (bands.amin(1) >= floor[:, 0]))
        floor[unsure[-1]] = torch.iinfo(torch.int16).max
        row, group = (groups >= floor).nonzero(as_tuple=True)
        pair, depth = (rough[row, :, group] >= floor[row]).nonzero(as_tuple=True)
        found.append(_best(part, keys, row[pair], depth * groups.shape[1] + group[pair], k))
    cosines, indices = map(torch.cat, zip(*found, strict=True))
    if (again := torch.cat(unsure)).any():
        cosines[again], indices[again] = _compared(queries[again], keys, k)
    return cosines, indices


def _best(queries: Tensor, keys: Tensor, row: Tensor, column: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Each query's k nearest among the keys that it is paired with. `row` ascends."""
    counts = row.bincount(minlength=len(queries))
    pairs = Rows(starts_of(counts), column.int(), torch.zeros(len(row)), len(keys))
    cosines = torch.full((len(queries), max(k, int(counts.max()))), -torch.inf)
    place = torch.arange(len(row)) - pairs.starts[row]
    cosines[row, place] = torch.sparse.sampled_addmm(pairs.tensor(), queries, keys.T).values()
    best, at = cosines.topk(k)
    return best, functional.pad(column, (0, cosines.shape[1]))[at + pairs.starts[:-1, None]]

"""Two solvers for the truncated SVD, D ≈ U W Vᵀ. Both return V (terms × k) and W's diagonal."""

from dataclasses import replace

import torch
from torch import Tensor

from lsinet.nn.device import block_rows
from lsinet.nn.sparse import Rows

SPARE = 10  # columns beyond those asked for, which speed up convergence
CANCELLED = 1e-4  # of a squared length: with less left, float32 has too few digits
PANEL = 80  # columns
MILD = 1e-3  # columns whose singular values are within this ratio can be worked on in float32


def lowrank(records: Rows, rank: int, iterations: int) -> tuple[Tensor, Tensor]:
    """`torch.svd_lowrank`, with twice the columns asked for: with none to spare it is up to 17% off."""
    sparse = records.tensor().to_sparse_coo()
    columns = min(rank + max(rank, SPARE), *sparse.shape)
    _, values, basis = torch.svd_lowrank(sparse, q=columns, niter=iterations)
    return basis[:, :rank], values[:rank]


def tuned(records: Rows, rank: int, iterations: int) -> tuple[Tensor, Tensor]:
    """Shifted power iteration on the matrix's short side, so the long side is never orthonormalised."""
    scale = records.values.abs().max()  # at a scale of 1, no power leaves float32's range
    records = replace(records, values=records.values / scale)
    short, long = (records.T, records) if records.width <= len(records) else (records, records.T)
    span = torch.rand(len(short), min(rank + SPARE, len(short)), device=records.device) - 0.5
    shift, done, rounds = 0.0, 0, 1
    while True:
        for _ in range(rounds):
            span = (short @ (long @ span)).sub_(span, alpha=shift)
        turn, lengths = _orthonormal(span)
        largest, smallest = (lengths[[0, -1]] ** (1 / rounds)).tolist()
        if done:  # Half the smallest eigenvalue sought is the largest shift that keeps their order.
            shift = max(shift, (shift + smallest) / 2)
        if (done := done + rounds) >= iterations:
            break
        # Orthonormalising costs more than the sparse products, and is needed less as the columns settle.
        span, rounds = span @ turn, 2 if 2 <= done <= iterations - 2 and smallest > largest * MILD else 1
    # One pass leaves ill-conditioned columns askew. After the first each still holds much of the largest
    # direction, and the products below would square that and round the small values away.
    if smallest <= largest * (MILD if done > 1 or short is records else MILD**0.5):
        span = span @ turn
        turn, _ = _orthonormal(span)
    if short is records:
        span = long @ (span @ turn)
        turn, lengths = _orthonormal(span)
        return span @ turn[:, :rank], lengths[:rank].float() * scale
    squares, axes = torch.linalg.eigh(turn.double().T @ _inner(span, short @ (long @ span)) @ turn.double())
    values = squares.flip(0)[:rank].clamp_min(0).sqrt().float()
    return span @ (turn @ axes.flip(1)[:, :rank].float()), values * scale


def _orthonormal(columns: Tensor) -> tuple[Tensor, Tensor]:
    """What turns the columns into their left singular vectors (null ones into 0), and the values."""
    squares, turn = torch.linalg.eigh(gram := _inner(columns, columns))
    # Rounding errors go with the columns' lengths, so float32 fails only where long columns cancel out.
    if (squares <= gram.diagonal() @ turn.square() * CANCELLED).any():
        squares, turn = torch.linalg.eigh(_inner(columns, columns, torch.float64))
    lengths = squares.flip(0).clamp_min(0).sqrt()
    return (turn.flip(1) * torch.where(lengths > lengths[0] * 1e-7, 1 / lengths, 0)).float(), lengths


def _inner(left: Tensor, right: Tensor, kind: torch.dtype = torch.float32) -> Tensor:
    """leftᵀ right where that is symmetric, from its lower half. Blocks of rows are summed in float64."""
    width = left.shape[1]
    size, found = block_rows(4 * width, left.device), left.new_zeros(width, width, dtype=torch.float64)
    for one, other in zip(left.split(size), right.split(size), strict=True):
        one, other = one.to(kind), other.to(kind)
        for start in range(0, width, PANEL):
            found[start:, start : start + PANEL] += one[:, start:].T @ other[:, start : start + PANEL]
    return found.tril() + found.tril(-1).T

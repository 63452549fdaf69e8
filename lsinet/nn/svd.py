"""Two solvers for the truncated SVD, D ≈ U W Vᵀ. Both return V (terms × k) and W's diagonal."""

import torch
from torch import Tensor

from lsinet.nn.sparse import Rows

SPARE = 10  # columns beyond those asked for, which speed up convergence


def lowrank(records: Rows, rank: int, iterations: int) -> tuple[Tensor, Tensor]:
    """`torch.svd_lowrank`, with twice the columns asked for: with none to spare it is up to 17% off."""
    sparse = records.tensor().to_sparse_coo()
    columns = min(rank + max(rank, SPARE), *sparse.shape)
    _, values, basis = torch.svd_lowrank(sparse, q=columns, niter=iterations)
    return basis[:, :rank], values[:rank]


def tuned(records: Rows, rank: int, iterations: int) -> tuple[Tensor, Tensor]:
    """Shifted power iteration on the matrix's short side, so the long side is never orthonormalised."""
    terms, device = records.T, records.device
    short, long = (terms, records) if len(terms) <= len(records) else (records, terms)
    span = torch.rand(len(short), min(rank + SPARE, len(short)), device=device) - 0.5
    shift = torch.zeros((), device=device)
    for step in range(max(1, iterations)):
        span, lengths = _orthonormal((short @ (long @ span)).addcmul_(span, -shift))
        if step:  # Half the smallest eigenvalue sought is the largest shift that keeps their order.
            shift = torch.maximum(shift, (shift + lengths[-1]) / 2)
    if lengths[-1] < lengths[0] * 1e-3:  # one pass leaves ill-conditioned columns askew
        span, _ = _orthonormal(span)
    if short is records:
        basis, values = _orthonormal(terms @ span, rank)
        return basis, values
    squares, turn = torch.linalg.eigh(span.double().T @ (terms @ (records @ span)).double())
    return span @ turn.flip(1)[:, :rank].float(), squares.flip(0)[:rank].clamp_min(0).sqrt().float()


def _orthonormal(columns: Tensor, keep: int | None = None) -> tuple[Tensor, Tensor]:
    """Left singular vectors and singular values, through a float64 Gram matrix. Null vectors are zero."""
    gram = torch.stack([block.T @ block for block in map(Tensor.double, columns.split(8192))]).sum(0)
    squares, turn = torch.linalg.eigh(gram)
    lengths, turn = squares.flip(0)[:keep].clamp_min(0).sqrt(), turn.flip(1)[:, :keep]
    scale = torch.where(lengths > lengths[0] * 1e-7, 1 / lengths, 0)
    return columns @ (turn * scale).float(), lengths.float()

"""Latent semantic indexing as a layer (Mandl, section 3)."""

import logging
from typing import Any, Self

import torch
from torch import Tensor

from lsinet.errors import ConfigError, InputError, ModelError
from lsinet.nn import svd
from lsinet.nn.device import seeded
from lsinet.nn.fitted import Fitted
from lsinet.nn.sparse import as_rows

log = logging.getLogger("lsinet")
NULL = 1e-3  # a singular value this far below the largest is rounding noise


class LSI(Fitted):
    """Projects records × terms onto the largest right singular vectors of the matrix it was fitted to.

    Training and new records are embedded alike, as X V, and nothing is centred. `solver` is `tuned`
    (which `auto` means on every device) or `lowrank` (`torch.svd_lowrank`).
    """

    basis: Tensor  # terms × dimensions
    singular_values: Tensor

    def __init__(self, dimensions: int, solver: str = "auto", iterations: int = 6, seed: int = 0) -> None:
        super().__init__("basis", "singular_values")
        if dimensions < 1 or solver not in ("auto", "tuned", "lowrank"):
            raise ConfigError("LSI needs 1 dimension or more, and the solver auto, tuned or lowrank.")
        self.dimensions, self.solver, self.iterations, self.seed = dimensions, solver, iterations, seed

    def fit(self, matrix: Any, quiet: bool = False) -> Self:
        """`matrix` is records × terms, SciPy or torch. The work is done where the layer or the tensor is."""
        rows = as_rows(matrix)
        device = rows.device if rows.values.is_cuda else self.device
        if not rows.values.any():
            raise InputError("The matrix holds no term, so it has no LSI space.")
        solve = svd.lowrank if self.solver == "lowrank" else svd.tuned
        with seeded(self.seed, device):
            basis, values = solve(rows.to(device), self.dimensions, self.iterations)
        rank = int((values > values[0] * NULL).sum())
        if rank < self.dimensions and not quiet:
            log.warning("The data has only %d LSI dimensions; %d were asked for.", rank, self.dimensions)
        basis = basis[:, :rank].contiguous()
        # Singular vectors have no sign of their own; this one makes the solvers agree.
        self.basis = basis.mul_(torch.where(basis.amax(0) < -basis.amin(0), -1.0, 1.0))
        self.singular_values = values[:rank].clone()
        return self

    def forward(self, matrix: Any) -> Tensor:
        if not len(self.basis):
            raise ModelError("This LSI layer has no basis yet: call fit first.")
        rows = as_rows(matrix)
        if rows.width != len(self.basis):
            raise InputError(f"The layer was fitted to {len(self.basis)} terms, not {rows.width}.")
        return rows.to(self.device) @ self.basis


def unit_length(vectors: Tensor) -> Tensor:
    """A vector that is nearly zero has no direction, and becomes zero."""
    lengths = torch.linalg.vector_norm(vectors, dim=1, keepdim=True)
    return vectors * ((lengths > 1e-5) / lengths.clamp_min(1e-5))

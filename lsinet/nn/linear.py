"""A weight for each term and class. Where classes are few it errs differently from the network."""

import torch
from scipy.sparse import csr_array
from torch import Tensor

from lsinet.nn.fitted import Fitted
from lsinet.nn.sparse import Rows

MOST_CLASSES = 64
RIDGE = 1.0
STEPS = 10


class LinearHead(Fitted):
    weights: Tensor  # terms × classes
    bias: Tensor

    def __init__(self) -> None:
        super().__init__("weights", "bias")

    def fit(self, matrix: csr_array, labels: csr_array) -> None:
        """Ridge regression by conjugate gradients on (X Xᵀ + λ I) α = Y, with W = Xᵀ α."""
        records, terms = Rows.of(matrix).to(self.device), Rows.of(matrix.T.tocsr()).to(self.device)
        targets = torch.from_numpy(labels.toarray()).to(self.device)
        self.bias = targets.mean(0)
        residual = targets - self.bias
        direction, error = residual.clone(), residual.square().sum(0)
        dual = torch.zeros_like(residual)
        for _ in range(STEPS):
            image = (records @ (terms @ direction)).add_(direction, alpha=RIDGE)
            step = error / (direction * image).sum(0).clamp_min(1e-20)
            dual.addcmul_(direction, step)
            residual.addcmul_(image, -step)
            error, before = residual.square().sum(0), error
            direction = torch.addcmul(residual, direction, error / before.clamp_min(1e-20))
        self.weights = terms @ dual

    def forward(self, terms: Rows) -> Tensor:
        return (terms @ self.weights).add_(self.bias)

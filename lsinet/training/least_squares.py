"""Linear models for all classes at once, by preconditioned conjugate gradients on a sparse matrix."""

import torch
from scipy.sparse import csr_array
from torch import Tensor

from lsinet.nn.sparse import Rows


class LeastSquares:
    """Minimises |W|² + |Y - X W - b|². With `hinge`, targets are ±1 and an output past its target is no
    error: that is a linear support vector machine.
    """

    def __init__(self, matrix: csr_array, device: torch.device) -> None:
        self.records, self.terms = Rows.of(matrix).to(device), Rows.of(matrix.T.tocsr()).to(device)
        squares = torch.zeros(matrix.shape[1], device=device)
        squares.index_add_(0, self.records.columns, self.records.values.square())
        self.damping = 1 / (1 + 0.3 * squares[:, None])  # common terms would otherwise take the first steps

    def fit(self, targets: Tensor, steps: int, hinge: bool = False) -> tuple[Tensor, Tensor]:
        """W (terms × classes) and b, for targets of records × classes."""

        def counted(error: Tensor) -> Tensor:
            return (error * targets > 0).float() if hinge else torch.ones_like(error)

        def mean(values: Tensor, mask: Tensor) -> Tensor:
            return (values * mask).sum(0) / mask.sum(0).clamp_min(1)

        weights = targets.new_zeros(len(self.terms), targets.shape[1])
        bias, error = targets.mean(0), targets - targets.mean(0)
        direction = previous = weights
        before = torch.zeros_like(bias)
        for step in range(steps):
            shift = mean(error, counted(error))
            bias, error = bias + shift, error - shift
            mask = counted(error)
            descent = (self.terms @ (error * mask)).sub_(weights)
            damped = descent * self.damping
            now = (damped * descent).sum(0)
            if step:  # Polak and Ribière
                turn = (now - (damped * previous).sum(0)) / before.clamp_min(1e-20)
                damped.addcmul_(direction, turn.clamp_min(0))
            direction, previous, before = damped, descent, now

            # The bias follows the weights, so the search is along the centred change of the outputs.
            change = self.records @ direction
            centre = mean(change, mask)
            change -= centre
            square, along, size = (
                direction.square().sum(0),
                (weights * direction).sum(0),
                torch.zeros_like(bias),
            )
            for _ in range(3 if hinge else 1):  # Newton's method
                left = error - size * change
                moving = counted(left) * change
                slope = (moving * left).sum(0) - along - size * square
                size += slope / ((moving * change).sum(0) + square).clamp_min(1e-20)
            weights.addcmul_(direction, size)
            bias, error = bias - centre * size, error - size * change
        return weights, bias

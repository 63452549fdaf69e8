"""Linear models for all classes at once, by preconditioned conjugate gradients on a sparse matrix."""

import torch
from torch import Tensor

from lsinet.nn.sparse import Rows


def least_squares(records: Rows, targets: Tensor, steps: int, hinge: bool = False) -> tuple[Tensor, Tensor]:
    """W (terms × classes) and b that minimise |W|² + |Y - X W - b|², for Y of records × classes.

    With `hinge`, an output past its target of ±1 is no error, which makes a linear support vector machine.
    A target of 0 then does not count.
    """

    def counted(error: Tensor) -> Tensor:
        return (error * targets).gt_(0) if hinge else torch.ones_like(error)

    def mean(values: Tensor, mask: Tensor) -> Tensor:
        return (values * mask).sum(0) / mask.sum(0).clamp_min(1)

    squares = targets.new_zeros(records.width).index_add_(0, records.columns, records.values.square())
    damping = 1 / (1 + 0.3 * squares[:, None])  # common terms would otherwise take the first steps
    weights = targets.new_zeros(records.width, targets.shape[1])
    bias = mean(targets, counted(targets))
    error, direction, previous, before = targets - bias, weights, weights, torch.zeros_like(bias)
    for step in range(steps):
        shift = mean(error, counted(error))
        bias += shift
        mask = counted(error.sub_(shift))
        descent = (records.T @ (error * mask)).sub_(weights)
        damped = descent * damping
        now = (damped * descent).sum(0)
        if step:  # Polak and Ribière
            turn = (now - previous.mul_(damped).sum(0)) / before.clamp_min(1e-20)
            damped.addcmul_(direction, turn.clamp_min(0))
        direction, previous, before = damped, descent, now

        # The bias follows the weights, so the search is along the centred change of the outputs.
        change = records @ direction
        centre = mean(change, mask)
        change -= centre
        square, along, size = direction.square().sum(0), (weights * direction).sum(0), torch.zeros_like(bias)
        for again in range(3 if hinge else 1):  # Newton's method
            moving = (counted(error) if again else mask).mul_(change)
            slope = (moving * error).sum(0) - along - size * square
            further = slope / (moving.mul_(change).sum(0) + square).clamp_min(1e-20)
            size += further
            error.addcmul_(change, -further)
        weights.addcmul_(direction, size)
        bias -= centre * size
    return weights, bias

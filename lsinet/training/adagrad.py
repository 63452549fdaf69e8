"""Adagrad with one accumulator for each row of a large table. Only the rows that a batch touches change."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from lsinet.nn.sparse import Rows


class Touched(NamedTuple):
    rows: Tensor  # of the table
    by_row: Rows  # those rows × the batch's records: Xᵀ without its empty rows


class RowAdagrad(nn.Module):
    squares: Tensor

    def __init__(self, rows: int, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.register_buffer("squares", torch.full((rows,), 1e-8))

    @torch.no_grad()
    def step_product(self, table: Tensor, touched: Touched, gradient: Tensor) -> None:
        """For `X @ table`, given the product's gradient. Each record's squared share is accumulated."""
        rows, by_row = touched
        shares = replace(by_row, values=by_row.values.square()) @ gradient.square().mean(1, keepdim=True)
        table.index_add_(0, rows, (by_row @ gradient).mul_(self._rates(rows, shares[:, 0])[:, None]))

    @torch.no_grad()
    def step_rows(self, layer: nn.Linear, rows: Tensor, weights: Tensor, biases: Tensor) -> None:
        """For some of a layer's outputs, given the gradients of their weights and biases."""
        rates = self._rates(rows, weights.square().mean(1))
        layer.weight.index_add_(0, rows, weights * rates[:, None])
        layer.bias.index_add_(0, rows, biases * rates)

    def _rates(self, rows: Tensor, squares: Tensor) -> Tensor:
        return self.squares.index_add_(0, rows, squares).index_select(0, rows).rsqrt_().mul_(-self.rate)

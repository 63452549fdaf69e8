"""Adagrad with one accumulator for each row of a large table. Only the rows that a batch touches change."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from lsinet.nn.sparse import Rows


class RowAdagrad(nn.Module):
    squares: Tensor

    def __init__(self, rows: int, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.register_buffer("squares", torch.full((rows,), 1e-8))

    @torch.no_grad()
    def step_product(self, table: Tensor, by_term: Rows, gradient: Tensor) -> None:
        """For `X @ table`, given Xᵀ and the product's gradient. The table's own, Xᵀ @ gradient, is never
        held: each record's squared share of it is accumulated, and one fused product applies the step.
        """
        term = by_term.row_numbers()
        shares = by_term.values.square() * gradient.square().mean(1).index_select(0, by_term.columns)
        self.squares.index_add_(0, term, shares)
        steps = by_term.values * self.squares.index_select(0, term).rsqrt_().mul_(-self.rate)
        table.addmm_(replace(by_term, values=steps).tensor(), gradient)

    @torch.no_grad()
    def step_rows(self, layer: nn.Linear, rows: Tensor, weights: Tensor, biases: Tensor) -> None:
        """For some of a layer's outputs, given the gradients of their weights and biases."""
        self.squares[rows] += weights.square().mean(1)
        rates = self.squares[rows].rsqrt() * -self.rate
        layer.weight.index_add_(0, rows, weights * rates[:, None])
        layer.bias.index_add_(0, rows, biases * rates)

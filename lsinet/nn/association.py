"""Co-occurrence of terms and classes. It remembers the rare terms that a few hundred dimensions lose."""

import torch
from torch import Tensor, nn

from lsinet.nn.fitted import SparseTable
from lsinet.nn.sparse import Rows


class Association(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.table = SparseTable(classes)  # terms × classes: P(class | term), for a term's likeliest classes

    def forward(self, terms: Rows) -> tuple[Tensor, Tensor]:
        """Records × classes: P(class | term) averaged over a record's terms, and -log Π (1 - P)."""
        entry, classes, chance = self.table.take(terms.columns)
        shape = (len(terms), self.table.width)
        cell = (terms.row_numbers() * shape[1]).index_select(0, entry).add_(classes).long()
        weight = terms.values.square().index_select(0, entry)  # these add up to 1
        mean = chance.new_zeros(shape[0] * shape[1]).scatter_add_(0, cell, weight.mul_(chance))
        either = torch.zeros_like(mean).scatter_add_(0, cell, chance.neg_().log1p_().neg_())
        return mean.view(shape), either.view(shape)

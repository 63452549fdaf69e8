"""Counts how often terms and classes occur together, for the association head."""

from dataclasses import replace

import torch
from torch import Tensor

from lsinet.nn.device import block_rows
from lsinet.nn.linear import MOST_CLASSES
from lsinet.nn.sparse import Rows, cell_numbers, stacked
from lsinet.training.examples import Examples


def associations(examples: Examples, rows: Tensor, countable: int) -> Rows:
    """P(class | term), counting two records more that lack the class, for each term's likeliest classes.

    Terms from `countable` on are an encoder's dimensions, which occur in every record.
    """
    by_term, seen = examples.terms.T, examples.mask(rows)
    labels = examples.labels.only(seen[examples.labels.row_numbers(), 0] > 0)
    dense = labels.dense() if labels.width <= MOST_CLASSES else None
    blocks = []
    for terms in by_term.split(_bounds(by_term.starts[: countable + 1], labels)):
        occurs = replace(terms, values=torch.ones_like(terms.values))
        if dense is None:
            owner, classes, _ = labels.take(terms.columns)
            together = Rows.counting(
                terms.row_numbers().index_select(0, owner), classes, len(terms), labels.width
            )
        else:
            together = Rows.of_tensor(occurs @ dense)
        together = _commonest(together, 32 if labels.width > 500 else 8)
        together.values /= (occurs @ seen)[:, 0].add_(2).index_select(0, together.row_numbers())
        blocks.append(together)
    none = torch.zeros(len(by_term) - countable + 1, dtype=torch.int32, device=rows.device)
    return stacked([*blocks, Rows(none, labels.columns[:0], labels.values[:0], labels.width)])


def _bounds(starts: Tensor, labels: Rows) -> Tensor:
    """Runs of terms that each fill a block with pairs of a term and a class."""
    step = block_rows(4 + 4 * len(labels.columns) // len(labels), starts.device)
    inner = torch.searchsorted(starts, torch.arange(0, int(starts[-1]) + 1, step, device=starts.device))
    return torch.cat([inner, inner.new_tensor([len(starts) - 1])]).unique()


def _commonest(counts: Rows, most: int) -> Rows:
    """The `most` largest entries of each row. Of equal ones, the earlier stay."""
    row, largest = counts.row_numbers(), int(counts.values.max()) if len(counts.values) else 0
    order = cell_numbers(row, largest - counts.values, len(counts), largest + 1).sort(stable=True).indices
    rank = torch.arange(len(row), dtype=torch.int32, device=row.device) - counts.starts.index_select(0, row)
    return counts.only(torch.empty_like(rank, dtype=torch.bool).scatter_(0, order, rank < most))

"""Batches cut from sparse matrices on the device, many at a time, so that no step waits for the host."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lsinet.config import NetworkConfig
from lsinet.nn.device import block_rows
from lsinet.nn.sparse import Rows, distinct_cells, starts_of
from lsinet.training.adagrad import Touched
from lsinet.training.dropout import survives

ALL_CLASSES_UP_TO = 4096
NEGATIVES = 1000  # beyond that, a batch is scored on its own classes and about this many others
ENOUGH = 50_000_000  # terms seen: long texts teach as much in fewer epochs
USUAL_SIZE = 512
GPU_STEPS = 200  # in an epoch at most, as starting a small step takes a GPU longer than doing it


class Batch(NamedTuple):
    size: int  # records, for all processes together
    own: slice  # this process's share of them
    terms: Rows  # own records × terms
    touched: Touched | None  # where the LSI layer learns
    true: Tensor  # the cells of own records × classes that are true, counted row by row
    classes: Tensor | None  # None is all of them
    weights: Tensor | None  # 1 / the chance that the class is in a batch


@dataclass
class Batches:
    """An epoch's batches depend only on the seed, so every process and a resumed run get the same."""

    terms: Rows
    labels: Rows
    rows: Tensor  # those to learn from
    size: int
    term_dropout: float
    trains_table: bool

    def __len__(self) -> int:
        return math.ceil(len(self.rows) / self.size)

    def epoch(self, seed: tuple[int, ...], process: int = 0, processes: int = 1) -> Iterator[Batch]:
        random, device, classes = np.random.default_rng(seed), self.rows.device, self.labels.width
        rows = self.rows[torch.from_numpy(random.permutation(len(self.rows))).to(device)]
        bounds, salt = np.arange(len(self) + 1) * len(rows) // len(self), int(random.integers(1 << 30))
        others = weights = None
        if classes > ALL_CLASSES_UP_TO:
            others = torch.from_numpy(random.integers(classes, size=(len(self), NEGATIVES))).to(device)
            unseen = (1 - self.labels.column_counts(rows).double() / len(rows)) ** (len(rows) / len(self))
            weights = (1 / (1 - unseen * (1 - 1 / classes) ** NEGATIVES)).float()
        at_once = block_rows(4 * len(self.terms.columns) // len(self.terms), device) // self.size + 1
        for first in range(0, len(self), at_once):
            ends = bounds[first : first + at_once + 1]
            cut = _Cut(rows[ends[0] : ends[-1]], ends - ends[0], process, processes)
            terms = cut.terms(self.terms, self.term_dropout, salt)
            if others is None or weights is None:
                targets = cut.all_classes(self.labels)
            else:
                targets = cut.some_classes(self.labels, others[first : first + at_once], weights)
            touched = cut.touched(terms) if self.trains_table else repeat(None)
            for (size, own), part, table, target in zip(
                cut.shares, cut.own(terms), touched, targets, strict=False
            ):
                yield Batch(size, own, part, table, *target)


_Targets = list[tuple[Tensor, Tensor | None, Tensor | None]]


class _Cut:
    """Consecutive batches. `bounds` says where each starts among `rows`."""

    def __init__(self, rows: Tensor, bounds: np.ndarray, process: int, processes: int) -> None:
        sizes = np.diff(bounds)
        own = sizes[:, None] * np.array([process, process + 1]) // processes
        self.shares = [(size, slice(*ends)) for size, ends in zip(sizes.tolist(), own.tolist(), strict=True)]
        self.rows, self.count = rows, len(sizes)
        batch = np.arange(self.count).repeat(sizes)
        place = np.arange(len(batch)) - bounds[batch]
        # By row: its batch, its place in that, and its place in this process's share.
        by_row = np.stack([batch, place, place - own[batch, 0]]).astype(np.int32)
        self.batch, self.place, self.own_place = torch.from_numpy(by_row).to(rows.device)
        self.ends = torch.from_numpy((bounds[:-1, None] + own).ravel()).to(rows.device)

    def own(self, matrix: Rows) -> list[Rows]:
        return matrix.split(self.ends)[::2]

    def terms(self, terms: Rows, dropout: float, salt: int) -> Rows:
        starts, at = terms.places(self.rows)
        if dropout:
            kept = survives(at, dropout, salt)
            starts, at = starts_of(kept)[starts], at[kept]
        values = terms.values.index_select(0, at).div_(1 - dropout)
        return Rows(starts, terms.columns.index_select(0, at), values, terms.width)

    def touched(self, terms: Rows) -> list[Touched]:
        row = terms.row_numbers()
        term, counts, firsts, order = distinct_cells(
            self.batch.index_select(0, row), terms.columns, self.count, terms.width
        )
        record = self.place.index_select(0, row.index_select(0, order))
        by_term = Rows(starts_of(counts), record, terms.values.index_select(0, order), 0).split(firsts)
        return [
            Touched(rows, replace(part, width=size))
            for rows, part, (size, _) in zip(_pieces(term, firsts), by_term, self.shares, strict=True)
        ]

    def all_classes(self, labels: Rows) -> _Targets:
        labels = labels[self.rows]
        cells = self.own_place[labels.row_numbers()].long() * labels.width + labels.columns
        return [(own.columns, None, None) for own in self.own(replace(labels, columns=cells))]

    def some_classes(self, labels: Rows, others: Tensor, weights: Tensor) -> _Targets:
        """Each batch's own classes, and its row of `others`."""
        labels = labels[self.rows]
        row = labels.row_numbers()
        batch = self.batch[row]
        drawn_for = torch.arange(self.count, device=row.device).repeat_interleave(NEGATIVES)
        batches, columns = torch.cat([batch, drawn_for]), torch.cat([labels.columns, others.flatten()])
        classes, counts, firsts, order = distinct_cells(batches, columns, self.count, labels.width)
        slot = torch.empty_like(order).scatter_(0, order, torch.repeat_interleave(counts))[: len(row)]
        cells = self.own_place[row] * firsts.diff()[batch] + slot - firsts[batch]
        true = (own.columns for own in self.own(replace(labels, columns=cells)))
        return list(zip(true, _pieces(classes, firsts), _pieces(weights[classes], firsts), strict=True))


def _pieces(values: Tensor, bounds: Tensor) -> list[Tensor]:
    return [values[start:end] for start, end in pairwise(bounds.tolist())]


def schedule(terms: Rows, rows: Tensor, config: NetworkConfig) -> tuple[int, int]:
    """Batch size and epochs. Few records get more epochs, then smaller batches, to reach `config.steps`."""
    records, largest = len(rows), config.batch_size or USUAL_SIZE
    if rows.is_cuda and not config.batch_size:
        # By all of the card's memory, not by what is free, so that a resumed run gets the same size.
        fitting = math.isqrt(torch.cuda.mem_get_info(rows.device)[1] // 512)
        largest = max(largest, min(records // GPU_STEPS, fitting))
    size = min(largest, max(8, records * config.max_epochs // max(1, config.steps)))
    entries = int(terms.starts.diff()[rows].sum())
    epochs = min(round(config.steps / math.ceil(records / size)), ENOUGH // max(1, entries))
    return size, min(config.max_epochs, max(config.min_epochs, epochs))

"""What the heads learn from, moved to the device once. A subset of it is a list of rows, not a copy."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lsinet.nn.sparse import Rows, stacked, starts_of
from lsinet.training.corpus import Corpus


@dataclass
class Examples:
    """The records, then the names of classes: each name is one more example of its class."""

    terms: Rows
    labels: Rows
    records: int

    @classmethod
    def of(cls, corpus: Corpus, device: torch.device) -> "Examples":
        terms, labels = ([Rows.of(part).to(device)] for part in (corpus.inputs.terms, corpus.store.labels))
        if len(named := torch.from_numpy(corpus.named).to(device)):
            ones = torch.ones(len(named), device=device)
            terms.append(Rows.of(corpus.names).to(device))
            labels.append(Rows(starts_of(ones), named, ones, labels[0].width))
        return cls(stacked(terms), stacked(labels), len(corpus.store))

    def with_names(self, records: np.ndarray) -> Tensor:
        """The rows of these records, and of the names of their classes."""
        rows = torch.from_numpy(records).to(self.terms.device)
        named = self.labels.columns[int(self.labels.starts[self.records]) :]
        used = (self.labels.column_counts(rows)[named] > 0) & (self.terms.starts[self.records :].diff() > 0)
        return torch.cat([rows, self.records + used.nonzero()[:, 0]])

    def mask(self, rows: Tensor) -> Tensor:
        """Examples × 1: one at these rows, and zero elsewhere."""
        return torch.zeros(len(self.terms), 1, device=rows.device).index_fill_(0, rows, 1)

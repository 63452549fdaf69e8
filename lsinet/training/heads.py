"""Fits the heads that need no backpropagation, and joins them with the trained network."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from lsinet.config import Config
from lsinet.nn.classifier import Classifier
from lsinet.training.associations import associations
from lsinet.training.corpus import Corpus
from lsinet.training.examples import Examples
from lsinet.training.least_squares import least_squares
from lsinet.training.module import LSINet
from lsinet.training.self_training import SelfTraining


@dataclass
class Heads:
    corpus: Corpus
    examples: Examples
    config: Config
    teaching: SelfTraining | None

    def assemble(self, module: LSINet, records: np.ndarray) -> Classifier:
        """A classifier that knows only these records. Its blend is still to be fitted."""
        examples, device, classes = self.examples, module.device, self.examples.labels.width
        with device:
            dimensions = module.lsi.basis.shape[1]
            classifier = Classifier(self.config, dimensions, classes, self._candidates, bool(self.teaching))
        classifier.lsi, classifier.network = module.lsi, module.network
        rows = examples.with_names(records)
        own = rows[: len(records)]
        classifier.counts = self._counts(own)
        classifier.knn.fit(
            module.lsi(examples.terms)[own], examples.labels[own], self.corpus.store.keys[records]
        )
        if classifier.association is not None:
            classifier.association.table.set(
                associations(examples, rows, len(self.corpus.vectoriser.tfidf.idf))
            )
        if (head := classifier.linear) is not None:
            signs = (2 * examples.labels.dense() - 1) * examples.mask(rows)
            weights, bias = least_squares(examples.terms, signs, steps=5, hinge=True)
            head.weights, head.bias = weights.mul_(4), 4 * bias  # about the logit of such a margin
            head.classes = torch.arange(classes, device=device)
        if self.teaching and classifier.student is not None:
            self.teaching.fit(classifier.student, records)
        return classifier

    @cached_property
    def _candidates(self) -> int:
        """More where classes are many, and enough for records that have many classes each."""
        labels = self.corpus.store.labels
        usual = int(np.quantile(np.diff(labels.indptr), 0.99))
        classes = labels.shape[1]
        return min(classes, max(12 if classes < 500 else 20 if classes < 5000 else 48, 2 * usual))

    @cached_property
    def _named(self) -> tuple[Tensor, Tensor, Tensor]:
        """Each record and class where all of its name occurs in the record, and whether it applies."""
        inputs, device = self.corpus.inputs, self.examples.terms.device
        whole = torch.from_numpy(inputs.name_signals).to(device)[..., 0] > 0.999
        record, named = whole.nonzero()[:, 0], torch.from_numpy(inputs.named).to(device)[whole]
        width = len(self.corpus.vectoriser.classes.ids)
        true, cells = replace(self.examples.labels, width=width).cells().sort().values, record * width + named
        return record, named, true[torch.searchsorted(true, cells).clamp_max_(len(true) - 1)] == cells

    def _counts(self, rows: Tensor) -> Tensor:
        """See `Classifier.counts`."""
        labels, width = self.examples.labels, len(self.corpus.vectoriser.classes.ids)
        record, named, applies = self._named
        seen = self.examples.mask(rows)[record, 0] > 0
        parts = (labels[rows].columns, named[seen], named[seen & applies])
        counts = torch.stack([part.bincount(minlength=width) for part in parts], 1).float()
        # The blend learns from a part of the records, and must meet counts as large as all of them will give.
        counts[:, 0] += (counts[:, 0] - 1).clamp_min(0) * (self.examples.records / len(rows) - 1)
        return counts

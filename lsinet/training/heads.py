"""Fits the heads that need no backpropagation, and joins them with the trained network."""

import numpy as np
import torch
from scipy.sparse import csr_array

from lsinet.config import Config
from lsinet.features.ragged import row_numbers, strongest
from lsinet.nn.classifier import Classifier
from lsinet.nn.sparse import Rows
from lsinet.training.corpus import Corpus
from lsinet.training.least_squares import LeastSquares
from lsinet.training.module import LSINet
from lsinet.training.self_training import SelfTraining


def assemble(
    module: LSINet, corpus: Corpus, rows: np.ndarray, config: Config, teaching: SelfTraining | None
) -> Classifier:
    """A classifier that knows only these records. Its blend is still to be fitted."""
    classes = corpus.store.labels.shape[1]
    classifier = Classifier(
        config, module.lsi.basis.shape[1], classes, _candidates(corpus), bool(teaching)
    ).to(module.device)
    classifier.lsi, classifier.network = module.lsi, module.network
    classifier.counts = torch.from_numpy(_counts(corpus, rows)).to(module.device)

    labels = corpus.store.labels[rows]
    _, first, key = np.unique(corpus.store.keys[rows], return_index=True, return_inverse=True)
    by_key = csr_array((labels.data, (key[row_numbers(labels)], labels.indices)), (len(first), classes))
    classifier.knn.fit(module.lsi(Rows.of(corpus.inputs.terms[rows[first]])), Rows.of(by_key))

    terms, labels = corpus.examples(rows)
    if classifier.association is not None:
        classifier.association.table.set(
            Rows.of(_associations(terms, labels, len(corpus.vectoriser.tfidf.idf)))
        )
    if classifier.linear is not None:
        head, targets = classifier.linear, torch.from_numpy(labels.toarray()).to(module.device)
        weights, bias = LeastSquares(terms, module.device).fit(2 * targets - 1, steps=5, hinge=True)
        head.weights, head.bias = weights.mul_(4), 4 * bias  # about the logit of such a margin
        head.classes = torch.arange(classes, device=module.device)
    if teaching and classifier.student is not None:
        teaching.fit(classifier.student, rows)
    return classifier


def _candidates(corpus: Corpus) -> int:
    """More where classes are many, and enough for records that have many classes each."""
    labels = corpus.store.labels
    usual = int(np.quantile(np.diff(labels.indptr), 0.99))
    classes = labels.shape[1]
    return min(classes, max(12 if classes < 500 else 20 if classes < 5000 else 48, 2 * usual))


def _counts(corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    labels, width = corpus.store.labels[rows], len(corpus.vectoriser.classes.ids)
    record, slot = np.nonzero(corpus.inputs.name_signals[rows, :, 0] > 0.999)
    named = corpus.inputs.named[rows[record], slot]
    true = row_numbers(labels).astype(np.int64) * width + labels.indices
    parts = (labels.indices, named, named[np.isin(record * width + named, true)])
    counts = np.stack([np.bincount(part, minlength=width) for part in parts], 1).astype(np.float32)
    # The blend learns from a part of the records, and must meet counts as large as all of them will give.
    counts[:, 0] += (counts[:, 0] - 1).clip(min=0) * (len(corpus.store) / len(rows) - 1)
    return counts


def _associations(terms: csr_array, labels: csr_array, countable: int) -> csr_array:
    """P(class | term), counting two records more that lack the class, for each term's likeliest classes.

    Columns from `countable` on are an encoder's dimensions, which occur in every record.
    """
    occurs = csr_array(
        ((terms.indices < countable).astype(np.float32), terms.indices, terms.indptr), terms.shape
    )
    together = (labels.T.tocsr() @ occurs).T.tocsr()
    together.data /= (np.bincount(terms.indices, minlength=terms.shape[1]) + 2)[row_numbers(together)]
    return strongest(together, 32 if labels.shape[1] > 500 else 8)

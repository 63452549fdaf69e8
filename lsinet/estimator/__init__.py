"""lsinet as a scikit-learn classifier."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse

from lsinet import readers, training
from lsinet.errors import missing_extra
from lsinet.estimator.data import LISTS, DataError, fields_of, is_indicator, is_no_label, read_x
from lsinet.features.ragged import each_row
from lsinet.model.batching import batches
from lsinet.records import Record
from lsinet.schema import Schema

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.metrics import accuracy_score
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted
except ImportError:
    raise missing_extra("LSINetClassifier", "sklearn") from None

TARGET = "lsinet_class"
PRIOR = 0.01  # the weight of the classes' frequencies, so that no class has probability zero


class LSINetClassifier(ClassifierMixin, BaseEstimator):
    """X is texts, lists of descriptors, dicts, a data frame, or a sparse records × terms matrix.

    `terms` and `text` name the fields of dicts or a data frame; without them, lists count as descriptors
    and strings as text. A matrix says which terms a record has: lsinet weighs them itself. y is single
    labels, lists of labels or an indicator matrix, and `predict` answers in kind. The other parameters are
    those of `lsinet.train`. After `fit`, `model_` is the `lsinet.Model`.
    """

    def __init__(
        self,
        config: Any = "default",
        *,
        terms: str | Sequence[str] = (),
        text: str | Sequence[str] = (),
        settings: Mapping[str, Any] | None = None,
        background: Any = None,
        vocabulary: Mapping[str, Any] | None = None,
        device: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.config, self.settings, self.device, self.random_state = config, settings, device, random_state
        self.terms, self.text, self.background, self.vocabulary = terms, text, background, vocabulary

    def fit(self, X: Any, y: Any) -> Self:
        rows, self._kind = read_x(X)
        named = self._kind == "records" and (self.terms or self.text)
        fields = {"terms": self.terms, "text": self.text} if named else fields_of(rows)
        schema = readers.make_schema([], **fields, vocabulary=self.vocabulary)
        records, labels = list(readers.read(rows, schema)), self._learn_classes(y)
        if len(records) != labels.shape[0]:
            raise DataError(f"X has {len(records)} records and y has {labels.shape[0]}.")
        if self._kind == "records" and not named:
            _refuse_labels_as_input(records, labels)
        names, settings = _names(self.classes_, schema), dict(self.settings or {})
        if self._kind.startswith("a matrix"):  # a column's number is no name
            settings |= {"features.names": False, "features.parts": 0}
        background, seed = self.background, self.random_state
        if background is not None and not isinstance(background, str | os.PathLike):
            background = read_x(background)[0]
        self.model_ = training.train(
            [
                replace(one, targets=names[own].tolist())
                for one, own in zip(records, each_row(labels), strict=True)
            ],
            config=self.config,
            settings=settings,
            background=background,
            device=self.device,
            seed=seed if isinstance(seed, int) else int(check_random_state(seed).randint(2**31)),
            target=TARGET,
            vocabulary=self.vocabulary,
            **fields,
        )
        columns = {name: column for column, name in enumerate(names)}
        self._columns = np.array([columns[name] for name in self.model_.classes.ids])
        self._priors = labels.sum(axis=0) / labels.nnz
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Records × `classes_`. For single labels, a row adds up to 1."""
        scores = self._scored(X)[0].toarray()
        if self._output != "single":
            return scores
        scores += PRIOR * self._priors
        return scores / scores.sum(1, keepdims=True)

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        if self._output == "single":
            return self.classes_[self.predict_proba(X).argmax(1)]
        assigned = self._scored(X)[1]
        if self._output == "lists":
            return [self.classes_[own].tolist() for own in each_row(assigned)]
        return assigned if self._output == "sparse" else assigned.toarray()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """As in all of scikit-learn: the share of records whose labels are exactly right."""
        found = self.predict(X)
        if self._output != "lists":
            return float(accuracy_score(y, found, sample_weight=sample_weight))
        exact = [set(ours) == set(theirs) for ours, theirs in zip(found, y, strict=True)]
        return float(np.average(exact, weights=sample_weight))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags

    def _learn_classes(self, y: Any) -> csr_array:
        """Records × classes. Also notes the classes, and the form in which to answer."""
        if y is None or isinstance(y, str):
            raise DataError("y must hold each record's label, list of labels or row of an indicator matrix.")
        if issparse(y) or is_indicator(y):
            labels = csr_array(y if issparse(y) else np.asarray(y), dtype=np.int64, copy=True)
            labels.eliminate_zeros()
            if (labels.data != 1).any():
                raise DataError("An indicator matrix holds only 0 and 1.")
            self._output, self.classes_ = "sparse" if issparse(y) else "dense", np.arange(labels.shape[1])
            return labels
        if getattr(y, "ndim", 1) == 2:
            y = np.asarray(y)[:, 0] if y.shape[1] == 1 else np.asarray(y)
        self._output = "lists" if all(isinstance(item, LISTS) for item in y) else "single"
        lists = list(y) if self._output == "lists" else [[item] for item in y]
        for place, own in enumerate(lists):
            for label in filter(is_no_label, own):
                raise DataError(
                    f"y holds {label!r} at position {place}. "
                    "It must be all labels or all lists of them: text or whole numbers, without gaps."
                )
        binariser = MultiLabelBinarizer(sparse_output=True)
        labels = csr_array(binariser.fit_transform(lists))
        self.classes_ = np.array(binariser.classes_.tolist())
        return labels

    def _scored(self, X: Any) -> tuple[csr_array, csr_array]:
        """Records × classes: the probabilities, and the model's decisions."""
        check_is_fitted(self)
        rows, kind = read_x(X)
        if kind != self._kind:
            raise DataError(f"The classifier was fitted to {self._kind}, but X is {kind}.")
        model = self.model_
        ranked = map(model.rank, batches(readers.read(rows, model.schema, role="suggest")))
        classes, scores = map(np.concatenate, zip(*ranked, strict=True))

        def spread(values: np.ndarray, kept: np.ndarray) -> csr_array:
            cells = kept.nonzero()[0], self._columns[classes[kept]]
            return csr_array((values[kept], cells), (len(classes), len(self.classes_)))

        assigned = model.rule.assign(classes, scores)
        return spread(scores.astype(float), classes >= 0), spread(assigned.astype(int), assigned)


def _refuse_labels_as_input(records: list[Record], labels: csr_array) -> None:
    """Indexed records hold their classes, and a model given every field would only copy them."""
    rows = [record.terms | {name: [text] for name, text in record.text.items()} for record in records]
    for name in rows[0]:
        own = csr_array(MultiLabelBinarizer(sparse_output=True).fit_transform([row[name] for row in rows]))
        used = labels[:, np.unique(labels.indices)]
        if own.shape == used.shape and not (own != used).nnz:
            raise DataError(f'The field "{name}" of X is y itself. Name the inputs with terms= or text=.')


def _names(classes: np.ndarray, schema: Schema) -> np.ndarray:
    """A label is its own name, which helps the model, unless two would then count as one."""
    names = list(map(str, classes))
    keys = {schema.key(TARGET, name) for name in names} - {""}
    return np.array(names if len(keys) == len(names) else list(map(str, range(len(names)))), dtype=object)

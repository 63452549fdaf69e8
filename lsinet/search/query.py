"""What every method starts from, and what it hands back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from torch import Tensor

from lsinet.errors import ConfigError, InputError
from lsinet.model import Model
from lsinet.model.store import whole_terms
from lsinet.nn.lsi import unit_length
from lsinet.records import Record, clean
from lsinet.vocabulary import fold

NOTHING = 1e-6  # a score up to this is rounding noise
Hit = dict[str, Any]


@dataclass
class Query:
    vector: Tensor  # in the LSI space, of unit length or zero
    terms: csr_array  # one row, like those of the store
    own_row: int | None = None  # in the store; a record is no answer to itself

    @classmethod
    def of(cls, model: Model, record: Record | None, like: str | None) -> "Query":
        classifier, store = model.classifier, model.store
        if record:
            weights = model.vectoriser([record]).terms
            return cls(unit_length(classifier.lsi(weights))[0], whole_terms(weights, model.vectoriser.tfidf))
        row = row_of(model, like or "")
        return cls(classifier.knn.keys[store.keys[row]], store.terms[[row]], row)


def check(record: Record | None, like: str | None, limit: int) -> None:
    if (record is None) == (like is None):
        raise ConfigError("Search either for descriptors and words, or for records like one id.")
    if limit < 1:
        raise ConfigError("The limit must be 1 or more.")


def row_of(model: Model, wanted: str) -> int:
    """The first record with this id. Its own spelling outranks one that differs in letter case."""
    ids, wanted = model.store.ids, clean(wanted)
    try:
        return ids.index(wanted) if wanted in ids else list(map(fold, ids)).index(fold(wanted))
    except ValueError:
        raise InputError(
            f'The model has no record with the id "{wanted}". Its first is "{ids[0]}".'
        ) from None


def best(scores: np.ndarray, limit: int) -> np.ndarray:
    """The positions of the highest positive scores, best first. Of equal ones, the earlier come first."""
    rows = np.flatnonzero(scores > NOTHING)
    if len(rows) > limit:
        rows = rows[scores[rows] >= np.partition(scores[rows], -limit)[-limit]]
    return rows[np.argsort(-scores[rows], kind="stable")[:limit]]


def hits(scores: np.ndarray, ids: Sequence[str], titles: Sequence[str], limit: int) -> dict[int, Hit]:
    """The best first. They go by row, as ids may repeat."""
    return {
        row: {"id": ids[row], "title": titles[row], "score": round(min(1.0, float(scores[row])), 6)}
        for row in best(scores, limit).tolist()
    }

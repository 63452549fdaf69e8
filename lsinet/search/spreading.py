"""Spreading activation (Mandl, section 2), and Syu's variant with LSI factors as the nodes (section 4)."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array, diags_array

from lsinet.model import Model
from lsinet.search.query import Query, best

WINNERS = 15  # the records that pass their activation back

_links: WeakKeyDictionary[Model, csr_array] = WeakKeyDictionary()


def spread(links: Any, query: np.ndarray) -> np.ndarray:
    """Activation flows from the query's nodes to the records, back from those that win, and forth again.

    `links` is records × nodes, with rows of unit length. The query's nodes stay switched on, and a
    record keeps the highest activation that it reached, so an exact match stays first.
    """
    query = _unit(query)
    records = links @ query
    winners = best(records, WINNERS)
    nodes = _unit(query + _unit(records[winners] @ links[winners]))
    return np.maximum(records, links @ nodes)


def over_terms(model: Model, query: Query, limit: int) -> np.ndarray:
    """The nodes are whole descriptors and words, linked to records by their TF-IDF weights."""
    if model not in _links:
        weights = model.store.terms.astype(np.float32)
        _links[model] = diags_array(1 / np.sqrt(weights.power(2).sum(axis=1)).clip(min=1)) @ weights
    return spread(_links[model], query.terms.toarray()[0].astype(np.float32))


def over_factors(model: Model, query: Query, limit: int) -> np.ndarray:
    """The nodes are the LSI dimensions, linked to records by their coordinates."""
    return spread(model.classifier.knn.keys.cpu().numpy(), query.vector.cpu().numpy())[model.store.keys]


def _unit(activation: np.ndarray) -> np.ndarray:
    return activation / max(float(np.linalg.norm(activation)), 1e-12)

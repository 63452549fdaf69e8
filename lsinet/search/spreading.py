"""Spreading activation (Mandl, section 2), and Syu's variant with LSI factors as the nodes (section 4)."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array, diags_array

from lsinet.model import Model
from lsinet.search.query import Query, best

WINNERS = 20  # the records that pass their activation back
FEEDBACK = 1.0  # its weight against the query's own
ROUNDS = 1

_links: WeakKeyDictionary[Model, tuple[csr_array, csr_array]] = WeakKeyDictionary()


def spread(links: Any, query: np.ndarray) -> np.ndarray:
    """Activation flows from the query's nodes to the records, back from those that win, and forth again.

    `links` is records × nodes, with rows of unit length. The query's nodes stay switched on throughout.
    """
    query = _unit(query)
    records = links @ query
    for _ in range(ROUNDS):
        winners = best(records, WINNERS)
        records = links @ _unit(query + FEEDBACK * _unit(records[winners] @ links[winners]))
    return records


def over_terms(model: Model, query: Query, limit: int) -> np.ndarray:
    """The nodes are whole descriptors and words, linked to records by their TF-IDF weights."""
    stored, links = _links.get(model, (None, None))
    if stored is not model.store.terms:
        assert model.store.terms is not None
        weights = model.store.terms.astype(np.float32)
        links = diags_array(1 / np.sqrt(weights.power(2).sum(axis=1)).clip(min=1)) @ weights
        _links[model] = model.store.terms, links
    return spread(links, query.terms.toarray()[0].astype(np.float32))


def over_factors(model: Model, query: Query, limit: int) -> np.ndarray:
    """The nodes are the LSI dimensions, linked to records by their coordinates."""
    return spread(model.classifier.knn.keys.cpu().numpy(), query.vector.cpu().numpy())[model.store.keys]


def _unit(activation: np.ndarray) -> np.ndarray:
    return activation / max(float(np.linalg.norm(activation)), 1e-12)

"""The nearest records in the LSI space."""

import numpy as np

from lsinet.model import Model
from lsinet.search.query import Query


def scores(model: Model, query: Query, limit: int) -> np.ndarray:
    return (model.classifier.knn.keys @ query.vector).cpu().numpy()[model.store.keys]

"""Re-ranks the nearest records by the similarity that the COSIMIR network has learnt."""

import numpy as np

from lsinet.model import Model
from lsinet.nn.cosimir import Cosimir
from lsinet.search import cosine
from lsinet.search.query import Query, best

NEAREST = 100  # records that are re-ranked


def scores(model: Model, query: Query, limit: int) -> np.ndarray:
    keys, cosines = model.classifier.knn.keys, cosine.scores(model, query, limit)
    rows, found = best(cosines, max(NEAREST, limit + 1)), np.zeros_like(cosines)
    logits = Cosimir.of(model.similarity).to(keys.device)(query.vector[None], keys[model.store.keys[rows]])
    found[rows] = logits[0].sigmoid().cpu().numpy()
    return found

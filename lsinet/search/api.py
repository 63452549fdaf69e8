"""Search among the records that a model was trained on."""

import torch

from lsinet.errors import ConfigError
from lsinet.model import Model
from lsinet.records import Record
from lsinet.search import cosimir, cosine, spreading
from lsinet.search.query import Hit, Query, best, check, hits

# Each gives every record a score, which is 0 or less for those that it does not find.
METHODS = {
    "cosine": cosine.scores,
    "spreading": spreading.over_terms,
    "syu": spreading.over_factors,
    "cosimir": cosimir.scores,
}


def methods(model: Model) -> list[str]:
    """Those that this model offers, the default first. Factors beat terms only once they are trained."""
    default = "syu" if model.config.lsi.trainable and model.config.network.enabled else "spreading"
    offered = [name for name in METHODS if name != "cosimir" or model.similarity]
    return sorted(offered, key=lambda name: name != default)


def search(
    model: Model,
    record: Record | None = None,
    *,
    like: str | None = None,
    method: str | None = None,
    limit: int = 10,
) -> list[Hit]:
    """`id`, `title` and `score` of the best records, for one from `model.query` or `like` one id."""
    return list(hits_by_row(model, record, like, method, limit).values())


def hits_by_row(
    model: Model, record: Record | None, like: str | None, method: str | None, limit: int
) -> dict[int, Hit]:
    """As `search`, with each record's row in the model's store."""
    check(record, like, limit)
    offered = methods(model)
    if method == "cosimir" and method not in offered:
        raise ConfigError("This model has no COSIMIR network. Train it with --set search.cosimir=true.")
    if method and method not in offered:
        raise ConfigError(f'There is no search method "{method}". Choose one of: {", ".join(offered)}.')
    with torch.inference_mode():
        query = Query.of(model, record, like)
        scores = METHODS[method or offered[0]](model, query, limit)
    if query.own_row is not None:
        scores[query.own_row] = 0
    return hits(scores, model.store.ids, model.store.titles, limit)


def categories(model: Model, record: Record | None = None, *, like: str | None = None) -> dict[str, float]:
    """A query's five strongest dimensions, where they have names: that is, with context vectors."""
    if not (names := model.training.get("categories")):
        return {}
    vector = Query.of(model, record, like).vector.cpu().numpy()
    return {names[place]: float(vector[place]) for place in best(vector, 5)}

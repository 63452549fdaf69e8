"""The nearest training records and decided records that carry a suggested class."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from lsinet.features.ragged import indices_of
from lsinet.model.about import about, about_row
from lsinet.model.corrections import Corrections
from lsinet.nn.device import block_rows
from lsinet.records import Record

PRECEDENTS = 3


class Cosines(NamedTuple):
    """Of one record, in the LSI space."""

    indexed: np.ndarray  # with each key of the kNN head
    decided: np.ndarray  # with each of `Corrections.decisions`


def cosines_of(records: list[Record], corrections: Corrections) -> Iterator[Cosines]:
    keys = corrections.classifier.knn.keys
    for vectors in corrections.embed(records).split(block_rows(len(keys), keys.device)):
        decided = vectors @ corrections.vectors.T if corrections.decisions else vectors[:, :0]
        yield from map(Cosines, (vectors @ keys.T).cpu().numpy(), decided.cpu().numpy())


def precedents(number: int, cosines: Cosines, corrections: Corrections) -> list[dict[str, Any]]:
    """For the class with this number, nearest first."""
    store, places = corrections.store, corrections.by_class.get(number, [])
    found: list[tuple[float, Record, int | None]] = [
        (cosine, corrections.decisions[places[at]].record, None)
        for at, cosine in islice(_descending(cosines.decided[places]), PRECEDENTS)
    ]
    wanted = len(found) + PRECEDENTS
    if number < store.labels.shape[1]:
        rows = indices_of(store.by_class, number)
        for at, cosine in _descending(cosines.indexed[store.keys[rows]]):
            record = store.record(rows[at], corrections.vectoriser.classes)
            # An id may be a position in some file, so a decision overrules only if the input agrees too.
            namesakes = corrections.by_record.get((record.id, record.title), ())
            if all(abs(cosine - cosines.decided[place]) > 1e-3 for place in namesakes):
                found.append((cosine, record, rows[at]))
            if len(found) == wanted:
                break
    return [_shown(*one, corrections) for one in sorted(found, key=lambda one: -one[0])[:PRECEDENTS]]


def _shown(cosine: float, record: Record, row: int | None, corrections: Corrections) -> dict[str, Any]:
    """A decided record has no row in the store."""
    store, vectoriser = corrections.store, corrections.vectoriser
    found = {"id": record.id, "title": record.title, "cosine": round(min(max(cosine, -1), 1), 4)}
    if not record.title:
        schema = vectoriser.tfidf.schema
        found["about"] = about(record, schema) if row is None else about_row(row, store, vectoriser)
    return found | {"corrected": True} if row is None else found


def _descending(cosines: np.ndarray) -> Iterator[tuple[int, float]]:
    """Places and values, without a sort, as only the first few are wanted. It uses `cosines` up."""
    for _ in cosines:
        at = int(cosines.argmax())
        yield at, float(cosines[at])
        cosines[at] = -np.inf

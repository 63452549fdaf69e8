"""Query transformation, after Crestani and van Rijsbergen (Mandl, sections 2 and 4).

The model turns a query into classes, and so finds records that were never indexed in the query's scheme.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from lsinet import readers
from lsinet.errors import InputError
from lsinet.model import Model
from lsinet.records import Record
from lsinet.search.query import Hit, check, hits, row_of


class Collection:
    """Records that need carry only classes, in the model's target field. `data` is as for `Model.suggest`."""

    def __init__(self, model: Model, data: Any, **reading: Any) -> None:
        fields = replace(model.schema.fields, terms=(), text=())
        records = list(readers.read(data, replace(model.schema, fields=fields), **reading))
        self.model = model
        self.ids, self.titles = [one.id for one in records], [one.title for one in records]
        self.labels = model.classes.matrix([one.targets for one in records])[0]
        if not (self.labels.indices < len(model.classes.ids)).any():
            raise InputError(
                f'No record of the collection has one of the model\'s classes in "{fields.target}".'
            )
        self.lengths = np.sqrt(np.diff(self.labels.indptr).clip(min=1))

    def search(self, record: Record | None = None, *, like: str | None = None, limit: int = 10) -> list[Hit]:
        """As `lsinet.search.search`. The score is the cosine between the query's classes and a record's."""
        check(record, like, limit)
        wanted = np.zeros(self.labels.shape[1], np.float32)
        if record:
            classes, chances = self.model.rank([record])
            wanted[classes[classes >= 0]] = chances[classes >= 0]
        else:  # an indexed record needs no transforming
            wanted[self.model.store.labels[[row_of(self.model, like or "")]].indices] = 1
        scores = self.labels @ wanted / (self.lengths * max(float(np.linalg.norm(wanted)), 1e-12))
        return list(hits(scores, self.ids, self.titles, limit).values())

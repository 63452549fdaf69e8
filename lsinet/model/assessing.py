"""A model's rankings of indexed records, with all that their scores and the report need."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from lsinet.errors import InputError
from lsinet.evaluation.decision import rule_for_precision
from lsinet.evaluation.ranking import Ranking
from lsinet.evaluation.summary import Assessment
from lsinet.model.about import about
from lsinet.model.batching import batches
from lsinet.model.store import fingerprints
from lsinet.records import Record

if TYPE_CHECKING:
    from lsinet.model.model import Model


def assess(model: "Model", records: Iterable[Record] | None, precision: float) -> Assessment:
    """Without `records`, of the held-out ones."""
    store, class_ids, vote = model.store, model.classes.ids, model.vote
    examples, trained_on = model.classifier.counts[:, 0].cpu().numpy(), len(store)
    if records is None:
        ranking, rows = model.held_out, model.held_out_rows
        ids = [store.ids[row] for row in rows]
        titles = [store.titles[row] or model.about(row) for row in rows]
        in_training = np.zeros(len(rows), bool)
    else:
        ids, titles, targets, parts = [], [], [], []
        for batch in batches(record for record in records if record.targets):
            ids += [record.id for record in batch]
            titles += [record.title or about(record, model.schema) for record in batch]
            targets += [record.targets for record in batch]
            works = fingerprints(batch, model.schema)[1]
            parts.append((*vote.rank(batch), works, vote.corrections.works_among(batch)))
        if not parts:
            raise InputError(f'No record has a value in "{model.schema.fields.target}": nothing to score.')
        classes, scores, works, decided = map(np.concatenate, zip(*parts, strict=True))
        truth, class_ids = replace(model.classes, ids=vote.corrections.ids).matrix(targets)
        ranking, in_training = Ranking(classes, scores, truth), np.isin(works, store.works) | decided
    return Assessment(
        ranking,
        ids,
        titles,
        in_training,
        class_ids,
        np.pad(examples, (0, len(class_ids) - len(examples))),
        trained_on,
        model.schema,
        model.rule,
        precision,
        rule_for_precision(model.held_out, precision),
    )

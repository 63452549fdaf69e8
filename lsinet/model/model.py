"""A trained model: suggest, evaluate, save, load."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lsinet import readers
from lsinet.config import Config
from lsinet.errors import ConfigError, InputError, ModelError
from lsinet.evaluation.decision import Rule, rule_for_precision
from lsinet.evaluation.ranking import Ranking
from lsinet.evaluation.summary import Assessment
from lsinet.features.classes import Classes
from lsinet.features.terms import descriptor_term
from lsinet.features.vectoriser import Vectoriser
from lsinet.memory import no_cycle_collection
from lsinet.model import folder, saving
from lsinet.model.about import about_row
from lsinet.model.assessing import assess
from lsinet.model.batching import batches
from lsinet.model.corrections import Corrections
from lsinet.model.decisions import Decision, DecisionLog
from lsinet.model.reasons import explained
from lsinet.model.store import Store
from lsinet.model.voting import Vote
from lsinet.nn.classifier import Classifier
from lsinet.records import Record, clean
from lsinet.schema import Schema
from lsinet.suggestions import NOTHING_KNOWN, Result, Suggestion

log = logging.getLogger("lsinet")


@dataclass(eq=False, repr=False)
class Model:
    """`data` is a path, several paths, dicts or a data frame; `reading` overrides how files are read."""

    schema: Schema
    vectoriser: Vectoriser
    classifier: Classifier
    store: Store
    rule: Rule
    held_out: Ranking
    held_out_rows: np.ndarray  # in the store
    training: dict[str, Any]  # facts about the run
    similarity: dict[str, torch.Tensor]  # the weights of the COSIMIR network, if one was trained

    def __post_init__(self) -> None:
        self._log: DecisionLog | None = None  # once the model has a folder
        self._vote = self._undecided()

    @property
    def vote(self) -> Vote:
        """By people's decisions as they stand now, whichever process wrote them."""
        vote = self._vote
        if self._log and (fresh := vote.corrections.refreshed(self._log)) is not vote.corrections:
            vote = self._vote = Vote(fresh)
        return vote

    @property
    def corrections(self) -> Corrections:
        return self.vote.corrections

    @property
    def decisions(self) -> DecisionLog:
        if not self._log:
            raise ModelError("Corrections are kept in the model's folder, so save the model first.")
        return self._log

    @property
    def config(self) -> Config:
        return self.classifier.config

    @property
    def classes(self) -> Classes:
        return self.vectoriser.classes

    def suggest(
        self,
        data: Any,
        limit: int = 10,
        threshold: float | None = None,
        precision: float | None = None,
        explain: bool = False,
        **reading: Any,
    ) -> list[dict[str, Any]]:
        """One dict for each record, as `lsinet suggest` prints them."""
        records = readers.read(data, self.schema, role="suggest", **reading)
        with no_cycle_collection():
            return [one.to_dict() for _, one in self.results(records, limit, threshold, precision, explain)]

    def learn(self, data: Any, **reading: Any) -> int:
        """Keep indexed records as decisions, all or none, and return how many. They count at once."""
        records = list(readers.read(data, self.schema, role="suggest", **reading))
        usable = [Decision(record, self.schema) for record in records if record.targets and record.has_input]
        lack = f'some input and a class in "{self.schema.fields.target}"'
        if not usable:
            raise InputError(f"There is nothing to learn: no record has {lack}.")
        if len(usable) < len(records):
            log.warning(
                "Left out %d of %d records: each needs %s.", len(records) - len(usable), len(records), lack
            )
        return len(self.decisions.add(usable))

    def query(self, terms: Iterable[str] = (), text: str = "") -> Record:
        """One record from loose descriptors and text. A descriptor goes to every field that knows it."""
        schema, record = self.schema, Record("query", text={"query": clean(text)})
        columns = self.vectoriser.tfidf.columns
        for term in filter(None, map(clean, [terms] if isinstance(terms, str) else terms)):
            found = [(field, value) for field in schema.fields.terms for value in schema.resolve(field, term)]
            known = [one for one in found if descriptor_term(schema, *one) in columns or schema.names(*one)]
            for field, value in known or found[:1]:
                values = record.terms.setdefault(field, [])
                if all(schema.key(field, value) != schema.key(field, other) for other in values):
                    values.append(value)
            if not found:  # the model was trained on text alone
                record.text["query"] += f" {term}"
        return record

    def results(
        self,
        records: Iterable[Record],
        limit: int = 10,
        threshold: float | None = None,
        precision: float | None = None,
        explain: bool = False,
    ) -> Iterator[tuple[Record, Result]]:
        """Streams: memory does not grow with the input."""
        if limit < 1:
            raise ConfigError("The limit must be 1 or more.")
        rule, vote = self.rule_for(threshold, precision), self.vote
        results = self._results(records, limit, rule, vote)
        yield from explained(results, vote) if explain else results

    def _results(
        self, records: Iterable[Record], limit: int, rule: Rule, vote: Vote
    ) -> Iterator[tuple[Record, Result]]:
        ids, label = vote.corrections.ids, cache(self.classes.label)
        for batch in batches(records):
            classes, scores = (part[:, :limit] for part in vote.rank(batch))
            rows = (
                classes.tolist(),
                scores.astype(float).round(6).tolist(),
                rule.assign(classes, scores).tolist(),
            )
            for record, *row in zip(batch, *rows, strict=True):
                found = [
                    Suggestion(ids[number], label(ids[number]), score, assigned)
                    for number, score, assigned in zip(*row, strict=True)
                    if number >= 0
                ]
                result = Result(record.id, found, None if found else NOTHING_KNOWN)
                vote.corrections.mark(record, result)
                yield record, result

    def rank(self, records: Sequence[Record]) -> tuple[np.ndarray, np.ndarray]:
        """Class numbers (padded with -1) and probabilities, best first, as trained: without corrections."""
        return self._undecided().rank(records)

    def about(self, row: int) -> str:
        """A line that stands for a training record without a title."""
        return about_row(row, self.store, self.vectoriser)

    def rule_for(self, threshold: float | None = None, precision: float | None = None) -> Rule:
        """The model's own rule, a plain threshold, or the one that reaches a precision."""
        if threshold is not None and precision is not None:
            raise ConfigError("Give a threshold or a precision, not both.")
        if not all(value is None or 0 <= value <= 1 for value in (threshold, precision)):
            raise ConfigError("A threshold or precision lies between 0 and 1.")
        if precision is None:
            return self.rule if threshold is None else Rule(threshold)
        rule = rule_for_precision(self.held_out, precision)
        if rule.threshold > 1:
            log.warning(
                "No threshold reaches precision %g on the held-out records: nothing is assigned.", precision
            )
        return rule

    def evaluate(self, data: Any = None, precision: float = 0.9, **reading: Any) -> dict[str, Any]:
        """Scores on the records that have a target; without `data`, on the held-out training records."""
        return self.assess(data, precision, **reading).summary()

    def assess(self, data: Any = None, precision: float = 0.9, **reading: Any) -> Assessment:
        """`data` gets what `suggest` would answer, so corrections count."""
        return assess(self, None if data is None else readers.read(data, self.schema, **reading), precision)

    def info(self) -> dict[str, Any]:
        terms, dimensions = self.classifier.lsi.basis.shape
        network = self.config.network
        layers = [network.hidden] * bool(network.hidden) + [self.classes.trained] if network.enabled else []
        return {
            "format": folder.FORMAT,
            **self.training,
            "fields": asdict(self.schema.fields),
            "records": len(self.store),
            "terms": terms,
            "dimensions": dimensions,
            "layers": [terms, dimensions, *layers],
            "classes": self.classes.trained,
            "classes_by_name_only": len(self.classes.ids) - self.classes.trained,
            "corrected_records": len(self.corrections.decisions),
            "rule": asdict(self.rule),
            "settings": self.config.flat(),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """A copy takes its corrections along. They go first, so the model never loads without them."""
        with folder.writing(Path(path)):
            if self._log:
                DecisionLog(Path(path), self.schema).copy_from(self._log)
            saving.save(self, Path(path))
        self._keep_decisions_in(Path(path))

    def _keep_decisions_in(self, place: Path) -> None:
        self._log = DecisionLog(place.absolute(), self.schema)
        self._vote = self._undecided(self.training.get("corrected", ""))

    def _undecided(self, trained_until: str = "") -> Vote:
        """The vote before any decision is read."""
        return Vote(Corrections(self.vectoriser, self.classifier, self.store, trained_until))

    @classmethod
    def from_folder(cls, place: Path, contents: folder.Contents, device: str) -> "Model":
        model = saving.load(cls, contents, device)
        model._keep_decisions_in(place)
        return model

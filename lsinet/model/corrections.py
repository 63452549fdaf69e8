"""People's decisions as a model sees them: with their vectors, class numbers and indexes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from lsinet.features.vectoriser import Vectoriser
from lsinet.model.decisions import Decision, DecisionLog, Standing, for_decisions
from lsinet.model.identity import Identity
from lsinet.model.store import Store
from lsinet.nn.classifier import Classifier
from lsinet.nn.lsi import unit_length
from lsinet.nn.sparse import Rows
from lsinet.readers.values import Identifiers
from lsinet.records import Record
from lsinet.schema import Schema
from lsinet.suggestions import Result, Suggestion


@dataclass(eq=False)
class Corrections:
    """The log as it was at one revision. It is replaced and never changed, so threads may share it."""

    vectoriser: Vectoriser
    classifier: Classifier
    store: Store
    trained_until: str = ""  # the model was trained on the decisions up to this date
    revision: tuple[int, int] = (0, 0)
    # Every decision and its vector, overruled ones too, by number and date.
    known: dict[tuple[int, str], tuple[Decision, np.ndarray]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        classes = self.vectoriser.classes
        self.decided = Standing(decision for decision, _ in self.known.values())
        self.decisions = list(self.decided.last.values())
        self.by_input: dict[bytes, list[Decision]] = {}  # oldest first
        for decision in self.decisions:
            self.by_input.setdefault(decision.identity.digest, []).append(decision)
        self.new: dict[str, str] = {}  # the classes that the model lacks, by key
        for name in {name: None for decision in self.decisions for name in decision.record.targets}:
            if classes.key(name) not in classes.numbers:
                self.new.setdefault(classes.key(name), name)
        self.ids = classes.ids + list(self.new.values()) if self.new else classes.ids
        self._numbers: dict[str, int] = {}

    def refreshed(self, log: DecisionLog) -> "Corrections":
        """Only decisions that are new are read and embedded."""
        if (revision := log.revision()) == self.revision:
            return self
        # One that came in just now must wait: were it undone, the revision would be this one again.
        dates, known = [date for date in log.dates() if date[0] <= revision[1]], dict(self.known)
        first = min((date[0] for date in dates if date not in known), default=0)
        if new := log.read(first) if first else []:
            vectors = self.embed([decision.record for decision in new]).cpu().numpy()
            known |= {(one.number, one.made): (one, row) for one, row in zip(new, vectors, strict=True)}
        known = {date: known[date] for date in dates if date in known}
        return replace(self, revision=revision, known=known)

    @torch.no_grad()
    def embed(self, records: Sequence[Record]) -> Tensor:
        return unit_length(self.classifier.lsi(Rows.of(self.vectoriser(records).terms)))

    @cached_property
    def vectors(self) -> Tensor:  # decisions × dimensions
        vectors = [self.known[decision.number, decision.made][1] for decision in self.decisions]
        return torch.as_tensor(np.array(vectors), device=self.classifier.knn.device)

    @cached_property
    def by_class(self) -> dict[int, list[int]]:
        """Places in `decisions`, by the number of a class that they accept."""
        found: dict[int, list[int]] = {}
        for place, decision in enumerate(self.decisions):
            for number in set(map(self.number, decision.record.targets)):
                found.setdefault(number, []).append(place)
        return found

    @cached_property
    def by_record(self) -> dict[tuple[str, str], list[int]]:
        """Places in `decisions`, by id and title."""
        found: dict[tuple[str, str], list[int]] = {}
        for place, decision in enumerate(self.decisions):
            found.setdefault((decision.record.id, decision.record.title), []).append(place)
        return found

    def identity(self, record: Record) -> Identity:
        return Identity.of(record, self.vectoriser.classes.schema)

    def on(self, record: Record) -> Decision | None:
        """What a person decided on this very record."""
        return self.decided.on(self.identity(record)) if self.decisions else None

    def mark(self, record: Record, result: Result) -> None:
        """On a decided record the person assigns, not the model's rule."""
        if decision := self.on(record):
            ids = [self.ids[self.number(name)] for name in decision.record.targets]
            label = self.vectoriser.classes.label
            result.accepted = [Suggestion(id, label(id), 1.0, True, accepted=True) for id in ids]
            result.rejected = decision.rejected
            for suggestion in result.suggestions:
                suggestion.assigned = suggestion.accepted = suggestion.id in ids

    def works_among(self, records: Sequence[Record]) -> np.ndarray:
        """Whether each record has the title and input of a decided one."""
        works = {identity.work for identity in self.decided.last}
        return np.array([bool(works) and self.identity(record).work in works for record in records])

    def spelt(self, values: Iterable[str]) -> list[str]:
        """What a person's classes count as, each once, and spelt as the model does where it has them."""
        classes = self.vectoriser.classes
        schema = self._schema
        names = Identifiers(schema, schema.fields.target or "", is_target=True).read(list(values))
        known = (classes.numbers.get(classes.key(name)) for name in names)
        return [
            self.new.get(classes.key(name), name) if number is None else classes.ids[number]
            for name, number in zip(names, known, strict=True)
        ]

    @cached_property
    def _schema(self) -> Schema:
        return for_decisions(self.vectoriser.classes.schema)

    def number(self, name: str) -> int:
        """A class's place in `ids`, or -1."""
        if name not in self._numbers:
            classes = self.vectoriser.classes
            key = classes.key(name)
            new = key in self.new
            self._numbers[name] = (
                self.ids.index(self.new[key], len(classes.ids)) if new else classes.numbers.get(key, -1)
            )
        return self._numbers[name]

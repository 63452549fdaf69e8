"""Corrections count at once: decided records vote beside the training records, by cosine in the LSI space."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from lsinet.features.vectoriser import Vectoriser
from lsinet.model.decisions import Decision, DecisionLog, Identity, identity, standing
from lsinet.nn.classifier import Classifier, Inputs
from lsinet.nn.knn import SHARPNESS
from lsinet.nn.lsi import unit_length
from lsinet.nn.neighbours import nearest
from lsinet.nn.sparse import Rows
from lsinet.readers.values import Identifiers
from lsinet.records import Record
from lsinet.suggestions import Result, Suggestion

SAME_INPUT = 0.99  # how sure a decision is for another record with the very same descriptors and text
FAINT = 0.0005  # a smaller share of the vote is not counted
UNTRAINED = 0.1  # of the nearest training record's weight: see `_outvoted`
Scores = dict[int, float]  # by class number


@dataclass(eq=False)
class Corrections:
    """The log as it was at one revision. It is replaced and never changed, so threads may share it."""

    vectoriser: Vectoriser
    classifier: Classifier
    trained_until: str = ""  # the model was trained on the decisions up to this date
    revision: tuple[int, int] = (0, 0)
    known: dict[tuple[int, str], tuple[Decision, np.ndarray]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        classes = self.vectoriser.classes
        self.decided = standing(decision for decision, _ in self.known.values())
        self.decisions = list(self.decided.values())
        self.by_input: dict[bytes, list[Decision]] = {}  # oldest first
        for decision in self.decisions:
            self.by_input.setdefault(decision.identity[2], []).append(decision)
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
        dates, known = log.dates(), dict(self.known)
        first = min((date[0] for date in dates if date not in known), default=0)
        if new := log.read(first) if first else []:
            vectors = self.embed(self.vectoriser([decision.record for decision in new])).cpu().numpy()
            known |= {(one.number, one.made): (one, row) for one, row in zip(new, vectors, strict=True)}
        known = {date: known[date] for date in dates if date in known}
        return Corrections(self.vectoriser, self.classifier, self.trained_until, revision, known)

    @torch.no_grad()
    def embed(self, inputs: Inputs) -> Tensor:
        return unit_length(self.classifier.lsi(Rows.of(inputs.terms)))

    @cached_property
    def keys(self) -> Tensor:  # decisions × dimensions
        vectors = [self.known[decision.number, decision.made][1] for decision in self.decisions]
        return torch.as_tensor(np.array(vectors), device=self.classifier.knn.keys.device)

    def identity(self, record: Record) -> Identity:
        return identity(record, self.vectoriser.classes.schema)

    def on(self, record: Record) -> Decision | None:
        """What a person decided on this very record."""
        return self.decided.get(self.identity(record)) if self.decided else None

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
        works = {key[1:] for key in self.decided}
        return np.array([bool(works) and self.identity(record)[1:] in works for record in records])

    def spelt(self, values: Iterable[str]) -> list[str]:
        """What a person's classes count as, each once, and spelt as the model does where it has them."""
        classes = self.vectoriser.classes
        names = Identifiers(classes.schema, classes.schema.fields.target or "", True).read(list(values), None)
        known = (classes.numbers.get(classes.key(name)) for name in names)
        return [
            self.new.get(classes.key(name), name) if number is None else classes.ids[number]
            for name, number in zip(names, known, strict=True)
        ]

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

    def rank(self, records: Sequence[Record]) -> tuple[np.ndarray, np.ndarray]:
        """As `Model.rank`, once the decisions have voted. The class numbers are places in `ids`."""
        with torch.inference_mode():
            inputs = self.vectoriser(records)
            classes, scores = (part.cpu().numpy() for part in self.classifier(inputs))
            if not self.decisions:
                return classes, scores
            votes = self._votes(inputs)
            width = classes.shape[1] + max(len(decision.record.targets) for decision in self.decisions)
            ranked = np.full((len(records), width), -1), np.zeros((len(records), width), scores.dtype)
            for row, (record, (voters, lead)) in enumerate(zip(records, votes, strict=True)):
                found = dict(zip(classes[row].tolist(), scores[row].tolist(), strict=True))
                key = self.identity(record)
                if key in self.decided:
                    found = self._overruled(found, [self.decided[key]], 1.0)
                elif key[2] in self.by_input:
                    found = self._overruled(found, self.by_input[key[2]], SAME_INPUT)
                elif voters:
                    found = self._outvoted(found, voters, lead)
                found.pop(-1, None)
                best = sorted(found, key=found.__getitem__, reverse=True)[:width]
                ranked[0][row, : len(best)], ranked[1][row, : len(best)] = best, [found[n] for n in best]
        return ranked

    def _votes(self, inputs: Inputs) -> Iterator[tuple[list[tuple[Decision, float]], float]]:
        """For each record: near decisions with their weights, and the nearest training record's weight.

        The weights are the kNN head's, exp(SHARPNESS × cosine), over the training neighbours' total.
        """
        vectors, knn = self.embed(inputs), self.classifier.knn
        rivals = knn.neighbours(vectors)[0] * SHARPNESS
        cosines, near = nearest(vectors, self.keys, knn.config.neighbours)
        total = rivals.logsumexp(1, keepdim=True)
        weights = (cosines * SHARPNESS - total).exp() * (cosines > 0)
        leads = (rivals[:, 0] - total[:, 0]).exp()
        for numbers, row, lead in zip(near.tolist(), weights.tolist(), leads.tolist(), strict=True):
            voters = ((self.decisions[number], weight) for number, weight in zip(numbers, row, strict=True))
            yield [(one, weight) for one, weight in voters if weight > FAINT], lead

    def _is_news(self, decision: Decision) -> bool:
        """What the model was trained on has its vote already."""
        return decision.made > self.trained_until or not decision.record.targets

    def _overruled(self, scores: Scores, decisions: list[Decision], sure: float) -> Scores:
        """The last decision's classes come first, as sure as the decisions agree on them.

        Different works may have the same input, such as the title "Annual report".
        """
        last, complete = decisions[-1], [one.record.targets for one in decisions if one.record.targets]
        uses = Counter(self.number(name) for targets in complete for name in targets)
        shares = {number: sure * count / len(complete) for number, count in uses.items()}
        accepted = {number: shares[number] for number in map(self.number, last.record.targets)}
        wrong = scores if accepted else set(map(self.number, last.rejected))
        rest = {n: score * (1 - SAME_INPUT if n in wrong else 1) for n, score in scores.items()}
        if accepted:
            lowest = min(accepted.values())
            rest = {number: min(score, lowest) for number, score in (rest | shares).items()}
        return accepted | {number: score for number, score in rest.items() if number not in accepted}

    def _outvoted(self, scores: Scores, voters: list[tuple[Decision, float]], lead: float) -> Scores:
        """The model's probability and the decisions' yes or no, averaged by weight.

        The model weighs 1, as all its neighbours together do. Those were indexed before people brought in
        a class, so their lacking it says little, and against a vote for it the model weighs far less.
        """
        yes, no = defaultdict[int, float](float), defaultdict[int, float](float)
        for decision, weight in voters:
            for number in map(self.number, decision.record.targets or decision.rejected):
                if self._is_news(decision) or self._is_brought_in(number):
                    (yes if decision.record.targets else no)[number] += weight
        complete = [(weight, self._is_news(one)) for one, weight in voters if one.record.targets]
        everyone, news = sum(weight for weight, _ in complete), sum(w for w, is_news in complete if is_news)
        found = {}
        for number in scores | yes:
            own, others = (
                (lead * UNTRAINED, everyone) if yes[number] and self._is_brought_in(number) else (1, news)
            )
            found[number] = (own * scores.get(number, 0) + yes[number]) / (own + others + no[number])
        return found

    def _is_brought_in(self, number: int) -> bool:
        """Whether no record carries the class but decided ones."""
        return number >= self.vectoriser.classes.trained or number in self._learnt_from_decisions

    @cached_property
    def _learnt_from_decisions(self) -> set[int]:
        trained_on = (decision for decision, _ in self.known.values() if not self._is_news(decision))
        uses = Counter(self.number(name) for decision in trained_on for name in decision.record.targets)
        records = self.classifier.counts[:, 0].tolist()
        return {
            number for number, count in uses.items() if number < len(records) and count >= records[number]
        }

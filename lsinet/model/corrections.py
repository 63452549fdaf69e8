"""Corrections count at once: decided records vote beside the training records, by cosine in the LSI space."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lsinet.features.terms import WORD, descriptor_term
from lsinet.features.vectoriser import Vectoriser
from lsinet.features.words import words
from lsinet.model.decisions import Decision, DecisionLog, Identity, identity, standing
from lsinet.model.store import Store
from lsinet.nn.classifier import Classifier, Inputs, Place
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
DECISION = 3  # training records that a decision counts as, among those with its input
ALIKE = 0.9999  # from this cosine on, two inputs are one to the model
Scores = dict[int, float]  # by class number
Voters = list[tuple[Decision, float]]  # with their weights


class Ballot(NamedTuple):
    """A record's near decisions, and what the training records put against them."""

    voters: Voters
    lead: float  # the weight of the weightiest training neighbour
    twins: int  # the kNN head's key for the very same input, or -1


@dataclass(eq=False)
class Corrections:
    """The log as it was at one revision. It is replaced and never changed, so threads may share it."""

    vectoriser: Vectoriser
    classifier: Classifier
    store: Store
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
        self._twins: dict[int, int] = {-1: 0}  # how many training records of a key nobody has corrected
        self._wordings: dict[Decision, dict[str, float]] = {}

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
        return replace(self, revision=revision, known=known)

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
            place = self.classifier.place(inputs)
            classes, scores = (part.cpu().numpy() for part in self.classifier(inputs, place))
            if not self.decisions:
                return classes, scores
            width = classes.shape[1] + self._most_classes
            ranked = np.full((len(records), width), -1), np.zeros((len(records), width), scores.dtype)
            for row, (record, ballot) in enumerate(zip(records, self._ballots(place), strict=True)):
                found = dict(zip(classes[row].tolist(), scores[row].tolist(), strict=True))
                key = self.identity(record)
                if key in self.decided:
                    found = self._overruled(found, [self.decided[key]], 1.0)
                elif key[2] in self.by_input:
                    found = self._beside_twins(found, self.by_input[key[2]], ballot.twins)
                elif ballot.voters:
                    found = self._outvoted(found, self._capped(record, ballot.voters), ballot.lead)
                found.pop(-1, None)
                best = sorted(found, key=found.__getitem__, reverse=True)[:width]
                ranked[0][row, : len(best)], ranked[1][row, : len(best)] = best, [found[n] for n in best]
        return ranked

    @cached_property
    def _most_classes(self) -> int:
        return max(len(decision.record.targets) for decision in self.decisions)

    def _ballots(self, place: Place) -> Iterator[Ballot]:
        """The weights are the kNN head's, exp(SHARPNESS × cosine), over the training neighbours' total."""
        vectors, knn = unit_length(place.vectors), self.classifier.knn
        closeness, keys = place.near or knn.neighbours(vectors)
        rivals = closeness * SHARPNESS + self._key_sizes[keys].log()
        cosines, near = nearest(vectors, self.keys, knn.config.neighbours)
        total = rivals.logsumexp(1, keepdim=True)
        weights = (cosines * SHARPNESS - total).exp() * (cosines > 0)
        leads = (rivals.amax(1) - total[:, 0]).exp().tolist()
        twins = keys[:, 0].masked_fill(closeness[:, 0] < ALIKE, -1).tolist()
        for row, (numbers, own) in enumerate(zip(near.tolist(), weights.tolist(), strict=True)):
            voters = [(self.decisions[n], w) for n, w in zip(numbers, own, strict=True) if w > FAINT]
            yield Ballot(voters, leads[row], twins[row])

    def _capped(self, record: Record, voters: Voters) -> Voters:
        """Far from all training records, one decision would rule every title that shares a "the" with it.

        So it weighs at most the squared odds of the cosine between the two records' descriptors and words.
        """
        own, capped = self._wording(record), []
        for decision, weight in voters:
            if decision not in self._wordings:
                self._wordings[decision] = self._wording(decision.record)
            other = self._wordings[decision]
            shared = min(math.fsum(own[term] * other[term] for term in own.keys() & other.keys()), ALIKE)
            capped.append((decision, min(weight, (shared / (1 - shared)) ** 2)))
        return [(decision, weight) for decision, weight in capped if weight > FAINT]

    def _wording(self, record: Record) -> dict[str, float]:
        """IDF at unit length. What the model has never seen tells records apart as its rarest terms do."""
        tfidf, rarest = self.vectoriser.tfidf, self._rarest
        terms = {descriptor_term(tfidf.schema, name, v) for name in record.terms for v in record.terms[name]}
        terms |= {WORD + word for text in record.text.values() for word in words(text)}
        idf = {term: float(tfidf.idf[at]) if (at := tfidf.columns[term]) >= 0 else rarest for term in terms}
        length = math.hypot(*idf.values()) or 1
        return {term: value / length for term, value in idf.items()}

    @cached_property
    def _rarest(self) -> float:
        return float(self.vectoriser.tfidf.idf.max(initial=1))

    @cached_property
    def _key_sizes(self) -> Tensor:  # the training records of each key of the kNN head
        return torch.as_tensor(np.bincount(self.store.keys), dtype=torch.float32, device=self.keys.device)

    def _beside_twins(self, scores: Scores, decisions: list[Decision], key: int) -> Scores:
        """Decisions on other records with this input share the say with the training records that have it."""
        if key not in self._twins:
            store, decided = self.store, {identity[:2] for identity in self.decided}
            rows = np.flatnonzero(store.keys == key).tolist()
            self._twins[key] = sum((store.ids[row], store.titles[row]) not in decided for row in rows)
        share = 1 / (1 + self._twins[key] / (DECISION * len(decisions)))
        overruled = self._overruled(scores, decisions, SAME_INPUT)
        return {n: share * score + (1 - share) * scores.get(n, 0) for n, score in overruled.items()}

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

    def _outvoted(self, scores: Scores, voters: Voters, lead: float) -> Scores:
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

"""Corrections count at once: decided records vote beside the training records, by cosine in the LSI space."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lsinet.features.terms import WORD, descriptor_term
from lsinet.features.words import words
from lsinet.model.corrections import Corrections
from lsinet.model.decisions import Decision, Standing
from lsinet.nn.classifier import Place
from lsinet.nn.knn import SHARPNESS
from lsinet.nn.lsi import unit_length
from lsinet.nn.neighbours import nearest
from lsinet.records import Record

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


class Vote:
    """The model's ranking, changed by the decisions of one revision of the log."""

    def __init__(self, corrections: Corrections) -> None:
        self.corrections = corrections
        self.vectoriser, self.classifier = corrections.vectoriser, corrections.classifier
        self._twins: dict[int, int] = {-1: 0}  # how many training records of a key nobody has corrected
        self._wordings: dict[Decision, dict[str, float]] = {}

    def rank(self, records: Sequence[Record]) -> tuple[np.ndarray, np.ndarray]:
        """As `Model.rank`, once the decisions have voted. Class numbers are places in `corrections.ids`."""
        corrections = self.corrections
        with torch.inference_mode():
            inputs = self.vectoriser(records)
            place = self.classifier.place(inputs)
            classes, scores = (part.cpu().numpy() for part in self.classifier(inputs, place))
            if not corrections.decisions:
                return classes, scores
            width = classes.shape[1] + self._most_classes
            ranked = np.full((len(records), width), -1), np.zeros((len(records), width), scores.dtype)
            for row, (record, ballot) in enumerate(zip(records, self._ballots(place), strict=True)):
                found = dict(zip(classes[row].tolist(), scores[row].tolist(), strict=True))
                identity = corrections.identity(record)
                if decision := corrections.decided.on(identity):
                    found = self._overruled(found, [decision], 1.0)
                elif same_input := corrections.by_input.get(identity.digest):
                    found = self._beside_twins(found, same_input, ballot.twins)
                elif ballot.voters:
                    found = self._outvoted(found, self._capped(record, ballot.voters), ballot.lead)
                found.pop(-1, None)
                best = sorted(found, key=found.__getitem__, reverse=True)[:width]
                ranked[0][row, : len(best)], ranked[1][row, : len(best)] = best, [found[n] for n in best]
        return ranked

    @cached_property
    def _most_classes(self) -> int:
        return max(len(decision.record.targets) for decision in self.corrections.decisions)

    def _ballots(self, place: Place) -> Iterator[Ballot]:
        """The weights are the kNN head's, exp(SHARPNESS × cosine), over the training neighbours' total."""
        vectors, knn = unit_length(place.vectors), self.classifier.knn
        closeness, keys = place.near or knn.neighbours(vectors)
        rivals = closeness * SHARPNESS + self._key_sizes[keys].log()
        cosines, near = nearest(vectors, self.corrections.vectors, knn.config.neighbours)
        total = rivals.logsumexp(1, keepdim=True)
        weights = (cosines * SHARPNESS - total).exp() * (cosines > 0)
        leads = (rivals.amax(1) - total[:, 0]).exp().tolist()
        twins = keys[:, 0].masked_fill(closeness[:, 0] < ALIKE, -1).tolist()
        decisions = self.corrections.decisions
        for row, (numbers, own) in enumerate(zip(near.tolist(), weights.tolist(), strict=True)):
            voters = [(decisions[n], w) for n, w in zip(numbers, own, strict=True) if w > FAINT]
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
        sizes = np.bincount(self.corrections.store.keys)
        return torch.as_tensor(sizes, dtype=torch.float32, device=self.classifier.knn.device)

    def _beside_twins(self, scores: Scores, decisions: list[Decision], key: int) -> Scores:
        """Decisions on other records with this input share the say with the training records that have it."""
        if key not in self._twins:
            store, decided = self.corrections.store, self.corrections.by_record
            rows = np.flatnonzero(store.keys == key).tolist()
            self._twins[key] = sum((store.ids[row], store.titles[row]) not in decided for row in rows)
        share = 1 / (1 + self._twins[key] / (DECISION * len(decisions)))
        overruled = self._overruled(scores, decisions, SAME_INPUT)
        return {n: share * score + (1 - share) * scores.get(n, 0) for n, score in overruled.items()}

    def _is_news(self, decision: Decision) -> bool:
        """What the model was trained on has its vote already."""
        return decision.made > self.corrections.trained_until or not decision.record.targets

    def _overruled(self, scores: Scores, decisions: list[Decision], sure: float) -> Scores:
        """The last decision's classes come first, as sure as the decisions agree on them.

        Different works may have the same input, such as the title "Annual report".
        """
        last, complete = decisions[-1], [one.record.targets for one in decisions if one.record.targets]
        number_of = self.corrections.number
        uses = Counter(number_of(name) for targets in complete for name in targets)
        shares = {number: sure * count / len(complete) for number, count in uses.items()}
        accepted = {number: shares[number] for number in map(number_of, last.record.targets)}
        wrong = scores if accepted else set(map(number_of, last.rejected))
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
            for number in map(self.corrections.number, decision.record.targets or decision.rejected):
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
        corrections = self.corrections
        earlier = (one for one, _ in corrections.known.values() if one.made <= corrections.trained_until)
        trained_on = Standing(earlier).last.values()
        uses = Counter(corrections.number(name) for one in trained_on for name in one.record.targets)
        records = self.classifier.counts[:, 0].tolist()
        return {
            number for number, count in uses.items() if number < len(records) and count >= records[number]
        }

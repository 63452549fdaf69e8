"""Why a class is suggested: what its score loses without each descriptor or word, and who else has it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
from scipy.sparse import csc_array

from lsinet.features.terms import DESCRIPTOR, KINDS, WORD
from lsinet.features.tokens import name_of
from lsinet.features.vectoriser import Vectoriser
from lsinet.features.words import words
from lsinet.model.corrections import Corrections
from lsinet.model.store import Store
from lsinet.records import Record
from lsinet.schema import Schema
from lsinet.suggestions import Suggestion

REASONS, PRECEDENTS = 5, 3
KEYWORDS = 8  # that stand for a text which the model does not keep
TRIALS = 128  # descriptors and words left out of one record, each in turn
TRIAL_TEXT = 2_000_000  # characters in all of a record's trials, so a long text gets fewer


@dataclass(eq=False)
class Reasons:
    store: Store
    vectoriser: Vectoriser

    def add(self, record: Record, suggestions: list[Suggestion], corrections: Corrections) -> None:
        """Fill in `because` and `precedents`. The scores come from the very pass that suggests."""
        trials = list(_trials(record, corrections))
        classes, scores = corrections.rank([record, *(without for _, without in trials)])
        vector = corrections.embed(corrections.vectoriser([record]))[0]
        indexed = (corrections.classifier.knn.keys @ vector).cpu().numpy()
        decided = (corrections.keys @ vector).tolist() if corrections.decisions else []
        for suggestion in suggestions:
            number = corrections.number(suggestion.id)
            whole, *less = (scores * (classes == number)).sum(1).tolist()
            drops = sorted(zip(less, (unit for unit, _ in trials), strict=True), key=lambda pair: pair[0])
            because = [unit | {"weight": round(whole - score, 6)} for score, unit in drops[:REASONS]]
            suggestion.because = [reason for reason in because if reason["weight"] > 0] or because[:1]
            suggestion.precedents = self._precedents(number, indexed, decided, corrections)

    def _precedents(
        self, number: int, indexed: np.ndarray, decided: list[float], corrections: Corrections
    ) -> list[dict[str, Any]]:
        """`indexed` and `decided` are the cosines of the kNN head's keys and of the decisions."""
        pairs = list(zip(decided, corrections.decisions, strict=True))
        found: list[tuple[float, Record, int | None]] = [
            (cosine, decision.record, None)
            for cosine, decision in pairs
            if number in map(corrections.number, decision.record.targets)
        ]
        overruled = defaultdict(list)  # an id may be a position in some file, so the input must agree too
        for cosine, decision in pairs:
            overruled[decision.identity[:2]].append(cosine)
        wanted = len(found) + PRECEDENTS
        if number < self._carriers.shape[1]:
            rows = self._carriers.indices[slice(*self._carriers.indptr[number : number + 2])]
            for row in rows[np.argsort(-indexed[self.store.keys[rows]], kind="stable")]:
                record = self.store.record(row, self.vectoriser.classes)
                cosine = float(indexed[self.store.keys[row]])
                if all(abs(cosine - other) > 1e-3 for other in overruled[record.id, record.title]):
                    found.append((cosine, record, row))
                if len(found) == wanted:
                    break
        return [self._precedent(*one) for one in sorted(found, key=lambda one: -one[0])[:PRECEDENTS]]

    def _precedent(self, cosine: float, record: Record, row: int | None) -> dict[str, Any]:
        """A decided record has no row in the store."""
        found = {"id": record.id, "title": record.title, "cosine": round(min(max(cosine, -1), 1), 4)}
        if not record.title:
            found["about"] = about(record, self.vectoriser.tfidf.schema) if row is None else self.about(row)
        return found | {"corrected": True} if row is None else found

    def about(self, row: int) -> str:
        """A line that stands for a training record: its descriptors, or else its weightiest words."""
        if line := about(self.store.record(row, self.vectoriser.classes), self.vectoriser.tfidf.schema):
            return line
        terms = self.store.terms
        own = slice(*terms.indptr[row : row + 2])
        columns = self._whole[terms.indices[own][np.argsort(terms.data[own], kind="stable")[::-1]]]
        found = (self.vectoriser.tfidf.terms[column] for column in columns[:KEYWORDS])
        return ", ".join(term[1:] for term in found if term[0] == WORD)

    @cached_property
    def _whole(self) -> np.ndarray:
        """The term that each column of the store's `terms` stands for."""
        kinds = [KINDS.index(DESCRIPTOR), KINDS.index(WORD)]
        return np.flatnonzero(np.isin(self.vectoriser.tfidf.kinds, kinds))

    @cached_property
    def _carriers(self) -> csc_array:
        return self.store.labels.tocsc()


def about(record: Record, schema: Schema) -> str:
    """A line that stands for a record without a title."""
    names = [
        name_of(schema, field, value) or value for field in record.terms for value in record.terms[field]
    ]
    return "; ".join(filter(None, [*record.text.values(), *names]))[:200]


def _trials(record: Record, corrections: Corrections) -> Iterator[tuple[dict[str, Any], Record]]:
    """Each descriptor and word, with the record that lacks it. Of too many words, the weightiest."""
    tfidf = corrections.vectoriser.tfidf
    most = max(2 * REASONS, min(TRIALS, TRIAL_TEXT // max(1, sum(map(len, record.text.values())))))
    descriptors = sorted((field, value) for field, values in record.terms.items() for value in values)[:most]
    for field, value in descriptors:
        label = name_of(tfidf.schema, field, value)
        terms = record.terms | {field: [other for other in record.terms[field] if other != value]}
        yield (
            {"term": value} | ({"label": label} if label not in ("", value) else {}),
            replace(record, terms=terms),
        )

    pieces = {field: text.split() for field, text in record.text.items()}
    uses = Counter(piece for own in pieces.values() for piece in own)
    places: dict[str, list[str]] = {}  # the pieces of text that hold each word
    for piece in uses:
        for word in words(piece):
            places.setdefault(word, []).append(piece)

    def weight(word: str) -> float:
        column = tfidf.columns[WORD + word]
        return np.log1p(sum(uses[piece] for piece in places[word])) * (
            tfidf.idf[column] if column >= 0 else 1
        )

    for word in sorted(places, key=weight, reverse=True)[: max(2 * REASONS, most - len(descriptors))]:
        cut = {piece: _without(piece, word) for piece in places[word]}
        text = {field: " ".join(cut.get(piece, piece) for piece in own) for field, own in pieces.items()}
        yield {"term": word}, replace(record, text=text)


def _without(piece: str, word: str) -> str:
    folded, found = normalize("NFKC", piece).casefold(), words(piece)
    overlapping = sum(map(len, found)) > len(folded)  # a script without spaces gives characters and pairs
    return folded.replace(word, " ") if overlapping else " ".join(other for other in found if other != word)

"""Why a class is suggested: what its score loses without each descriptor or word, and who else has it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple
from unicodedata import normalize
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csc_array

from lsinet.features.terms import DESCRIPTOR, KINDS, WORD
from lsinet.features.tokens import name_of
from lsinet.features.vectoriser import Vectoriser
from lsinet.features.words import words
from lsinet.model.batching import batches, share_of_batch
from lsinet.model.corrections import Corrections
from lsinet.model.store import Store
from lsinet.nn.device import block_rows
from lsinet.records import Record
from lsinet.schema import Schema
from lsinet.suggestions import Result

REASONS, PRECEDENTS = 5, 3
KEYWORDS = 8  # that stand for a text which the model does not keep
TRIALS = 128  # descriptors and words left out of one record, each in turn
TRIAL_TEXT = 2_000_000  # characters in all of a record's trials, so a long text gets fewer


class _Case(NamedTuple):
    result: Result
    units: list[dict[str, Any]]  # descriptors and words
    records: list[Record]  # the whole record, then without each unit

    @classmethod
    def of(cls, record: Record, result: Result, corrections: Corrections) -> "_Case":
        trials = list(_trials(record, corrections)) if result.suggestions else []
        return cls(result, [unit for unit, _ in trials], [record, *(without for _, without in trials)])

    def weigh(self, classes: np.ndarray, scores: np.ndarray, corrections: Corrections) -> None:
        """Fill in `because`, from the rankings of `records`."""
        for suggestion in self.result.suggestions:
            whole, *less = (scores * (classes == corrections.number(suggestion.id))).sum(1).tolist()
            drops = sorted(zip(less, self.units, strict=True), key=lambda pair: pair[0])
            because = [unit | {"weight": round(whole - score, 6)} for score, unit in drops[:REASONS]]
            suggestion.because = [reason for reason in because if reason["weight"] > 0] or because[:1]


class _Decided:
    """Places in `corrections.decisions`, by class and by record."""

    def __init__(self, corrections: Corrections) -> None:
        self.by_class = defaultdict[int, list[int]](list)
        self.by_record = defaultdict[tuple[str, str], list[int]](list)  # by id and title
        for place, decision in enumerate(corrections.decisions):
            self.by_record[decision.identity[:2]].append(place)
            for number in set(map(corrections.number, decision.record.targets)):
                self.by_class[number].append(place)


_decided: WeakKeyDictionary[Corrections, _Decided] = WeakKeyDictionary()


@dataclass(eq=False)
class Reasons:
    store: Store
    vectoriser: Vectoriser

    def added_to(
        self, results: Iterable[tuple[Record, Result]], corrections: Corrections
    ) -> Iterator[tuple[Record, Result]]:
        """With `because` and `precedents` filled in. The scores come from the very pass that suggests."""
        waiting = (_Case.of(record, result, corrections) for record, result in results)
        for cases in batches(waiting, lambda case: sum(map(share_of_batch, case.records))):
            ranked = corrections.rank([record for case in cases for record in case.records])
            ends = np.cumsum([len(case.records) for case in cases[:-1]], dtype=int)
            cosines = _cosines([case.records[0] for case in cases], corrections)
            own = zip(cases, *(np.split(part, ends) for part in ranked), cosines, strict=True)
            for case, classes, scores, (indexed, decided) in own:
                case.weigh(classes, scores, corrections)
                for suggestion in case.result.suggestions:
                    number = corrections.number(suggestion.id)
                    suggestion.precedents = self._precedents(number, indexed, decided, corrections)
                yield case.records[0], case.result

    def _precedents(
        self, number: int, indexed: np.ndarray, decided: np.ndarray, corrections: Corrections
    ) -> list[dict[str, Any]]:
        """`indexed` and `decided` are the cosines of the kNN head's keys and of the decisions."""
        if corrections not in _decided:
            _decided[corrections] = _Decided(corrections)
        index = _decided[corrections]
        places = index.by_class.get(number, [])
        found: list[tuple[float, Record, int | None]] = [
            (cosine, corrections.decisions[places[at]].record, None)
            for at, cosine in islice(_descending(decided[places]), PRECEDENTS)
        ]
        wanted = len(found) + PRECEDENTS
        if number < self._carriers.shape[1]:
            rows = self._carriers.indices[slice(*self._carriers.indptr[number : number + 2])]
            for at, cosine in _descending(indexed[self.store.keys[rows]]):
                record = self.store.record(rows[at], self.vectoriser.classes)
                # An id may be a position in some file, so a decision overrules only if the input agrees too.
                namesakes = index.by_record.get((record.id, record.title), ())
                if all(abs(cosine - decided[place]) > 1e-3 for place in namesakes):
                    found.append((cosine, record, rows[at]))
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


def _cosines(records: list[Record], corrections: Corrections) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Of each record with the kNN head's keys, and with the decisions."""
    keys = corrections.classifier.knn.keys
    for vectors in corrections.embed(corrections.vectoriser(records)).split(
        block_rows(len(keys), keys.device)
    ):
        decided = vectors @ corrections.keys.T if corrections.decisions else vectors[:, :0]
        yield from zip((vectors @ keys.T).cpu().numpy(), decided.cpu().numpy(), strict=True)


def _descending(cosines: np.ndarray) -> Iterator[tuple[int, float]]:
    """Places and values, without a sort, as only the first few are wanted. It uses `cosines` up."""
    for _ in cosines:
        at = int(cosines.argmax())
        yield at, float(cosines[at])
        cosines[at] = -np.inf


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

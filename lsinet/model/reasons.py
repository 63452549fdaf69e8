"""Why a class is suggested: what its score loses without each descriptor or word."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from lsinet.features.terms import WORD
from lsinet.features.tfidf import TfIdf
from lsinet.features.tokens import name_of
from lsinet.features.words import words
from lsinet.model.batching import batches, share_of_batch
from lsinet.model.corrections import Corrections
from lsinet.model.precedents import cosines_of, precedents
from lsinet.model.voting import Vote
from lsinet.records import Record
from lsinet.suggestions import Result

REASONS = 5
TRIALS = 128  # descriptors and words left out of one record, each in turn
TRIAL_TEXT = 2_000_000  # characters in all of a record's trials, so a long text gets fewer


class _Case(NamedTuple):
    result: Result
    units: list[dict[str, Any]]  # descriptors and words
    records: list[Record]  # the whole record, then without each unit

    @classmethod
    def of(cls, record: Record, result: Result, tfidf: TfIdf) -> "_Case":
        trials = list(_trials(record, tfidf)) if result.suggestions else []
        return cls(result, [unit for unit, _ in trials], [record, *(without for _, without in trials)])

    def weigh(self, classes: np.ndarray, scores: np.ndarray, corrections: Corrections) -> None:
        """Fill in `because`, from the rankings of `records`."""
        for suggestion in self.result.suggestions:
            whole, *less = (scores * (classes == corrections.number(suggestion.id))).sum(1).tolist()
            drops = sorted(zip(less, self.units, strict=True), key=lambda pair: pair[0])
            because = [unit | {"weight": round(whole - score, 6)} for score, unit in drops[:REASONS]]
            suggestion.because = [reason for reason in because if reason["weight"] > 0] or because[:1]


def explained(results: Iterable[tuple[Record, Result]], vote: Vote) -> Iterator[tuple[Record, Result]]:
    """With `because` and `precedents` filled in. The scores come from the very pass that suggests."""
    corrections = vote.corrections
    waiting = (_Case.of(record, result, vote.vectoriser.tfidf) for record, result in results)
    for cases in batches(waiting, lambda case: sum(map(share_of_batch, case.records))):
        ranked = vote.rank([record for case in cases for record in case.records])
        ends = np.cumsum([len(case.records) for case in cases[:-1]], dtype=int)
        near = cosines_of([case.records[0] for case in cases], corrections)
        own = zip(cases, *(np.split(part, ends) for part in ranked), near, strict=True)
        for case, classes, scores, cosines in own:
            case.weigh(classes, scores, corrections)
            for suggestion in case.result.suggestions:
                suggestion.precedents = precedents(corrections.number(suggestion.id), cosines, corrections)
            yield case.records[0], case.result


def _trials(record: Record, tfidf: TfIdf) -> Iterator[tuple[dict[str, Any], Record]]:
    """Each descriptor and word, with the record that lacks it. Of too many words, the weightiest."""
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
        idf = tfidf.idf[column] if column >= 0 else 1
        return np.log1p(sum(uses[piece] for piece in places[word])) * idf

    for word in sorted(places, key=weight, reverse=True)[: max(2 * REASONS, most - len(descriptors))]:
        cut = {piece: _without(piece, word) for piece in places[word]}
        text = {field: " ".join(cut.get(piece, piece) for piece in own) for field, own in pieces.items()}
        yield {"term": word}, replace(record, text=text)


def _without(piece: str, word: str) -> str:
    folded, found = normalize("NFKC", piece).casefold(), words(piece)
    overlapping = sum(map(len, found)) > len(folded)  # a script without spaces gives characters and pairs
    return folded.replace(word, " ") if overlapping else " ".join(other for other in found if other != word)

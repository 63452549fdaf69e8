"""Records × terms, weighted log(1 + TF) × log(N / df) and of unit length.

Zelikovitz and Marquez write log(TF), which is zero for a word that occurs once, as most of a title's do.
"""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from lsinet.config import FeatureConfig
from lsinet.features.ragged import beside, encode, matrix, numbering, row_numbers, starts_of
from lsinet.features.tokens import Tokens
from lsinet.features.words import grams
from lsinet.schema import Schema

# A term's first character is its kind. Pairs of terms follow the terms as columns of their own.
KINDS = DESCRIPTOR, PART, WORD, GRAM, PAIR = "dpwg+"
PAIRED = 32  # only so many of a field's words or descriptors form pairs
MANY_RECORDS = 5000  # from here on, what occurs only once or twice costs more than it tells
_FEWEST = np.array([1, 2, 2, 3, 3])  # records that a term of each kind then needs


class _Columns(dict[str, int]):
    def __missing__(self, term: str) -> int:
        return -1


@dataclass
class TfIdf:
    config: FeatureConfig
    schema: Schema
    terms: list[str]
    pairs: np.ndarray  # sorted; the first term's column × 2³² + the second's
    idf: np.ndarray  # of the terms, then the pairs
    kinds: np.ndarray  # likewise, as positions in KINDS

    @classmethod
    def fit(
        cls, tokens: Tokens, config: FeatureConfig, schema: Schema, prune: bool = True, labelled: int = 0
    ) -> tuple["TfIdf", csr_array]:
        """The weighting that these records give, and their own matrix."""
        records = len(tokens.starts) - 1
        fewest = np.maximum(config.min_records, _FEWEST * (prune and records >= MANY_RECORDS))
        if not any("--" in name for name in tokens.name_list):  # parts would only repeat the descriptors
            config = config.model_copy(update={"parts": 0.0})
        numbers = numbering()
        counts, wholes = _count(tokens, config, schema, numbers.__getitem__, numbers.__len__)
        terms = list(numbers)
        kinds = np.array([KINDS.index(term[0]) for term in terms], np.uint8)
        frequency = _records_with(tokens, counts)
        enough = frequency >= fewest[kinds]
        if 0 < labelled < MANY_RECORDS:  # background text must not cost a few labelled records their terms
            own = counts.indices[: counts.indptr[tokens.starts[labelled]]]
            enough[own] |= frequency[own] >= config.min_records
        kept = np.flatnonzero(enough)
        kept = kept[np.argsort(-frequency[kept], kind="stable")]  # common terms side by side, for the cache
        column = np.full(len(terms) + 1, -1, np.int32)
        column[kept] = np.arange(len(kept))
        counts = matrix(column[counts.indices], counts.indptr, len(kept), counts.data)

        rows, keys = _pairs(tokens, column[wholes], config)
        pairs, pair_frequency = np.unique(keys, return_counts=True)
        common = pair_frequency >= max(2, fewest[-1])
        frequency = np.concatenate([frequency[kept], np.minimum(pair_frequency[common], records)])
        weighting = cls(
            config,
            schema,
            [terms[number] for number in kept.tolist()],
            pairs[common],
            (np.log(records / frequency) + config.idf_offset).astype(np.float32),
            np.concatenate([kinds[kept], np.full(common.sum(), KINDS.index(PAIR), np.uint8)]),
        )
        return weighting, weighting._weigh(tokens, counts, rows, keys)

    def transform(self, tokens: Tokens) -> csr_array:
        counts, wholes = _count(
            tokens, self.config, self.schema, self.columns.__getitem__, self.terms.__len__
        )
        return self._weigh(tokens, counts, *_pairs(tokens, wholes, self.config))

    @cached_property
    def columns(self) -> dict[str, int]:
        """Each term's column, or -1."""
        return _Columns(zip(self.terms, range(len(self.terms)), strict=True))

    def _weigh(self, tokens: Tokens, counts: csr_array, rows: np.ndarray, keys: np.ndarray) -> csr_array:
        """Each kind of term in each field gets unit length first, so no long abstract drowns its title."""
        if len(self.pairs):
            at = np.searchsorted(self.pairs, keys).clip(max=len(self.pairs) - 1).astype(np.int32)
            known = self.pairs[at] == keys
            rows, at = rows[known], at[known]
            starts = starts_of(np.bincount(rows, minlength=counts.shape[0]))
            pairs = matrix(at[rows.argsort(kind="stable")], starts, len(self.pairs))
            pairs.sum_duplicates()
            counts = beside(counts, pairs)
        config, values = self.config, counts.data
        np.log1p(values, out=values)
        values *= self.idf.take(counts.indices)
        group = np.arange(0, counts.shape[0] * len(KINDS), len(KINDS)).repeat(np.diff(counts.indptr))
        group += self.kinds.take(counts.indices)
        squares = np.bincount(group, values * values, counts.shape[0] * len(KINDS)).reshape(-1, len(KINDS))
        scales = np.array([1, config.parts, 1, config.grams, config.pairs]) / np.sqrt(squares + 1e-24)
        values *= scales.astype(np.float32).take(group)
        return _unit_rows(_sum_fields(tokens, counts))


def descriptor_term(schema: Schema, field: str, value: str) -> str:
    return f"{DESCRIPTOR}{field}:{schema.key(field, value)}"


def _parts(name: str) -> list[str]:
    """Of `Labor -- History`: the heading as a heading, each part, and neighbouring parts together."""
    parts = [part.strip() for part in name.casefold().split("--")]
    return [PART + part for part in (f"{parts[0]} --", *parts, *map(" -- ".join, pairwise(parts)))]


def _count(
    tokens: Tokens,
    config: FeatureConfig,
    schema: Schema,
    column: Callable[[str], int],
    width: Callable[[], int],
) -> tuple[csr_array, np.ndarray]:
    """Rows × terms, and the column of each whole descriptor and word."""
    terms = [[descriptor_term(schema, *descriptor)] for descriptor in tokens.descriptor_list]
    if config.parts:
        for found, name in zip(terms, tokens.name_list, strict=True):
            found += _parts(name) if name else ()
    columns, starts = (array("i", part.tobytes()) for part in encode(terms, column))
    gram_column = cache(lambda gram: column(GRAM + gram))
    for word in tokens.word_list:
        columns.append(column(WORD + word))
        columns.extend(map(gram_column, grams(word) if config.grams else ()))
        starts.append(len(columns))
    flat, first = np.asarray(columns), np.asarray(starts)
    return beside(tokens.descriptors, tokens.words) @ matrix(flat, first, width()), flat[first[:-1]]


def _pairs(tokens: Tokens, wholes: np.ndarray, config: FeatureConfig) -> tuple[np.ndarray, np.ndarray]:
    """The row and key of every two descriptors of a field, and of every two adjacent words of a text."""
    rows, keys = [np.zeros(0, np.int32)], [np.zeros(0, np.int64)]
    described = len(tokens.descriptor_list)
    for units, columns, ordered in (
        (tokens.descriptors, wholes[:described], False),
        (tokens.words, wholes[described:], True),
    ):
        if not config.pairs or not units.nnz:
            continue
        row, column = row_numbers(units), columns[units.indices].astype(np.int64)
        kept = (np.arange(len(row)) - units.indptr[row] < PAIRED) & (tokens.is_text[row] == ordered)
        row, column = row[kept], column[kept]
        # Each entry with every later one of its row, or with the next alone.
        later = np.searchsorted(row, row, "right") - np.arange(len(row)) - 1
        later = later.clip(max=1) if ordered else later
        left = np.repeat(np.arange(len(row)), later)
        right = left + 1 + np.arange(len(left)) - (np.cumsum(later) - later)[left]
        first, second = column[left], column[right]
        if not ordered:
            first, second = np.minimum(first, second), np.maximum(first, second)
        known = (first >= 0) & (second >= 0)
        rows.append(row[left[known]])
        keys.append((first << 32 | second)[known])
    return np.concatenate(rows), np.concatenate(keys)


def _sum_fields(tokens: Tokens, rows: csr_array) -> csr_array:
    if (np.diff(tokens.starts) == 1).all() and rows.data.all():
        return rows
    return matrix(np.arange(rows.shape[0], dtype=np.int32), tokens.starts, rows.shape[0]) @ rows


def _records_with(tokens: Tokens, counts: csr_array) -> np.ndarray:
    return np.bincount(_sum_fields(tokens, counts).indices, minlength=counts.shape[1])


def _unit_rows(rows: csr_array) -> csr_array:
    lengths = np.diff(rows.indptr)
    squares = np.add.reduceat(rows.data * rows.data, rows.indptr[:-1][lengths > 0])
    rows.data /= np.sqrt(squares).repeat(lengths[lengths > 0])
    return rows

"""Records × terms, weighted log(1 + TF) × log(N / df) and of unit length.

Zelikovitz and Marquez write log(TF), which is zero for a word that occurs once, as most of a title's do.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array

from lsinet.config import FeatureConfig
from lsinet.features.blocks import side_by_side
from lsinet.features.ragged import matrix, scale_rows, stacked, take
from lsinet.features.terms import DESCRIPTOR, GRAM, KINDS, PAIR, PART, WORD, Terms
from lsinet.features.tokens import Tokens
from lsinet.schema import Schema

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
        cls, tokens: Tokens, config: FeatureConfig, schema: Schema, labelled: int | None = None
    ) -> tuple["TfIdf", csr_array]:
        """The weighting that these records give, and their own matrix.

        To have rare terms pruned, as a model wants them, say how many of the first records are `labelled`.
        """
        records = len(tokens.starts) - 1
        fewest = np.maximum(config.min_records, _FEWEST * (labelled is not None and records >= MANY_RECORDS))
        if not any("--" in name for name in tokens.name_list):  # parts would only repeat the descriptors
            config = config.model_copy(update={"parts": 0.0})
        terms, spelt = Terms.of(tokens, config, schema)
        kinds = np.array(list(map(KINDS.index, spelt)), np.uint8).repeat(list(map(len, spelt.values())))
        parts, blocks = terms.matrix(len(kinds)), tokens.blocks()

        def count(block: Tokens) -> tuple[csr_array, np.ndarray]:
            """The counts by kind and field, and how many records have each term."""
            counts = terms.occurrences(block) @ parts
            by_record = counts if block.one_field_each else _sum_fields(block, counts)
            return counts, np.bincount(by_record.indices, minlength=len(kinds)).astype(np.int32)

        counted = side_by_side(count, blocks)
        frequency = np.asarray(sum(found for _, found in counted))
        enough = frequency >= fewest[kinds]
        if labelled and labelled < min(MANY_RECORDS, records):
            # Background text must not cost a few labelled records their terms.
            enough |= (count(tokens[:labelled])[1] > 0) & (frequency >= config.min_records)
        spellings = np.fromiter(chain(*spelt.values()), object, len(kinds))
        kept = _in_column_order(np.flatnonzero(enough), frequency, spellings)
        column = np.full(len(kinds), -1, np.int32)
        column[kept] = np.arange(len(kept))
        known = terms.renumbered(column)

        pairs, pair_frequency = _common_pairs(
            known, blocks if config.pairs else [], fewest[KINDS.index(PAIR)]
        )
        frequency = np.concatenate([frequency[kept], np.minimum(pair_frequency, records)])
        weighting = cls(
            config,
            schema,
            (np.array(list(KINDS), object)[kinds[kept]] + spellings[kept]).tolist(),
            pairs,
            (np.log(records / frequency) + config.idf_offset).astype(np.float32),
            np.concatenate([kinds[kept], np.full(len(pairs), KINDS.index(PAIR), np.uint8)]),
        )
        # Each block's counts are freed as it is weighed.
        waiting = {number: counts for number, (counts, _) in enumerate(counted)}
        del counted

        def weigh(number: int) -> csr_array:
            counts = waiting.pop(number)
            counts = matrix(column.take(counts.indices), counts.indptr, len(kept), counts.data)
            return weighting._weigh(blocks[number], known, counts)

        return weighting, stacked(side_by_side(weigh, range(len(blocks))))

    def transform(self, tokens: Tokens) -> csr_array:
        terms, spelt = Terms.of(tokens, self.config, self.schema)
        spellings = [kind + term for kind, found in spelt.items() for term in found]
        known = terms.renumbered(np.fromiter(map(self.columns.get, spellings, repeat(-1)), np.int32))
        parts = known.matrix(len(self.terms))
        return stacked(
            side_by_side(
                lambda block: self._weigh(block, known, known.occurrences(block) @ parts), tokens.blocks()
            )
        )

    @cached_property
    def columns(self) -> dict[str, int]:
        """Each term's column, or -1."""
        return _Columns(zip(self.terms, range(len(self.terms)), strict=True))

    @cached_property
    def whole_columns(self) -> np.ndarray:
        """Those of whole descriptors and words."""
        return np.flatnonzero(np.isin(self.kinds, [KINDS.index(DESCRIPTOR), KINDS.index(WORD)]))

    def _weigh(self, tokens: Tokens, terms: Terms, counts: csr_array) -> csr_array:
        """Each kind of term in each field gets unit length first, so no long abstract drowns its title."""
        config, kinds = self.config, terms.kinds
        if len(self.pairs):
            counts = self._with_pairs(counts, len(tokens.is_text), *terms.pairs(tokens))
            kinds = [*kinds, PAIR]
        np.log1p(counts.data, out=counts.data)
        counts.data *= self.idf.take(counts.indices)
        weights = {PART: config.parts, GRAM: config.grams, PAIR: config.pairs}
        lengths = np.array([weights.get(kind, 1) for kind in kinds], np.float32)
        scale_rows(counts, lengths.repeat(len(tokens.is_text)))
        return scale_rows(_sum_fields(tokens, counts))

    def _with_pairs(self, counts: csr_array, count: int, rows: np.ndarray, keys: np.ndarray) -> csr_array:
        """`counts` with `count` more rows, for the known ones of these pairs."""
        order = keys.argsort()  # a search for sorted keys is several times as fast
        keys = keys[order]
        at = self.pairs.searchsorted(keys)
        known = self.pairs.take(at, mode="clip") == keys
        cells, times = np.unique((rows[order] << 32 | at)[known], return_counts=True)
        ends = cells.searchsorted(np.arange(1, count + 1) << 32) + len(counts.data)
        return matrix(
            np.concatenate([counts.indices, cells.astype(np.int32) + len(self.terms)]),
            np.concatenate([counts.indptr, ends], dtype=np.int32),
            len(self.idf),
            np.concatenate([counts.data, times], dtype=np.float32),
        )


def _in_column_order(kept: np.ndarray, frequency: np.ndarray, spellings: np.ndarray) -> np.ndarray:
    """Common terms go side by side, for the cache. Ties left in reading order would spell out the texts."""
    encoded = map(str.encode, spellings[kept], repeat("utf-8"), repeat("replace"))
    return kept[np.lexsort((np.fromiter(map(crc32, encoded), np.uint32), -frequency[kept]))]


def _common_pairs(terms: Terms, blocks: list[Tokens], fewest: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted keys of the pairs that recur, and how often each occurs."""
    keys = side_by_side(lambda block: terms.pairs(block)[1], blocks) or [np.zeros(0, np.int64)]
    pairs, frequency = np.unique(np.concatenate(keys), return_counts=True)
    common = frequency >= max(2, fewest)
    return pairs[common], frequency[common]


def _sum_fields(tokens: Tokens, rows: csr_array) -> csr_array:
    """Records × terms, from the rows of `tokens` once for each kind of term."""
    kinds = rows.shape[0] // max(1, len(tokens.is_text))
    order = np.arange(rows.shape[0], dtype=np.int32).reshape(kinds, len(tokens.is_text)).T.ravel()
    if tokens.one_field_each and rows.data.all():  # there is nothing to add up, and no zero to drop
        starts, columns, values = take(rows, order)
        return matrix(columns, starts[tokens.starts * kinds], rows.shape[1], values)
    return matrix(order, tokens.starts * kinds, rows.shape[0]) @ rows

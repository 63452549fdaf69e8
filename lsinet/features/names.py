"""Finds the classes whose names occur in a record, inflected or inside a compound."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from lsinet.features.ragged import encode, expand, matrix, numbered, row_numbers, starts_of, strongest, take
from lsinet.features.tokens import Tokens
from lsinet.features.words import words

MATCHES = 24  # kept for each record
_SHORTEST, _LONGEST = 4, 40  # letters that a part of a word needs to count
_WORDS_AT_ONCE = 20_000


class NameMatcher:
    def __init__(self, names: Sequence[Sequence[str]]) -> None:
        """`names` holds each class's names. A qualifier, as in `Mercury (Planet)`, need not occur."""
        spelt = [
            (number, list(dict.fromkeys(found)))
            for number, own in enumerate(names)
            for name in own
            if (found := words(name.partition(" (")[0].partition(" <")[0]))
        ]
        self.owner = np.array([number for number, _ in spelt], np.int64)
        self.shares, word_list = numbered(found for _, found in spelt)  # names × name words
        self.numbers = {word: number for number, word in enumerate(word_list)}
        self.stems: dict[str, list[int]] = {}
        for word, number in self.numbers.items():
            if len(word) >= _SHORTEST:
                self.stems.setdefault(word[: len(word) - (len(word) > 5) - (len(word) > 8)], []).append(
                    number
                )
        self.starts = {stem[:_SHORTEST] for stem in self.stems}
        self.ends = {word[-_SHORTEST - 1 :] for word in word_list if len(word) > _SHORTEST}
        self.shares.data = np.array(list(map(len, word_list)), np.float32)[self.shares.indices]
        self.letters = self.shares.sum(axis=1)
        self.shares.data /= self.letters[row_numbers(self.shares)]
        # A name is looked at only where its longest word occurs.
        self.anchored = strongest(self.shares, 1).T.tocsr()

    def match(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Classes (records × MATCHES, padded with -1) and how they match (records × MATCHES × 3).

        The three are the share of the name that occurs, the same less for inexact words, and its length.
        """
        count = len(tokens.starts) - 1
        classes, signals = np.full((count, MATCHES), -1, np.int32), np.zeros((count, MATCHES, 3), np.float32)
        if not len(self.owner):
            return classes, signals
        found = [self._name_words(word) for word in tokens.word_list]
        quality = np.array([value for own in found for value in own.values()], np.float32)
        related = matrix(*encode([list(own) for own in found], int), len(self.numbers), quality)
        records = tokens.by_record(tokens.words)
        step = max(1, _WORDS_AT_ONCE * count // max(1, records.nnz))
        for start in range(0, count, step):
            part = slice(start, start + step)
            self._match(
                expand(records[part] if step < count else records, related), classes[part], signals[part]
            )
        return classes, signals

    def _name_words(self, word: str) -> dict[int, float]:
        """The name words that `word` is, starts with or ends with, and how much of it each accounts for."""
        found, length = {}, len(word)
        if word[:_SHORTEST] in self.starts:
            for cut in range(_SHORTEST, min(length, _LONGEST) + 1):
                for number in self.stems.get(word[:cut], ()):
                    found[number] = 0.9 * cut / length
        for body in (word[:-1], word):
            if body[-_SHORTEST - 1 :] in self.ends:
                for cut in range(_SHORTEST + 1, min(len(body), _LONGEST) + 1):
                    if body[-cut:] in self.numbers:
                        found[self.numbers[body[-cut:]]] = 0.9 * cut / length
        if word in self.numbers:
            found[self.numbers[word]] = 1.0
        return found

    def _match(self, occurring: csr_array, classes: np.ndarray, signals: np.ndarray) -> None:
        if not occurring.nnz:
            return
        width = occurring.shape[1]
        keys = row_numbers(occurring).astype(np.int64) * width + occurring.indices
        best = _best_of_each(keys, occurring.data)
        keys, quality = keys[best], occurring.data[best]
        starts, name, _ = take(self.anchored, keys % width)
        record = (keys // width).repeat(starts[1:] - starts[:-1])
        starts, needed, share = take(self.shares, name)
        candidate = np.arange(len(name)).repeat(starts[1:] - starts[:-1])
        wanted = record[candidate] * width + needed
        at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        share = share * (keys[at] == wanted)
        covered = np.bincount(candidate, share, len(name))
        exact = np.bincount(candidate, share * quality[at], len(name))
        merit = covered**4 + exact + np.log1p(self.letters[name]) / 20
        kept = np.flatnonzero(covered > 0.6)
        if not len(kept):
            return
        kept = kept[_best_of_each(record[kept] << 32 | self.owner[name[kept]], merit[kept])]
        starts = starts_of(np.bincount(record[kept], minlength=len(classes)))
        top = strongest(matrix(kept.astype(np.int32), starts, len(name), merit[kept]), MATCHES)
        kept, row = top.indices, row_numbers(top)
        slot = np.arange(len(kept)) - top.indptr[row]
        classes[row, slot] = self.owner[name[kept]]
        signals[row, slot] = np.stack([covered[kept], exact[kept], np.log1p(self.letters[name[kept]])], 1)


def _best_of_each(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The position of each distinct key's largest value, in the keys' order."""
    order = np.lexsort((-values, keys))
    keys = keys[order]
    return order[np.concatenate([[True], keys[1:] != keys[:-1]])]

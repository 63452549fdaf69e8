"""What records hold, before any model has a say: descriptors and words, each distinct one analysed once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, count

import numpy as np
from scipy.sparse import csr_array

from lsinet.features.blocks import cut
from lsinet.features.ragged import expand, matrix, part, spans, starts_of
from lsinet.features.words import words_of
from lsinet.records import Record
from lsinet.schema import Schema
from lsinet.vocabulary import URI

_AT_ONCE = 100_000  # words and descriptors


@dataclass
class Tokens:
    """A row is one field of one record. A descriptor field's words are those of its descriptors' names."""

    starts: np.ndarray  # each record's first row
    is_text: np.ndarray  # by row
    descriptors: csr_array  # rows × descriptor_list
    descriptor_list: list[tuple[str, str]]  # field and value
    name_list: list[str]  # of each descriptor
    words: csr_array  # rows × word_list, in reading order
    word_list: list[str]

    def __getitem__(self, records: slice) -> "Tokens":
        """A run of records, with the lists of all."""
        start, stop, _ = records.indices(len(self.starts) - 1)
        if stop - start == len(self.starts) - 1:
            return self
        first, last = self.starts[[start, stop]]
        return replace(
            self,
            starts=self.starts[start : stop + 1] - first,
            is_text=self.is_text[first:last],
            descriptors=part(self.descriptors, first, last),
            words=part(self.words, first, last),
        )

    def blocks(self) -> list["Tokens"]:
        """Each block costs a pass over all terms, so their number is bounded."""
        starts = (self.words.indptr + self.descriptors.indptr)[self.starts]
        return [self[records] for records in cut(starts, _AT_ONCE, 32)]

    @cached_property
    def one_field_each(self) -> bool:
        return bool((self.starts[1:] - self.starts[:-1] <= 1).all())

    def take(self, records: np.ndarray) -> "Tokens":
        counts = np.diff(self.starts)[records]
        rows = spans(self.starts[records], counts)
        found = self.words[rows]
        used = np.bincount(found.indices, minlength=len(self.word_list)) > 0
        return replace(
            self,
            starts=starts_of(counts),
            is_text=self.is_text[rows],
            descriptors=self.descriptors[rows],
            words=matrix(starts_of(used)[found.indices], found.indptr, used.sum(), found.data),
            word_list=list(compress(self.word_list, used.tolist())),
        )

    def by_record(self, rows: csr_array) -> csr_array:
        """A matrix of these rows, with each record's fields end to end."""
        return matrix(rows.indices, rows.indptr[self.starts], rows.shape[1], rows.data)


def name_of(schema: Schema, field: str | None, value: str) -> str:
    """A concept's name. A heading is its own name; a URI, or a number that the vocabulary lacks, has none."""
    if names := schema.names(field, value):
        return names[0]
    nameless = (":" in value and URI.fullmatch(value)) or (
        field in schema.vocabularies and value.lower() == value.upper() and value.isascii()
    )
    return "" if nameless else value


def tokenise(records: Sequence[Record], schema: Schema, names: bool) -> Tokens:
    """With `names`, descriptors also count through the words of their names."""
    number = count().__next__
    numbers: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(number))  # by field and descriptor
    texts: list[str] = []
    numbered: list[int] = []
    sizes, counts = [], []  # each field's descriptors; each record's descriptor fields, then its text fields
    for record in records:  # once, as they lie all over the memory
        terms, text = record.terms, record.text
        counts.append(len(terms))
        counts.append(len(text))
        if terms:
            for field, values in terms.items():
                numbered += map(numbers[field].__getitem__, sorted(values))
                sizes.append(len(values))
        if text:
            texts += text.values()
    descriptor_list = [("", "")] * number()  # the next number is how many there are
    for field, known in numbers.items():
        for value, at in known.items():
            descriptor_list[at] = field, value
    name_list = [name_of(schema, field, value) for field, value in descriptor_list]
    columns, fields = np.fromiter(numbered, np.int32), np.fromiter(counts, np.int32)
    is_text = (np.arange(len(fields)) % 2 == 1).repeat(fields)
    found, word_list = words_of([*texts, *name_list] if names else texts)
    lengths = np.zeros(len(is_text), np.int32)
    lengths[~is_text] = sizes
    descriptors = matrix(columns, starts_of(lengths), len(descriptor_list))
    if sizes:
        found = _words_by_row(found, is_text, lengths * names, columns + len(texts) if names else columns[:0])
    starts = starts_of(fields[::2] + fields[1::2])
    return Tokens(starts, is_text, descriptors, descriptor_list, name_list, found, word_list)


def _words_by_row(words: csr_array, is_text: np.ndarray, counts: np.ndarray, names: np.ndarray) -> csr_array:
    """A row's words are those of its text, or of each of its descriptors' names.

    `words` has the texts first. `names` holds its rows for the names, end to end: `counts` for each row.
    """
    counts = counts + is_text
    from_text = is_text.repeat(counts)
    sources = from_text.cumsum(dtype=np.int32) - 1
    sources[~from_text] = names
    return expand(sources, starts_of(counts), words)

"""What records hold, before any model has a say: descriptors and words, each distinct one analysed once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy.sparse import csr_array

from lsinet.features.ragged import expand, matrix, numbered, starts_of
from lsinet.features.words import words
from lsinet.records import Record
from lsinet.schema import Schema
from lsinet.vocabulary import URI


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

    def take(self, records: np.ndarray) -> "Tokens":
        counts = np.diff(self.starts)[records]
        starts = starts_of(counts)
        rows = np.repeat(self.starts[records] - starts[:-1], counts) + np.arange(starts[-1])
        found = self.words[rows]
        used = np.bincount(found.indices, minlength=len(self.word_list)) > 0
        return replace(
            self,
            starts=starts,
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
    nameless = URI.fullmatch(value) or (
        field in schema.vocabularies and value.lower() == value.upper() and value.isascii()
    )
    return "" if nameless else value


def tokenise(records: Sequence[Record], schema: Schema, names: bool) -> Tokens:
    """With `names`, descriptors also count through the words of their names."""
    is_text: list[bool] = []

    def rows() -> Iterator[Sequence[str | tuple[str, str]]]:
        for record in records:
            for field, values in record.terms.items():
                is_text.append(False)
                yield [(field, value) for value in sorted(values)]
            for text in record.text.values():
                is_text.append(True)
                yield text.split()

    units, unit_list = numbered(rows())
    descriptors, descriptor_list = numbered([unit] if type(unit) is tuple else () for unit in unit_list)
    name_list = [name_of(schema, *descriptor) for descriptor in descriptor_list]
    next_name = iter(name_list if names else [""] * len(name_list)).__next__
    unit_words, word_list = numbered(
        words(next_name() if type(unit) is tuple else unit) for unit in unit_list
    )
    return Tokens(
        starts_of(np.array([len(record.terms) + len(record.text) for record in records], np.int32)),
        np.array(is_text, bool),
        expand(units, descriptors),
        descriptor_list,
        name_list,
        expand(units, unit_words),
        word_list,
    )

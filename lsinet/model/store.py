"""What a model keeps of its training records: id, title, descriptors, classes and a fingerprint.

Of any other text it keeps which words occur, and their weights, but not their order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np
from scipy.sparse import csc_array, csr_array

from lsinet.features.classes import Classes
from lsinet.features.ragged import Memo, indices_of
from lsinet.features.tfidf import TfIdf
from lsinet.records import Record
from lsinet.schema import Schema


@dataclass
class Store:
    ids: list[str]
    titles: list[str]
    descriptor_list: list[tuple[str, str]]  # field and value
    descriptors: csr_array  # records × descriptor_list
    labels: csr_array  # records × classes
    keys: np.ndarray  # each record's key in the kNN head
    works: np.ndarray  # see `fingerprints`
    terms: csr_array  # for spreading activation; see `whole_terms`

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def by_class(self) -> csc_array:
        return self.labels.tocsc()

    def record(self, row: int, classes: Classes) -> Record:
        record = Record(self.ids[row], title=self.titles[row])
        for number in indices_of(self.descriptors, row):
            field, value = self.descriptor_list[number]
            record.terms.setdefault(field, []).append(value)
        record.targets = [classes.ids[number] for number in indices_of(self.labels, row)]
        return record

    def records(self, classes: Classes) -> Iterator[Record]:
        return (self.record(row, classes) for row in range(len(self)))


def whole_terms(weights: csr_array, tfidf: TfIdf) -> csr_array:
    """Of records × terms, only the whole descriptors and words, with a byte for each weight."""
    whole = weights[:, tfidf.whole_columns]
    whole.data = np.ceil(whole.data * 254).astype(np.uint8)
    whole.sort_indices()  # in reading order, they would spell out the text
    return whole


def fingerprints(records: Sequence[Record], schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    """Two numbers for each record: one for its input, and one for its input and title.

    Many works share their descriptors. Records that also share their title are copies of one work.
    """
    keys = Memo(lambda field: Memo(schema.vocabulary(field).key).__getitem__)
    blank, digests = blake2b(digest_size=8), bytearray()
    for record in records:
        parts = list(map(str.casefold, record.text.values())) if record.text else []
        for field, values in record.terms.items():
            parts.append("\x1f".join(sorted(map(keys[field], values))))
        digest = blank.copy()
        digest.update("\x1e".join(parts).encode("utf-8", "replace"))
        digests += digest.digest()
        digest.update(record.title.casefold().encode("utf-8", "replace"))
        digests += digest.digest()
    inputs, works = np.frombuffer(digests, "<i8").reshape(-1, 2).T.copy()
    return inputs, works

"""The classes that a model can suggest, numbered."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count

from scipy.sparse import csr_array

from lsinet.features.ragged import Memo, encode, matrix
from lsinet.features.tokens import name_of
from lsinet.schema import Schema


@dataclass
class Classes:
    """Those with training records come first, then the rest of the vocabulary."""

    schema: Schema
    ids: list[str]
    trained: int

    @classmethod
    def fit(cls, targets: Sequence[list[str]], schema: Schema) -> "Classes":
        """Each class keeps its commonest spelling."""
        key = schema.vocabulary(schema.fields.target).key
        spelling: dict[str, str] = {}
        for value, _ in Counter(chain.from_iterable(targets)).most_common():
            spelling.setdefault(key(value), value)
        trained = set(spelling.values())
        rest = [one for one in schema.concepts() if one not in trained and key(one) not in spelling]
        return cls(schema, sorted(trained) + rest, len(trained))

    def matrix(self, targets: Sequence[list[str]]) -> tuple[csr_array, list[str]]:
        """Records × classes, and the columns' ids: the model's own, then any that it does not know."""
        ids, unknown = list(self.ids), dict[str, int]()

        def column(value: str) -> int:
            if (key := self.key(value)) in self.numbers:
                return self.numbers[key]
            if key not in unknown:
                unknown[key] = len(ids)
                ids.append(value)
            return unknown[key]

        found = matrix(*encode(targets, Memo(column, zip(ids, count())).__getitem__), len(ids))
        found.sum_duplicates()
        return found.sign(), ids

    def key(self, value: str) -> str:
        return self.schema.key(self.schema.fields.target, value)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """By key."""
        return {self.key(value): number for number, value in enumerate(self.ids)}

    def label(self, value: str) -> str:
        return self.schema.label(self.schema.fields.target, value)

    def names(self, value: str) -> tuple[str, ...]:
        """What the class may be called in a text. A short code such as `PS` or `21.75` is no name."""
        field = self.schema.fields.target
        if names := self.schema.names(field, value):
            return names
        name = name_of(self.schema, field, value)
        return (name,) if sum(map(str.isalpha, name)) > 3 or not name.isascii() else ()

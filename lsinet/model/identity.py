"""What a decided record is known by. An id alone will not do: it may be a position in some file."""

from dataclasses import dataclass, field
from hashlib import blake2b

from lsinet.records import Record
from lsinet.schema import Schema


@dataclass(frozen=True, slots=True)
class Identity:
    id: str
    title: str
    digest: bytes  # of its descriptors and text
    inputs: dict[tuple[str, str], str] = field(compare=False)  # by kind and name of field; none is empty

    @classmethod
    def of(cls, record: Record, schema: Schema) -> "Identity":
        terms = {
            ("terms", name.casefold()): "\x1f".join(sorted(f"{name}:{schema.key(name, v)}" for v in values))
            for name, values in record.terms.items()
            if values
        }
        texts = {("text", name.casefold()): text.casefold() for name, text in record.text.items() if text}
        whole = "\x1f".join(sorted(terms.values()) + sorted(texts.values())).encode(errors="replace")
        return cls(record.id, record.title, blake2b(whole, digest_size=16).digest(), terms | texts)

    @property
    def work(self) -> tuple[str, bytes]:
        """What the copies of one work share."""
        return self.title, self.digest

    @property
    def marks(self) -> list[tuple[object, ...]]:
        """The same record has one of these at least, also when it is read with other fields."""
        return [(self.id, self.title, *one) for one in self.inputs.items()]

    def agrees_with(self, other: "Identity") -> bool:
        """In every field that both have."""
        return all(other.inputs.get(name, value) == value for name, value in self.inputs.items())

"""All that a model remembers about its records: fields, reading options, vocabularies and classes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from lsinet.records import MarcField, MarcSource, Record
from lsinet.vocabulary import URI, Vocabulary, identifier, reachable

_NO_VOCABULARY = Vocabulary()
_MARKED_DEWEY = re.compile(r"[j\[](\d{3}[\d.]*)\]?")  # for children, or an alternative number


@dataclass(frozen=True)
class Fields:
    terms: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    target: str | None = None
    id: str = "id"
    title: str = "title"

    @property
    def are_annifs(self) -> bool:
        return self.target == "subjects" and not self.terms and self.text in ((), ("text",))


@dataclass(frozen=True)
class Reading:
    encoding: str | None = None
    separator: str | None = None
    input_format: str | None = None
    endings: tuple[str, ...] | None = None  # of the files that the options were given for; None is all
    skip_bad: bool = False
    overridden: tuple[str, ...] = ()  # the options given for this run
    given_for: tuple[str, ...] | None = field(default=None, compare=False)  # paths; None is all

    @property
    def between(self) -> str | None:
        """The separator, in which a tab or a line break may be typed as in most languages."""
        return self.separator and self.separator.replace("\\t", "\t").replace("\\n", "\n")

    def for_ending(self, option: str, ending: str) -> str | None:
        """An option's value, unless it is remembered from files of another kind."""
        holds = option in self.overridden or self.endings is None or ending in self.endings
        return getattr(self, option) if holds else None


@dataclass(frozen=True)
class RollUp:
    """At most one is set."""

    mapping: dict[str, list[str]] = field(default_factory=dict)  # broader classes by a class's key
    level: int | None = None
    prefix: int | None = None


@dataclass
class Schema:
    fields: Fields
    reading: Reading = Reading()
    vocabularies: dict[str, Vocabulary] = field(default_factory=dict)
    roll_up: RollUp = field(default_factory=RollUp)
    excluded: frozenset[str] = frozenset()  # keys
    marc_fields: dict[str, MarcField] = field(default_factory=dict)  # by a class's key
    marc_example: tuple[str, MarcField] | None = None  # a value in the commonest kind of target field

    def vocabulary(self, field: str | None) -> Vocabulary:
        """The field's vocabulary, which is empty if none was given."""
        return self.vocabularies.get(field or "", _NO_VOCABULARY)

    def key(self, field: str | None, value: str) -> str:
        """What is compared of an identifier."""
        return self.vocabulary(field).key(value)

    def names(self, field: str | None, value: str) -> tuple[str, ...]:
        """A concept's names in the vocabulary: the preferred one, then its synonyms."""
        names = self.vocabulary(field).names.get(value, ())
        if not names and self.marc_fields and field == self.fields.target:
            # A class that MARC records cite by its number has its name beside it.
            subfields = (
                self.marc_fields[key].subfields if (key := self.key(field, value)) in self.marc_fields else ()
            )
            if any(code == "0" and text.endswith(value) for code, text in subfields):
                return tuple(identifier(text).rstrip(".,") for code, text in subfields if code == "a")[:1]
        return tuple(names)

    def label(self, field: str | None, value: str) -> str:
        """A concept's preferred name, or else its id."""
        return next(iter(self.names(field, value)), value)

    def resolve(self, field: str | None, value: str) -> list[str]:
        """The live concepts that a value stands for, or the value itself if the vocabulary cannot say."""
        value, vocabulary = identifier(value), self.vocabulary(field)
        found = vocabulary.find(value)
        return (vocabulary.current(found[0]) or found) if len(found) == 1 else [value]

    def classes(self, value: str) -> list[str]:
        """What a value of the target counts as: resolved and rolled up, less what is never suggested."""
        concepts = filter(self._allowed, self.resolve(self.fields.target, value))
        return [broad for concept in concepts for broad in self._rolled_up(concept) if self._allowed(broad)]

    def concepts(self) -> list[str]:
        """The classes of the target's vocabulary that may be suggested."""
        if self.keeps_classes and not self._target.deprecated:
            return sorted(self._target.names)
        return sorted({name for concept in self._target.names for name in self.classes(concept)})

    @property
    def keeps_classes(self) -> bool:
        """Whether each live concept of the target is a class: none is rolled up or excluded."""
        roll_up = self.roll_up
        return not (roll_up.mapping or roll_up.level or roll_up.prefix or self.excluded)

    @property
    def has_hierarchy(self) -> bool:
        return bool(self._target.broader)

    def ancestors(self, value: str) -> frozenset[str]:
        """The concepts above a class, itself apart."""
        return frozenset(reachable(value, self._target.broader))

    def observe(self, records: Iterable[Record]) -> None:
        """Keep each class's commonest MARC field, so that it can be written as the cataloguers do."""
        sources = (record.source for record in records if isinstance(record.source, MarcSource))
        counts = Counter(pair for source in sources for pair in source.targets)
        kinds: Counter[tuple[str, ...]] = Counter()
        examples: dict[tuple[str, ...], tuple[str, MarcField]] = {}
        forms: dict[str, list[MarcField]] = defaultdict(list)
        for (value, form), count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
            kind = (form.tag, form.indicators, dict(form.subfields).get("2", ""))
            kinds[kind] += count
            examples.setdefault(kind, (value, form))
            # A field that names a narrower or a deprecated concept is no way to write the class.
            named = self._target.find(value) or [value]
            if len(named) == 1 and self.classes(value) == named:
                forms[self._target.key(named[0])].append(form)
        if kinds:
            self.marc_fields = {key: found[0] for key, found in sorted(forms.items())}
            self.marc_example = examples[kinds.most_common(1)[0][0]]

    def to_json(self) -> dict[str, Any]:
        """`skip_bad` is left out: records are skipped only in a run that asks for it."""
        reading = {
            name: getattr(self.reading, name) for name in ("encoding", "separator", "input_format", "endings")
        }
        return {
            "fields": asdict(self.fields),
            "reading": reading,
            "vocabularies": {name: self.vocabularies[name].to_json() for name in sorted(self.vocabularies)},
            "roll_up": vars(self.roll_up),
            "excluded": sorted(self.excluded),
            "marc_fields": self.marc_fields,
            "marc_example": self.marc_example,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Schema":
        def frozen(value: Any) -> Any:
            return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value

        example = frozen(saved["marc_example"])
        return cls(
            Fields(**{name: frozen(value) for name, value in saved["fields"].items()}),
            Reading(**{name: frozen(value) for name, value in saved["reading"].items()}, given_for=()),
            {name: Vocabulary(**tables) for name, tables in saved["vocabularies"].items()},
            RollUp(**saved["roll_up"]),
            frozenset(saved["excluded"]),
            {key: MarcField(*frozen(form)) for key, form in saved["marc_fields"].items()},
            (example[0], MarcField(*example[1])) if example else None,
        )

    @property
    def _target(self) -> Vocabulary:
        return self.vocabulary(self.fields.target)

    def _allowed(self, concept: str) -> bool:
        excluded = self.excluded and self._target.key(concept) in self.excluded
        return not excluded and concept not in self._target.deprecated

    def _rolled_up(self, concept: str) -> list[str]:
        roll_up, vocabulary = self.roll_up, self._target
        if roll_up.level:
            return vocabulary.at_level(concept, roll_up.level)
        if roll_up.prefix:
            notation = vocabulary.notations.get(concept, [concept])[0]
            notation = marked[1] if (marked := _MARKED_DEWEY.fullmatch(notation)) else notation
            if (
                (len(notation) <= roll_up.prefix and not marked)
                or notation[:1] == "["
                or URI.fullmatch(notation)
            ):
                return [concept]
            return self.resolve(self.fields.target, notation[: roll_up.prefix].rstrip(". "))
        return roll_up.mapping.get(vocabulary.key(concept), [concept]) if roll_up.mapping else [concept]

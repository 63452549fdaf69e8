"""How MARC fields are named (`245ab`, `650@lcsh:651@lcsh`, `lcc`), and the values that a name selects."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from lsinet.errors import ConfigError
from lsinet.records import MarcField, clean

_SUBJECT_TAGS = ("600", "610", "611", "630", "647", "648", "650", "651")
SCHEMES = {"0": "lcsh", "1": "cyac", "2": "mesh", "3": "nal", "5": "cash", "6": "rvm"}  # second indicator
_NOTATION_TAGS = ("072", "080", "082", "083", "084")  # where each $a is a class of its own


def _subjects(scheme: str = "") -> str:
    return ":".join(tag + scheme for tag in _SUBJECT_TAGS)


PLAIN_NAMES = {
    "id": "001",
    "title": "245abnp",
    "abstract": "520a",
    "text": "245abnp:520a",
    "author": "100:110:111:700:710:711",
    "subject": _subjects() + ":689",
    "keywords": "653a",
    "genre": "655",
    "lcsh": _subjects("@lcsh"),
    "mesh": _subjects("@mesh"),
    "fast": _subjects("@fast"),
    "gnd": _subjects("@gnd") + ":689",
    "ddc": "082a",
    "udc": "080a",
    "lcc": ":".join(tag + r"a~^([A-Z]{1,3})(?: ?\d|$)" for tag in ("050", "090")),
    "rvk": "084a@rvk",
    "bk": "084a@bkl",
}

_UNION = re.compile(rf"(?<![?\\]):(?=[0-9A-Z]{{3}}|(?:{'|'.join(PLAIN_NAMES)})(?::|$))")
_PART = re.compile(r"([0-9A-Z]{3})([0-9A-Za-z]*)(?:\[(\d+)(?:-(\d+))?\])?(?:@([^~]+))?(?:~(.+))?", re.DOTALL)
_GND_NUMBER = re.compile(r"(?:\(DE-588\)|https?://d-nb\.info/gnd/)(.+)")
# A final full stop that belongs to the words: initials, a few abbreviations, an ellipsis.
_OWN_STOP = re.compile(r"(?:(?:\. ?|, (?:\w+ )?)[^\W\d_]|\b(?:etc|Inc|Co|Corp|Ltd|Bros|Dept|Jr|Sr)|\.\.)\.$")


def unpunctuated(text: str) -> str:
    """Without the end punctuation that cataloguing rules add."""
    text = text.rstrip(" /:;=,")
    return text[:-1].rstrip() if text.endswith(".") and not _OWN_STOP.search(text[-40:]) else text


def heading(field: MarcField, codes: str = "") -> str:
    """The named subfields, or all that belong to the heading, with ` -- ` before each subdivision."""
    relator = "j" if field.tag[1:] == "11" else "e" if field.tag[0] in "14567" else ""
    text = ""
    for code, value in field.subfields:
        wanted = code in codes if codes else code.islower() and code not in ("i", "w", relator)
        if wanted and (value := clean(value)):
            subdivides = code in ("v", "x", "y", "z") and field.tag[0] in "1456"
            text = f"{unpunctuated(text)} -- {value}" if text and subdivides else f"{text} {value}".lstrip()
    return text


def values_of(field: MarcField, code: str) -> list[str]:
    return [clean(value) for other, value in field.subfields if other == code]


def scheme_of(field: MarcField) -> str:
    named = "".join(values_of(field, "2")[:1]).rstrip(".").lower()
    return named or (SCHEMES.get(field.indicators[1:], "") if "600" <= field.tag <= "655" else "")


def links(field: MarcField) -> set[int]:
    r"""The linking numbers in `$8`: 1 of `1\p` and of `1.2\p`."""
    return {int(link[0]) for value in values_of(field, "8") if (link := re.match(r"[0-9]{1,9}", value))}


def machine_links(fields: Iterable[MarcField]) -> set[int]:
    """The linking numbers of the fields that an 883 calls fully or partly machine-made."""
    notes = (field for field in fields if field.tag == "883" and field.indicators[:1] in ("0", "1"))
    return {link for note in notes for link in links(note)}


@dataclass(frozen=True)
class Part:
    """One side of a union."""

    tag: str
    codes: str = ""
    scheme: str = ""
    pattern: re.Pattern[str] | None = None
    positions: tuple[int, int | None] = (0, None)  # in a control field
    by_gnd_number: bool = False

    @property
    def read_codes(self) -> str:
        return self.codes or ("a" if self.tag in _NOTATION_TAGS else "")

    def values(self, field: MarcField) -> list[str]:
        if field.tag != self.tag or (self.scheme and not self._in_scheme(scheme_of(field))):
            return []
        if self.by_gnd_number and (numbers := _matches(_GND_NUMBER, values_of(field, "0"))):
            return list(dict.fromkeys(numbers))
        codes = self.read_codes
        if not field.indicators:
            values = [clean(field.subfields[0][1][slice(*self.positions)])]
        else:
            values = values_of(field, codes) if len(codes) == 1 else [heading(field, codes)]
            if self.tag in ("082", "083"):  # slashes and primes only mark where a number may be cut
                values = [re.sub(r"[/'′]", "", value) for value in values]
            if not codes.isdigit() and self.tag != "520":
                values = list(map(unpunctuated, values))
        return list(filter(None, _matches(self.pattern, values) if self.pattern else values))

    def form(self, field: MarcField, value: str) -> MarcField:
        """The field as it would stand in another record, saying `value` and nothing more."""
        own = "368bq" if self.tag[0] == "0" else "368"  # links, item numbers, the assigning agency
        kept = [pair for pair in field.subfields if pair[0] not in own or pair[0] in self.codes]
        codes = self.read_codes
        if not codes or codes.isdigit() or not field.indicators:
            return field._replace(subfields=tuple(kept))
        said = [pair for pair in kept if pair[0] in codes]
        if len(codes) == 1:
            said = [
                pair
                for pair in said
                if value in self.values(field._replace(subfields=(pair, *_sources(kept))))
            ][:1]
            if self.pattern and self.pattern.groups and (cut := self.pattern.search(said[0][1])):
                said = [(codes, said[0][1][: cut.end(1)])]
        # An authority number stands for the whole heading, and must not be kept for a part of it.
        whole = said == [pair for pair in kept if pair[0].islower()]
        return field._replace(subfields=tuple(kept if whole else said + _sources(kept)))

    def _in_scheme(self, scheme: str) -> bool:
        return self.scheme in (scheme, scheme.partition("/")[0])  # `yso` takes in `yso/fin`


def _sources(subfields: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [pair for pair in subfields if pair[0] == "2"]


def _matches(pattern: re.Pattern[str], values: Iterable[str]) -> list[str]:
    found = filter(None, map(pattern.search, values))
    return [match[1] if pattern.groups else match.string for match in found]


@lru_cache(maxsize=256)
def parse(name: str) -> tuple[Part, ...]:
    """The parts of a field's name; none if it does not name a MARC field."""
    parts: list[Part] = []
    for piece in _UNION.split(name.strip()):
        if piece.lower() in PLAIN_NAMES:
            named = parse(PLAIN_NAMES[piece.lower()])
            parts += [replace(part, by_gnd_number=piece.lower() == "gnd") for part in named]
        elif (match := _PART.fullmatch(piece)) and not (match[1].isalpha() and len(match[2]) > 1):
            tag, codes, first, last, scheme, expression = match.groups("")
            try:
                pattern = re.compile(expression) if expression else None
            except re.error as error:
                raise ConfigError(f'What follows ~ in "{name}" is no regular expression: {error}.') from None
            positions = (int(first), int(last or first) + 1) if first else (0, None)
            parts.append(Part(tag, codes, scheme.lower(), pattern, positions))
        else:
            return ()
    return tuple(parts)


def select(parts: Sequence[Part], fields: Iterable[MarcField]) -> Iterator[tuple[str, MarcField, Part]]:
    """Each value with the field and the part that gave it, in the record's order."""
    tags = {part.tag for part in parts}
    for field in fields:
        if field.tag in tags:
            yield from ((value, field, part) for part in parts for value in part.values(field))

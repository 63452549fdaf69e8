"""MARC 21 records: ISO 2709 files, and the rows that any MARC record gives."""

from collections.abc import Callable, Iterator
from operator import methodcaller
from pathlib import Path
from typing import NamedTuple

from pymarc.record import normalize_subfield_code

from lsinet.readers import marc8, marc_fields
from lsinet.readers.marc8 import MARC8
from lsinet.readers.names import Wanted
from lsinet.readers.source import MAX_RECORD, File, Row, is_utf8, log
from lsinet.records import MarcField, MarcSource

SUBFIELD, END_OF_FIELD, END_OF_RECORD = b"\x1f", b"\x1e", b"\x1d"
_OVERRULE = "pass --encoding cp1252 or the like, or --encoding marc8 if the leader is right"
_UNDECIDED = f"records read as MARC-8 whose accents would fit Latin-1 too ({_OVERRULE})"


class Iso2709(NamedTuple):
    raw: bytes
    encoding: str


class Marc(NamedTuple):
    leader: str
    fields: list[MarcField]  # a control field has no indicators, and one subfield without a code
    stored: Iso2709 | None = None
    attributes: tuple[tuple[str, str], ...] = ()  # of its MARCXML element


def rows(file: File, wanted: Wanted) -> Iterator[Row]:
    return (row(file, number, marc, wanted) for number, marc in records(file))


def row(file: File, number: int, marc: Marc, wanted: Wanted) -> Row:
    """The wanted values of a record. Machine-made ones are left out, or a model would learn from itself."""
    machine = marc_fields.machine_links(marc.fields)
    values: dict[str, list[str]] = {}
    targets: list[tuple[str, MarcField]] = []
    for name in wanted.names:
        if parts := marc_fields.parse(name):
            file.defined.add(name)
        for value, field, part in marc_fields.select(parts, marc.fields):
            if machine and machine & marc_fields.links(field):
                file.notes["machine-made values (by field 883) not read as indexing"] += 1
                continue
            values.setdefault(name, []).append(value)
            if name == wanted.target:
                targets.append((value, part.form(field, value)))
    if number <= 100:
        plain = marc_fields.PLAIN_NAMES
        there = [name for name in plain if any(marc_fields.select(marc_fields.parse(name), marc.fields))]
        columns = {*file.columns, *there, *(field.tag for field in marc.fields)}
        file.columns = dict.fromkeys(sorted(columns, key=lambda name: (name not in plain, name)))
    return number, values, MarcSource(targets, marc if wanted.keep_source else None)


def records(file: File) -> Iterator[tuple[int, Marc]]:
    file.unit, trust = "record", _Trust(file)
    for number, raw in enumerate(_cut(file), 1):
        try:
            stored = stored_fields(raw)
            if (encoding := trust.encoding(raw)) == MARC8 and not raw.isascii():
                trust.check(number, raw)
            marc = _decode(raw, stored, encoding)
        except UnicodeError:
            file.damaged(number, f"its text does not fit the encoding that its leader names ({_OVERRULE})")
        except (ValueError, IndexError, TypeError) as error:
            file.damaged(
                number, str(error) if type(error) is _DamageError else "it is not valid MARC (ISO 2709)"
            )
        else:
            yield number, marc


class _DamageError(ValueError):
    pass


class _Trust:
    """Whether a file that says MARC-8 means it. Some Latin-1 reads well as MARC-8, so all records count."""

    LOST, WON = -3, 20  # the leads at which the file is refused, and at which a doubtful record passes

    def __init__(self, file: File) -> None:
        self.file, reading = file, file.reading
        self.named = reading.for_ending("encoding", file.ending)
        self.is_remembered = not (
            "encoding" in reading.overridden
            or reading.given_for is None
            or any(map(Path(file.name).is_relative_to, reading.given_for))
        )
        self.lead, self.note = 0, ""  # the records that look like MARC-8, less those that do not

    @property
    def names_marc8(self) -> bool:
        return (self.named or "").lower().replace("-", "") == "marc8"

    def encoding(self, raw: bytes) -> str:
        if not raw.isascii():
            if is_utf8(raw):
                return "utf-8"
            if self.named and self.is_remembered:
                self._reconsider(raw)
            if self.named and not self.names_marc8:
                return self.file.encoding().codec_info.name
        return "utf-8" if raw[9:10] == b"a" and not self.names_marc8 else MARC8

    def _reconsider(self, raw: bytes) -> None:
        """A model's --encoding was given for other files. It holds if this one's first accents agree."""
        self.is_remembered = False
        accented = {raw, *(one + END_OF_RECORD for one in self.file.head.split(END_OF_RECORD)[:-1])}
        votes = [marc8.vote(one) >= 0 for one in accented if not is_utf8(one)]
        if (2 * sum(votes) > len(votes)) != self.names_marc8:
            log.warning(
                "%s: the model's --encoding %s does not fit, so is not used.", self.file.name, self.named
            )
            self.named = None

    def check(self, number: int, raw: bytes) -> None:
        is_valid = marc8.is_valid(raw)
        vote = 1 if is_valid and self.names_marc8 else marc8.vote(raw)
        self.lead += vote
        if self.lead <= self.LOST and not self.names_marc8:  # to skip these would let the others through
            raise self.file.error(None, f"its leaders name MARC-8, but its text does not fit: {_OVERRULE}.")
        if not is_valid or (vote < 0 and self.lead < self.WON):
            raise UnicodeError
        if self.lead > 0:
            del self.file.notes[_UNDECIDED]
        elif not vote:
            self.file.notes[_UNDECIDED] += 1
        if vote < 0:
            self.note = self.note or f"records read as MARC-8 that may be Latin-1, from record {number} on"
            self.file.notes[self.note] += 1


def _cut(file: File) -> Iterator[bytes]:
    """Records are cut at their terminator, so a wrong length spoils one record and not the rest."""
    rest, count = b"", 0
    for chunk in file.chunks():
        *whole, rest = (rest + chunk).split(END_OF_RECORD)
        count += len(whole)
        if len(rest) > MAX_RECORD:
            raise file.too_large(count + 1)
        for raw in whole:
            if raw := raw.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n \0"):
                yield raw + END_OF_RECORD
    if rest.strip(b"\r\n \0\x1a"):
        yield rest


def stored_fields(raw: bytes) -> list[tuple[bytes, bytes]]:
    """Each field's tag and bytes, checked against the leader and the directory, as pymarc does not."""
    if not raw.endswith(END_OF_RECORD):
        raise _DamageError("it is cut short, or the file is not MARC (ISO 2709)")
    if not raw[:5].isdigit() or int(raw[:5]) != len(raw):
        claim = raw[:5].decode("ascii", "replace")
        raise _DamageError(f"its leader gives the length {claim!r}, but it has {len(raw)} bytes")
    base, fields = int(raw[12:17]), []
    if base <= 25 or (base - 25) % 12:
        raise ValueError("no directory")
    for entry in range(24, base - 1, 12):
        start = base + int(raw[entry + 7 : entry + 12])
        content = raw[start : start + int(raw[entry + 3 : entry + 7])]
        if content.find(END_OF_FIELD) != len(content) - 1 or not content:
            raise _DamageError("its directory does not match its fields")
        fields.append((raw[entry : entry + 3], content))
    return fields


def _decode(raw: bytes, stored: list[tuple[bytes, bytes]], encoding: str) -> Marc:
    text = marc8.decode if encoding == MARC8 else methodcaller("decode", encoding)
    fields = [_field(tag.decode("ascii"), content[:-1], text) for tag, content in stored]
    return Marc(raw[:24].decode("ascii"), fields, Iso2709(raw, encoding))


def _field(tag: str, content: bytes, text: Callable[[bytes], str]) -> MarcField:
    """Real files have fields with too few or too many indicators, and accents on subfield codes."""
    if tag < "010" and tag.isdigit():
        return MarcField(tag, "", (("", text(content)),))
    indicators, *parts = content.split(SUBFIELD)
    subfields = []
    for part in filter(None, parts):
        code, length = (chr(part[0]), 1) if part[0] < 128 else normalize_subfield_code(part)
        subfields.append((code, text(part[length:])))
    return MarcField(tag, indicators.decode("ascii").ljust(2)[:2], tuple(subfields))

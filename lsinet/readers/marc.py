"""MARC 21 records: ISO 2709 files, and the rows that any MARC record gives."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pymarc
from pymarc.marc8_mapping import CODESETS

from lsinet.readers import marc_fields
from lsinet.readers.names import Wanted
from lsinet.readers.source import MAX_RECORD, File, Row, is_utf8
from lsinet.records import MarcField, MarcSource

END_OF_FIELD, END_OF_RECORD = b"\x1e", b"\x1d"
MARC8 = "marc-8"
ANSEL = CODESETS[0x45]  # MARC-8's Latin letters and accents: a byte's code point, and whether it combines
_PLAIN_MARC8 = bytes([*range(0x80), *ANSEL, 0x88, 0x89, 0x8D, 0x8E])
_REFERENCE = re.compile(r"&#x([0-9A-Fa-f]{4,5});")  # how MARC-8 holds a character that it lacks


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
    file.unit = "record"
    for number, raw in enumerate(_cut(file), 1):
        try:
            marc = _decode(raw, _encoding(raw, file))
        except UnicodeError:
            file.damaged(
                number, "its text is not in the encoding that its leader names; --encoding overrules that"
            )
        except (ValueError, IndexError, TypeError, pymarc.PymarcException) as error:
            file.damaged(
                number, str(error) if type(error) is _DamageError else "it is not valid MARC (ISO 2709)"
            )
        else:
            yield number, marc


class _DamageError(ValueError):
    pass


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
    for entry in range(24, base - 1, 12):
        start = base + int(raw[entry + 7 : entry + 12])
        content = raw[start : start + int(raw[entry + 3 : entry + 7])]
        if content.find(END_OF_FIELD) != len(content) - 1 or not content:
            raise _DamageError("its directory does not match its fields")
        fields.append((raw[entry : entry + 3], content))
    return fields


def _encoding(raw: bytes, file: File) -> str:
    if not raw.isascii() and is_utf8(raw):
        return "utf-8"
    named = file.reading.for_ending("encoding", file.ending)
    if named and named.lower().replace("-", "") == "marc8":
        return MARC8
    if named and not raw.isascii():
        return file.encoding().codec_info.name
    return "utf-8" if raw[9:10] == b"a" else MARC8


def _decode(raw: bytes, encoding: str) -> Marc:
    stored_fields(raw)
    if encoding == MARC8 and b"\x1b" not in raw and raw.translate(None, _PLAIN_MARC8):
        raise UnicodeError

    def marc8(value: bytes) -> str:
        text = value.decode() if value.isascii() and b"\x1b" not in value else pymarc.marc8_to_unicode(value)
        return _REFERENCE.sub(lambda reference: chr(int(reference[1], 16)), text)

    text = marc8 if encoding == MARC8 else lambda value: value.decode(encoding)
    record: Any = pymarc.Record(raw, to_unicode=False)
    fields = [
        MarcField(field.tag, "", (("", text(field.data)),))
        if field.control_field
        else MarcField(
            field.tag, "".join(field.indicators), tuple([(c, text(v)) for c, v in field.subfields])
        )
        for field in record.fields
    ]
    return Marc(str(record.leader), fields, Iso2709(raw, encoding))

"""Enriched MARC records, as ISO 2709 or MARCXML."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO
from unicodedata import combining, normalize
from xml.sax.saxutils import escape, quoteattr

from lsinet.errors import InputError
from lsinet.readers.marc import END_OF_FIELD, END_OF_RECORD, Marc, stored_fields
from lsinet.readers.marc8 import ANSEL, MARC8
from lsinet.records import MarcField, MarcSource
from lsinet.schema import Schema
from lsinet.writers.marc_fields import UNCONTROLLED, enriched, target_parts
from lsinet.writers.outcome import Outcome

log = logging.getLogger("lsinet")
_TO_MARC8 = {chr(point): bytes([byte]) for byte, (point, _) in ANSEL.items() if byte > 0xA0}
_TO_MARC8 |= {chr(byte): bytes([byte]) for byte in range(0x80)}
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@contextmanager
def records(file: IO[bytes], schema: Schema, as_xml: bool) -> Iterator[Callable[[Outcome], None]]:
    if target_parts(schema)[0] is UNCONTROLLED:
        log.warning('The target "%s" is no MARC field, so classes go in 653.', schema.fields.target)

    def add(outcome: Outcome) -> None:
        source, name, fields = outcome.record.source, outcome.record.id, outcome.fields
        if not isinstance(source, MarcSource) or not source.record or fields is None:
            raise InputError(
                f"Record {name} is not MARC, so MARC cannot be written. Write .csv, .xlsx or .jsonl."
            )
        marc: Marc = source.record
        fields = enriched(fields, outcome.added, schema) if outcome.added else fields
        try:
            file.write(_xml(marc, fields) if as_xml else _iso2709(marc, fields))
        except ValueError as error:
            raise InputError(
                f"Record {name}: {error}. Write {'.mrc' if as_xml else '.xml'} instead."
            ) from None

    if as_xml:
        file.write(
            b'<?xml version="1.0" encoding="UTF-8"?>\n<collection xmlns="http://www.loc.gov/MARC21/slim">\n'
        )
    yield add
    if as_xml:
        file.write(b"</collection>\n")


def _unicode_leader(marc: Marc) -> str:
    leader = marc.leader.encode("ascii", "replace").decode().ljust(24)
    return f"{leader[:9]}a22{leader[12:20]}4500"


def _iso2709(marc: Marc, fields: list[MarcField]) -> bytes:
    """The record's own fields keep their bytes, and the new ones take its encoding."""
    if marc.stored and fields == marc.fields:
        return marc.stored.raw
    own = dict(zip(map(id, marc.fields), stored_fields(marc.stored.raw), strict=True)) if marc.stored else {}
    encoding = marc.stored.encoding if marc.stored else "utf-8"
    directory, body = bytearray(), bytearray()
    for field in fields:
        tag, content = own.get(id(field)) or (field.tag.encode("ascii"), _encoded(field, encoding))
        directory += b"%s%04d%05d" % (tag, len(content), len(body))
        body += content
    base = 24 + len(directory) + 1
    length = base + len(body) + 1
    if length > 99_999 or len(directory) > 12 * len(fields):
        raise ValueError("it is too long for ISO 2709, which holds 99,999 bytes, and 9,999 a field")
    leader = (marc.leader if marc.stored else _unicode_leader(marc)).encode()
    leader = b"%05d%s%05d%s" % (length, leader[5:12], base, leader[17:])
    return leader + directory + END_OF_FIELD + body + END_OF_RECORD


def _encoded(field: MarcField, encoding: str) -> bytes:
    text = field.indicators + "".join(
        f"\x1f{code}{value}" if code else value for code, value in field.subfields
    )
    return (
        b"".join(map(_marc8, _letters(text))) if encoding == MARC8 else text.encode(encoding)
    ) + END_OF_FIELD


def _letters(text: str) -> list[str]:
    """Each letter with its accents."""
    letters: list[str] = []
    for character in text:
        letters.append(letters.pop() + character if letters and combining(character) else character)
    return letters


def _marc8(letter: str) -> bytes:
    """Accents go before their letter. What the Latin sets lack is written as a character reference."""
    parts = letter if letter in _TO_MARC8 else normalize("NFD", letter)
    if all(part in _TO_MARC8 for part in parts):
        return b"".join(_TO_MARC8[part] for part in parts[1:] + parts[0])
    return "".join(c if c.isascii() else f"&#x{ord(c):04X};" for c in letter).encode()


def _xml(marc: Marc, fields: list[MarcField]) -> bytes:
    def element(name: str, text: str, /, **attributes: str) -> str:
        start = " ".join([name, *(f"{key}={quoteattr(value)}" for key, value in attributes.items())])
        return f"<{start}>{text}</{name}>"

    def plain(text: str) -> str:
        return escape(text, {"\r": "&#13;"})

    lines = [element("leader", plain(_unicode_leader(marc) if marc.stored else marc.leader))]
    for tag, indicators, subfields in fields:
        if indicators:
            inner = "".join(element("subfield", plain(value), code=code) for code, value in subfields)
            lines.append(element("datafield", inner, tag=tag, ind1=indicators[0], ind2=indicators[1]))
        else:
            lines.append(element("controlfield", plain(subfields[0][1]), tag=tag))
    record = element("record", "".join(f"\n  {line}" for line in lines) + "\n", **dict(marc.attributes))
    if _NOT_IN_XML.search(record):
        raise ValueError("it holds a control character, which XML cannot")
    return record.encode() + b"\n"

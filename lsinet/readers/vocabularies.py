"""Which reader a vocabulary needs, and those that are tables."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from lsinet.readers import table
from lsinet.readers.formats import reader_of
from lsinet.readers.labels import PREFERRED, Label, named
from lsinet.readers.names import Wanted, plain
from lsinet.readers.source import HEADER_WITHIN, File, log, open_file
from lsinet.schema import Reading
from lsinet.vocabulary import URI, Vocabulary, identifier

_ID_HEADINGS = ("uri", "id", "identifier", "code", "class", "notation")
_LABEL_HEADING = re.compile(r"(?:pref_?)?(?:label|name|caption|term)(?:[_@ ]([a-z]{2,3}(?:-\w+)*))?")
_TURTLE = re.compile(r"^\s*(@prefix|@base|PREFIX \S*:|<\S+>[ \t]+<\S+>[ \t]+[<\"])", re.MULTILINE)
_NUMBERED = re.compile(r"\d|://|^urn:")


def read_vocabulary(path: Path, language: str | None, reading: Reading) -> Vocabulary:
    with open_file(path, reading) as file:
        file.skippable = False
        vocabulary = _parse(file, language)
        if not vocabulary.names:
            raise file.error(None, "there is no concept in this vocabulary.")
        return vocabulary


def _parse(file: File, language: str | None) -> Vocabulary:
    reader = reader_of(file)
    is_rdf_xml = reader == "xml" and "22-rdf-syntax-ns" in file.opening
    if is_rdf_xml or file.ending in ("ttl", "nt", "n3", "rdf") or _TURTLE.search(file.opening):
        from lsinet.readers import skos

        return skos.read(file, reader == "xml", language)
    if reader in ("marc", "xml"):
        from lsinet.readers import authority, marc, xml

        return authority.read(file, marc.records(file) if reader == "marc" else xml.records(file))
    if reader in ("table", "workbook"):
        return _from_table(file, language)
    raise file.error(
        None, "a vocabulary must be a table, SKOS in Turtle or RDF/XML, or MARC authority records."
    )


def _cells(file: File) -> Iterator[table.Cells]:
    if reader_of(file) == "workbook":
        from lsinet.readers import workbook

        return workbook.cells(file, Wanted(()))
    lines = file.lines()
    first = list(islice(lines, HEADER_WITHIN))
    rows = {mark: sum(len(cells) > 1 for _, cells in table.split(first, mark)) for mark in "\t;,|"}
    delimiter = "\t" if 2 * rows["\t"] >= max(rows.values()) else max(rows, key=rows.__getitem__)
    return table.split(chain(first, lines), delimiter, file)


def two_columns(file: File, what: str) -> Iterator[tuple[int, list[str]]]:
    """The rows of a table that need not have a header. A title above it is passed over."""
    started = False
    for number, cells in _cells(file):
        cells = list(map(identifier, cells))
        started = started or sum(map(bool, cells)) > 1
        if not cells or (started and any(cells) and len(cells) < 2):
            raise file.error(number, f"each line needs {what}, with a tab between them.")
        if started and any(cells):
            yield number, cells
    if not started:
        raise file.error(None, f"no line has {what}, with a tab between them.")


def _header(file: File, rows: list[list[str]]) -> tuple[list[str], int]:
    """What the columns hold, and how many of the opening rows are no concepts."""
    headers = [[plain(cell) for cell in cells] for cells in rows]
    for at, header in enumerate(headers):
        if not set(header).isdisjoint(_ID_HEADINGS) and any(map(_LABEL_HEADING.fullmatch, header)):
            return header, at + 1
    first, below = rows[0], rows[1:] or rows
    uris = [all(URI.fullmatch(cells[place]) for cells in below) for place in (0, 1)]
    header = ["label", "id"] if uris == [False, True] else ["id", "label"]
    place = header.index("id")
    # Headings in other words or languages show by being unlike the numbers or URIs below them.
    numbered = all(_NUMBERED.search(cells[place]) for cells in below)
    is_parent = below[0][place].startswith(first[place])  # as A is of A01
    if numbered and not _NUMBERED.search(first[place]) and not is_parent:
        log.warning('%s: "%s" is read as a header, not as a concept.', file.name, ", ".join(first)[:200])
        return header + headers[0][2:], 1
    return [*header, "notation"], 0


def _from_table(file: File, language: str | None) -> Vocabulary:
    """`id<TAB>label[<TAB>notation]`, or a table with a header such as `uri,notation,label_en`."""
    rows = two_columns(file, "an id and a label")
    first = list(islice(rows, HEADER_WITHIN))
    header, start = _header(file, [cells for _, cells in first])
    id_heading = next(name for name in _ID_HEADINGS if name in header)
    languages = {name: match[1] or "" for name in header if (match := _LABEL_HEADING.fullmatch(name))}
    labels: dict[str, list[Label]] = {}
    notations: dict[str, list[str]] = {}
    broader: dict[str, list[str]] = {}
    for number, cells in chain(first[start:], rows):
        row = dict(zip(header, cells, strict=False))
        if not (concept := row.get(id_heading)):
            raise file.error(number, "the concept has no id. Give it one, or remove the line.")
        found = labels.setdefault(concept, [])
        for name, code in languages.items():
            found.append(Label(PREFERRED, code, row.get(name, "")))
        for heading, links in (("notation", notations), ("broader", broader)):
            if row.get(heading):
                links[concept] = sorted({*links.get(concept, ()), row[heading]})
    vocabulary = named(file, labels, language)
    vocabulary.notations, vocabulary.broader = notations, broader
    return vocabulary

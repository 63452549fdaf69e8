"""Vocabularies, and the other tables that describe classes."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from lsinet.readers import table
from lsinet.readers.names import plain
from lsinet.readers.source import File, open_file
from lsinet.records import clean
from lsinet.schema import Reading
from lsinet.vocabulary import Vocabulary, identifier

_ID_HEADINGS = ("uri", "id", "identifier", "code", "class", "notation")
_LABEL_HEADING = re.compile(r"(?:pref_?)?(?:label|name|caption|term)(?:[_@](.+))?")


def read_vocabulary(path: str | Path, language: str | None, reading: Reading) -> Vocabulary:
    with open_file(path, reading) as file:
        file.skippable = False
        vocabulary = _from_table(file, language)
        if not vocabulary.names:
            raise file.error(None, "there is no concept in this vocabulary.")
        return vocabulary


def two_columns(file: File, what: str) -> Iterator[tuple[int, list[str]]]:
    """The rows of a table that need not have a header. A title above it is passed over."""
    lines = file.lines()
    first = list(islice(lines, table.HEADER_WITHIN))

    def rows_split(delimiter: str) -> int:
        return sum(len(cells) > 1 for _, cells in table.split(first, delimiter))

    delimiter = "\t" if 2 * rows_split("\t") >= len(first) else max("\t;,|", key=rows_split)
    started = False
    for number, cells in table.split(chain(first, lines), delimiter, file):
        cells = [identifier(cell) for cell in cells]
        started = started or sum(map(bool, cells)) > 1 or not rows_split(delimiter)
        if not cells or (started and any(cells) and len(cells) < 2):
            raise file.error(number, f"each line needs {what}, with a tab between them.")
        if started and any(cells):
            yield number, cells


def _from_table(file: File, language: str | None) -> Vocabulary:
    """`id<TAB>label[<TAB>notation]`, or a table with a header such as `uri,notation,label_en`."""
    vocabulary = Vocabulary()
    id_at, label_at, notation_at, others = 0, 1, 2, list[int]()
    for index, (number, cells) in enumerate(two_columns(file, "an id and a label")):
        if index == 0:
            header = [plain(cell) for cell in cells]
            labels = {
                m[1] or "": at for at, name in enumerate(header) if (m := _LABEL_HEADING.fullmatch(name))
            }
            ids = [header.index(name) for name in _ID_HEADINGS if name in header]
            if ids and labels:
                id_at, label_at = ids[0], next(iter(labels.values()))
                notation_at = header.index("notation") if "notation" in header else len(header)
                continue
        cells += [""] * (max(id_at, label_at, notation_at, *others) + 1 - len(cells))
        concept = cells[id_at]
        if not concept:
            raise file.error(number, "the concept has no id. Give it one, or remove the line.")
        names = vocabulary.names.setdefault(concept, [])
        if cells[label_at] and cells[label_at] not in names:
            names.append(clean(cells[label_at]))
        if cells[notation_at]:
            vocabulary.notations[concept] = [cells[notation_at]]
    return vocabulary

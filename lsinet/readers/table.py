"""CSV and TSV, and the rules that they share with workbooks."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from lsinet.readers import annif
from lsinet.readers.names import Wanted, no_such_field, plain
from lsinet.readers.source import HEADER_WITHIN, MAX_RECORD, File, Row, Source, log

MAX_COLUMNS = 16_384  # as in Excel
Cells = tuple[int, list[Any]]  # a row's number and cells; no cells where its quotation marks are broken

# The two ways to keep a spreadsheet from retyping a cell: '=text and ="004".
_GUARDED = re.compile(r"""'('*[=+\-@\t\r].*)|="([^"]*)\"""", re.DOTALL)


def rows(file: File, wanted: Wanted) -> Iterator[Row]:
    lines = file.lines()
    first = list(islice(lines, HEADER_WITHIN))
    delimiters = "\t,;|" if file.ending in ("tsv", "tab") else ",;\t|"
    merits = {mark: best_header(split(first, mark), wanted)[0] for mark in delimiters}
    delimiter = max(merits, key=merits.__getitem__)
    if annif.is_short_text(first) and merits[delimiter][0] < 2:
        return annif.short_texts(file, chain(first, lines), wanted)
    if wanted.plain_text and file.ending == "txt" and not merits[delimiter][0]:
        log.warning("%s: there is no header, so each line is read as one text.", file.name)
        numbered = enumerate(chain(first, lines), 1)
        return ((number, {"text": line}, None) for number, line in numbered if line.strip())
    return below_header(file, split(chain(first, lines), delimiter, file), wanted)


def split(lines: Iterable[str], delimiter: str, file: File | None = None) -> Iterator[Cells]:
    """Rows of cells. A broken quotation spoils its own line and none of those after it."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD))
    rest, again, taken = iter(lines), deque[str](), list[str]()
    number, size = 1, 0

    def feed() -> Iterator[str]:
        nonlocal size
        while (line := again.popleft() if again else next(rest, None)) is not None:
            taken.append(line)
            size += len(line)
            if file and size > 2 * MAX_RECORD:
                raise file.too_large(number)
            yield line

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=True):
                if len(taken) > 1 and delimiter == "\t" and any("\t" in c and "\n" in c for c in cells):
                    raise csv.Error  # two stray quotation marks, with whole rows between them
                if len(cells) > MAX_COLUMNS:
                    if file:
                        raise file.error(
                            number, f"the row has over {MAX_COLUMNS:,} cells, which is the limit."
                        )
                    del cells[MAX_COLUMNS:]
                yield number, [_unguarded(cell) if cell[:1] in "'=" else cell for cell in cells or [""]]
                number, size = number + len(taken), 0
                taken.clear()
            return
        except csv.Error:
            # TSV is as often written with no quoting at all, and then a quotation mark is just text.
            yield number, taken[0].rstrip("\r\n").split("\t", MAX_COLUMNS) if delimiter == "\t" else []
            again.extendleft(reversed(taken[1:]))
            number, size = number + 1, 0
            taken.clear()


def _unguarded(cell: str) -> str:
    guarded = _GUARDED.fullmatch(cell)
    return guarded[1] or guarded[2] if guarded else cell


def is_blank(cells: list[Any]) -> bool:
    return not any(str(cell).strip() for cell in cells)


def best_header(first: Iterable[Cells], wanted: Wanted) -> tuple[tuple[int, int], int]:
    """The merit and index of the row that names most of the wanted fields or, failing that, is widest."""
    merits = [
        (len(wanted.among(cell for cell in cells if len(str(cell)) < 200)), sum(cell != "" for cell in cells))
        for _, cells in first
    ]
    best = max(merits, default=(0, 0))
    return best, merits.index(best) if merits else 0


def below_header(source: Source, table: Iterator[Cells], wanted: Wanted) -> Iterator[Row]:
    """The rows under the header, which may itself be under a title."""
    source.cells = True
    first = list(islice(table, HEADER_WITHIN))
    if all(is_blank(cells) for _, cells in first) and len(first) < HEADER_WITHIN:
        return
    at = best_header(first, wanted)[1]
    header = [" ".join(cell.split()) for cell in first[at][1]]
    found = wanted.among(header)
    if missing := wanted.missing(found):
        raise source.error(first[at][0], no_such_field(missing, header))
    source.columns = dict.fromkeys(header)
    places = {name: _places(header, name) for name in found}
    uris = {name for name in found if plain(header[places[name][0]]) == "subject_uris"}
    keys, short = _distinct(header), ""
    for number, cells in chain(first[at + 1 :], table):
        if not cells:
            source.damaged(number, "a quotation mark is not closed, or not doubled inside a quoted cell")
        elif not is_blank(cells[len(header) :]):
            source.damaged(
                number,
                f"the row has {len(cells)} cells and the header {len(header)}; a cell may lack its quotes",
            )
        elif not is_blank(cells) and cells != first[at][1]:
            if len(cells) < len(header) and source.unit == "line":
                short = short or f"rows with fewer cells than the header, the first on line {number}"
                source.notes[short] += 1
            cells += [""] * (len(header) - len(cells))
            values: dict[str, Any] = {
                name: cells[found[0]] if len(found) == 1 else Columns(cells[place] for place in found)
                for name, found in places.items()
            }
            for name in uris:
                values[name] = str(values[name]).split()
            yield number, values, dict(zip(keys, cells, strict=False)) if wanted.keep_source else None


class Columns(tuple[Any, ...]):
    """The cells of a field that is repeated. Unlike the items of a list, each may hold several values."""


def _places(header: list[str], name: str) -> list[int]:
    exact = [place for place, column in enumerate(header) if plain(column) == plain(name)]
    return exact or [place for place, column in enumerate(header) if Wanted((name,)).among([column])]


def _distinct(header: list[str]) -> list[str]:
    """A repeated heading gets a tab and its column's number, which the writers take off again."""
    first = {name: place for place, name in reversed(list(enumerate(header)))}
    return [name if first[name] == place else f"{name}\t{place + 1}" for place, name in enumerate(header)]

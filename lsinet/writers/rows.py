"""Records as rows with their suggestions beside them, in CSV, TSV and workbooks."""

import codecs
import csv
import errno
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

from lsinet.errors import InputError
from lsinet.readers.json import Number
from lsinet.readers.names import ABSENT, answers_to, look_up, plain
from lsinet.readers.stream import CELL_SEPARATOR
from lsinet.readers.values import BadValueError, strings
from lsinet.schema import Schema
from lsinet.writers.marc_fields import is_among
from lsinet.writers.outcome import Outcome

COLUMNS = ("lsinet_classes", "lsinet_suggestions", "lsinet_labels", "lsinet_scores", "lsinet_note")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_XLSX_ROWS, _XLSX_CELL = 1_048_576, 32_767  # Excel's limits
_XLSX_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str).encode(errors="backslashreplace").decode()


def _as_read(value: Any) -> str:
    """JSON in which the input's numbers are numbers again, with the digits that they had."""
    if isinstance(value, dict):
        return (
            "{" + ", ".join([f"{to_json(str(key))}: {_as_read(item)}" for key, item in value.items()]) + "}"
        )
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_read, value)) + "]"
    return value if isinstance(value, Number) else to_json(value)


def guarded(cell: str) -> str:
    """A cell that a spreadsheet will not run as a formula. The readers take the apostrophe off again."""
    return "'" + cell if _FORMULA.match(cell) else cell


def _row(outcome: Outcome, schema: Schema) -> dict[str, Any]:
    """The row that the record came from, or else the fields that were read, less rejected classes."""
    record, rejected, fields = outcome.record, outcome.result.rejected, schema.fields
    if isinstance(record.source, dict):
        row = {str(name): value for name, value in record.source.items()}
    else:
        title = {} if plain(fields.title) in map(plain, fields.text) else {fields.title: record.title}
        row = {**title, **record.text, **record.terms, fields.target or "": record.targets}
    if any(is_among(name, rejected, schema) for name in record.targets):
        between = re.escape(schema.reading.between or "") or CELL_SEPARATOR.pattern
        for column in (column for column in row if plain(fields.target) in answers_to(column)):
            cell = row[column]
            is_split = isinstance(cell, str) and not is_among(cell, rejected, schema)
            values = filter(None, map(str.strip, re.split(between, cell) if is_split else strings(cell)))
            row[column] = [value for value in values if not is_among(value, rejected, schema)]
    return {fields.id: record.id, **row} if look_up(row, fields.id) is ABSENT else row


def with_suggestions(outcome: Outcome, schema: Schema) -> str:
    """A JSON object that reads as the same record: a cell of several descriptors becomes a list."""
    row, terms = _row(outcome, schema), outcome.record.terms
    lists = {
        field: terms[field] for field in terms if len(terms[field]) > 1 and type(row.get(field)) is not list
    }
    result = {name: value for name, value in outcome.result.to_dict().items() if name != "id"}
    return _as_read(row | lists | result)


def _cells(outcome: Outcome, schema: Schema) -> dict[str, str]:
    separator = schema.reading.between or "; "

    def cell(value: Any) -> str:
        try:
            nested = any(isinstance(item, dict) for item in (value if isinstance(value, list) else [value]))
            return _as_read(value) if nested and not _only_names(value) else separator.join(strings(value))
        except BadValueError:
            return _as_read(value)

    suggestions = outcome.result.suggestions
    note = "indexed already" if outcome.indexed else outcome.result.reason or "no class is likely enough"
    if rejected := outcome.result.rejected:
        note = f"rejected: {separator.join(rejected)}"
    elif outcome.result.accepted:
        note = "reviewed"
    elif outcome.added:
        note = ""
    elif outcome.indexed and not outcome.record.targets:  # so the row shows no class at all
        note = "indexed already, by a machine or with an excluded class"
    results = (
        [suggestion.id for suggestion in outcome.added],
        [suggestion.id for suggestion in suggestions],
        [suggestion.label or suggestion.id for suggestion in suggestions],
        [f"{suggestion.score:.2f}" for suggestion in suggestions],
        note,
    )
    row = _row(outcome, schema) | dict(zip(COLUMNS, results, strict=True))
    cells = {name: cell(value) for name, value in row.items()}
    splits = re.compile(re.escape(separator)) if schema.reading.between else CELL_SEPARATOR
    for field, values in (
        *outcome.record.terms.items(),
        (schema.fields.target or "", outcome.record.targets),
        *zip(COLUMNS[:3], results[:3], strict=True),
    ):
        if type(row.get(field)) is list and any(map(splits.search, values)):  # joined, they would fall apart
            cells[field] = to_json(strings(row[field]))
    return cells


def _only_names(value: Any) -> bool:
    """Whether it is a list such as `[{"uri": ...}]`, which loses nothing as plain text."""
    return isinstance(value, list) and all(isinstance(item, dict) and len(item) == 1 for item in value)


@contextmanager
def table(file: IO[bytes], schema: Schema, kind: str) -> Iterator[Callable[[Outcome], None]]:
    """Rows wait on disk until the last is seen, since any record may bring a new column."""
    seen: dict[str, str] = {}
    with _temporary_files(), tempfile.TemporaryFile() as spool:

        def add(outcome: Outcome) -> None:
            cells = _cells(outcome, schema)
            seen.update(cells)
            spool.write(to_json(cells).encode() + b"\n")

        yield add
        spool.seek(0)
        columns = [*(name for name in seen or [schema.fields.id] if name not in COLUMNS), *COLUMNS]
        body = ([row.get(name, "") for name in columns] for row in map(json.loads, spool))
        lines = chain([[name.partition("\t")[0] for name in columns]], body)
        if kind == "xlsx":
            _workbook(file, lines)
        else:
            delimited(file, lines, "," if kind == "csv" else "\t")


@contextmanager
def _temporary_files() -> Iterator[None]:
    """The disk that is full need not be the output's."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT) and not error.filename:
            error.filename = tempfile.gettempdir()
        raise


def delimited(file: IO[bytes], lines: Iterable[Iterable[str]], delimiter: str, end: str = "\r\n") -> None:
    writer = csv.writer(
        codecs.getwriter("utf-8")(file, "backslashreplace"), delimiter=delimiter, lineterminator=end
    )
    writer.writerows(map(guarded, line) for line in lines)


def _workbook(file: IO[bytes], lines: Iterable[list[str]]) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Suggestions")
    sheet.freeze_panes = "A2"

    def text(value: str) -> Any:
        cell = WriteOnlyCell(sheet, _XLSX_ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", value))
        cell.data_type, cell.number_format = "s", "@"
        return cell

    try:
        for number, line in enumerate(lines, 1):
            if number > _XLSX_ROWS or max(map(len, line)) > _XLSX_CELL:
                limit = f"{_XLSX_ROWS:,} rows" if number > _XLSX_ROWS else f"{_XLSX_CELL:,} characters a cell"
                raise InputError(
                    f"Row {number:,} does not fit a workbook, which holds {limit}. Write .csv instead."
                )
            sheet.append([text(value) if value else None for value in line])
    finally:
        sheet.close()
    book.save(file)

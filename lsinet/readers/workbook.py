"""Excel workbooks. A cell is read as the text that it shows."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from lsinet.errors import LsinetError
from lsinet.readers import table
from lsinet.readers.names import Wanted
from lsinet.readers.source import MAX_RECORD, File, Row, log

MAX_ROWS = 1_048_576  # Excel's own


class _Number(str):
    """What a numeric cell shows, which need not be what was typed."""


class _Spoilt(str):
    """A date or an error, which a spreadsheet makes of `1-10` or `=Equality`."""


def rows(file: File, wanted: Wanted) -> Iterator[Row]:
    for number, values, source in table.below_header(file, cells(file, wanted), wanted):
        read = [(name, values[name]) for name in wanted.values if name in values]
        for name, value in ((name, cell) for name, held in read for cell in _each(held)):
            if isinstance(value, _Spoilt):
                file.damaged(
                    number,
                    f'"{name}" holds the date or error {value}; the column should be formatted as text',
                )
                break
            if isinstance(value, _Number):
                file.notes[f'cells of "{name}" stored as numbers, which lose zeros (004, 330.10)'] += 1
        else:
            yield number, values, source


def _each(held: Any) -> Any:
    return held if isinstance(held, table.Columns) else [held]


def cells(file: File, wanted: Wanted) -> Iterator[table.Cells]:
    """The rows of the first sheet that has most of the wanted fields."""
    file.unit = "row"
    stream = file.seekable_bytes()

    @cache
    def book(computed: bool) -> Any:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            return openpyxl.load_workbook(stream, read_only=True, data_only=computed, keep_links=False)

    def sheet_rows(title: str, computed: bool) -> Iterator[tuple[int, Any]]:
        sheet = book(computed)[title]
        sheet.reset_dimensions()  # programs other than Excel state them wrongly
        for number, row in enumerate(sheet.iter_rows(), 1):
            if number > MAX_ROWS:
                raise file.error(None, f"a sheet has over {MAX_ROWS:,} rows, which is the limit.")
            yield number, row

    def shown_rows(title: str) -> Iterator[table.Cells]:
        results = sheet_rows(title, computed=True)  # opened only if a formula is met
        unpacked = 0
        for number, row in sheet_rows(title, computed=False):
            if any(cell.data_type == "f" for cell in row):
                computed = next(other for at, other in results if at == number)
                pairs = zip(row, computed, strict=True)
                row = [
                    cell if result.value is None and result.data_type == "n" else result
                    for cell, result in pairs
                ]
            size = sum(len(cell.value) for cell in row if isinstance(cell.value, str))
            if size > MAX_RECORD:
                raise file.too_large(number)
            file.check_expansion(packed, unpacked := unpacked + size)  # cells may all show one stored text
            yield number, [_shown(cell) for cell in row] or [""]

    with _own_errors(file):
        entries = zipfile.ZipFile(stream).infolist()
        packed = sum(entry.compress_size for entry in entries)
        file.check_expansion(packed, sum(entry.file_size for entry in entries))
        titles = [sheet.title for sheet in book(False).worksheets if sheet.sheet_state == "visible"]
        merits = {t: table.best_header(islice(shown_rows(t), table.HEADER_WITHIN), wanted)[0] for t in titles}
        chosen = max(titles, key=lambda title: (merits[title][0], merits[title][1] > 1))
        if others := [title for title in titles if title != chosen and merits[title][1]]:
            log.warning('%s: reading the sheet "%s", and not: %s', file.name, chosen, ", ".join(others))
        yield from shown_rows(chosen)


@contextmanager
def _own_errors(file: File) -> Iterator[None]:
    try:
        yield
    except LsinetError:
        raise
    except Exception as error:  # openpyxl lets through whatever zipfile, expat and its own parts raise
        raise file.error(None, f"this is not a readable .xlsx workbook ({error}). Save it again.") from None


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        if digits := re.fullmatch(r"(0+)(?:\.(0+))?", cell.number_format):
            places = len(digits[2] or "")
            padded = f"{value:0{len(digits[0])}.{places}f}"
            if float(padded) == value:
                return padded
        return _Number(f"{value:.15g}" if isinstance(value, float) else value)
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta) or cell.data_type == "e":
        return _Spoilt(str(value).removesuffix(" 00:00:00"))
    return "" if value is None else unescape(str(value))

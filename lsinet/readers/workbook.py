"""Excel workbooks. A cell is read as the text that it shows."""

import datetime
import re
import warnings
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape

from lsinet.errors import LsinetError
from lsinet.readers import table
from lsinet.readers.names import Wanted
from lsinet.readers.source import HEADER_WITHIN, MAX_RECORD, File, Row, log
from lsinet.readers.workbook_parts import Parts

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
        reader = ExcelReader(stream, read_only=True, data_only=computed, keep_links=False)
        reader.archive = parts
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            reader.read()
        return reader.wb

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
            stored = {place: cell for place, cell in enumerate(row) if cell is not EMPTY_CELL}
            if any(cell.data_type == "f" for cell in stored.values()):
                computed = next(other for at, other in results if at == number)
                for place in stored:
                    if computed[place].value is not None or computed[place].data_type != "n":
                        stored[place] = computed[place]
            texts = (cell.value for cell in stored.values() if isinstance(cell.value, str))
            size = len(row) + sum(map(len, texts))  # as in CSV, where an empty cell takes a comma
            if size > MAX_RECORD:
                raise file.too_large(number)
            file.check_expansion(unpacked := unpacked + size)  # cells may all show one stored text
            shown = {place: _shown(cell) for place, cell in stored.items() if cell.value is not None}
            yield number, [shown.get(place, "") for place in range(max(shown, default=0) + 1)]

    try:
        parts = Parts(file, stream)
        titles = [sheet.title for sheet in book(False).worksheets if sheet.sheet_state == "visible"]
        merits = {t: table.best_header(islice(shown_rows(t), HEADER_WITHIN), wanted)[0] for t in titles}
        chosen = max(titles, key=lambda title: (merits[title][0], merits[title][1] > 1))
        if others := [title for title in titles if title != chosen and merits[title][1]]:
            log.warning('%s: reading the sheet "%s", and not: %s', file.name, chosen, ", ".join(others))
        yield from shown_rows(chosen)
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
    return unescape(str(value))

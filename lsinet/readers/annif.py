"""The corpus formats that are Annif's own: short texts in TSV, and a folder of full texts."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from lsinet.readers.names import Wanted
from lsinet.readers.source import HEADER_WITHIN, MAX_RECORD, File, Row, first_column, log
from lsinet.vocabulary import URI, identifier

TELLING = 10  # after so many records in a row with subjects, one above them that has none is no record


def _are_uris(cell: str) -> bool:
    return all(URI.fullmatch(identifier(value)) for value in cell.split())


def is_short_text(lines: list[str]) -> bool:
    """Whether a file opens with text, a tab and URIs, where a table would have its header."""
    ends = [line.rpartition("\t")[2].strip().strip('"') for line in lines if "\t" in line]
    return bool(ends) and _are_uris(next(filter(None, ends), ""))


def _title_lines(file: File, lines: list[str], wanted: Wanted) -> int:
    """How many opening lines are a title: they alone lack subjects.

    A spreadsheet ends a title with a tab, which makes it look like a record that is yet to be indexed.
    """
    indexed = [is_short_text([line]) and bool(line.partition("\t")[2].strip()) for line in lines]
    count = indexed.index(True) if any(indexed) else 0
    above, below = lines[:count], zip(lines[count:], indexed[count:], strict=True)
    if not above or any(line.strip() and not has for line, has in below):
        return 0
    set_apart = not above[-1].strip() or not any("\t" in line for line in above)
    is_padded = count <= 3 and not any(line.partition("\t")[2].strip() for line in above)
    if set_apart or (is_padded and (wanted.required or sum(indexed) >= TELLING)):
        return count
    if is_padded:
        log.warning("%s: line 1 has no subjects. It is read as a record, not as a title.", file.name)
    return 0


def short_texts(file: File, lines: Iterable[str], wanted: Wanted) -> Iterator[Row]:
    lines = iter(lines)
    first = list(islice(lines, HEADER_WITHIN))
    skipped = _title_lines(file, first, wanted)
    if title := "".join(first[:skipped]).split():
        log.warning('%s: passed over as a title: "%s"', file.name, " ".join(title)[:200])
    for number, line in enumerate(chain(first[skipped:], lines), skipped + 1):
        if line.strip():
            text, tab, subjects = line.rstrip("\r\n").rpartition("\t")
            while not subjects.strip() and "\t" in text and _are_uris(text.rpartition("\t")[2]):
                text, tab, subjects = text.rpartition("\t")
            if tab and subjects.startswith('"'):  # saved by a program that quotes every cell
                text, subjects = (
                    cell.removeprefix('"').removesuffix('"').replace('""', '"') for cell in (text, subjects)
                )
            if not tab and not wanted.required:
                yield number, {"text": subjects, "subjects": []}, {"text": subjects}
            elif not tab:
                file.damaged(number, "there is no tab between the text and its subjects")
            elif not _are_uris(subjects):
                file.damaged(number, "what follows the last tab is not a list of URIs")
            else:
                row = {"text": text, "subjects": subjects.split()}
                yield number, row, row


def full_text(file: File) -> Iterator[Row]:
    """One record from `x.txt`, with the subjects in `x.tsv` or `x.key`."""
    path, pieces = Path(file.name), []
    for piece in file.text():
        pieces.append(piece)
        if sum(map(len, pieces)) > MAX_RECORD:
            raise file.too_large(1)
    beside = [other for other in (path.with_suffix(".tsv"), path.with_suffix(".key")) if other.exists()]
    subjects = first_column(beside[0], file.reading) if beside else []
    row = {"id": path.stem, "text": "".join(pieces), "subjects": subjects}
    yield 1, row, row

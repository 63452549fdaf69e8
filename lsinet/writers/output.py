"""One stream of results to the files that the user named."""

import gzip
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from lsinet.errors import ConfigError
from lsinet.files import replacing
from lsinet.readers.source import ending
from lsinet.records import Record
from lsinet.schema import Schema
from lsinet.suggestions import Result
from lsinet.writers import rows
from lsinet.writers.outcome import Outcome, decide

ENDINGS = ("jsonl", "ndjson", "json", "csv", "tsv", "xlsx", "mrc", "marc", "xml", "marcxml")
PathLike = str | os.PathLike[str]
Results = Iterable[tuple[Record, Result]]
Add = Callable[[Outcome], object]


@dataclass
class Tally:
    records: int = 0
    classes: int = 0  # added
    enriched: int = 0  # records that got a class
    indexed: int = 0  # records left alone because they had the target
    unclassed: int = 0  # records that have no class and got none
    disputed: int = 0  # MARC records that keep a class which a person rejected

    def __str__(self) -> str:
        return (
            f"Records: {self.records:,}. Given classes: {self.enriched:,} ({self.classes:,} added). "
            f"Indexed already: {self.indexed:,}. Left without: {self.unclassed:,}."
        ) + (f" Keeping a cataloguer's class that was rejected: {self.disputed:,}." if self.disputed else "")


def write(
    results: Results,
    schema: Schema,
    path: PathLike | None,
    *,
    all_records: bool = False,
    review: PathLike | None = None,
) -> Tally:
    """Stream results to `path`, in the format of its ending. The file appears whole or not at all.

    The records must have been read with the role "suggest". Those that have the target get more classes
    only with `all_records`. `review` receives those that are left with none.
    """
    with ExitStack() as files, ExitStack() as writers:  # both files are complete before either appears

        def opened(path: PathLike | None, for_review: bool) -> Add:
            if path is None:
                return lambda outcome: None
            kind, file = _kind(path), files.enter_context(replacing(path))
            writers.callback(file.flush)
            stream: Any = file
            if str(path).lower().endswith(".gz"):
                stream = writers.enter_context(gzip.GzipFile("", "wb", 6, file))
            return writers.enter_context(_writer(kind, stream, schema, for_review))

        outcomes = (decide(*pair, schema, all_records, reviewed=False) for pair in results)
        return _run(outcomes, opened(path, False), opened(review, True))


def to_bytes(results: Results, schema: Schema, kind: str) -> bytes:
    """A reviewed file as `write` would give it, but that a cataloguer's rejected MARC fields go too."""
    buffer = io.BytesIO()
    with _writer(_kind(f"download.{kind}"), buffer, schema, False) as add:
        for pair in results:
            add(decide(*pair, schema, all_records=False, reviewed=True))
    return buffer.getvalue()


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike]) -> None:
    """Refuse outputs that would replace an input, or each other."""
    given = [os.fspath(path) for path in outputs if path is not None]
    for name in given:
        if name in ("", "-") or name.endswith(("/", os.sep)):
            raise ConfigError(f'"{name}" is not a file\'s name. Name the file to write.')
    named = list(map(Path, given))
    if len({path.resolve() for path in named}) < len(named):
        raise ConfigError("Two outputs name the same file. Give each its own.")
    read = []
    for path in inputs:
        with suppress(OSError, ValueError):  # a missing input is reported when it is read
            read.append(os.fstat(sys.stdin.fileno()) if str(path) == "-" else Path(path).stat())
    for path in filter(Path.is_file, named):
        if any(os.path.samestat(stat, place.stat()) for stat in read for place in (path, path.parent)):
            raise ConfigError(
                f"{path} is an input of this run, and would be replaced. Write to another file."
            )


def is_json(path: PathLike) -> bool:
    return "json" in _kind(path)


def _kind(path: PathLike) -> str:
    kind = ending(Path(path)) or "jsonl"
    if kind not in ENDINGS:
        raise ConfigError(
            f"{path}: the ending says what to write. Use .jsonl, .csv, .tsv, .xlsx, .mrc or .xml."
        )
    return kind


def _run(outcomes: Iterable[Outcome], add: Add, add_for_review: Add) -> Tally:
    tally = Tally()
    for outcome in outcomes:
        add(outcome)
        tally.records += 1
        tally.disputed += outcome.disputed
        if outcome.added:
            tally.enriched += 1
            tally.classes += len(outcome.added)
        elif outcome.indexed:
            tally.indexed += 1
        else:
            tally.unclassed += 1
            add_for_review(outcome)
    return tally


def _writer(kind: str, file: IO[bytes], schema: Schema, for_review: bool) -> AbstractContextManager[Add]:
    if kind in ("csv", "tsv", "xlsx"):
        return rows.table(file, schema, kind)
    if kind in ("mrc", "marc", "xml", "marcxml"):
        from lsinet.writers import marc

        return marc.records(file, schema, as_xml=kind.endswith("xml"))
    line = (
        partial(rows.with_suggestions, schema=schema)
        if for_review
        else lambda outcome: rows.to_json(outcome.result.to_dict())
    )
    return _json(file, line, as_array=kind == "json")


@contextmanager
def _json(file: IO[bytes], line: Callable[[Outcome], str], as_array: bool) -> Iterator[Add]:
    before = b"["

    def add(outcome: Outcome) -> None:
        nonlocal before
        file.write(before * as_array + line(outcome).encode() + b"\n")
        before = b","

    yield add
    if as_array:
        file.write(b"]\n" if before == b"," else b"[]\n")

"""Which files a path stands for, and which reader each one needs."""

import os
import re
from collections.abc import Generator, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from lsinet.errors import ConfigError, InputError
from lsinet.readers import annif
from lsinet.readers.names import Wanted
from lsinet.readers.source import File, Row, ending, log, open_file
from lsinet.schema import Reading

# The reader's module for each ending, and for each value of --input-format.
READERS = {
    **dict.fromkeys(["jsonl", "ndjson", "json"], "json"),
    **dict.fromkeys(["csv", "tsv", "tab"], "table"),
    **dict.fromkeys(["xlsx", "xlsm"], "workbook"),
    "parquet": "parquet",
    **dict.fromkeys(["marc", "mrc", "marc21", "iso2709"], "marc"),
    **dict.fromkeys(["xml", "marcxml", "oai", "oai_dc"], "xml"),
}


def paths_of(data: Any) -> list[Path] | None:
    """The paths that `data` names, or None if it holds records itself."""
    items = data if isinstance(data, list | tuple) else [data]
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return [Path(item) for item in items]
    return None


def reader_of(file: File) -> str:
    if given := file.reading.for_ending("input_format", file.ending):
        name = given.lower().lstrip(".")
        if name not in (*READERS, "annif"):
            raise ConfigError(f"--input-format {name} is not known. Choose from {', '.join(READERS)}, annif.")
        return READERS.get(name, name)
    if file.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise file.error(None, "this is an old or encrypted Excel file. Save it as .xlsx without a password.")
    if file.head.startswith(b"PK\x03\x04"):
        return "workbook"
    if file.head.startswith(b"PAR1"):
        return "parquet"
    if file.opening.startswith("<?xml"):
        return "xml"
    if file.ending in READERS:
        return READERS[file.ending]
    is_turtle = file.ending in ("ttl", "nt", "n3")  # in which <urn:a> is no element
    if not is_turtle and re.match(r"<(!--|!DOCTYPE|[\w:-]+(\s+xmlns|>\s*<))", file.opening):
        return "xml"
    if b"\x1e" in file.head and b"\x1f" in file.head:
        return "marc"
    return "json" if re.match(r'\{\s*["}]|\[\s*[{\]]', file.opening) else "table"


def sources(paths: list[Path], reading: Reading, wanted: Wanted) -> Generator[tuple[File, Iterator[Row]]]:
    """Each file with its rows, a folder's in the order of their names."""
    for path in paths:
        members, full_texts = _members(path) if path.is_dir() else ([path], False)
        for member in members:
            with open_file(member, reading) as file:
                if full_texts:
                    yield file, annif.full_text(file)
                elif (reader := reader_of(file)) == "annif":
                    yield file, annif.short_texts(file, file.lines(), wanted)
                else:
                    yield file, import_module(f"lsinet.readers.{reader}").rows(file, wanted)


def _members(folder: Path) -> tuple[list[Path], bool]:
    """A folder's files of records, and whether they are Annif's full texts."""
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    texts = [path for path in entries if path.suffix == ".txt"]
    subjects = {path.with_suffix(suffix) for path in texts for suffix in (".tsv", ".key")}
    others = [path for path in entries if path not in subjects and ending(path) in READERS and path.is_file()]
    full_texts = bool(texts) and (not others or not subjects.isdisjoint(entries))
    members = texts if full_texts else others
    if not members:
        raise InputError(f"{folder}: the folder has no file of records. Name the files themselves.")
    if left := sorted(set(entries) - set(members) - subjects):
        names = ", ".join(path.name for path in left[:5])
        log.warning("%s: %d of its entries are not read as records: %s", folder, len(left), names)
    return members, full_texts

"""From the user's options to a schema."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from lsinet.errors import ConfigError, InputError
from lsinet.readers.formats import paths_of, sources
from lsinet.readers.names import ABSENT, Wanted, listing, look_up, plain
from lsinet.readers.source import ending, first_column, log, open_file
from lsinet.readers.vocabularies import read_vocabulary, two_columns
from lsinet.schema import Fields, Reading, RollUp, Schema

PathLike = str | os.PathLike[str]


def make_schema(
    data: Any,
    *,
    terms: str | Sequence[str] = (),
    text: str | Sequence[str] = (),
    target: str | None = None,
    id: str | None = None,
    title: str | None = None,
    vocabulary: Mapping[str, PathLike] | None = None,
    roll_up: PathLike | Mapping[str, str] | None = None,
    exclude: PathLike | Sequence[PathLike] | None = None,
    language: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    input_format: str | None = None,
    skip_bad: bool = False,
) -> Schema:
    """Say how `data` and later records are read. Vocabularies are parsed here, once.

    `roll_up` is a mapping, a file of one, `level:N` or `prefix:N`. `exclude` holds classes, or files of them.
    """
    paths = paths_of(data) or []
    endings = None if any(map(Path.is_dir, paths)) else tuple(sorted(set(map(ending, paths))))
    given_for = None if not paths or Path("-") in paths else tuple(map(str, paths))
    reading = Reading(encoding, separator, input_format, endings, skip_bad, given_for=given_for)
    fields = Fields(_several(terms), _several(text), target, id or Fields.id, title or Fields.title)
    if not (fields.target and (fields.terms or fields.text)):
        fields = _with_annif_defaults(fields, paths, reading)
    schema = Schema(fields, reading)
    side = Reading(encoding)
    if not isinstance(vocabulary or {}, Mapping):
        raise ConfigError("vocabulary must say which field each file is for: {field: path}.")
    for name, path in (vocabulary or {}).items():
        known = [field for field in (*fields.terms, fields.target) if field]
        matching = [field for field in known if plain(field) == plain(name)]
        if not matching:
            raise ConfigError(
                f'--vocabulary is given for "{name}", which is not a --terms or --target field. '
                f"Those are: {', '.join(known) or 'none'}."
            )
        schema.vocabularies |= dict.fromkeys(matching, read_vocabulary(Path(path), language, side))
    if (roll_up or exclude) and not fields.target:
        raise ConfigError("--roll-up and --exclude apply to the target. Name it with --target.")
    if roll_up:
        schema.roll_up = _roll_up(roll_up, schema, side)
    schema.excluded = _excluded(_several(exclude), schema, side)
    return schema


def _several(values: Any) -> tuple[str, ...]:
    values = [values] if isinstance(values, str | os.PathLike) else values or ()
    return tuple(dict.fromkeys(map(str, values)))


def _with_annif_defaults(fields: Fields, paths: list[Path], reading: Reading) -> Fields:
    """Annif's formats need no field options: they have `text` and `subjects`."""
    named = bool(fields.terms or fields.text or fields.target)
    if paths and (paths[0].is_file() or paths[0].is_dir()):
        wanted, columns, row = Wanted(("text", "subjects")), list[str](), None
        try:
            with closing(sources(paths[:1], reading, wanted)) as files:
                first = (([*file.columns] or [*row], row) for file, rows in files for _, row, _ in rows)
                columns, row = next(first, ([], None))
        except InputError:
            if not named:  # otherwise reading reports it, knowing which fields to look for
                raise
        if any(look_up(row or {}, name) is ABSENT for name in wanted.names):
            if named:
                return fields
            advice = f"name its fields with --terms, --text and --target. {listing(columns)}"
            raise InputError(f"{paths[0]}: {advice}")
    elif named:  # a stream cannot be looked at twice
        return fields
    if "subjects" in map(plain, (*fields.terms, *fields.text)):
        return fields
    text = fields.text or (() if fields.terms else ("text",))
    return replace(fields, text=text, target=fields.target or "subjects")


def _roll_up(given: PathLike | Mapping[str, str], schema: Schema, reading: Reading) -> RollUp:
    pairs: Iterable[Sequence[str]]
    if isinstance(given, Mapping):
        pairs = [(str(narrow), str(broad)) for narrow, broad in given.items()]
    elif rule := re.fullmatch(r"(level|prefix)[:=]([1-9][0-9]{0,3})", str(given)):
        if rule[1] == "prefix":
            return RollUp(prefix=int(rule[2]))
        if not schema.has_hierarchy:
            raise ConfigError(
                f"--roll-up {given} needs a --vocabulary for the target that has broader concepts."
            )
        return RollUp(level=int(rule[2]))
    elif not Path(given).exists():
        raise ConfigError(
            f"--roll-up takes a mapping file, level:N or prefix:N, and there is no file {given}."
        )
    else:
        with open_file(Path(given), reading) as file:
            pairs = [cells[:2] for _, cells in two_columns(file, "a class and its broader class")]
    target = schema.fields.target
    mapping: dict[str, set[str]] = {}
    for narrow, broad in pairs:
        for concept in schema.resolve(target, narrow) if broad else ():
            mapping.setdefault(schema.key(target, concept), set()).update(schema.resolve(target, broad))
    return RollUp({key: sorted(broad) for key, broad in sorted(mapping.items())})


def _excluded(given: Iterable[str], schema: Schema, reading: Reading) -> frozenset[str]:
    values = []
    for item in given:
        if os.path.isfile(item):  # noqa: PTH113  (Path raises on a class too long to be a file's name)
            values += first_column(item, reading)
        elif ending(item) in ("txt", "tsv", "csv") and "://" not in item:
            raise InputError(f"{item}: there is no such file of classes to exclude. Check the path.")
        else:
            values.append(item)
    target = schema.fields.target
    concepts = {concept for value in values for concept in schema.resolve(target, value)}
    if (known := schema.vocabulary(target).names) and (unknown := sorted(concepts - known.keys())):
        log.warning("--exclude: not in the vocabulary: %s", "; ".join(unknown[:10]))
    return frozenset(schema.key(target, concept) for concept in concepts)

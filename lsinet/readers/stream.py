"""From rows of any format to records."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

from lsinet.errors import InputError
from lsinet.readers.formats import paths_of, sources
from lsinet.readers.names import ABSENT, Wanted, listed, look_up, no_such_field
from lsinet.readers.source import Source, log
from lsinet.readers.values import BadValueError, Identifiers, text_of
from lsinet.records import Record, excerpt
from lsinet.schema import Fields, Reading, Schema

Role = Literal["train", "suggest", "background"]
HELD_BACK = 1000  # records wait this long for a field to turn up, so a wrong name fails before any output
CELL_SEPARATOR = re.compile(r"[;|]")


def read(data: Any, schema: Schema, *, role: Role = "train", **overrides: Any) -> Iterator[Record]:
    """Stream the records of a path, `-`, several paths, a folder, dicts or a data frame.

    For "train" every named field must occur; for "suggest" one input field is enough; "background"
    reads `text` where a record has none of them. `overrides` replace the schema's reading options.
    """
    given = {name: value for name, value in overrides.items() if value}
    reading = replace(schema.reading, **given, overridden=tuple(given)) if given else schema.reading
    return _Run(schema, role, reading).records(data)


def _wanted(fields: Fields, role: Role) -> Wanted:
    inputs = (*fields.terms, *fields.text, *(["text"] if role == "background" else []))
    target = (fields.target,) if fields.target and role != "background" else ()
    required = (*inputs, *target, *([fields.id] if fields.id != Fields.id else []))
    return Wanted(
        names=(*inputs, *target, fields.id, fields.title),
        required=required if role == "train" else (),
        one_of=inputs,
        values=(*fields.terms, *target),
        target=target[0] if target else None,
        keep_source=role == "suggest",
        plain_text=role == "background",
    )


def _in_memory(data: Any, reading: Reading) -> tuple[Source, Iterator[Any]]:
    source = Source("the records", reading, "record")
    if hasattr(data, "to_pylist"):  # Arrow
        data = data.to_pylist()
    elif hasattr(data, "columns"):  # pandas or Polars
        source.cells = True
        data = data.iter_rows(named=True) if hasattr(data, "iter_rows") else _frame_rows(data)
    elif isinstance(data, Mapping | Record):
        data = [data]
    elif not isinstance(data, Iterable):
        raise InputError(f"Records must be a path, dicts or a data frame, not {type(data).__name__}.")
    return source, ((number, row, row) for number, row in enumerate(data, 1))


def _frame_rows(frame: Any) -> Iterator[dict[str, Any]]:
    frame = frame.reset_index() if frame.index.name and frame.index.name not in frame.columns else frame
    columns = list(map(str, frame.columns))
    return (dict(zip(columns, row, strict=True)) for row in frame.itertuples(index=False, name=None))


def _field(row: Mapping[str, Any], name: str) -> Any:
    value = row.get(name, ABSENT)
    return "" if value is ABSENT and (value := look_up(row, name)) is ABSENT else value


class _Run:
    """One pass over the data."""

    def __init__(self, schema: Schema, role: Role, reading: Reading) -> None:
        self.fields, self.role, self.reading = schema.fields, role, reading
        self.wanted = wanted = _wanted(schema.fields, role)
        self.terms = [Identifiers(schema, name) for name in schema.fields.terms]
        self.target = Identifiers(schema, wanted.target, is_target=True) if wanted.target else None
        shown = {self.fields.id, self.fields.title} - {Fields.id, Fields.title}
        self.named = {*wanted.one_of, *wanted.required, *shown}
        self.unseen = set(self.named)
        self.unseen_here: set[str] = set()  # in the file being read
        self.columns: dict[str, None] = {}
        self.missing: str | None = None
        self.position = 0

    def records(self, data: Any) -> Iterator[Record]:
        paths = paths_of(data)
        held: list[Record] = []
        notes: Counter[str] = Counter()
        lacking: dict[str, list[str]] = {}  # the files that have records without a field
        for source, rows in (
            sources(paths, self.reading, self.wanted) if paths else [_in_memory(data, self.reading)]
        ):
            self.unseen_here, before = set(self.named), self.position
            for record in self._build(source, rows):
                if self.missing and self.position <= HELD_BACK:
                    held.append(record)
                    continue
                if held:
                    yield from held
                    held.clear()
                yield record
            notes.update(source.notes)
            for field in self.unseen_here - source.defined if self.position > before else ():
                lacking.setdefault(field, []).append(source.name)
        name = ", ".join(map(str, paths)) if paths else "the records"
        if self.columns and self.wanted.required and self.unseen == self.named:
            self.missing = self.wanted.required[0]
        if self.missing:
            raise InputError(f"{name}: {no_such_field(self.missing, self.columns)}")
        if paths and not self.position:
            log.warning("%s: there are no records.", name)
        for note, count in notes.items():
            log.warning("%s: %s: %d", name, note, count)
        if paths and self.columns and self.role != "background":
            for field in sorted(self.unseen):
                log.warning("%s: %s", name, no_such_field(field, self.columns))
            for field in sorted(lacking.keys() - self.unseen):
                log.warning('There is no field "%s" in: %s', field, listed(lacking[field], 5))
        for values in self.terms if self.target is None else [*self.terms, self.target]:
            values.report()

    def _build(self, source: Source, rows: Iterable[Any]) -> Iterator[Record]:
        fields, target, keep = self.fields, self.target, self.wanted.keep_source
        given = re.compile(re.escape(between)) if (between := self.reading.between) else None
        described, written = [(values.field, values.read) for values in self.terms], fields.text
        id_field, title_field, is_annif = fields.id, fields.title, fields.are_annifs
        is_background, name = self.role == "background", ""
        for number, row, origin in rows:
            self.position += 1
            if type(row) is not dict:
                if isinstance(row, Record):
                    yield row
                    continue
                if not isinstance(row, Mapping):
                    source.damaged(number, f"a record must be a dict, not {type(row).__name__}")
                    continue
            if self.unseen_here:
                self._notice_fields(source, row)
            split = given or (CELL_SEPARATOR if source.cells else None)
            try:  # `name` is the field that an error names; `name in row` spares most values a call
                terms, text, targets = {}, {}, []
                for name, resolve in described:
                    terms[name] = resolve(row[name] if name in row else _field(row, name), split)
                for name in written:
                    text[name] = text_of(row[name] if name in row else _field(row, name))
                name = id_field
                own_id = text_of(row[name] if name in row else _field(row, name)) or str(self.position)
                if target is not None:
                    name = target.field
                    targets = target.read(row[name] if name in row else _field(row, name), split)
                name = title_field
                title = text.get(name) or text_of(row[name] if name in row else _field(row, name))
                record = Record(
                    own_id, terms, text, targets, title, origin if keep or origin is not row else None
                )
                name = "text"
                if is_annif and not title:
                    record.title = excerpt(text.get(name) or text_of(_field(row, name)))
                if is_background and not record.has_input:
                    text[name] = text_of(_field(row, name))
            except BadValueError as error:
                source.damaged(number, f'"{name}" {error}'.replace("FIELD", name))
            else:
                yield record

    def _notice_fields(self, source: Source, row: Mapping[str, Any]) -> None:
        self.unseen_here = {name for name in self.unseen_here if look_up(row, name) is ABSENT}
        self.unseen &= self.unseen_here
        self.missing = self.wanted.missing(self.named - self.unseen | source.defined)
        if self.position <= HELD_BACK:
            self.columns |= source.columns or dict.fromkeys(row)

"""People's decisions, kept in a model folder's `corrections.sqlite`. No training replaces that file."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from lsinet.errors import InputError
from lsinet.model.database import COLUMNS, Database, checksum
from lsinet.model.identity import Identity
from lsinet.records import Record
from lsinet.schema import Schema

log = logging.getLogger("lsinet")
_OURS = "target = ? COLLATE NOCASE"  # field names match in any letter case


@dataclass(eq=False)
class Decision:
    """The record's targets are all of its classes. Without any, only `rejected` says something."""

    record: Record
    schema: Schema
    rejected: list[str] = field(default_factory=list)
    made: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="microseconds"))
    number: int = 0  # in the log

    @cached_property
    def identity(self) -> Identity:
        return Identity.of(self.record, self.schema)


class Standing:
    """Each record's last decision. A training with more or fewer input fields leaves it the same record."""

    def __init__(self, decisions: Iterable[Decision]) -> None:
        self.last: dict[Identity, Decision] = {}  # oldest first
        self._marked = defaultdict[tuple[object, ...], set[Identity]](set)
        for decision in decisions:
            for earlier in self._same_record(decision.identity):
                del self.last[earlier]
            self.last[decision.identity] = decision
            for mark in decision.identity.marks:
                self._marked[mark].add(decision.identity)

    def on(self, record: Identity) -> Decision | None:
        found = (self.last[one] for one in self._same_record(record))
        return max(found, key=lambda decision: decision.number, default=None)

    def _same_record(self, record: Identity) -> set[Identity]:
        marked = {one for mark in record.marks for one in self._marked.get(mark, ())}
        return {one for one in (record, *filter(record.agrees_with, marked)) if one in self.last}


def for_decisions(schema: Schema) -> Schema:
    """People decide on rolled-up classes. Where the table lists one of those in turn, it goes no further."""
    mapping, target = schema.roll_up.mapping, schema.fields.target
    broad = {schema.key(target, name) for name in set().union(*mapping.values())}
    narrow = {key: names for key, names in mapping.items() if key not in broad}
    return replace(schema, roll_up=replace(schema.roll_up, mapping=narrow))


class DecisionLog:
    """A later decision on a record overrules an earlier one, which stands again if the later is undone."""

    def __init__(self, folder: Path, schema: Schema) -> None:
        self.schema, self.file = for_decisions(schema), Database(folder)

    def add(self, decisions: Sequence[Decision]) -> list[int]:
        """Keep all or none, and return their numbers once they are on disk."""
        if not all(decision.record.has_input for decision in decisions):
            raise InputError("A record without descriptors or text cannot be learnt from.")
        insert = f"INSERT INTO decisions ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        with self.file.writing() as database:
            return [database.execute(insert, self._row(one)).lastrowid or 0 for one in decisions]

    def undo(self, number: int) -> bool:
        with self.file.writing() as database:
            return database.execute("DELETE FROM decisions WHERE number = ?", [number]).rowcount > 0

    def revision(self) -> tuple[int, int]:
        """How many decisions there are, and the last one's number. Any change changes the pair."""
        query = "SELECT (SELECT count(*) FROM decisions), (SELECT max(number) FROM decisions)"
        rows = self.file.select(query)
        return (rows[0][0], rows[0][1] or 0) if rows else (0, 0)

    def dates(self) -> list[tuple[int, str]]:
        """The number and date of each decision on this model's target."""
        query = f"SELECT number, made FROM decisions WHERE {_OURS} ORDER BY number"
        return self.file.select(query, self.schema.fields.target)

    def read(self, first: int = 0) -> list[Decision]:
        """The decisions on this model's target from the number `first` on, oldest first."""
        query = f"SELECT number, {COLUMNS} FROM decisions WHERE {_OURS} AND number >= ? ORDER BY number"
        found = (self._decision(*row) for row in self.file.select(query, self.schema.fields.target, first))
        return [decision for decision in found if decision.record.has_input]  # its fields may have gone

    def copy_from(self, other: "DecisionLog") -> None:
        """Not what a later decision here overrules: added after that one, it would stand in its place."""
        here, there = ({(one.made, one.identity): one for one in each.read()} for each in (self, other))
        own = Standing(one for key, one in here.items() if key not in there)
        missing = ((one, own.on(one.identity)) for key, one in there.items() if key not in here)
        if newer := [one for one, rival in missing if not rival or one.made > rival.made]:
            self.add(newer)

    def applied_to(self, records: Iterable[Record]) -> tuple[list[Record], str]:
        """Training records as people corrected them, then those they added; and the last decision's date."""
        decisions, schema, target = self.read(), self.schema, self.schema.fields.target
        if others := self.file.select(f"SELECT 1 FROM decisions WHERE NOT {_OURS}", target):
            log.warning("%d corrections are for another target. They are kept, and not used.", len(others))

        def keys(names: list[str]) -> set[str]:
            return {schema.key(target, name) for name in names}

        decided = Standing(decisions)
        if decisions:
            log.info("Using the corrections of %d records.", len(decided.last))
        ids, unmet, found = {key.id for key in decided.last}, dict(decided.last), []
        overruled = []
        for record in records:
            if record.id in ids and (decision := decided.on(Identity.of(record, schema))):
                unmet.pop(decision.identity, None)
                rejected = keys(decision.rejected)
                left = [name for name in record.targets if schema.key(target, name) not in rejected]
                targets = decision.record.targets or left
                if record.targets and keys(targets) != keys(record.targets):
                    overruled.append(record.id)
                record = replace(record, targets=targets)
            found.append(record)
        if overruled:
            some = ", ".join(overruled[:5]) + ", …" * (len(overruled) > 5)
            log.warning("Records whose classes a correction overrules: %d (%s).", len(overruled), some)
        found += [decision.record for decision in unmet.values() if decision.record.targets]
        return found, max((decision.made for decision in decisions), default="")

    def _row(self, decision: Decision) -> list[object]:
        record = decision.record
        lists = (record.terms, record.text, record.targets, decision.rejected)
        texts = [json.dumps(value, ensure_ascii=False) for value in lists]
        row = [decision.made, self.schema.fields.target, record.id, record.title, *texts]
        return [*row, checksum(row)]

    def _decision(self, number: int, *row: Any) -> Decision:
        """Read through the model's schema, whose vocabularies may have replaced a concept since."""
        made, _, id, title, *lists = self.file.verified(number, *row)
        terms, text, accepted, rejected = map(json.loads, lists)
        schema, by_field = self.schema, {name.casefold(): values for name, values in terms.items()}
        terms = {
            name: list(dict.fromkeys(one for value in values for one in schema.resolve(name, value)))
            for name in schema.fields.terms
            if (values := by_field.get(name.casefold())) is not None
        }
        accepted, rejected = (
            list(dict.fromkeys(name for value in values for name in schema.classes(value)))
            for values in (accepted, rejected)
        )
        return Decision(Record(id, terms, text, accepted, title), schema, rejected, made, number)

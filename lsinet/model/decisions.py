"""People's decisions, kept in a model folder's `corrections.sqlite`. No training replaces that file."""

import json
import logging
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

from lsinet.errors import InputError, ModelError
from lsinet.records import Record
from lsinet.schema import Schema

log = logging.getLogger("lsinet")
FILE = "corrections.sqlite"
FORMAT = 1
PATIENCE = 30  # seconds to wait for another writer
_COLUMNS = "made, target, id, title, terms, text, accepted, rejected"
_TABLE = """CREATE TABLE decisions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    made TEXT NOT NULL, target TEXT NOT NULL, id TEXT NOT NULL, title TEXT NOT NULL,
    terms TEXT NOT NULL, text TEXT NOT NULL, accepted TEXT NOT NULL, rejected TEXT NOT NULL
)"""

Identity = tuple[str, str, bytes]


def identity(record: Record, schema: Schema) -> Identity:
    """Id, title and a digest of the input. An id alone will not do: it may be a position in some file."""
    terms = sorted(
        f"{name}:{schema.key(name, value)}" for name, values in record.terms.items() for value in values
    )
    texts = sorted(text.casefold() for text in record.text.values() if text)
    digest = blake2b("\x1f".join(terms + texts).encode(errors="replace"), digest_size=16).digest()
    return record.id, record.title, digest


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
        return identity(self.record, self.schema)


def standing(decisions: Iterable[Decision]) -> dict[Identity, Decision]:
    """Each record's last decision, oldest first."""
    found: dict[Identity, Decision] = {}
    for decision in decisions:
        found.pop(decision.identity, None)
        found[decision.identity] = decision
    return found


@dataclass
class DecisionLog:
    """A later decision on a record overrules an earlier one, which stands again if the later is undone."""

    folder: Path
    schema: Schema

    @cached_property
    def path(self) -> Path:
        return self.folder / FILE

    def add(self, decisions: Sequence[Decision]) -> list[int]:
        """Keep all or none, and return their numbers once they are on disk."""
        if not all(decision.record.has_input for decision in decisions):
            raise InputError("A record without descriptors or text cannot be learnt from.")
        insert = f"INSERT INTO decisions ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        with self._writing() as database:
            return [database.execute(insert, self._row(one)).lastrowid or 0 for one in decisions]

    def undo(self, number: int) -> bool:
        with self._writing() as database:
            return database.execute("DELETE FROM decisions WHERE number = ?", [number]).rowcount > 0

    def revision(self) -> tuple[int, int]:
        """How many decisions there are, and the last one's number. Any change changes the pair."""
        rows = self._select("SELECT (SELECT count(*) FROM decisions), (SELECT max(number) FROM decisions)")
        return (rows[0][0], rows[0][1] or 0) if rows else (0, 0)

    def dates(self) -> list[tuple[int, str]]:
        """The number and date of each decision on this model's target."""
        query = "SELECT number, made FROM decisions WHERE target = ? ORDER BY number"
        return self._select(query, self.schema.fields.target)

    def read(self, first: int = 0) -> list[Decision]:
        """The decisions on this model's target from the number `first` on, oldest first."""
        query = f"SELECT number, {_COLUMNS} FROM decisions WHERE target = ? AND number >= ? ORDER BY number"
        found = (self._decision(*row) for row in self._select(query, self.schema.fields.target, first))
        return [decision for decision in found if decision.record.has_input]  # its fields may have gone

    def copy_from(self, other: "DecisionLog") -> None:
        here = {(one.made, one.identity) for one in self.read()}
        if missing := [one for one in other.read() if (one.made, one.identity) not in here]:
            self.add(missing)

    def applied_to(self, records: Iterable[Record]) -> tuple[list[Record], str]:
        """Training records as people corrected them, then those they added; and the last decision's date."""
        decisions = self.read()
        if others := self._select("SELECT 1 FROM decisions WHERE target != ?", self.schema.fields.target):
            log.warning("%d corrections are for another target. They are kept, and not used.", len(others))
        decided = standing(decisions)
        if decided:
            log.info("Using the corrections of %d records.", len(decided))
        ids, unmet, found = {key[0] for key in decided}, dict(decided), []
        for record in records:
            if record.id in ids and (decision := decided.get(identity(record, self.schema))):
                unmet.pop(decision.identity, None)
                rejected = {self.schema.key(self.schema.fields.target, name) for name in decision.rejected}
                left = [
                    n for n in record.targets if self.schema.key(self.schema.fields.target, n) not in rejected
                ]
                record = replace(record, targets=decision.record.targets or left)
            found.append(record)
        found += [decision.record for decision in unmet.values() if decision.record.targets]
        return found, max((decision.made for decision in decisions), default="")

    def _row(self, decision: Decision) -> list[str | None]:
        record = decision.record
        lists = (record.terms, record.text, record.targets, decision.rejected)
        texts = [json.dumps(value, ensure_ascii=False) for value in lists]
        return [decision.made, self.schema.fields.target, record.id, record.title, *texts]

    def _decision(self, number: int, made: str, _target: str, id: str, title: str, *lists: str) -> Decision:
        """Read through today's schema, whose vocabularies may have replaced a concept since."""
        try:
            terms, text, accepted, rejected = map(json.loads, lists)
        except ValueError:
            raise ModelError(f"{self.path}: decision {number} is damaged. Restore the file.") from None
        schema = self.schema
        terms = {
            name: list(dict.fromkeys(one for value in terms[name] for one in schema.resolve(name, value)))
            for name in schema.fields.terms
            if name in terms
        }
        accepted, rejected = (
            list(dict.fromkeys(name for value in values for name in schema.classes(value)))
            for values in (accepted, rejected)
        )
        return Decision(Record(id, terms, text, accepted, title), schema, rejected, made, number)

    def _select(self, query: str, *values: object) -> list[tuple]:
        if not self.path.exists():
            return []
        with self._connected() as (database, has_table):
            return database.execute(query, values).fetchall() if has_table else []

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        # EXTRA also syncs the folder once the journal is gone, without which a power cut undoes the commit.
        start = "PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON; BEGIN IMMEDIATE"
        with self._connected(start) as (database, has_table):
            if not has_table:
                database.execute(_TABLE)
                database.execute("CREATE INDEX dates ON decisions (target, made)")
                database.execute(f"PRAGMA user_version = {FORMAT}")
            yield database
            database.commit()

    @contextmanager
    def _connected(self, start: str = "") -> Iterator[tuple[sqlite3.Connection, bool]]:
        path = self.path
        try:
            with closing(sqlite3.connect(path, PATIENCE, isolation_level=None)) as database:
                database.executescript(start)
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise ModelError(
                        f"{path} has format {version}, and this lsinet reads format {FORMAT}. Upgrade lsinet."
                    )
                yield database, bool(version)
        except sqlite3.OperationalError as error:
            raise ModelError(f"{path}: {error}. Check the folder's permissions and free space.") from None
        except sqlite3.DatabaseError as error:
            raise ModelError(f"{path} is damaged: {error}. Restore it, or move it away.") from None

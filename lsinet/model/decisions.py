"""People's decisions, kept in a model folder's `corrections.sqlite`. No training replaces that file."""

import json
import logging
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Any

from filelock import FileLock

from lsinet.errors import InputError, ModelError
from lsinet.files import write_bytes
from lsinet.records import Record
from lsinet.schema import Schema

log = logging.getLogger("lsinet")
FILE = "corrections.sqlite"
FORMAT = 1
PATIENCE = 30  # seconds to wait for another writer
_COLUMNS = "made, target, id, title, terms, text, accepted, rejected, checksum"
_EMPTY = f"""CREATE TABLE decisions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    made TEXT NOT NULL, target TEXT NOT NULL, id TEXT NOT NULL, title TEXT NOT NULL,
    terms TEXT NOT NULL, text TEXT NOT NULL, accepted TEXT NOT NULL, rejected TEXT NOT NULL,
    checksum INTEGER NOT NULL
);
CREATE INDEX dates ON decisions (target, made);
PRAGMA user_version = {FORMAT}"""
_OURS = "target = ? COLLATE NOCASE"  # field names match in any letter case
_NO_DAMAGE = ("CANTOPEN", "FULL", "IOERR", "PERM", "READONLY")  # of SQLite's errors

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
    _is_checked: bool = field(default=False, init=False)

    @cached_property
    def path(self) -> Path:
        return self.folder / FILE

    def add(self, decisions: Sequence[Decision]) -> list[int]:
        """Keep all or none, and return their numbers once they are on disk."""
        if not all(decision.record.has_input for decision in decisions):
            raise InputError("A record without descriptors or text cannot be learnt from.")
        insert = f"INSERT INTO decisions ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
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
        query = f"SELECT number, made FROM decisions WHERE {_OURS} ORDER BY number"
        return self._select(query, self.schema.fields.target)

    def read(self, first: int = 0) -> list[Decision]:
        """The decisions on this model's target from the number `first` on, oldest first."""
        query = f"SELECT number, {_COLUMNS} FROM decisions WHERE {_OURS} AND number >= ? ORDER BY number"
        found = (self._decision(*row) for row in self._select(query, self.schema.fields.target, first))
        return [decision for decision in found if decision.record.has_input]  # its fields may have gone

    def copy_from(self, other: "DecisionLog") -> None:
        here = {(one.made, one.identity) for one in self.read()}
        if missing := [one for one in other.read() if (one.made, one.identity) not in here]:
            self.add(missing)

    def applied_to(self, records: Iterable[Record]) -> tuple[list[Record], str]:
        """Training records as people corrected them, then those they added; and the last decision's date."""
        decisions = self.read()
        if others := self._select(f"SELECT 1 FROM decisions WHERE NOT {_OURS}", self.schema.fields.target):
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

    def _row(self, decision: Decision) -> list[object]:
        record = decision.record
        lists = (record.terms, record.text, record.targets, decision.rejected)
        texts = [json.dumps(value, ensure_ascii=False) for value in lists]
        row = [decision.made, self.schema.fields.target, record.id, record.title, *texts]
        return [*row, _checksum(row)]

    def _decision(self, number: int, *row: Any) -> Decision:
        """Read through today's schema, whose vocabularies may have replaced a concept since."""
        made, _, id, title, *lists = self._verified(number, *row)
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

    def _select(self, query: str, *values: object) -> list[tuple]:
        if not self.path.exists():
            return []
        with self._connected() as database:
            return database.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        if not self.path.exists():
            self._create()
        with self._connected() as database:
            # EXTRA syncs the folder once the journal is gone, without which a power cut undoes the commit.
            database.executescript("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON; BEGIN IMMEDIATE")
            yield database
            database.commit()

    def _create(self) -> None:
        """The file appears with its table, so an empty one has lost what it held."""
        with FileLock(self.folder / ".corrections.lock"), closing(sqlite3.connect(":memory:")) as empty:
            if not self.path.exists():
                Path(f"{self.path}-journal").unlink(missing_ok=True)  # of a file that was moved away
                empty.executescript(_EMPTY)
                write_bytes(self.path, empty.serialize())

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, PATIENCE, isolation_level=None)) as database:
                self._check(database)
                yield database
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            kind = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
            if kind.startswith("BUSY"):
                raise ModelError(
                    f"Another program has locked {self.path}. Close it, and try again."
                ) from None
            if not kind.startswith(_NO_DAMAGE):
                raise self._damaged(str(error)[:100]) from None
            raise ModelError(f"{self.path}: {error}. Check its permissions and the free space.") from None

    def _check(self, database: sqlite3.Connection) -> None:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise ModelError(
                f"{self.path} has format {version}, and this lsinet reads format {FORMAT}. Upgrade lsinet."
            )
        if version < FORMAT:
            raise self._damaged("it is empty, or not lsinet's")
        if not self._is_checked:
            if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise self._damaged("it is truncated or altered")
            for row in database.execute(f"SELECT number, {_COLUMNS} FROM decisions"):
                self._verified(*row)
            self._is_checked = True

    def _verified(self, number: int, *row: Any) -> Sequence[Any]:
        if row[-1] != _checksum(row[:-1]):
            raise self._damaged(f"decision {number} does not match its checksum")
        return row[:-1]

    def _damaged(self, cause: str) -> ModelError:
        return ModelError(f"{self.path} is damaged: {cause}. Restore it, or move it away.")


def _checksum(row: Sequence[object]) -> int:
    """SQLite notices damage to its own structures, but not to the text in them."""
    return zlib.crc32("\x1f".join(map(str, row)).encode())

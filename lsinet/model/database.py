"""The file `corrections.sqlite`: its format, its checks, and writes that survive a power cut."""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from lsinet.errors import ModelError
from lsinet.files import write_bytes

FILE = "corrections.sqlite"
FORMAT = 1
PATIENCE = 30  # seconds to wait for another writer
COLUMNS = "made, target, id, title, terms, text, accepted, rejected, checksum"
_EMPTY = f"""CREATE TABLE decisions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    made TEXT NOT NULL, target TEXT NOT NULL, id TEXT NOT NULL, title TEXT NOT NULL,
    terms TEXT NOT NULL, text TEXT NOT NULL, accepted TEXT NOT NULL, rejected TEXT NOT NULL,
    checksum INTEGER NOT NULL
);
CREATE INDEX dates ON decisions (target, made);
PRAGMA user_version = {FORMAT}"""
_NO_DAMAGE = ("CANTOPEN", "FULL", "IOERR", "PERM", "READONLY")  # of SQLite's errors


class Database:
    """The first write makes the file. Each use has its own connection, so threads may share this."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE
        self._is_checked = False

    def select(self, query: str, *values: object) -> list[tuple]:
        if not self.path.exists():
            return []
        with self._connected() as connection:
            return connection.execute(query, values).fetchall()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        if not self.path.exists():
            self._create()
        with self._connected() as connection:
            # EXTRA syncs the folder once the journal is gone, without which a power cut undoes the commit.
            connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON; BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def _create(self) -> None:
        """The file appears with its table, so an empty one has lost what it held."""
        if not self.path.parent.is_dir():  # the lock would make it anew, without its model
            raise ModelError(f"{self.path.parent} was moved or deleted, so nothing can be kept in it.")
        lock = FileLock(self.path.with_name(".corrections.lock"))
        with lock, closing(sqlite3.connect(":memory:")) as empty:
            if not self.path.exists():
                Path(f"{self.path}-journal").unlink(missing_ok=True)  # of a file that was moved away
                empty.executescript(_EMPTY)
                write_bytes(self.path, empty.serialize())

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, PATIENCE, isolation_level=None)) as connection:
                self._check(connection)
                yield connection
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            kind = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
            if kind.startswith("BUSY"):
                raise ModelError(
                    f"Another program has locked {self.path}. Close it, and try again."
                ) from None
            if not kind.startswith(_NO_DAMAGE):
                raise self._damaged(str(error)[:100]) from None
            raise ModelError(f"{self.path}: {error}. Check its permissions and the free space.") from None

    def _check(self, connection: sqlite3.Connection) -> None:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise ModelError(
                f"{self.path} has format {version}, and this lsinet reads format {FORMAT}. Upgrade lsinet."
            )
        if version < FORMAT:
            raise self._damaged("it is empty, or not lsinet's")
        if not self._is_checked:
            if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise self._damaged("it is truncated or altered")
            for row in connection.execute(f"SELECT number, {COLUMNS} FROM decisions"):
                self.verified(*row)
            self._is_checked = True

    def verified(self, number: int, *row: Any) -> Sequence[Any]:
        """A row of `COLUMNS`, less its checksum."""
        if row[-1] != checksum(row[:-1]):
            raise self._damaged(f"decision {number} does not match its checksum")
        return row[:-1]

    def _damaged(self, cause: str) -> ModelError:
        return ModelError(f"{self.path} is damaged: {cause}. Restore it, or move it away.")


def checksum(row: Sequence[object]) -> int:
    """SQLite notices damage to its own structures, but not to the text in them."""
    return zlib.crc32("\x1f".join(map(str, row)).encode())

"""The database that takes each replication as it ends, and what can be saved of a damaged one."""

import json
import sqlite3
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import count, starmap
from pathlib import Path
from typing import Any

from cdarel.simulation.storage.salvage import PAGE_BYTES, legible_rows
from cdarel.support.errors import CdarelError
from cdarel.support.parallel import with_progress

DATABASE = "replications.sqlite"
Record = dict[str, Any]

_TABLE = (
    "CREATE TABLE IF NOT EXISTS replications (condition INTEGER, number INTEGER, record TEXT, "
    "PRIMARY KEY (condition, number))"
)
_LOST = '{"lost": '
_SIGNS_OF_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


class Store:
    """The records of a study of `shape`, conditions × replications."""

    def __init__(self, connection: sqlite3.Connection, shape: tuple[int, int]) -> None:
        self._connection, self._shape, self.was_damaged = connection, shape, False

    def add(self, condition: int, number: int, record: Record) -> None:
        text = json.dumps(record | {"checksum": _checksum(condition, number, record)})
        self._insert(condition, number, text)

    def has(self, condition: int, number: int) -> bool:
        query = "SELECT 1 FROM replications WHERE condition = ? AND number = ?"
        return bool(self._connection.execute(query, (condition, number)).fetchone())

    def __len__(self) -> int:
        return self._connection.execute("SELECT count(*) FROM replications").fetchone()[0]

    def forget_lost(self) -> None:
        """Drop the records of replications that killed their workers, so that they run again."""
        self._connection.execute("DELETE FROM replications WHERE record LIKE ?", [f"{_LOST}%"])

    def records(self, conditions: list[int]) -> Iterator[tuple[int, int, Record]]:
        """By number, then by place in `conditions`, whatever order they ended in."""
        last = self._connection.execute("SELECT max(number) FROM replications").fetchone()[0]
        query = "SELECT record FROM replications WHERE condition = ? AND number = ?"
        for number in range(0 if last is None else last + 1):
            for place, condition in enumerate(conditions):
                if row := self._connection.execute(query, (condition, number)).fetchone():
                    yield place, number, json.loads(row[0])

    def is_sound(self, progress: bool) -> bool:
        execute = self._connection.execute
        try:
            if execute("PRAGMA integrity_check(1)").fetchone() != (b"ok",):
                return False
            rows = execute("SELECT * FROM replications")
            return all(
                starmap(self._is_sound, with_progress(rows, "Checking", len(self), progress))
            )
        except (sqlite3.DatabaseError, UnicodeError, TypeError) as error:
            _raise_unless_damage(error)
            return False

    def add_sound(self, rows: Iterable[tuple]) -> None:
        self._connection.execute("BEGIN")
        for condition, number, text in rows:
            if self._is_sound(condition, number, text) and not text.startswith(_LOST.encode()):
                self._insert(condition, number, text.decode())
        self._connection.execute("COMMIT")

    def _insert(self, *row: int | str) -> None:
        self._connection.execute("INSERT OR REPLACE INTO replications VALUES (?, ?, ?)", row)

    def _is_sound(self, condition: Any, number: Any, text: Any) -> bool:
        try:
            record = json.loads(text.decode())
            if not (0 <= condition < self._shape[0] and 0 <= number < self._shape[1]):
                return False
            if "checksum" in record:
                return record.pop("checksum") == _checksum(condition, number, record)
            return _is_of_format_1(record)
        except (ValueError, TypeError, AttributeError, KeyError):
            return False


def _checksum(condition: int, number: int, record: Record) -> int:
    return zlib.crc32(json.dumps([condition, number, record]).encode())


def _is_of_format_1(record: Record) -> bool:
    """Such a record has no checksum, so only its shape can be checked."""
    truths, estimates = record["truths"], record["estimates"]
    return (
        record.keys() == {"truths", "estimates", "unconverged", "errors"}
        and isinstance(record["unconverged"], int)
        and all(isinstance(error, str) for error in record["errors"])
        and list(truths) == list(estimates) in ([], ["attribute", "pattern"])
        and all(list(own) == ["refit", "fixed", "accuracy"] for own in truths.values())
        and all(0 <= value <= 1 + 1e-9 for own in truths.values() for value in own.values())
        and all(isinstance(v, float | None) for own in estimates.values() for v in own.values())
    )


def _raise_unless_damage(error: Exception) -> None:
    if not getattr(error, "sqlite_errorname", "SQLITE_ERROR").startswith(_SIGNS_OF_DAMAGE):
        raise error


def _connect(path: Path) -> sqlite3.Connection:
    """Each statement commits by itself."""
    connection = sqlite3.connect(path, timeout=0.2, isolation_level=None)
    connection.text_factory = bytes
    return connection


def _open(stack: ExitStack, path: Path, shape: tuple[int, int], writing: bool) -> Store:
    """A writer keeps the database locked, so that two runs cannot share a folder."""
    connection = stack.enter_context(closing(_connect(path)))
    if writing:
        try:
            connection.executescript(
                f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA locking_mode = EXCLUSIVE; "
                f"BEGIN EXCLUSIVE; {_TABLE}; COMMIT;"
            )
        except (sqlite3.DatabaseError, UnicodeError) as error:
            _raise_unless_damage(error)
    return Store(connection, shape)


def _salvage(path: Path, scratch: Path, shape: tuple[int, int], progress: bool) -> Path:
    """A new database of the sound records."""
    sound = scratch / "sound"
    with ExitStack() as stack:
        store = _open(stack, sound, shape, writing=True)
        header = sound.read_bytes()[:PAGE_BYTES]
        store.add_sound(legible_rows(path, header, scratch, progress))
    return sound


def set_aside(path: Path, why: str) -> None:
    names = (path.with_stem(f"{path.stem}.{why}{number or ''}") for number in count())
    path.rename(next(name for name in names if not name.exists()))


@contextmanager
def open_store(
    folder: Path, shape: tuple[int, int], writing: bool = False, progress: bool = False
) -> Iterator[Store]:
    """A writer replaces a damaged database with its sound records; a reader changes nothing."""
    path = folder / DATABASE
    if not writing and not path.exists():
        raise CdarelError(f"{folder} has no {DATABASE}. Run the study first.")
    with ExitStack() as stack:
        try:
            store = _open(stack, path, shape, writing)
            if not store.is_sound(progress):
                stack.close()
                scratch = tempfile.TemporaryDirectory(dir=folder if writing else None)
                sound = _salvage(path, Path(stack.enter_context(scratch)), shape, progress)
                if writing:
                    set_aside(path, "damaged")
                    path.with_name(f"{DATABASE}-journal").unlink(missing_ok=True)
                    sound = sound.rename(path)
                    stack.close()
                store = _open(stack, sound, shape, writing)
                store.was_damaged = True
            yield store
        except (sqlite3.Error, OSError) as error:
            busy = getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY"
            cause = "another run of the study is using it" if busy else error
            raise CdarelError(f"Cannot use {path}: {cause}.") from error

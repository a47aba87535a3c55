"""A study's folder: a manifest, and a database that takes each replication as it ends."""

import json
import platform
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cdarel.support.errors import CdarelError, listed
from cdarel.support.files import read_stored, write_files
from cdarel.version import __version__

FORMAT_VERSION = 1
MANIFEST, DATABASE = "manifest.json", "replications.sqlite"
SUMMARIES = {
    "refit": "summary.csv",
    "fixed": "summary_fixed.csv",
    "accuracy": "summary_accuracy.csv",
}


def read_manifest(folder: Path) -> dict[str, Any]:
    return read_stored(folder / MANIFEST, "study", FORMAT_VERSION)


def current_versions() -> dict[str, str]:
    own = {"cdarel": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in ("numpy", "numba")}


def claim(folder: Path, design: dict[str, Any]) -> None:
    """Start the folder's manifest, or check that it is this very study's."""
    design, versions = json.loads(json.dumps(design)), current_versions()
    if (folder / MANIFEST).exists():
        manifest = read_manifest(folder)
        if differing := _differences(manifest["design"], design):
            raise CdarelError(
                f"{folder} holds a different study: it differs in {listed(differing)}. Choose "
                "another folder; results are never mixed or overwritten."
            )
        if versions in manifest["versions"]:
            return
    else:
        if taken := [name for name in (DATABASE, *SUMMARIES.values()) if (folder / name).exists()]:
            raise CdarelError(
                f"{folder} holds {listed(taken)} but no {MANIFEST}. Choose another folder."
            )
        manifest = {
            "format": "cdarel-study",
            "format_version": FORMAT_VERSION,
            "versions": [],
            "design": design,
        }
    manifest["versions"].append(versions)
    write_files({folder / MANIFEST: _dumps(manifest)}, overwrite=True)


def _dumps(manifest: dict[str, Any]) -> str:
    return json.dumps(manifest, indent=1, ensure_ascii=False) + "\n"


def _differences(stored: dict[str, Any], design: dict[str, Any]) -> list[str]:
    differing = [key for key in design if stored.get(key) != design[key]]
    if "conditions" in differing:

        def levels(study: dict[str, Any], factor: str) -> set[str]:
            return {repr(condition.get(factor)) for condition in study["conditions"]}

        factors = [f for f in design["conditions"][0] if levels(stored, f) != levels(design, f)]
        differing = [key for key in differing if key != "conditions"] + (
            factors or ["the order of levels"]
        )
    wording = {"custom_indices": "the code of your own indices", "qmatrices": "the Q-matrices"}
    return [wording.get(key, key) for key in differing]


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def add(self, condition: int, number: int, record: dict[str, Any]) -> None:
        row = condition, number, json.dumps(record)
        self._connection.execute("INSERT INTO replications VALUES (?, ?, ?)", row)

    def finished(self) -> Iterator[tuple[int, int]]:
        return self._connection.execute("SELECT condition, number FROM replications")

    def records(self) -> Iterator[tuple[int, int, dict[str, Any]]]:
        """In the order of the design, whatever order they ended in."""
        rows = self._connection.execute("SELECT * FROM replications ORDER BY condition, number")
        return ((condition, number, json.loads(record)) for condition, number, record in rows)


def _connect(path: Path) -> sqlite3.Connection:
    """Each statement commits by itself."""
    return sqlite3.connect(path, timeout=0.2, isolation_level=None)


@contextmanager
def open_store(folder: Path, writing: bool = False) -> Iterator[Store]:
    """A writer keeps the database locked, so that two runs cannot share a folder."""
    if not writing and not (folder / DATABASE).exists():
        raise CdarelError(f"{folder} has no {DATABASE}. Run the study first.")
    try:
        with closing(_connect(folder / DATABASE)) as connection:
            if writing:
                connection.executescript(
                    "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; "
                    "CREATE TABLE IF NOT EXISTS replications (condition INTEGER, number INTEGER, "
                    "record TEXT, PRIMARY KEY (condition, number)); COMMIT;"
                )
            yield Store(connection)
    except sqlite3.Error as error:
        busy = error.sqlite_errorname == "SQLITE_BUSY"
        cause = "another run of the study is using it" if busy else error
        raise CdarelError(f"Cannot use {folder / DATABASE}: {cause}.") from error

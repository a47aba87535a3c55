"""Runs each peer in a process of its own, with its default settings."""

import json
import math
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cdarel.datasets import Dataset

HERE = Path(__file__).parent
_DIAGNOSTIC = ("dina", "dino", "gdina", "acdm", "llm", "rrum")
TASKS = {
    "R CDM": (*_DIAGNOSTIC, "accuracy"),
    "R GDINA": (*_DIAGNOSTIC, "graded_dina", "graded_gdina", "levels_dina", "levels_gdina"),
    "R mirt": ("2pl",),
    "R TAM": ("2pl",),
    "PyPI mirt": (*_DIAGNOSTIC, "2pl"),
    "PyPI fast_mlsirm": ("dina", "dino", "gdina"),
}


def write_tables(data: Dataset, folder: str) -> list[str]:
    """The paths of the responses and the Q-matrix, as a peer reads them."""
    paths = [f"{folder}/{name}.csv" for name in data._fields]
    for table, path in zip(data, paths, strict=True):
        table.to_csv(path, index=False)
    return paths


@dataclass
class Peers:
    rscript: str
    python: str
    patience: float

    def _call(self, peer: str, *arguments: str) -> str:
        home, package = peer.split()
        runner = [self.rscript, HERE / "peer.R"] if home == "R" else [self.python, HERE / "peer.py"]
        done = subprocess.run(
            [*runner, package, *arguments],
            capture_output=True,
            text=True,
            # That task fits first, untimed.
            timeout=self.patience * (4 if "accuracy" in arguments else 1),
            check=True,
        )
        return done.stdout.splitlines()[-1]

    @cached_property
    def versions(self) -> dict[str, str]:
        """Of the peers that are installed."""
        found = {}
        for peer in TASKS:
            try:
                found[peer] = self._call(peer, "version")
            except (OSError, subprocess.CalledProcessError):
                print(f"{peer} is not installed.")
        return found

    def time(
        self, task: str, data: Dataset, only: str | None = None
    ) -> dict[str, tuple[float, float]]:
        """Seconds and log-likelihood by peer; infinite seconds for one that ran out of patience."""
        results = {}
        with tempfile.TemporaryDirectory() as folder:
            paths = write_tables(data, folder)
            for peer in (p for p in self.versions if task in TASKS[p] and only in (None, p)):
                try:
                    results[peer] = tuple(json.loads(self._call(peer, task, *paths)))
                except subprocess.TimeoutExpired:
                    results[peer] = math.inf, math.nan
        return results

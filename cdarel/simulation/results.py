"""A study's results: each index's bias and RMSE against each truth."""

import json
import math
from collections import Counter, defaultdict
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cdarel.reliability.formulas.catalogue import MEANINGS
from cdarel.simulation.folder import SUMMARIES, open_store, read_manifest
from cdarel.simulation.truth import TRUTHS
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import check_choice
from cdarel.support.files import PathLike, write_files
from cdarel.support.spreadsheet import csv_text
from cdarel.support.typing import Floats

_ALWAYS_SHOWN = ("K", "rho", "J", "N")
_FIGURES = ["truth", "bias", "rmse", "truth_se", "bias_se", "rmse_se"]
_COUNTS = ["replications", "failures", "unconverged"]
_ERRORS_SHOWN = 3


def load_study(folder: PathLike) -> "StudyResults":
    """Open a study's folder, finished or not."""
    return StudyResults(Path(folder))


class StudyResults(Displayable):
    def __init__(self, folder: Path) -> None:
        self.folder, self.manifest = folder, read_manifest(folder)
        design = self.manifest["design"]
        levels = pd.DataFrame(design["conditions"]).map(_label)
        varying = [f for f in levels if f in _ALWAYS_SHOWN or levels[f].nunique() > 1]
        self.conditions: pd.DataFrame = levels[varying]
        self.planned: int = len(levels) * design["replications"]
        self.finished = self.failed = self.unconverged = 0
        self.errors: Counter[str] = Counter()
        self._rows: dict[str, list[list[Any]]] = {truth: [] for truth in TRUTHS}
        with open_store(folder) as store:
            for condition, records in groupby(store.records(), key=itemgetter(0)):
                self._summarise(condition, map(itemgetter(2), records))

    def table(self, against: str = "refit") -> pd.DataFrame:
        """By condition, level and index: the mean truth, bias and RMSE, with standard errors.

        `against` is the "refit" or "fixed" retest truth, or the real "accuracy". `failures`
        counts the replications that gave the index no value.
        """
        columns = [*self.conditions, "level", "index", *_FIGURES, *_COUNTS]
        return pd.DataFrame(self._rows[check_choice("truth", against, TRUTHS)], columns=columns)

    @cached_property
    def replications(self) -> pd.DataFrame:
        """A row per replication, level and index, with the estimate and the three truths."""
        labels = self.conditions.to_numpy(object).tolist()
        with open_store(self.folder) as store:
            rows = [
                [*labels[condition], number, level, name, value, *record["truths"][level].values()]
                for condition, number, record in store.records()
                for level, estimates in record["estimates"].items()
                for name, value in estimates.items()
            ]
        columns = ["replication", "level", "index", "estimate", *(f"truth_{t}" for t in TRUTHS)]
        return pd.DataFrame(rows, columns=[*self.conditions, *columns])

    def write_summaries(self) -> None:
        tables = {self.folder / name: csv_text(self.table(t)) for t, name in SUMMARIES.items()}
        write_files(tables, overwrite=True)

    def _summarise(self, condition: int, records: Any) -> None:
        """Running sums, so that memory does not grow with the replications."""
        sums: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros((6, len(TRUTHS))))
        count = unconverged = 0
        for record in records:
            count, unconverged = count + 1, unconverged + record["unconverged"]
            self.failed += bool(record["errors"])
            self.errors.update(
                e for e in record["errors"] if e in self.errors or len(self.errors) < 100
            )
            for level, estimates in record["estimates"].items():
                truth = np.array([record["truths"][level][name] for name in TRUTHS])
                for name, value in estimates.items():
                    own = sums[level, name]
                    if value is not None:
                        error = value - truth
                        own += [np.ones(len(truth)), truth, truth**2, error, error**2, error**4]
        self.finished, self.unconverged = self.finished + count, self.unconverged + unconverged
        design = self.manifest["design"]
        names = [*design["indices"], *design["custom_indices"]]
        for name in set(names) - {name for _, name in sums}:
            sums["pattern", name] = np.zeros((6, len(TRUTHS)))
        labels = self.conditions.to_numpy(object)[condition].tolist()
        for level, name in sorted(sums, key=lambda key: (key[0], names.index(key[1]))):
            for truth_name, own in zip(TRUTHS, sums[level, name].T, strict=True):
                if name not in MEANINGS or name.startswith("accuracy") == (
                    truth_name == "accuracy"
                ):
                    counts = [count, count - int(own[0]), unconverged]
                    self._rows[truth_name].append([*labels, level, name, *_figures(*own), *counts])

    def blocks(self, full: bool) -> list[Block]:
        table = self.table()
        means = table.pivot_table("rmse", "index", "level", sort=False).rename_axis(columns=None)
        blocks: list[Block] = [
            f"{self.finished:,} of {self.planned:,} replications in {len(self.conditions):,} "
            f"conditions: {self.failed:,} failed, {self.unconverged:,} fits did not converge.",
            *(f"{n:,} × {error}" for error, n in self.errors.most_common(_ERRORS_SHOWN)),
        ]
        if len(table):
            blocks += ["Mean RMSE against the refit truth", means]
        return [*blocks, table.set_index(list(self.conditions))] if full else blocks


def _label(level: Any) -> Any:
    return json.dumps(level, ensure_ascii=False) if isinstance(level, list) else level


def _figures(n: float, *sums: float) -> list[float]:
    if not n:
        return [math.nan] * len(_FIGURES)
    truth, truth_square, bias, square, fourth = (total / n for total in sums)

    def standard_error(mean: float, mean_square: float) -> float:
        return math.sqrt(max(mean_square - mean**2, 0) / (n - 1)) if n > 1 else math.nan

    rmse = math.sqrt(square)
    rmse_se = standard_error(square, fourth) / (2 * rmse or 1)
    return [
        truth,
        bias,
        rmse,
        standard_error(truth, truth_square),
        standard_error(bias, square),
        rmse_se,
    ]

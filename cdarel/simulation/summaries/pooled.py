"""A study's tallies, by the factors that are kept apart, under those factors' levels."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cdarel.simulation.storage.folder import Manifest
from cdarel.simulation.summaries import observations
from cdarel.simulation.summaries.tally import Observer, Records, tally
from cdarel.support.errors import check_choice

_ALWAYS_SHOWN = ("K", "rho", "J", "N")

Factors = str | Sequence[str] | None


class Pooled:
    """`records` reads the folder again, for a way of pooling that has not been tallied yet."""

    def __init__(self, manifest: Manifest, records: Callable[[], Records]) -> None:
        self._design, self._records = manifest.design, records
        stored = self._design["conditions"]
        self._levels = pd.DataFrame([stored[place] for place in manifest.order]).map(_label)
        shown = [f for f, own in self._levels.items() if f in _ALWAYS_SHOWN or own.nunique() > 1]
        self.conditions: pd.DataFrame = self._levels[shown]
        self._tallies: dict[tuple[str, ...], pd.DataFrame] = {}

    def factors(self, by: Factors) -> tuple[str, ...]:
        if by is None:
            return tuple(self.conditions)
        names = by if isinstance(by, list | tuple) else [by]
        return tuple(dict.fromkeys(check_choice("factor", n, list(self._levels)) for n in names))

    def _groups(self, factors: tuple[str, ...]) -> np.ndarray:
        """By condition: the first one with its levels of these factors."""
        firsts: dict[tuple, int] = {}
        rows = self._levels[list(factors)].to_numpy(object).tolist()
        return np.array([firsts.setdefault(tuple(row), place) for place, row in enumerate(rows)])

    def prepare(self, groupings: Iterable[tuple[str, ...]], records: Records | None = None) -> None:
        """One pass over the records serves all these groupings."""
        if wanted := [factors for factors in groupings if factors not in self._tallies]:
            observe = partial(observations.of_everything, self._design)
            found = tally(records or self._records(), observe, list(map(self._groups, wanted)))
            self._tallies |= zip(wanted, found, strict=True)

    def rows(
        self,
        table: str,
        names: list[str],
        factors: tuple[str, ...],
        detail: Observer | None = None,
    ) -> pd.DataFrame:
        """A table's part of a tally, with the rest of each key under `names`."""
        self.prepare([factors])
        rows = self._tallies[factors]
        if detail:
            rows = tally(self._records(), detail, [self._groups(factors)])[0]
        rows = rows.loc[[key[0] == table for key in rows["key"]]]
        keys = pd.DataFrame([key[1:] for key in rows["key"]], rows.index, names)
        return rows.join(keys).join(self._counts(factors), on="group")

    def _counts(self, factors: tuple[str, ...]) -> pd.DataFrame:
        """Of the replications that fit a model."""
        rows = self._tallies[factors]
        rows = rows.loc[[key == observations.FITS for key in rows["key"]]].set_index("group")
        unconverged = (rows["bias"] * rows["observed"]).round().astype(int)
        return pd.DataFrame({"replications": rows["observed"], "unconverged": unconverged})

    def with_valueless(
        self, rows: pd.DataFrame, factors: tuple[str, ...], names: list[str], truth: str
    ) -> pd.DataFrame:
        """An index that failed every time still gets a row."""
        seen, counts = set(zip(rows["group"], rows["index"], strict=True)), self._counts(factors)
        absent = [
            (group, "pattern", name, 0, 0)
            for group in counts.index
            for name in names
            if (group, name) not in seen and observations.is_judged_against(name, truth)
        ]
        if not absent:
            return rows
        empty = pd.DataFrame(absent, columns=["group", "level", "index", "estimated", "intervals"])
        return pd.concat([rows, empty.join(counts, on="group")], ignore_index=True)

    def labelled(
        self, rows: pd.DataFrame, factors: Iterable[str], shown: list[str]
    ) -> pd.DataFrame:
        labels = self._levels[list(factors)].take(rows["group"]).reset_index(drop=True)
        return labels.join(rows[shown].reset_index(drop=True))

    def by_replication(self, rows: list[tuple], names: list[str]) -> pd.DataFrame:
        table = pd.DataFrame(rows, columns=["group", "replication", *names])
        table = table.sort_values("group", kind="stable")
        return self.labelled(table, self.conditions, ["replication", *names])


def poolings(conditions: pd.DataFrame) -> list[tuple[str, tuple[str, ...]]]:
    """Each factor that the report plots by, with the factors that it keeps apart for that."""
    varying = [factor for factor, levels in conditions.items() if levels.nunique() > 1]
    apart = ("model",) * ("model" in varying)
    return [(f, (f, *apart)) for f in varying if f != "model"] or [("N", ("N", *apart))]


def _label(level: Any) -> Any:
    return json.dumps(level, ensure_ascii=False) if isinstance(level, list | dict) else level

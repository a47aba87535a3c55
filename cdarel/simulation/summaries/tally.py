"""Means over replications with their Monte Carlo errors, in memory that does not grow with them.

Conditions share random numbers, and so do the items of one replication. So whatever bears one
replication's number is summed first, and the error is that of a ratio of those sums.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np
import pandas as pd

from cdarel.simulation.storage.store import Record
from cdarel.support.typing import Floats, Integers

Records = Iterable[tuple[int, int, Record]]  # each with its condition and number
Key = tuple[str, ...]
# What is observed, then its truth, its estimate and its interval's ends; None where there is none.
Observation = tuple[Key, float | None, float | None, float | None, float | None]
Observer = Callable[[Record], Iterable[Observation]]

_MEASURES = ("truth", "bias", "square", "coverage", "width")
_BATCH = 20_000


def tally(records: Records, observe: Observer, groupings: Sequence[Integers]) -> list[pd.DataFrame]:
    """A table for each grouping, which gives each condition's group.

    Its rows have a `group` and a `key`, the counts `observed`, `estimated` and `intervals`, and
    truth, bias, rmse, coverage and width, each with its `_se`.
    """
    keys: dict[Key, int] = {}
    totals: list[pd.DataFrame | None] = [None] * len(groupings)
    for batch in _batches(records, observe, keys):
        for place, group_of in enumerate(groupings):
            sums, before = _sums(batch, group_of), totals[place]
            totals[place] = sums if before is None else before.add(sums, fill_value=0)
    return [_figures(total, list(keys)) for total in totals]


def _batches(records: Records, observe: Observer, keys: dict[Key, int]) -> Iterator[Floats]:
    """Rows of condition, number, key and the four values. No number is split between batches."""
    rows: list[tuple] = []
    for number, same in groupby(records, key=itemgetter(1)):
        if len(rows) > _BATCH:
            yield np.array(rows, float)
            rows = []
        for condition, _, record in same:
            rows += [
                (condition, number, keys.setdefault(key, len(keys)), *values)
                for key, *values in observe(record)
            ]
    yield np.array(rows, float).reshape(-1, 7)


def _sums(batch: Floats, group_of: Integers) -> pd.DataFrame:
    condition, number, key = batch[:, :3].T.astype(np.int64)
    truth, estimate, lower, upper = batch[:, 3:].T
    error, width = estimate - truth, upper - lower
    covered = (lower <= truth) & (truth <= upper)
    with np.errstate(over="ignore"):
        values = [truth + 0 * error, error, error**2, covered + 0 * width, width]
    by_number = pd.DataFrame(dict(zip(_MEASURES, values, strict=True))).groupby(
        [group_of[condition], key, number]
    )
    total, count = by_number.sum(), by_number.count().astype(float)
    parts = {
        "total": total,
        "count": count,
        "numbers": np.sign(count),
        "total²": total**2,
        "cross": total * count,
        "count²": count**2,
        "observed": by_number.size().to_frame("all"),
    }
    return pd.concat(parts, axis=1).groupby(level=[0, 1]).sum()


def _figures(sums: pd.DataFrame, keys: list[Key]) -> pd.DataFrame:
    count, numbers = sums["count"], sums["numbers"]
    mean = sums["total"] / count
    spread = (sums["total²"] - 2 * mean * sums["cross"] + mean**2 * sums["count²"]).clip(lower=0)
    error = np.sqrt(spread * numbers / (numbers - 1).where(numbers > 1)) / count
    rmse = np.sqrt(mean.pop("square"))
    figures = mean.join(error.add_suffix("_se")).assign(
        rmse=rmse,
        rmse_se=error["square"] / (2 * rmse).replace(0, 1),
        observed=sums["observed", "all"].astype(int),
        estimated=count["bias"].astype(int),
        intervals=count["width"].astype(int),
        group=sums.index.get_level_values(0),
        key=[keys[place] for place in sums.index.get_level_values(1)],
    )
    return figures.reset_index(drop=True)

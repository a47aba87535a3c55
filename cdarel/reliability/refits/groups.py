"""Indices by group, and the differences between groups."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from operator import itemgetter

import pandas as pd

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classifier import Rule
from cdarel.cdm.data import Data
from cdarel.cdm.fixed import FixedItems
from cdarel.reliability.formulas.indices import Values
from cdarel.reliability.formulas.moments import Moments, posteriors_of, stack, tally
from cdarel.reliability.refits.intervals import Intervals, margins_of
from cdarel.reliability.tables import tidy_table
from cdarel.support.typing import Floats


@dataclass(eq=False)
class Groups:
    names: list[str]
    sizes: list[int]
    values: Values  # with a first axis over groups
    resampled: Values | None = None  # with first axes over refits and groups

    def table(self, attributes: tuple[str, ...], freedom: int) -> pd.DataFrame:
        tables = {
            (name, size): self._tidy(attributes, freedom, itemgetter(g), cut=True)
            for g, (name, size) in enumerate(zip(self.names, self.sizes, strict=True))
        }
        return _joined(tables, ["group", "examinees"])

    def differences(self, attributes: tuple[str, ...], freedom: int) -> pd.DataFrame:
        tables = {
            (self.names[a], self.names[b]): self._tidy(attributes, freedom, _minus(a, b), cut=False)
            for a, b in combinations(range(len(self.names)), 2)
        }
        return _joined(tables, ["group", "versus"])

    def _tidy(
        self, attributes: tuple[str, ...], freedom: int, pick: Callable[[Floats], Floats], cut: bool
    ) -> pd.DataFrame:
        margins = Values({}, {})
        if self.resampled:
            margins = margins_of(self.resampled.map(lambda v: pick(v.swapaxes(0, 1))), freedom)
        values = self.values.map(pick)
        return tidy_table(attributes, values, Intervals.around(values, margins, cut))


def moments_by_group(data: Data, pooled: Calibration, rule: Rule) -> Moments:
    """The diagnoses that everyone is given, judged under each group's own profile shares."""
    assert data.groups
    recipe, found = FixedItems(pooled), {}
    for group in range(len(data.groups.names)):
        counts = data.sample.counts * (data.groups.codes == group)
        if counts.any():
            members = data.recounted(counts)
            own = recipe.calibrate(members, threads=1).classifier
            decided = pooled.classifier.decide(members.patterns, rule)
            found[group] = tally(posteriors_of(own, members.patterns), *decided).moments
    unknown = next(iter(found.values())).unknown()
    return stack([found.get(group, unknown) for group in range(len(data.groups.names))])


def _minus(first: int, second: int) -> Callable[[Floats], Floats]:
    return lambda values: values[first] - values[second]


def _joined(tables: dict, names: list[str]) -> pd.DataFrame:
    return pd.concat(tables, names=[*names, None]).reset_index(names).reset_index(drop=True)

"""Indices by group, and the differences between groups, with the unfair items freed."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import combinations

import numpy as np
import pandas as pd

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classifier import Rule
from cdarel.cdm.data import Data
from cdarel.cdm.flexible.trials import Newcomers, Trials
from cdarel.cdm.groups.dif import between_groups
from cdarel.cdm.groups.estimator import Blocks
from cdarel.cdm.groups.item_tests import ItemTests
from cdarel.cdm.groups.unlisted import AnyGroupFit, fit_any_groups
from cdarel.cdm.profiles import ProfileSpace
from cdarel.cdm.unlisted.network import Network
from cdarel.reliability.formulas.catalogue import ADJUSTED
from cdarel.reliability.formulas.indices import Values, all_indices
from cdarel.reliability.formulas.moments import Moments, stack, tally_data, tally_patterns
from cdarel.reliability.refits.intervals import Intervals, Spread, margin
from cdarel.reliability.refits.judge import Judgement
from cdarel.reliability.refits.retesting import agreement
from cdarel.reliability.tables import tidy_table
from cdarel.support.typing import Flags, Floats, Integers

# The plain indices of a smaller group describe its few members, not its population.
LEAST_EXAMINEES = 10
# In a survey's larger groups, strata may rightly give less than the binomial variance.
_SMALL_GROUP = 50
# A group's own guess and slip are kept this far from 0 and 1, where their logits are infinite.
_EDGE = 0.02


@dataclass(eq=False)
class Groups:
    data: Data
    item_tests: ItemTests
    fit: AnyGroupFit  # with the flagged items free
    values: Values  # with a first axis over groups
    resampled: Values | None = None  # with first axes over refits and groups
    spread: Spread | None = None
    trials: list[Trials] = field(default_factory=list)

    @staticmethod
    def of(calibration: Calibration, data: Data, rule: Rule) -> "Groups":
        tests = between_groups(calibration, data)
        found = fit_any_groups(calibration, Blocks.of(data), tests.flagged)
        values = all_indices(_moments(found, data, rule), calibration.layout.space.count)
        for level in values:
            for name in level.keys() - {rate_name(calibration.layout.space), "undetermined"}:
                level[name] = level[name].copy()
                level[name][tests.samples.sizes < LEAST_EXAMINEES] = np.nan
        return Groups(data, tests, found, values)

    @property
    def names(self) -> tuple[str, ...]:
        assert self.data.groups
        return self.data.groups.names

    @property
    def space(self) -> ProfileSpace:
        return self.fit.base.layout.space

    @property
    def rate(self) -> str:
        return rate_name(self.space)

    def judge(self, judgement: Judgement, rule: Rule, seed: int, jobs: int) -> None:
        """In the judge's worlds, with each group's own shares and its own flagged items."""
        base, posterior = self.fit.base, judgement.posterior
        starts = base.layout.cell_starts
        chances = np.vstack([base.cells, self.fit.cells]).clip(_EDGE, 1 - _EDGE)
        ends = np.log(chances / (1 - chances))[:, np.column_stack([starts[:-1], starts[1:] - 1])]
        for group, shift in enumerate((ends[1:] - ends[0]) * self.item_tests.flagged[:, None]):
            worlds = [replace(world, logits=world.logits + shift) for world in posterior.worlds]
            members = members_of(self.data, group)
            own = replace(posterior, worlds=worlds).with_shares_of(members, seed)
            newcomers = Newcomers.of(own, members, base.classifier.work, seed, jobs)
            found = newcomers.trials(base.classifier, rule, jobs)
            self.trials.append(
                replace(judgement.trials, truth=found.truth, first=found.first, second=found.second)
            )

    def table(self) -> pd.DataFrame:
        sizes, each = self._sums(self.data.sample.counts).astype(int), np.eye(len(self.names))
        tables = {
            (name, size): self._tidy(own)
            for name, size, own in zip(self.names, sizes.tolist(), each, strict=True)
        }
        return _joined(tables, ["group", "examinees"])

    def differences(self) -> pd.DataFrame:
        each = np.eye(len(self.names))
        tables = {
            (self.names[a], self.names[b]): self._tidy(each[a] - each[b])
            for a, b in combinations(range(len(self.names)), 2)
        }
        return _joined(tables, ["group", "versus"])

    def _sums(self, by_row: Floats) -> Floats:
        assert self.data.groups
        return np.bincount(self.data.groups.codes, by_row)

    def _tidy(self, signs: Floats) -> pd.DataFrame:
        """Of one group, or of one less another."""
        chosen, alone = np.flatnonzero(signs), signs.sum() == 1

        def combined(values: Floats) -> Floats:
            return np.tensordot(signs[chosen], values[chosen], 1)

        values, intervals = self.values.map(combined), Intervals()
        if self.resampled and self.spread:
            refits = self.resampled.map(lambda each: combined(each.swapaxes(0, 1)))
            intervals = self._intervals(signs, values, refits, self.spread)
        if self.trials:
            tabulated = [combined(each) for each in self._tabulated]
            judged = self.trials[0].combine(tabulated, 0 if alone else -1, 1)
            for target, ends in zip(
                (values, intervals.lower, intervals.upper), judged, strict=True
            ):
                for name, own in zip(ADJUSTED, ends, strict=True):
                    target.put(name, own)
        return tidy_table(self.space.attributes, values, intervals)

    @cached_property
    def _tabulated(self) -> Floats:
        """As `Trials.tabulated`, with a second axis over groups."""
        statistic = partial(_headline, self.space)
        return np.stack([trials.tabulated(statistic) for trials in self.trials], axis=1)

    @cached_property
    def _cluster_counts(self) -> Integers | None:
        groups, clusters = self.data.groups, self.data.clusters
        if not (groups and clusters):
            return None
        return np.bincount(
            np.unique(clusters.codes * len(self.names) + groups.codes) % len(self.names)
        )

    def _intervals(
        self, signs: Floats, values: Values, refits: Values, spread: Spread
    ) -> Intervals:
        chosen = np.flatnonzero(signs)
        sizes = self.item_tests.samples.sizes[chosen]
        if self._cluster_counts is not None:
            # Welch's, for equal variances. One cluster alone gives no interval.
            own = self._cluster_counts[chosen] - 1
            welch = len(own) ** 2 / (1 / own).sum() if own.all() else np.nan
            spread = spread._replace(freedom=np.minimum(spread.freedom, welch))
        margins = spread.margins(refits)
        if sizes.min() < LEAST_EXAMINEES:
            margins = margins.map(lambda width: width * np.nan)
        intervals = Intervals.around(values, margins, cut=len(chosen) == 1)
        if sizes.min() < _SMALL_GROUP or not self.data.replicates:
            # No rate is known better than if mastery could be seen: Agresti and Coull's interval.
            tops, sizes = np.array(self.space.levels), sizes[:, None]
            rates = (self.values.attribute[self.rate][chosen] / tops * sizes + 2) / (sizes + 4)
            width = margin((tops * rates * (1 - rates) / (sizes + 4)).sum(axis=0), spread.freedom)
            centre, least = signs[chosen] @ rates * tops, -tops * (len(chosen) - 1)
            lower, upper = intervals.lower.attribute, intervals.upper.attribute
            estimate = values.attribute[self.rate]
            lower[self.rate] = np.fmin(lower[self.rate], np.clip(centre - width, least, estimate))
            upper[self.rate] = np.fmax(upper[self.rate], np.clip(centre + width, estimate, tops))
        return intervals


def rate_name(space: ProfileSpace) -> str:
    return "mean_level" if space.has_levels else "mastery_rate"


def moments_by_group(data: Data, pooled: Calibration, rule: Rule, free: Flags) -> Moments:
    return _moments(fit_any_groups(pooled, Blocks.of(data), free), data, rule, refit=True)


def _moments(found: AnyGroupFit, data: Data, rule: Rule, refit: bool = False) -> Moments:
    """The diagnoses that everyone is given, judged by each group's own shares and items."""
    blocks, moments = found.blocks, {}
    for group in np.flatnonzero(np.diff(blocks.edges)).tolist():
        own = found.own_classifier(group).diagnosing_by(found.base.classifier)
        if isinstance(own, Network):
            moments[group] = tally_data(own, members_of(data, group), rule, refit).moments
        else:
            patterns = blocks.patterns.rows(blocks.rows(group))
            moments[group] = tally_patterns(own, patterns, rule).moments
    unknown = next(iter(moments.values())).unknown()
    return stack([moments.get(group, unknown) for group in blocks.groups])


def members_of(data: Data, group: int) -> Data:
    assert data.groups
    return replace(data, groups=None).recounted(data.sample.counts * (data.groups.codes == group))


def _headline(space: ProfileSpace, truth: Integers, first: Integers, second: Integers) -> Floats:
    accuracy = (agreement(space, truth, first) + agreement(space, truth, second)) / 2
    return np.stack([accuracy, agreement(space, first, second)], axis=1)


def _joined(tables: dict, names: list[str]) -> pd.DataFrame:
    return pd.concat(tables, names=[*names, None]).reset_index(names).reset_index(drop=True)

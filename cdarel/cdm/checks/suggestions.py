"""Q-matrix validation by the proportion of variance accounted for (de la Torre & Chiu 2016)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy

from cdarel.cdm.checks.limits import ELEMENTWISE, Unavailable, check_arguments, check_cost
from cdarel.cdm.checks.parameters import NOBODY, maximum_of, sum_by
from cdarel.cdm.checks.rows import rows_of
from cdarel.cdm.layout_kernels import ALL, WHICH
from cdarel.cdm.result import Fit
from cdarel.support.arithmetic import ratio
from cdarel.support.errors import check_between
from cdarel.support.typing import Floats, Integers

_MOST_ATTRIBUTES_LISTED = 12
# The chance of a false lead anywhere in the Q-matrix.
_LEVEL = 0.01
# Success probabilities that vary less than this across profiles leave nothing to account for.
_NO_VARIANCE = 1e-12


def pvaf(fit: Fit, *, effort: float = 1.0) -> pd.DataFrame:
    """Items × every possible row, labelled "010" in the Q-matrix's column order."""
    check_arguments(fit, effort)
    layout, count = fit.calibration.layout, len(fit.attributes)
    if count > _MOST_ATTRIBUTES_LISTED:
        raise Unavailable(f"{count} attributes give too many rows to list. Use suggest_rows.")
    profiles = _Profiles(fit)
    work = 2**count * profiles.deviations.size * ELEMENTWISE / 2
    check_cost(f"PVAF of all {2**count - 1:,} rows", effort, work, 2**count * fit.n_items)
    rows = np.arange(1, 2**count)
    rows = rows[layout.space.ordered(rows)]
    values = np.transpose([profiles.pvaf(row, slice(None)) for row in rows])
    columns = pd.Index(layout.space.labels(rows), name="row")
    return pd.DataFrame(values[layout.items.positions], fit.items.index, columns)


def suggest_rows(fit: Fit, *, cutoff: float = 0.95, effort: float = 1.0) -> pd.DataFrame:
    """By item: its row and the suggested one, with their PVAF and the attributes to change.

    `clear` marks a suggestion that fits the answers better than chance could explain.
    """
    check_arguments(fit, effort)
    cutoff, layout, profiles = (
        check_between("cutoff", cutoff, 0, 1),
        fit.calibration.layout,
        _Profiles(fit),
    )
    work = 4 * len(fit.attributes) * profiles.deviations.size * ELEMENTWISE
    check_cost(f"Trying other rows for {fit.n_items:,} items", effort, work)
    records = []
    for item in layout.items.positions.tolist():
        row = int(layout.needs[item])
        better, clear = _Search(profiles, item, cutoff).run()
        labels = layout.space.labels(np.array([row, better]))
        shares = [float(profiles.pvaf(mask, item)) for mask in (row, better)]
        changes = ["; ".join(layout.space.names(mask)) for mask in (better & ~row, row & ~better)]
        records.append((labels[0], shares[0], labels[1], shares[1], *changes, clear))
    columns = ["row", "pvaf", "suggested", "suggested_pvaf", "add", "drop", "clear"]
    return pd.DataFrame(records, fit.items.index, columns)


class _Profiles:
    """Expected counts and success probabilities, profiles × items, without impossible profiles."""

    def __init__(self, fit: Fit) -> None:
        self.fit, counts, kept = (
            fit,
            maximum_of(fit).estimate.counts,
            fit.calibration.shares > 1e-14,
        )
        self.masks, self.shares = (
            fit.calibration.layout.space.profiles[kept],
            fit.calibration.shares[kept],
        )
        classes, within = (
            fit.calibration.layout.class_of[kept],
            fit.calibration.classifier.classes.within[kept, None],
        )
        self.right, self.wrong = counts.right.T[classes] * within, counts.wrong.T[classes] * within
        success = ratio(
            self.right, self.right + self.wrong, fit.calibration.table.success.T[classes]
        )
        centred = success - self.shares @ success / self.shares.sum()
        self.deviations = centred * self.shares[:, None]
        variances = self.shares @ centred**2
        self.variances = variances * (variances > _NO_VARIANCE)
        self.design_effect = rows_of(fit).design_effect

    def groups(self, row: int) -> Integers:
        return pd.factorize(self.masks & row)[0]

    def pvaf(self, row: int, items: int | slice) -> Floats:
        groups = self.groups(row)
        sums = sum_by(groups, self.deviations[:, items])
        return ratio((1 / np.bincount(groups, self.shares)) @ sums**2, self.variances[items])


class _Search:
    """Add the attributes that the answers call for, then drop those that explain next to nothing.

    Taking the smallest row above the cutoff would chase noise unless every profile is well filled.
    """

    def __init__(self, profiles: _Profiles, item: int, cutoff: float) -> None:
        self.profiles, self.item, self.cutoff = profiles, item, cutoff
        self.layout, self.grouping = (
            profiles.fit.calibration.layout,
            profiles.fit.calibration.layout.groupings[item],
        )
        self.counts = np.stack([profiles.right[:, item], profiles.wrong[:, item]])
        self.level = _LEVEL / (len(self.layout.needs) * self.layout.space.width)

    def run(self) -> tuple[int, bool]:
        given = int(self.layout.needs[self.item])
        if not self.profiles.variances[self.item]:
            return given, False
        row = self._narrow(self._widen(given))
        # Under a hierarchy, naming a prerequisite may change nothing.
        new, old = (self._cells(mask, self.layout.space.profiles) for mask in (row, given))
        if np.array_equal(new, old):
            return given, False
        if row & ~given:
            return row, True
        gain = self._gain_under_rule(row, given)
        if self._p(-gain, self._loglik(given)[1] - self._loglik(row)[1]) < self.level:
            return given, False
        return row, self._p(gain, 1) < self.level

    def _widen(self, row: int) -> int:
        while wider := [other for other in self._neighbours(row) if other > row]:
            loglik, groups = self._loglik(row)
            p, _, best = min(
                (self._p(more - loglik, count - groups), -more, other)
                for other in wider
                for more, count in [self._loglik(other)]
            )
            if p >= self.level:
                break
            row = best
        return row

    def _narrow(self, row: int) -> int:
        enough = self.cutoff * self.profiles.pvaf(row, self.item)
        while narrower := [other for other in self._neighbours(row) if 0 < other < row]:
            share, best = max((float(self.profiles.pvaf(r, self.item)), r) for r in narrower)
            # Expected counts lean towards the fitted row, which can hide a needless attribute.
            if share < enough and self._p(self._gain_under_rule(best, row), 1) >= self.level:
                break
            row = best
        return row

    def _neighbours(self, row: int) -> Iterator[int]:
        return (row ^ 1 << bit for bit in range(self.layout.space.width))

    def _cells(self, row: int, profiles: Integers) -> Integers:
        """How the item's own rule would group profiles under this row."""
        if self.grouping == WHICH:
            return pd.factorize(profiles & row)[0]
        return ((~profiles if self.grouping == ALL else profiles) & row == 0).astype(int)

    def _gain_under_rule(self, row: int, other: int) -> float:
        new, old = (self._loglik(mask, under_rule=True)[0] for mask in (row, other))
        return new - old

    def _loglik(self, row: int, under_rule: bool = False) -> tuple[float, int]:
        """With a free probability for each group that the row tells apart, and their number."""
        groups = self._cells(row, self.profiles.masks) if under_rule else self.profiles.groups(row)
        sums = np.array([np.bincount(groups, counts) for counts in self.counts])
        totals = sums.sum(axis=0)
        loglik = xlogy(sums, sums).sum() - xlogy(totals, totals).sum()
        return float(loglik), int((totals > NOBODY).sum())

    def _p(self, gain: float, df: int) -> float:
        return float(chdtrc(max(df, 1), max(2 * gain, 0) / self.profiles.design_effect))

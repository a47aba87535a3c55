"""Q-matrix validation by the proportion of variance accounted for (de la Torre & Chiu 2016).

A row is a mask with a bit for each attribute that it needs, that of the level where it has several.
"""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy

from cdarel.cdm.checks.evidence import ACCUSATION_LEVEL, NOBODY, Evidence
from cdarel.cdm.checks.examining import Checked, examining
from cdarel.cdm.checks.limits import ELEMENTWISE, Unavailable, check_cost
from cdarel.cdm.checks.parameters import sum_by
from cdarel.cdm.flexible.sampling import sample_posterior
from cdarel.cdm.layout_kernels import ALL, WHICH
from cdarel.cdm.settings import DEFAULTS
from cdarel.support.arithmetic import ratio
from cdarel.support.errors import check_between
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Floats, Integers

_CUTOFF = 0.95
_MOST_ROWS_LISTED = 2**12
# Success probabilities that vary less than this across profiles leave nothing to account for.
_NO_VARIANCE = 1e-12
# The root mean square by which another row must move the chances, to be worth a change.
_LARGE_CHANGE = 0.05
# Of the judge's chains, which here need only reach the rows and not measure an accuracy.
_SWEEPS = 160

# A step's row, a better one, whether it is clearly so, and the PVAF of each.
Suggestion = tuple[int, int, bool, list[float]]


def pvaf(fit: Checked, *, effort: float = 1.0) -> pd.DataFrame:
    """The share of the variance in each item's success that every possible row accounts for.

    Args:
        fit: the result of `cdarel.fit`, or of `classify` for a new cohort.
        effort: multiplies the limits on time and memory, beyond which it raises `Unavailable`.

    Returns:
        Items (or steps) × rows, labelled "010" in the Q-matrix's column order.

    Example:
        >>> import cdarel
        >>> from cdarel.cdm.checks import pvaf
        >>> pvaf(cdarel.fit(*cdarel.datasets.ecpe())).columns.tolist()
        ['100', '010', '001', '110', '101', '011', '111']
    """
    with examining(fit, effort) as evidence:
        return every_pvaf(evidence)


def suggest_rows(fit: Checked, *, cutoff: float = _CUTOFF, effort: float = 1.0) -> pd.DataFrame:
    """The row of the Q-matrix that the answers suggest for each item.

    Args:
        fit: the result of `cdarel.fit`, or of `classify` for a new cohort.
        cutoff: an attribute is dropped if this share of the PVAF remains without it.
        effort: multiplies the limits on time and memory, beyond which it raises `Unavailable`.

    Returns:
        By item or step: its `row` and the `suggested` one, their `pvaf` and `suggested_pvaf`, the
        attributes to `add` and `drop`, and whether the gain is `clear`: large, and beyond chance.

    Example:
        >>> import cdarel
        >>> from cdarel.cdm.checks import suggest_rows
        >>> rows = suggest_rows(cdarel.fit(*cdarel.datasets.ecpe(), "gdina"))
        >>> rows.loc["E9", ["row", "suggested", "add"]].tolist()
        ['001', '101', 'morphosyntactic']
    """
    with examining(fit, effort) as evidence:
        return suggested_rows(evidence, check_between("cutoff", cutoff, 0, 1))


def every_pvaf(evidence: Evidence) -> pd.DataFrame:
    evidence.refuse_unlisted("PVAF")
    space, shape = evidence.space, [top + 1 for top in evidence.space.levels]
    count = math.prod(shape)
    if count > _MOST_ROWS_LISTED:
        raise Unavailable(f"{len(shape)} attributes give too many rows to list. Use suggest_rows.")
    rates = _SuccessRates(evidence)
    work, cells = count * rates.deviations.size * ELEMENTWISE / 2, count * evidence.layout.steps
    check_cost(f"PVAF of all {count - 1:,} rows", evidence.effort, work, cells)
    rows = space.needs(np.indices(shape).reshape(len(shape), -1).T[1:])
    rows = rows[space.ordered(rows)]
    values = np.transpose([rates.pvaf(row, slice(None)) for row in rows])
    columns = pd.Index(space.labels(rows), name="row")
    return pd.DataFrame(values[evidence.positions], evidence.ladders.index(), columns)


def suggested_rows(evidence: Evidence, cutoff: float = _CUTOFF) -> pd.DataFrame:
    space, records = evidence.space, []
    is_unlisted_fit = evidence.calibration.estimation.solution and not space.is_listed
    found = _doubted(evidence) if is_unlisted_fit else _searched(evidence, cutoff)
    for row, better, clear, shares in found:
        labels = space.labels(np.array([row, better]))
        changes = ["; ".join(space.requirements(mask)) for mask in (better & ~row, row & ~better)]
        records.append((labels[0], shares[0], labels[1], shares[1], *changes, clear))
    columns = ["row", "pvaf", "suggested", "suggested_pvaf", "add", "drop", "clear"]
    return pd.DataFrame(records, evidence.ladders.index(), columns)


def _searched(evidence: Evidence, cutoff: float) -> Iterator[Suggestion]:
    evidence.refuse_unlisted("Trying other rows on a fixed calibration")
    rates, items = _SuccessRates(evidence), len(evidence.ladders.items)
    work = 4 * evidence.space.width * rates.deviations.size * ELEMENTWISE
    check_cost(f"Trying other rows for {items:,} items", evidence.effort, work)
    for step in evidence.positions.tolist():
        row, (better, clear) = int(evidence.layout.needs[step]), _Search(rates, step, cutoff).run()
        yield row, better, clear, [float(rates.pvaf(mask, step)) for mask in (row, better)]


def _doubted(evidence: Evidence) -> Iterator[Suggestion]:
    """The rows that the judge prefers. They have no PVAF, which needs a list of profiles."""
    posterior = sample_posterior(evidence.layout, evidence.data, _SWEEPS, DEFAULTS.seed)
    for step in posterior.layout.items.positions.tolist():
        row = int(posterior.layout.needs[step])
        yield row, posterior.doubts.get(step, row), step in posterior.doubts, [np.nan, np.nan]


class _SuccessRates:
    """Expected counts and success rates, profiles × steps, without the impossible profiles."""

    def __init__(self, evidence: Evidence) -> None:
        self.layout, calibration, counts = evidence.layout, evidence.calibration, evidence.counts
        self.design_effect, kept = evidence.rows.design_effect, calibration.shares > 1e-14
        self.profiles, self.shares = evidence.space.profiles[kept], calibration.shares[kept]
        classes, within = self.layout.class_of[kept], calibration.classifier.classes.within[kept]
        self.right, self.wrong = (
            evidence.by_class(part).T[classes] * within[:, None] for part in counts[:2]
        )
        rates = ratio(self.right, self.right + self.wrong, calibration.success.T[classes])
        centred = rates - self.shares @ rates / self.shares.sum()
        self.deviations = centred * self.shares[:, None]
        variances = self.shares @ centred**2
        self.variances = variances * (variances > _NO_VARIANCE)

    def groups(self, row: int) -> Integers:
        """By profile: its number among the groups that the row tells apart."""
        checkpoint()
        return pd.factorize(self.profiles & row)[0]

    def pvaf(self, row: int, steps: int | slice) -> Floats:
        groups = self.groups(row)
        sums = sum_by(groups, self.deviations[:, steps])
        return ratio((1 / np.bincount(groups, self.shares)) @ sums**2, self.variances[steps])


class _Search:
    """Add the attributes that the answers call for, then drop those that explain next to nothing.

    Taking the smallest row above the cutoff would chase noise unless every profile is well filled.
    """

    def __init__(self, rates: _SuccessRates, step: int, cutoff: float) -> None:
        self.rates, self.step, self.cutoff = rates, step, cutoff
        self.space, self.given = rates.layout.space, int(rates.layout.needs[step])
        self.grouping = rates.layout.groupings[step]
        self.counts = np.stack([rates.right[:, step], rates.wrong[:, step]])
        self.level = ACCUSATION_LEVEL / (rates.layout.steps * self.space.width)

    def run(self) -> tuple[int, bool]:
        """The suggested row, and whether it is clearly better."""
        given = self.given
        if not (self.rates.variances[self.step] and self.counts.any()):
            return given, False
        row = self._narrow(self._one_level_each(self._widen(given)))
        # Under a hierarchy, naming a prerequisite may change nothing.
        new, old = (self._cells(mask, self.space.profiles) for mask in (row, given))
        if np.array_equal(new, old):
            return given, False
        if row & ~given == 0 and self._only_the_rule_is_wrong(row):
            return given, False
        if row & ~given:
            return row, self._change(
                self.rates.groups(row), self.rates.groups(given)
            ) > _LARGE_CHANGE
        gain = self._gain_under_rule(row, given)
        if self._p(-gain, self._loglik(given)[1] - self._loglik(row)[1]) < self.level:
            return given, False
        change = self._change(*(self._cells(mask, self.rates.profiles) for mask in (row, given)))
        return row, self._p(gain, 1) < self.level and change > _LARGE_CHANGE

    def _only_the_rule_is_wrong(self, row: int) -> bool:
        """Whether a dropped attribute matters among profiles that the fitted rule treats alike."""
        if self.grouping == WHICH:
            return False
        alike = 2 * self.rates.groups(row) + self._cells(self.given, self.rates.profiles)
        (without, fewer), (within, more) = self._loglik_of(alike), self._loglik(self.given)
        return self._p(within - without, more - fewer) < ACCUSATION_LEVEL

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

    def _one_level_each(self, row: int) -> int:
        """Where widening found several levels of an attribute, keep the one that fits best."""
        for own in self.space.attribute_masks.tolist():
            while (row & own).bit_count() > 1:
                lower = [other for other in self._neighbours(row) if other & own < row & own]
                row = max(lower, key=self._loglik)
        return row

    def _narrow(self, row: int) -> int:
        enough = self.cutoff * self.rates.pvaf(row, self.step)
        while narrower := [other for other in self._neighbours(row) if 0 < other < row]:
            share, best = max((float(self.rates.pvaf(r, self.step)), r) for r in narrower)
            # Expected counts lean towards the fitted row, which can hide a needless attribute.
            if share < enough and self._p(self._gain_under_rule(best, row), 1) >= self.level:
                break
            row = best
        return row

    def _neighbours(self, row: int) -> Iterator[int]:
        return (row ^ 1 << bit for bit in range(self.space.width))

    def _cells(self, row: int, profiles: Integers) -> Integers:
        """How the step's own rule would group profiles under this row."""
        if self.grouping == WHICH:
            return pd.factorize(profiles & row)[0]
        return ((~profiles if self.grouping == ALL else profiles) & row == 0).astype(int)

    def _gain_under_rule(self, row: int, other: int) -> float:
        new, old = (self._loglik(mask, under_rule=True)[0] for mask in (row, other))
        return new - old

    def _sums(self, groups: Integers) -> Floats:
        """Right and wrong × groups."""
        return np.array([np.bincount(groups, counts) for counts in self.counts])

    def _change(self, *groupings: Integers) -> float:
        """The root mean square difference between the success rates of two groupings."""
        new, old = (
            ratio(sums[0], sums.sum(axis=0), 0)[groups]
            for groups in groupings
            for sums in [self._sums(groups)]
        )
        return math.sqrt(np.average((new - old) ** 2, weights=self.counts.sum(axis=0)))

    def _loglik(self, row: int, under_rule: bool = False) -> tuple[float, int]:
        groups = self._cells(row, self.rates.profiles) if under_rule else self.rates.groups(row)
        return self._loglik_of(groups)

    def _loglik_of(self, groups: Integers) -> tuple[float, int]:
        """With a free probability for each group, and their number."""
        sums = self._sums(groups)
        totals = sums.sum(axis=0)
        loglik = xlogy(sums, sums).sum() - xlogy(totals, totals).sum()
        return float(loglik), int((totals > NOBODY).sum())

    def _p(self, gain: float, df: int) -> float:
        return float(chdtrc(max(df, 1), max(2 * gain, 0) / self.rates.design_effect))

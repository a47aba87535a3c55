"""Tests of whether an item's chances differ between groups; docs/programmes.md has the sums.

Each test allows for what else was estimated: the common items, the items that are free, and each
group's mastery rates. It also allows each group to do a little better or worse on all items alike,
as it will if ability is more than the attributes: that is no fault of any one item.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from cdarel.cdm.groups.samples import Samples
from cdarel.cdm.groups.scores import Sums
from cdarel.support.arithmetic import ratio
from cdarel.support.typing import Flags, Floats, Integers

# A contrast's variance is about the number of the rarer answers behind it. Less is no test.
_LEAST_VARIANCE = 0.1
# Information that is added to each group's own parameters, of which a few examinees tell nothing.
_RIDGE = 0.05
_MOST_CROWDING = 0.75


class Tests(NamedTuple):
    statistic: Floats
    df: Integers
    p: Floats


class Adjusted:
    """The sums of the `common` cells, less what each group's own parameters explain.

    Those are the other cells, the attributes, and the `shifts` (cells × directions).
    """

    def __init__(self, sums: Sums, samples: Samples, common: Flags, shifts: Floats) -> None:
        self.samples, self.common, size = samples, common, sums.scores.shape[-1]
        kept = common.nonzero()[0]
        every, others = np.eye(size), np.ones(size, bool)
        others[kept] = False
        own = np.concatenate([every[others], shifts.T @ every[: len(common)]])
        across = own @ sums.information
        system = across @ own.T + _RIDGE * every[: len(own), : len(own)]
        rest = every[:, kept] - own.T @ (np.linalg.inv(system) @ across[..., kept])
        self.scores = sums.scores @ rest
        information = variance = rest.swapaxes(1, 2) @ sums.information @ rest
        if sums.variance is not sums.information:
            variance = rest.swapaxes(1, 2) @ sums.variance @ rest
        # What is left of N scores after a regression on P of them is too small by P / N.
        inflation = 1 / (1 - min(len(kept) / samples.size, _MOST_CROWDING))
        self.variance, self.deviations = variance * inflation, None
        if sums.deviations is not None:
            self.deviations = sums.deviations @ rest * inflation**0.5
        # Each group's part in what the common parameters take up.
        pooled = information.sum(axis=0) + 1e-6 * every[: len(kept), : len(kept)]
        self.parts = information[samples.others] @ np.linalg.inv(pooled)


class Contrasts:
    """For items with equally many directions: their scores in each group but the largest."""

    def __init__(self, sums: Adjusted, directions: Floats) -> None:
        """`directions` are items × directions × cells."""
        self.sums, self.others = sums, sums.samples.others
        self.directions = directions[..., sums.common]
        self.taken = self._by_group(sums.parts)
        self.scores = self._of(sums.scores)
        self.variances, self.axes = np.linalg.eigh(self._covariance(sums.variance))

    def tests(self) -> Tests:
        from scipy.special import chdtrc  # slow to import, and most runs test no item

        whitening, df = self._whitening, (self.variances > _LEAST_VARIANCE).sum(axis=1)
        statistic = ((self.scores @ whitening) ** 2).sum(axis=(1, 2))
        p = chdtrc(np.maximum(df, 1), statistic)
        if self.sums.deviations is None:
            return Tests(statistic, df, p)
        # Rao and Scott's second-order correction, which is never taken to add precision.
        rows, samples = self._of(self.sums.deviations) @ whitening, self.sums.samples
        effects = rows.swapaxes(1, 2) @ rows
        if samples.first_real:
            # The design behind a simulated group is unknown, and taken to be like the real one's.
            real = np.arange(len(samples.sizes)) >= samples.first_real
            simple = self._covariance(self.sums.variance * real[:, None, None])
            effects *= ratio(df, (simple @ whitening * whitening).sum(axis=(1, 2)))[:, None, None]
        total, squares = effects.trace(axis1=1, axis2=2), (effects**2).sum(axis=(1, 2))
        corrected = chdtrc(ratio(total**2, squares), ratio(statistic * total, squares))
        return Tests(statistic / np.fmax(ratio(total, df), 1), df, np.fmax(p, corrected))

    def shifts(self) -> Floats:
        """Groups × cells: the logits by which each seems to differ from the largest.

        They are one step of Newton's method, held back by a prior of one logit.
        """
        moved = self.scores @ self.axes / (self.variances[:, None] + 1) @ self.axes.swapaxes(1, 2)
        by_group = moved.reshape(len(moved), len(self.others), -1)
        shifts = np.zeros((len(self.others) + 1, len(self.sums.common)))
        shifts[self.others[:, None], self.sums.common] = (by_group @ self.directions).sum(axis=0)
        return shifts

    @cached_property
    def _whitening(self) -> Floats:
        scales = (self.variances > _LEAST_VARIANCE) / np.sqrt(np.maximum(self.variances, 1e-9))
        return self.axes * scales[:, None]

    def _by_group(self, matrices: Floats) -> Floats:
        """Items × (groups × directions) × columns."""
        items, width, cells = self.directions.shape
        product = self.directions.reshape(items * width, cells) @ matrices
        by_item = product.reshape(len(matrices), items, width, matrices.shape[-1]).swapaxes(0, 1)
        return by_item.reshape(items, len(matrices) * width, matrices.shape[-1])

    def _of(self, sums: Floats) -> Floats:
        """Groups × rows × cells as items × rows × contrasts."""
        columns = sums.swapaxes(1, 2)
        own = self._by_group(columns[self.others])
        return (own - self.taken @ columns.sum(axis=0)).swapaxes(1, 2)

    def _covariance(self, variances: Floats) -> Floats:
        own, (items, width, _) = self._by_group(variances[self.others]), self.directions.shape
        half = (self.taken @ variances.sum(axis=0) / 2 - own) @ self.taken.swapaxes(1, 2)
        covariance, groups = half + half.swapaxes(1, 2), np.arange(len(self.others))
        blocks = (own @ self.directions.swapaxes(1, 2)).reshape(items, -1, width, width)
        view = covariance.reshape(items, len(groups), width, len(groups), width)
        view[:, groups, :, groups] += blocks.swapaxes(0, 1)
        return view.reshape(covariance.shape)

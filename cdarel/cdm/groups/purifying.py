"""Finds the items that differ between groups, with the rest as anchors."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.groups.estimator import GroupFit
from cdarel.cdm.groups.samples import Samples
from cdarel.cdm.groups.scores import Tester, Tests
from cdarel.cdm.layout import Layout
from cdarel.cdm.profiles import to_bits
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Flags, Floats, Integers

DEFAULT_LEVEL = 0.05
# The limits that are usually quoted for a moderate and a large size.
MODERATE, LARGE = 0.059, 0.088
MOST_CELLS = 2000
_MOST_PRODUCTS = 2**24
# A smaller group's own chances are too noisy to set an item's size, if two larger ones can.
_SIZED_EXAMINEES = 30


@dataclass(frozen=True, eq=False)
class ItemTests:
    """By step, in the layout's order."""

    tester: Tester
    fit: GroupFit  # with the flagged items free
    tests: Tests
    p_adjusted: Floats
    flagged: Flags

    @cached_property
    def chances(self) -> Floats:
        """Groups × cells: as fitted where an item is free, and else one step from the common."""
        cells = self.fit.cells
        return (cells + cells * (1 - cells) * self.tests.shifts).clip(0, 1)

    @cached_property
    def cell_shares(self) -> Floats:
        layout, real = self.fit.base.layout, slice(self.tester.samples.first_real, None)
        sizes = self.tester.sizes[real]
        shares = np.tile(sizes @ self.fit.model.shares[real] / sizes.sum(), layout.steps)
        return np.bincount(layout.cell_by_class.ravel(), shares, len(layout.cell_masks))

    @cached_property
    def overall(self) -> Tests:
        """Of all the items that are not flagged moving together."""
        return self.tester.overall(self.fit)

    def table(self, groups: tuple[str, ...]) -> pd.DataFrame:
        layout, sizes = self.fit.base.layout, self.tester.sizes
        large = np.flatnonzero(sizes >= min(_SIZED_EXAMINEES, np.sort(sizes)[-2]))
        weighted, starts = self.chances[large] * self.cell_shares, layout.cell_starts[:-1]
        apart = np.add.reduceat(np.abs(weighted[:, None] - weighted), starts, axis=2)
        lowest = large[np.add.reduceat(weighted, starts, axis=1).argmin(axis=0)]
        tests, positions = self.tests, layout.items.positions
        untested = np.where(tests.df, 0, np.nan)
        columns = {
            "statistic": tests.statistic + untested,
            "df": tests.df,
            "p": tests.p + untested,
            "p_adjusted": self.p_adjusted + untested,
            "size": apart.max(axis=(0, 1)) + untested,
            "flagged": self.flagged,
            "harder_for": np.where(self.flagged, np.array(groups, object)[lowest], ""),
        }
        by_step = {name: values[positions] for name, values in columns.items()}
        return pd.DataFrame(by_step, layout.ladders.index(), copy=False)


def purify(base: Calibration, asked: Layout, samples: Samples, level: float) -> ItemTests:
    """Free the worst item and test again, until none is left; then try each free one as common.

    An item may differ in the parameters of its rule in `asked`, which may be simpler than the base.
    """
    cells, groups = len(base.layout.cell_masks), len(samples.blocks.groups)
    if cells > MOST_CELLS or groups * cells**2 > _MOST_PRODUCTS:
        raise CdarelError(
            f"Items with {cells:,} chances in all are too many to test in {groups} groups; the "
            f"limit is {min(MOST_CELLS, int((_MOST_PRODUCTS / groups) ** 0.5)):,}. Use DINA, "
            "fewer groups, or a part of the test."
        )
    tester, steps = Tester(base, samples, *_directions(base.layout, asked)), base.layout.steps

    @cache
    def test(free: frozenset[int]) -> tuple[GroupFit, Tests]:
        flags = np.zeros(steps, bool)
        flags[list(free)] = True
        return tester.by_item(flags)

    free: frozenset[int] = frozenset()
    seen = set()
    while True:
        seen.add(free)
        tests, own = Tests(*(part.copy() for part in test(free)[1])), list(free)
        tests.p[own], tests.df[own] = 0, 1
        beyond = _holm(tests) <= level
        worst = [j for j in np.lexsort((-tests.statistic, tests.p)).tolist() if j not in free]
        # Where many are free already, several more follow at once.
        larger = free | {j for j in worst[: 1 + len(free) // 4] if beyond[j]}
        if larger not in seen:
            free = larger
            continue
        for item in free:
            for whole, part in zip(tests[:3], test(free - {item})[1], strict=False):
                whole[item] = part[item]
        p_adjusted = _holm(tests)
        smaller = frozenset(item for item in free if p_adjusted[item] <= level)
        if smaller in seen:
            flagged = p_adjusted <= level
            found = test(frozenset(np.flatnonzero(flagged).tolist()))
            shifts = found[1].shifts
            return ItemTests(tester, found[0], tests._replace(shifts=shifts), p_adjusted, flagged)
        free = smaller


def _holm(tests: Tests) -> Floats:
    order, adjusted = tests.p.argsort(kind="stable"), np.empty(len(tests.p))
    left = np.maximum(np.count_nonzero(tests.df) - np.arange(len(order)), 1)
    adjusted[order] = np.minimum(np.maximum.accumulate(tests.p[order] * left), 1)
    return adjusted


def _directions(base: Layout, asked: Layout) -> tuple[Floats, Integers]:
    """The base's cells × the parameters of the asked rules, and each parameter's item."""
    count, every = len(base.cell_masks), np.arange(base.space.width)
    if base is asked and not asked.links.any():
        return np.eye(count), base.cell_items
    within = np.empty(count, np.int64)
    within[base.cell_by_class[:, base.class_of]] = asked.cell_by_class[:, asked.class_of]
    blocks = []
    for item in range(base.steps):
        cells = base.cells_of(item)
        if asked.links[item]:
            bits = to_bits(base.cell_masks[cells], every)
            terms = np.column_stack([np.ones(len(bits)), bits[:, bits[-1] > 0]])
        else:
            terms = within[cells, None] == np.r_[asked.cells_of(item)]
        blocks.append(np.zeros((count, terms.shape[1])))
        blocks[-1][cells] = terms
    return np.hstack(blocks), np.arange(base.steps).repeat([len(block.T) for block in blocks])

"""Finds the items that differ between groups, with the rest as anchors."""

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.groups.contrasts import Adjusted, Contrasts, Tests
from cdarel.cdm.groups.item_tests import ItemTests, whole_test
from cdarel.cdm.groups.samples import Samples
from cdarel.cdm.groups.scores import Scorer, Sums
from cdarel.cdm.groups.unlisted import AnyGroupFit, fit_for_tests
from cdarel.cdm.layout import Layout
from cdarel.cdm.profiles import to_bits
from cdarel.support.errors import CdarelError
from cdarel.support.multiple_tests import holm
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Flags, Floats, Integers

DEFAULT_LEVEL = 0.05
# The limits that are usually quoted for a moderate and a large size.
MODERATE, LARGE = 0.059, 0.088
MOST_CELLS = 2000
_MOST_PRODUCTS = 2**24

Items = frozenset[int]


class TooManyCells(CdarelError):
    """The tests would take too long, though whatever asked for them might go on without."""


def purify(base: Calibration, asked: Layout, samples: Samples, level: float) -> ItemTests:
    """Free the worst item and test again, until none is left; then try each free one as common.

    An item may differ in the parameters of its rule in `asked`, which may be simpler than the base.
    """
    cells, groups = len(base.layout.cell_masks), len(samples.sizes)
    if cells > MOST_CELLS or groups * cells**2 > _MOST_PRODUCTS:
        raise TooManyCells(
            f"Items with {cells:,} chances in all are too many to test in {groups} groups; the "
            f"limit is {min(MOST_CELLS, int((_MOST_PRODUCTS / groups) ** 0.5)):,}. Use DINA, "
            "fewer groups, or a part of the test."
        )
    tester, free, seen = _Tester(base, asked, samples, level), Items(), set()
    while True:
        seen.add(free)
        if (larger := tester.enlarged(free)) not in seen:
            free = larger
            continue
        tests = tester.of_all(free)
        p_adjusted = _holm(tests)
        smaller = Items(item for item in free if p_adjusted[item] <= level)
        if smaller in seen:
            flagged = Items(np.flatnonzero(p_adjusted <= level).tolist())
            shifts = sum(own.shifts() for own in tester.contrasts(flagged, flagged))
            return ItemTests(samples, *tester.fit(flagged), tests, p_adjusted, np.asarray(shifts))
        free = smaller


class _Tester:
    def __init__(self, base: Calibration, asked: Layout, samples: Samples, level: float) -> None:
        self.base, self.samples, self.level = base, samples, level
        self.scorer, self.whole = Scorer(base, samples), whole_test(base.layout)
        self.batches = _directions(base.layout, asked)
        self._fits: dict[Items, tuple[AnyGroupFit, Sums]] = {}
        self._at_fits: dict[Items, list[Contrasts]] = {}

    def enlarged(self, free: Items) -> Items:
        """The scores of one fit tell well enough what freeing each further item would do."""
        larger = free
        while True:
            tests = self._of_common(free, larger)
            tests.p[list(larger)], tests.df[list(larger)] = 0, 1
            order = np.lexsort((-tests.statistic, tests.p))
            beyond = order[_holm(tests)[order] <= self.level].tolist()
            # Where many are free already, several more follow at once.
            worst = [item for item in beyond if item not in larger][: 1 + len(larger) // 4]
            larger = larger.union(worst)
            if larger.issuperset(beyond):
                return larger

    def of_all(self, free: Items) -> Tests:
        """A free item has Wald's test; or where that is in doubt, a refit with the item common."""
        tests, surely = self._of_common(free, free), self.level / self.base.layout.steps
        for item in free:
            own = self._wald(free, item) if self.samples.design is None else None
            if own is None or own.p[0] > surely:
                rest = free - {item}
                own = Tests(*(part[[item]] for part in self._of_common(rest, rest)))
            for whole, part in zip(tests, own, strict=True):
                whole[item] = part[0]
        return tests

    def fit(self, free: Items) -> tuple[AnyGroupFit, Sums]:
        if free not in self._fits:
            found = fit_for_tests(self.base, self.samples, self._flags(free))
            self._fits[free] = found, self.scorer.sums(found)
        return self._fits[free]

    def contrasts(self, fitted: Items, free: Items) -> list[Contrasts]:
        """Many groups' are large, so only those at a fit are kept."""
        if fitted == free and free in self._at_fits:
            return self._at_fits[free]
        checkpoint()
        sums = self._adjusted(self.fit(fitted)[1], free)
        found = [Contrasts(sums, directions) for _, directions in self.batches]
        if fitted == free:
            self._at_fits[free] = found
        return found

    def _flags(self, items: Items) -> Flags:
        flags = np.zeros(self.base.layout.steps, bool)
        flags[list(items)] = True
        return flags

    def _adjusted(self, sums: Sums, free: Items) -> Adjusted:
        common = ~self._flags(free)[self.base.layout.cell_items]
        return Adjusted(sums, self.samples, common, self.whole * common[:, None])

    def _of_common(self, fitted: Items, free: Items) -> Tests:
        """Score tests, from the fit in which the `fitted` items are free."""
        steps = self.base.layout.steps
        tests = Tests(np.empty(steps), np.empty(steps, np.int64), np.empty(steps))
        for (items, _), contrasts in zip(self.batches, self.contrasts(fitted, free), strict=True):
            for whole, part in zip(tests, contrasts.tests(), strict=True):
                whole[items] = part
        return tests

    def _wald(self, free: Items, item: int) -> Tests:
        """As a score test, with the scores carried back to where the groups would be alike."""
        (found, sums), cells = self.fit(free), self.base.layout.cells_of(item)
        logits = np.log(found.cells[:, cells] / (1 - found.cells[:, cells]))
        moved = (logits - logits[self.samples.largest])[:, None] @ sums.information[:, cells]
        adjusted = self._adjusted(sums._replace(scores=sums.scores + moved), free - {item})
        directions = next(own[items == item] for items, own in self.batches if item in items)
        return Contrasts(adjusted, directions).tests()


def _holm(tests: Tests) -> Floats:
    return holm(tests.p, tests.p.argsort(kind="stable"), int(np.count_nonzero(tests.df)))


def _directions(base: Layout, asked: Layout) -> list[tuple[Integers, Floats]]:
    """Items with equally many parameters in `asked`, and items × parameters × `base`'s cells."""
    count, every = len(base.cell_masks), np.arange(base.space.width)
    within = np.arange(count)
    if base is not asked:
        within[base.cell_by_class[:, base.class_of]] = asked.cell_by_class[:, asked.class_of]
    sizes = np.bitwise_count(asked.needs).astype(np.int64)
    widths, batches = np.where(asked.links, sizes + 1, np.diff(asked.cell_starts)), []
    for width in sorted(set(widths.tolist())):
        items = np.flatnonzero(widths == width)
        cells = asked.cell_starts[items, None] + np.arange(width)
        directions = (cells[..., None] == within) * (base.cell_items == items[:, None, None]) * 1.0
        for place in np.flatnonzero(asked.links[items]):
            own = base.cells_of(items[place])
            bits = to_bits(base.cell_masks[own], every).T
            directions[place, 0, own], directions[place, 1:, own] = 1, bits[bits[:, -1] > 0]
        batches.append((items, directions))
    return batches

"""What the tests of the items found: their statistics, and how large each difference is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cdarel.cdm.groups.contrasts import Adjusted, Contrasts, Tests
from cdarel.cdm.groups.samples import Samples
from cdarel.cdm.groups.scores import Sums
from cdarel.cdm.groups.unlisted import AnyGroupFit
from cdarel.cdm.layout import Layout
from cdarel.support.typing import Flags, Floats

# A smaller group's own chances are too noisy to set an item's size, if two larger ones can.
_SIZED_EXAMINEES = 30


@dataclass(frozen=True, eq=False)
class ItemTests:
    """By step, in the layout's order."""

    samples: Samples
    fit: AnyGroupFit  # with the flagged items free
    sums: Sums
    tests: Tests
    p_adjusted: Floats
    shifts: Floats  # groups × cells: the logits by which each seems to differ on the common items

    @property
    def flagged(self) -> Flags:
        return self.fit.own

    @cached_property
    def cell_shares(self) -> Floats:
        real = slice(self.samples.first_real, None)
        return np.average(self.fit.cell_shares[real], 0, self.samples.sizes[real])

    @cached_property
    def overall(self) -> Contrasts:
        """Of all the items that are not flagged moving together."""
        layout = self.fit.base.layout
        common, whole = ~self.flagged[layout.cell_items], whole_test(layout)
        return Contrasts(Adjusted(self.sums, self.samples, common, whole[:, :0]), whole.T[None])

    def table(self, groups: tuple[str, ...]) -> pd.DataFrame:
        layout, sizes, cells = self.fit.base.layout, self.samples.sizes, self.fit.cells
        chances = (cells + cells * (1 - cells) * self.shifts).clip(0, 1)
        large = np.flatnonzero(sizes >= min(_SIZED_EXAMINEES, np.sort(sizes)[-2]))
        weighted, starts = chances[large] * self.cell_shares, layout.cell_starts[:-1]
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


def whole_test(layout: Layout) -> Floats:
    """Cells × two ways in which all items may move alike: for non-masters, and for masters."""
    progress = layout.cell_progress()
    return np.array([1 - progress, progress]).T

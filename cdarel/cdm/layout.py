"""A test laid out for the engine: its steps in a canonical order, their cells, and the classes.

A cell is a group of profiles that share one chance on an item, and a class a group that share
theirs on all. Arrays by item follow the canonical order, and an item here is a step of a ladder.
"""

from functools import cached_property

import numpy as np

from cdarel.cdm.data import ItemOrder
from cdarel.cdm.isotonic_kernels import find_neighbours
from cdarel.cdm.ladders import Ladders
from cdarel.cdm.layout_kernels import ALL, ANY, lay_out
from cdarel.cdm.profiles import MOST_LISTED_ATTRIBUTES, Hierarchy, ProfileSpace, subsets_of
from cdarel.cdm.settings import RULES, Settings
from cdarel.inputs import QMatrix
from cdarel.support.errors import CdarelError, listed
from cdarel.support.typing import Floats, Integers

MOST_TABLE_CELLS = 2**25
# Beyond so many free attributes, the flexible model lists no profiles.
MOST_FLEXIBLE_IN_A_LIST = 10
# An item then has a cell for each subset of its attributes.
MOST_NEEDED, _MOST_UNLISTED_CELLS = 12, 2**15


def lists_profiles(qmatrix: QMatrix, settings: Settings) -> bool:
    """Whether a model of this test keeps a share for each profile."""
    return settings.name not in ("flexible", "auto") or is_best_listed(qmatrix, settings.hierarchy)


def is_best_listed(qmatrix: QMatrix, hierarchy: Hierarchy) -> bool:
    """Whether even a model that can do without a list of profiles keeps one."""
    count, rows = len(qmatrix.attributes), qmatrix.values
    if hierarchy or rows.max() > 1 or count <= MOST_FLEXIBLE_IN_A_LIST:
        return True
    needed = rows.sum(axis=1)
    cells = (2.0**needed).sum()
    if needed.max() <= MOST_NEEDED and cells <= _MOST_UNLISTED_CELLS:
        return False
    if count > MOST_LISTED_ATTRIBUTES:
        widest = np.array(Ladders.of(qmatrix).names)[needed == needed.max()]
        raise CdarelError(
            f"With {count} attributes, an item may need at most {MOST_NEEDED} of them, and the "
            f"sum over items of 2 to the power of that number may be {_MOST_UNLISTED_CELLS:,}. "
            f"Here it is {cells:,.0f}, and {needed.max()} are needed by {listed(widest, 4)}. Keep "
            "only the attributes that matter most to each item, or split the test."
        )
    return True


def _flexible(qmatrix: QMatrix) -> Settings:
    return Settings(("flexible",) * len(qmatrix.items))


class Layout:
    """Of the settings, only the rules and the hierarchy matter here.

    `known` (examinees × attributes) limits the profiles to theirs, for generating their answers.
    An `unlisted` layout has no classes, and a cell for each subset of an item's bits.
    """

    def __init__(
        self,
        qmatrix: QMatrix,
        settings: Settings,
        items: ItemOrder | None = None,
        known: Integers | None = None,
        unlisted: bool = False,
    ) -> None:
        self.qmatrix, self.ladders = qmatrix, Ladders.of(qmatrix)
        self.items = items = items or ItemOrder.of(self.ladders.names)
        self._hierarchy = settings.hierarchy
        in_a_list = lists_profiles(qmatrix, settings) and not unlisted
        self.space = ProfileSpace.of(qmatrix, settings.hierarchy, items.order, known, in_a_list)
        self.steps, profiles = len(items.order), self.space.profiles
        if self.steps * len(profiles) > MOST_TABLE_CELLS:
            raise CdarelError(
                f"{self.steps:,} items × {len(profiles):,} profiles is more than the limit of "
                f"{MOST_TABLE_CELLS:,}. Split the test, merge attributes, or state a hierarchy."
            )
        self.needs: Integers = self.space.needs(qmatrix.values.take(items.order, axis=0))
        owners = self.ladders.item_of[items.order] if self.ladders.graded else items.order
        self.rules = [settings.rules[item] for item in owners.tolist()]
        self.groupings: Integers = np.array([RULES[rule][0] for rule in self.rules])
        self.links: Integers = np.array([RULES[rule][1] for rule in self.rules])
        if self.space.is_listed:
            self.class_of, self.sizes, self.cell_of, self.cell_starts, self.cell_masks = lay_out(
                profiles, self.needs, self.groupings, items.answered
            )
            self.classes = len(self.sizes)
        else:
            self._set_cells(list(map(subsets_of, self.needs.tolist())))

    def _set_cells(self, by_step: list[Integers]) -> None:
        self.cell_starts = np.cumsum([0, *map(len, by_step)])
        self.cell_masks = np.concatenate(by_step)

    def by_count(self, most: int) -> tuple["Layout", Integers]:
        """An unlisted one in which a step with more than `most` bits has a cell for each number.

        Also returns the new cell of each of this layout's.
        """
        coarse = Layout(self.qmatrix, _flexible(self.qmatrix), self.items)
        cells, places = [], []
        for own in np.split(self.cell_masks, self.cell_starts[1:-1]):
            is_wide = len(own) > 2**most
            cells.append(own[2 ** np.arange(len(own).bit_length()) - 1] if is_wide else own)
            places.append(np.bitwise_count(own) if is_wide else np.arange(len(own)))
        coarse._set_cells(cells)
        return coarse, np.concatenate(places) + coarse.cell_starts[self.cell_items]

    @cached_property
    def for_sampler(self) -> "Layout":
        """With the same steps and bits, and no list of profiles if the sampler needs none."""
        if not self.space.is_listed or is_best_listed(self.qmatrix, self._hierarchy):
            return self
        return Layout(self.qmatrix, _flexible(self.qmatrix), self.items)

    @cached_property
    def cell_items(self) -> Integers:
        return np.repeat(np.arange(self.steps), np.diff(self.cell_starts))

    def cell_progress(self) -> Floats:
        """The share of its item's attributes that each cell has."""
        counts = self.cell_starts[1:] - self.cell_starts[:-1]
        needed = np.bitwise_count(self.needs).repeat(counts).astype(float)
        progress, groupings = (
            np.bitwise_count(self.cell_masks) / needed,
            self.groupings.repeat(counts),
        )
        if self.space.is_listed:
            return progress
        return np.select(
            [groupings == ALL, groupings == ANY], [progress == 1, progress > 0], progress
        )

    def neighbours(self) -> Integers:
        """Cells × the attributes of their item: the cell that differs in just that one, or −1."""
        shape = len(self.cell_masks), np.bitwise_count(self.needs).max()
        neighbours = np.full(shape, -1, np.int32)
        find_neighbours(self.cell_starts, self.cell_masks, neighbours)
        return neighbours

    def by_column(self, by_cell: Floats) -> Floats:
        """Cells × nodes as steps × columns, which are the classes at each node in turn."""
        return by_cell.take(self.cell_by_class, axis=0).swapaxes(1, 2).reshape(self.steps, -1)

    @cached_property
    def cell_by_class(self) -> Integers:
        """Items × classes: the index among all cells."""
        return self.cell_of[:, : self.classes] + self.cell_starts[:-1, None]

    @cached_property
    def inseparable(self) -> tuple[str, ...]:
        """The attributes on which profiles of one class differ."""
        if not self.space.is_listed:
            return self.space.names(~np.bitwise_or.reduce(self.needs[self.items.answered]))
        member, profiles = np.empty(self.classes, np.int64), self.space.profiles
        member[self.class_of] = profiles
        return self.space.names(np.bitwise_or.reduce(profiles ^ member[self.class_of]))

    @property
    def unanswered(self) -> tuple[str, ...]:
        steps = np.sort(self.items.order[~self.items.answered])
        return tuple(self.ladders.names[step] for step in steps)

    def cells_of(self, item: int) -> slice:
        return slice(self.cell_starts[item], self.cell_starts[item + 1])

    def cells_of_item(self, users_item: int) -> slice:
        return self.cells_of(self.items.positions[users_item])

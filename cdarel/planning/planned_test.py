"""A calibrated test that can gain and lose items."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classifier import Classes, Classifier
from cdarel.cdm.flexible.world import World
from cdarel.cdm.layout import Layout
from cdarel.cdm.profiles import ProfileSpace
from cdarel.cdm.unlisted.network import Network
from cdarel.engine.likelihood import make_table
from cdarel.support.arithmetic import ratio
from cdarel.support.typing import Floats, Integers

# Items on two attributes are tried too, up to this many attributes.
_MOST_ATTRIBUTES_FOR_PAIRS = 5


@dataclass(frozen=True, eq=False)
class NewItems:
    """The kinds of DINA item that may be added, all of one quality."""

    needs: Integers  # by kind
    guess: float
    slip: float

    @staticmethod
    def for_test(layout: Layout, guess: float, slip: float) -> "NewItems":
        space = layout.space
        needs = [1 << bit for bit in range(space.width)]
        if space.width <= _MOST_ATTRIBUTES_FOR_PAIRS:
            pairs = (first | second for first, second in combinations(needs, 2))
            needs += [pair for pair in pairs if len(space.names(pair)) == 2]
        return NewItems(np.array(needs), guess, slip)

    def success(self, profiles: Integers) -> Floats:
        """Kinds × profiles."""
        needs = self.needs[:, None]
        return np.where(profiles & needs == needs, 1 - self.slip, self.guess)

    def added_to(self, world: World) -> World:
        ones = np.ones(len(self.needs))
        return world.with_items(self.needs, self.guess * ones, self.slip * ones)

    def as_stated(self, chances: Floats, profiles: Integers, weights: Floats | float = 1) -> Floats:
        """Stretch kinds × cases until masters fail at the rate `slip`, and others pass at `guess`.

        Partial skills and ability then make examinees differ, but no item worse than stated.
        """
        masters = ~profiles & self.needs[:, None] == 0
        high, low = (
            ratio((chances * group).sum(axis=1), group.sum(axis=1), stated)[:, None]
            for group, stated in (
                (masters * weights, 1 - self.slip),
                (~masters * weights, self.guess),
            )
        )
        stretched = self.guess + (1 - self.slip - self.guess) * ratio(chances - low, high - low, 0)
        return stretched.clip(0, 1)


@dataclass(frozen=True, eq=False)
class PlannedTest:
    """The present items keep their calibration, and the added ones are scored as they are."""

    calibration: Calibration
    new_items: NewItems
    added: tuple[int, ...] = ()  # each one's kind
    removed: int | None = None  # the user's item

    def with_added(self, added: tuple[int, ...]) -> "PlannedTest":
        return replace(self, added=added)

    def without(self, item: int) -> "PlannedTest":
        return replace(self, removed=item)

    @cached_property
    def classifier(self) -> Classifier:
        """Every listed profile is a class, as added items may separate any."""
        layout, present = self.calibration.layout, self.calibration.classifier
        present = present.operational or present
        new = np.tile(self.new_items.success(_told_apart(layout.space)), present.nodes)
        # The other items keep their answers.
        if self.removed is not None:
            present = present.on_steps(layout.ladders.item_of[layout.items.order] != self.removed)
        if isinstance(present, Network):
            by_cell = new[list(self.added)].reshape(-1, present.nodes, 2).swapaxes(1, 2)
            return present.with_steps(self.new_items.needs[list(self.added)], by_cell)
        classes, joint = present.classes, present.joint_shares
        columns = (np.arange(len(joint))[:, None] * classes.count + classes.class_of).ravel()
        success = present.table.success.take(columns, axis=1)
        table = make_table(
            np.vstack([success, new[list(self.added)]]),
            (joint[:, classes.class_of] * classes.within).ravel(),
        )
        return Classifier(Classes.distinct(layout.space), table, len(joint))


def _told_apart(space: ProfileSpace) -> Integers:
    """Where no profile is listed, an added item needs one bit, so two profiles stand for all."""
    return space.profiles if space.is_listed else np.array([0, 2**space.width - 1])

"""A calibrated test that can gain and lose items."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classifier import Classes, Classifier
from cdarel.cdm.layout import Layout
from cdarel.engine.likelihood import make_table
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
        """Every profile is a class, as added items may separate any."""
        layout, present = self.calibration.layout, self.calibration.classifier
        present = present.operational or present
        classes, joint = present.classes, present.joint_shares
        columns = (np.arange(len(joint))[:, None] * classes.count + classes.class_of).ravel()
        success = present.table.success.take(columns, axis=1)
        if self.removed is not None:
            # As coin tosses its steps tell nothing, and the other items keep their answers.
            success[layout.ladders.item_of[layout.items.order] == self.removed] = 0.5
        added = self.new_items.success(layout.space.profiles)[list(self.added)]
        table = make_table(
            np.vstack([success, np.tile(added, len(joint))]),
            (joint[:, classes.class_of] * classes.within).ravel(),
        )
        return Classifier(Classes.distinct(layout.space), table, len(joint))

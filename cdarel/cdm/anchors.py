"""A new form linked to an old calibration: the items that they share stay as they were."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.data import Data, ItemOrder
from cdarel.cdm.layout import Layout
from cdarel.cdm.layout_kernels import ALL, ANY
from cdarel.cdm.settings import Settings
from cdarel.inputs import QMatrix
from cdarel.inputs.options import several
from cdarel.support.errors import CdarelError, check_choice, listed
from cdarel.support.typing import Flags, Floats, Integers

# An item's rows of the Q-matrix, and its scores.
Definition = tuple[tuple[tuple[int, ...], ...], tuple[float, ...]]


@dataclass(frozen=True, eq=False)
class Anchors:
    """The `items` of a new form that keep their success probabilities in the `old` calibration."""

    old: Calibration
    items: tuple[str, ...]

    @staticmethod
    def of(qmatrix: QMatrix, old: Calibration, free: Collection[str]) -> "Anchors":
        """All the shared items but the `free` ones, which are estimated like new ones."""
        before = old.layout.qmatrix
        if set(before.attributes) != set(qmatrix.attributes):
            raise CdarelError(
                f"The anchors' attributes are {listed(before.attributes, 16)}, and the Q-matrix's "
                f"are {listed(qmatrix.attributes, 16)}. Linked forms need the same ones."
            )
        shared = set(before.items) - set(free)
        items = tuple(item for item in qmatrix.items if item in shared)
        if not items:
            raise CdarelError(
                f"No item is left to link the forms by: the anchors' are {listed(before.items, 5)}"
                f", and the Q-matrix's are {listed(qmatrix.items, 5)}. Items are matched by name."
            )
        then = definitions_of(before, qmatrix.attributes)
        now = definitions_of(qmatrix, qmatrix.attributes)
        if changed := [item for item in items if then[item] != now[item]]:
            raise CdarelError(
                "The Q-matrix differs from the anchors' in the attributes or scores of "
                f"{listed(changed)}. Correct it, or name these items in free."
            )
        return Anchors(old, items)

    def counting_all(self, data: Data) -> Data:
        """The data, in which an anchor counts even if nobody answered it."""
        ladders, steps = data.ladders, data.items
        anchored = np.isin(ladders.items, self.items)[ladders.item_of][steps.order]
        if not (anchored & steps.answered).any():
            raise CdarelError(f"Nobody answered the anchors, {listed(self.items)}.")
        return replace(data, items=ItemOrder(steps.order, steps.answered | anchored))

    def with_old_rules(self, qmatrix: QMatrix, settings: Settings) -> Settings:
        """For maximum likelihood, to which a flexible item is a G-DINA item."""
        old = dict(zip(self.old.layout.qmatrix.items, self.old.settings.rules, strict=True))
        rules = [
            old[item].replace("flexible", "gdina") if item in self.items else rule
            for item, rule in zip(qmatrix.items, settings.rules, strict=True)
        ]
        return settings._replace(rules=tuple(rules))

    def answer_counts(self, new: Mapping[str, float]) -> dict[str, float]:
        """An anchor rests on the old calibration's examinees."""
        old = self.old.answer_counts
        counts = {item: count for item, count in new.items() if item not in self.items}
        return counts | {item: old[item] for item in self.items if item in old}

    def steps(self, layout: Layout) -> tuple[Flags, Integers]:
        """Which of the layout's steps are anchors, and the place of each in the old layout."""
        ladders, old = layout.ladders, self.old.layout
        anchored = np.isin(ladders.items, self.items)[ladders.item_of][layout.items.order]
        firsts = dict(zip(old.ladders.items, old.ladders.firsts.tolist(), strict=True))
        old_steps = [
            firsts[ladders.items[ladders.item_of[step]]] + ladders.heights[step] - 1
            for step in layout.items.order[anchored]
        ]
        return anchored, old.items.positions[old_steps]

    def success(self, layout: Layout) -> Floats:
        """The layout's cells × the old calibration's nodes; NaN for the items that are not held."""
        old, by_node = self.old.layout, self.old.cells_by_node
        columns = [layout.space.attributes.index(name) for name in old.space.attributes]
        old_masks = old.space.masks(layout.space.values(layout.cell_masks)[:, columns])
        success = np.full((len(old_masks), by_node.shape[1]), np.nan)
        anchored, old_steps = self.steps(layout)
        for step, old_step in zip(np.flatnonzero(anchored).tolist(), old_steps, strict=True):
            cells, old_cells = layout.cells_of(step), old.cells_of(old_step)
            wanted = _cell_masks(old, old_step, old_masks[cells])
            known = dict(zip(old.cell_masks[old_cells].tolist(), by_node[old_cells], strict=True))
            if not known.keys() >= set(wanted):
                item = layout.ladders.names[layout.items.order[step]]
                raise CdarelError(
                    f"The anchors have no chances for some profiles on {item}. Give the "
                    "hierarchy under which they were calibrated."
                )
            success[cells] = [known[mask] for mask in wanted]
        return success

    def without_residual(self, layout: Layout) -> Floats:
        """By cell, for a model that has no room for a residual ability."""
        if self.old.classifier.nodes > 1:
            raise CdarelError(
                "The anchors' items depend on a residual ability, which only the flexible model "
                "can hold: any other would report a change in mastery that never happened. Leave "
                "out the model, or choose flexible."
            )
        return self.success(layout)[:, 0]


def _cell_masks(layout: Layout, step: int, profiles: Integers) -> list[int]:
    """The mask of the step's cell that each profile is in."""
    q_vector = layout.needs[step]
    mastered = profiles & q_vector
    if layout.groupings[step] == ALL:
        mastered = np.where(mastered == q_vector, q_vector, 0)
    elif layout.groupings[step] == ANY:
        mastered = np.where(mastered != 0, q_vector, 0)
    return mastered.tolist()


def read_items(what: str, names: Any, items: Collection[str]) -> set[str]:
    """None, one or several of the items."""
    return {check_choice(f"item in {what}", str(name), items) for name in several(names)}


def definitions_of(qmatrix: QMatrix, attributes: tuple[str, ...]) -> dict[str, Definition]:
    """By item, with the attributes in the given order."""
    count = len(qmatrix.items)
    rows = map(tuple, qmatrix.values[:, list(map(qmatrix.attributes.index, attributes))].tolist())
    steps, scales = qmatrix.steps or [1] * count, qmatrix.scores or [(0, 1)] * count
    parts = zip(qmatrix.items, steps, scales, strict=True)
    return {item: (tuple(islice(rows, own)), scores) for item, own, scores in parts}

"""A new form linked to an old calibration: the items that they share keep their chances."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.data import Data, ItemOrder
from cdarel.cdm.groups.recipe import by_likelihood, nearest_by_likelihood
from cdarel.cdm.layout import Layout
from cdarel.cdm.likelihood_recipe import MaximumLikelihood
from cdarel.cdm.profiles import MOST_LISTED_ATTRIBUTES
from cdarel.cdm.settings import MODEL_TITLES, Settings
from cdarel.inputs import QMatrix
from cdarel.inputs.options import several
from cdarel.support.errors import CdarelError, check_choice, listed
from cdarel.support.typing import Floats

# An item's rows of the Q-matrix, and its scores.
Definition = tuple[tuple[tuple[int, ...], ...], tuple[float, ...]]


class Anchored(MaximumLikelihood):
    """An anchor keeps its old rule too. The `free` items are estimated anew like new ones."""

    def __init__(
        self, qmatrix: QMatrix, settings: Settings, old: Calibration, free: Collection[str] = ()
    ) -> None:
        before = old.layout.qmatrix
        if set(before.attributes) != set(qmatrix.attributes):
            raise CdarelError(
                f"The anchors' attributes are {listed(before.attributes, 16)}, and the Q-matrix's "
                f"are {listed(qmatrix.attributes, 16)}. Linked forms need the same ones."
            )
        rules = dict(zip(before.items, by_likelihood(old.settings).rules, strict=True))
        self.items = tuple(item for item in qmatrix.items if item in rules and item not in free)
        if not self.items:
            raise CdarelError(
                f"No item is left to link the forms by: the anchors' are {listed(before.items, 5)}"
                f", and the Q-matrix's are {listed(qmatrix.items, 5)}. Items are matched by name."
            )
        then, now = (definitions_of(own, qmatrix.attributes) for own in (before, qmatrix))
        if changed := [item for item in self.items if then[item] != now[item]]:
            raise CdarelError(
                "The Q-matrix differs from the anchors' in the attributes or scores of "
                f"{listed(changed)}. Correct it, or name these items in free."
            )
        pairs = zip(qmatrix.items, settings.rules, strict=True)
        kept = tuple(rules[item] if item in self.items else rule for item, rule in pairs)
        super().__init__(qmatrix, settings._replace(rules=kept))
        self.old = old
        self.remarks: tuple[str, ...] = ()

    def calibrate(
        self, data: Data, start: Calibration | None = None, threads: int | None = None
    ) -> Calibration:
        found = super().calibrate(data, start, threads)
        estimation = found.estimation._replace(remarks=self.remarks)
        return replace(found, estimation=estimation, anchors=self.items)

    def answer_counts(self, new: Mapping[str, float]) -> dict[str, float]:
        """An anchor rests on the old calibration's examinees."""
        old = self.old.answer_counts
        own = {item: count for item, count in new.items() if item not in self.items}
        return own | {item: old[item] for item in self.items if item in old}

    def anchors(self, layout: Layout) -> Floats:
        known = dict(zip(_cell_names(self.old.layout), self.old.cells.tolist(), strict=True))
        wanted = [name if name[0] in self.items else None for name in _cell_names(layout)]
        if absent := {name[0]: None for name in wanted if name and name not in known}:
            raise CdarelError(
                f"The anchors have no chances for some profiles on {listed(absent)}. Give the "
                "hierarchy under which they were calibrated."
            )
        return np.array([known[name] if name else np.nan for name in wanted])


def link(
    qmatrix: QMatrix, settings: Settings, data: Data, old: Calibration, free: Collection[str]
) -> tuple[Anchored, Data]:
    """The recipe for a new form, and its data, in which an anchor counts even if unanswered.

    The sampler can hold no item fixed, so the nearest maximum likelihood takes its place.
    """
    if not old.layout.space.is_listed and old.layout.space.width > MOST_LISTED_ATTRIBUTES:
        raise old.layout.space.refusal("Linking a form to anchors")
    recipe = Anchored(qmatrix, by_likelihood(settings), old, free)
    ladders, items = data.ladders, data.items
    anchors = np.isin(ladders.items, recipe.items)[ladders.item_of][items.order]
    if not (anchors & items.answered).any():
        raise CdarelError(f"Nobody answered the anchors, {listed(recipe.items)}.")
    data = replace(data, items=ItemOrder(items.order, items.answered | anchors))
    if by_likelihood(settings) is not settings:
        make = partial(Anchored, qmatrix, old=old, free=free)
        nearest = nearest_by_likelihood(make, settings, data)[0].settings
        recipe = make(nearest._replace(starts=settings.starts))
        pairs = zip(qmatrix.items, nearest.rules, strict=True)
        recipe.remarks = tuple(
            f"The flexible model cannot hold anchors, so the new items follow {MODEL_TITLES[rule]}"
            ", chosen by AIC, under the weak prior."
            for rule in {rule for item, rule in pairs if item not in recipe.items}
        )
    return recipe, data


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


def _cell_names(layout: Layout) -> list[tuple[str, int, frozenset[tuple[str, int]]]]:
    """The item, the step and the levels reached, which are the same in every layout."""
    ladders, space, steps = layout.ladders, layout.space, layout.items.order[layout.cell_items]
    return [
        (
            ladders.items[ladders.item_of[step]],
            int(ladders.heights[step]),
            frozenset(zip(space.attributes, values, strict=True)),
        )
        for step, values in zip(steps, space.values(layout.cell_masks).tolist(), strict=True)
    ]

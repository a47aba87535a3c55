"""Models built from assumptions, not from data: for planning and for simulation."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from scipy.special import expit, ndtri

from cdarel.cdm.estimator import LINK_FUNCTIONS
from cdarel.cdm.layout import Layout
from cdarel.cdm.profiles import to_bits
from cdarel.cdm.skills import Skills
from cdarel.engine.regression import EDGE, LOG, LOGIT
from cdarel.inputs.cells import is_flat
from cdarel.support.errors import CdarelError, check_between, listed
from cdarel.support.typing import Floats

_INVERSE_LINKS: dict[int, Callable[[Floats], Floats]] = {LOGIT: expit, LOG: np.exp}


def read_item_values(what: str, values: Any, items: tuple[str, ...]) -> Floats:
    """A guess or slip for each item, from one number, a sequence, or a mapping by item."""
    if isinstance(values, pd.Series) and isinstance(values.index, pd.RangeIndex):
        values = values.to_numpy()
    if isinstance(values, Mapping | pd.Series):
        by_name = {str(item): value for item, value in values.items()}
        if absent := [item for item in items if item not in by_name]:
            raise CdarelError(f"No {what} is given for {listed(absent)}.")
        values = [by_name[item] for item in items]
    array = np.asarray(values if is_flat(values) or not is_list_like(values) else None)
    if (
        array.dtype.kind not in "fiu"
        or array.shape not in ((), (len(items),))
        or not ((array >= 0) & (array < 1)).all()
    ):
        raise CdarelError(
            f"{what} must be a probability below 1, or one for each of the {len(items)} items, "
            f"not {values!r}."
        )
    return np.broadcast_to(array, len(items)).clip(EDGE, 1 - EDGE)


def check_quality(guess: Floats | float, slip: Floats | float) -> None:
    if np.max(guess + slip) > 1 + 2 * EDGE:
        raise CdarelError(
            f"guess + slip reaches {np.max(guess + slip):g}, so masters would do worse than "
            "others. It must not exceed 1."
        )


def assumed_cells(
    layout: Layout, guess: Floats, slip: Floats, rng: np.random.Generator | None = None
) -> Floats:
    """Success by cell, rising in even steps on each item's link from `guess` to 1 − `slip`.

    Guess and slip are in the user's order. With `rng` the rises are random, but still monotone.
    """
    progress, item_of = layout.cell_progress(), layout.cell_items
    low, high = guess[layout.items.order][item_of], 1 - slip[layout.items.order][item_of]
    if rng is not None:
        _randomise(layout, progress, rng)
    cells = low + (high - low) * progress
    for link, inverse in _INVERSE_LINKS.items():
        own = layout.links[item_of] == link
        start, end = LINK_FUNCTIONS[link](low[own]), LINK_FUNCTIONS[link](high[own])
        cells[own] = inverse(start + (end - start) * progress[own])
    return cells


def _randomise(layout: Layout, progress: Floats, rng: np.random.Generator) -> None:
    every_bit = np.arange(layout.space.width)
    for item in np.flatnonzero(np.diff(layout.cell_starts) > 2).tolist():
        own = layout.cells_of(item)
        if layout.links[item]:
            steps = to_bits(layout.cell_masks[own], every_bit) @ rng.exponential(
                size=len(every_bit)
            )
            progress[own] = steps / steps[-1]
        else:
            between = progress[own][1:-1]
            between[np.lexsort((rng.random(len(between)), between))] = np.sort(
                rng.random(len(between))
            )


def check_population(correlation: float, mastery_rate: float) -> float:
    """Validate a normal population, and return where its attributes are cut."""
    if is_list_like(correlation) or correlation != 0:
        check_between("The attributes' correlation, unless 0,", correlation, 0, 1)
    return -ndtri(check_between("mastery_rate", mastery_rate, 0, 1))


def normal_shares(layout: Layout, correlation: float, mastery_rate: float) -> Floats:
    """Profile shares if attributes are equally correlated normals cut to give `mastery_rate`.

    Levels are equally common at a rate of 0.5, and another rate shifts all their cuts alike. Under
    a hierarchy, the permitted profiles keep their relative shares.
    """
    check_population(correlation, mastery_rate)
    space = layout.space
    skills = Skills.of(
        correlation, np.full(len(space.levels), mastery_rate), np.array(space.levels)
    )
    return skills.shares(space.values(space.profiles))

"""Whether every distribution of one model is also one of another's, and where in it they lie."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cdarel.cdm.checks.parameters import maximum_of, ties
from cdarel.cdm.item_kernels import SATURATED
from cdarel.cdm.result import Fit
from cdarel.comparison.matching import AnyFit, steps_of
from cdarel.irt import IrtFit
from cdarel.support.typing import Integers

_IRT_RANKS = {"rasch": 1, "1pl": 1, "2pl": 2, "3pl": 3}
_STRUCTURE_RANKS = {"independent": 1, "higher_order": 2, "free": 3}


class Entry(NamedTuple):
    name: str
    fit: AnyFit
    order: Integers  # its items, in an order that all entries share


def nesting(smaller: Entry, larger: Entry) -> str | None:
    """None if not nested, "" if nested regularly, or else why chi-squared does not apply."""
    small, large = smaller.fit, larger.fit
    if isinstance(small, IrtFit) and isinstance(large, IrtFit):
        if _IRT_RANKS[small.name] > _IRT_RANKS[large.name]:
            return None
        return "a guessing of 0 is on a boundary" if small.name != large.name == "3pl" else ""
    if not (isinstance(small, Fit) and isinstance(large, Fit)):
        return None
    if not set(small.attributes) <= set(large.attributes):
        return None
    groups = [list(fit.calibration.group_shares) for fit in (small, large)]
    if groups[0] not in ([], groups[1]) or not set(large.anchors) <= set(small.anchors):
        return None
    inner, outer = small.calibration.layout.space, large.calibration.layout.space
    if not (inner.is_listed and outer.is_listed):
        return None
    shared = [outer.attributes.index(name) for name in inner.attributes]
    if inner.levels != tuple(outer.levels[k] for k in shared):
        return None
    items = _places(small, smaller.order), _places(large, larger.order)
    values = np.zeros((len(inner.profiles), len(outer.attributes)), np.int64)
    values[:, shared] = inner.values(inner.profiles)
    masks = outer.masks(values)
    # The larger model can hide its further attributes by giving them to everyone, or to nobody.
    further = int(outer.profiles[-1] - masks[-1])
    reasons = (_embedded(small, large, masks | given, items) for given in sorted({0, further}))
    return next((reason for reason in reasons if reason is not None), None)


def _places(fit: Fit, items: Integers) -> Integers:
    return fit.data.items.positions[steps_of(fit.data, items)]


def _embedded(
    small: Fit, large: Fit, masks: Integers, items: tuple[Integers, Integers]
) -> str | None:
    """`masks` are the smaller model's profiles, written as the larger one's."""
    inner, outer = small.calibration.layout, large.calibration.layout
    if _rank(small) > _rank(large) or not np.isin(masks, outer.space.profiles).all():
        return None
    monotone = small.calibration.settings.monotone, large.calibration.settings.monotone
    if monotone == (False, True):
        return None
    classes = outer.class_of[outer.space.profiles.searchsorted(masks)]
    level = False
    for own, other in zip(*items, strict=True):
        if not inner.items.answered[own]:
            continue
        cells = inner.cell_of[own, inner.class_of]
        finer = outer.cell_of[other, classes]
        # For each of the larger model's cells, the smaller model's cell that holds it.
        holder = np.full(finer.max() + 1, -1)
        holder[finer] = cells
        if (holder[finer] != cells).any() or not _reaches(small, own, large, other, holder):
            return None
        level |= len(pd.unique(finer)) > cells.max() + 1
    if len(masks) < len(outer.space.profiles):
        return "the smaller model leaves profiles empty, which is on a boundary"
    if inner.classes < outer.classes:
        return "the smaller model cannot tell some profiles apart"
    if _rank(small) < _rank(large) == _STRUCTURE_RANKS["higher_order"]:
        return "without slopes the higher-order structure is not identified"
    if monotone[1] and level:
        return "the smaller model's equal chances are on the boundary of monotonicity"
    if monotone == (True, False) and (
        small.n_parameters == large.n_parameters
        or any(ties(small.calibration, j)[0].any() for j in items[0])
    ):
        return "monotonicity is a set of inequalities"
    return ""


def _rank(fit: Fit) -> int:
    """With one attribute every structure is the same."""
    return _STRUCTURE_RANKS[fit.calibration.settings.structure] if len(fit.attributes) > 1 else 1


def _reaches(small: Fit, own: int, large: Fit, other: int, holder: Integers) -> bool:
    """Whether the larger model's terms for an item can give whatever the smaller model's can."""
    inner, outer = small.calibration.layout, large.calibration.layout
    link, terms = (outer.links[other], maximum_of(large.calibration).estimator.model.items.terms)
    if link == SATURATED:
        return True
    used = np.flatnonzero(holder >= 0)
    available, own_terms = (
        terms[outer.cells_of(other)][used],
        maximum_of(small.calibration).estimator.model.items.terms,
    )
    if inner.links[own] == link:
        wanted = own_terms[inner.cells_of(own)][holder[used]]
    elif holder.max() >= available.shape[1]:
        return False
    else:
        wanted = np.eye(holder.max() + 1)[holder[used]]
    return np.allclose(available @ np.linalg.lstsq(available, wanted)[0], wanted)

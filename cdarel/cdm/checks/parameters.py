"""How a fit's probabilities move with its parameters, and which of them rest on a bound."""

from collections.abc import Callable

import numpy as np

from cdarel.cdm.checks.limits import Unavailable
from cdarel.cdm.estimator import Maximum
from cdarel.cdm.item_kernels import SATURATED
from cdarel.cdm.result import Fit
from cdarel.cdm.structure_kernels import profile_shares
from cdarel.engine.regression import IDENTITY, LOG, LOGIT
from cdarel.support.typing import Flags, Floats, Integers

# The derivative of a probability with respect to its link.
SLOPES: dict[int, Callable[[Floats], Floats]] = {
    IDENTITY: np.ones_like,
    LOGIT: lambda p: p * (1 - p),
    LOG: lambda p: p,
}
# A group of profiles with fewer expected examinees than this is empty.
NOBODY = 0.01
# EM nears 0 and 1 slowly, and stops about this far from them.
_NEAR_EDGE = 1e-4
_TIED = 1e-7
_STEP = 1e-5


def maximum_of(fit: Fit) -> Maximum:
    maximum = fit.calibration.estimation.maximum
    if maximum is None:
        raise Unavailable(f"This needs a maximum of the likelihood, which {fit.title} is not.")
    return maximum


def item_tangent(fit: Fit, item: int) -> Floats:
    """Cells × the item's parameters: the derivatives of its success probabilities."""
    items, cells, link = (
        maximum_of(fit).estimator.model.items,
        fit.calibration.layout.cells_of(item),
        fit.calibration.layout.links[item],
    )
    count = items.starts[item + 1] - items.starts[item]
    if link == SATURATED:
        return np.eye(count)
    return SLOPES[link](fit.calibration.cells[cells])[:, None] * items.terms[cells, :count]


def curve_tangent(fit: Fit) -> Floats:
    """Profiles × the parameters of an independent or higher-order structure."""
    estimator, scratch = maximum_of(fit).estimator, np.empty(fit.calibration.layout.classes)
    at, structure = (
        maximum_of(fit).estimate.parameters[estimator.item_parameters :],
        estimator.model.structure,
    )
    steps = _STEP * np.eye(len(at))
    ahead = [profile_shares(structure, at + step, scratch) for step in steps]
    behind = [profile_shares(structure, at - step, scratch) for step in steps]
    return np.subtract(ahead, behind).T / (2 * _STEP)


def sum_by(groups: Integers, values: Floats) -> Floats:
    """Add up the rows of each group. Every number up to the largest must occur in `groups`."""
    order = groups.argsort(kind="stable")
    return np.add.reduceat(values[order], np.flatnonzero(np.diff(groups[order], prepend=-1)))


def on_edge(probabilities: Floats) -> Flags:
    return np.minimum(probabilities, 1 - probabilities) < _NEAR_EDGE


def ties(fit: Fit, item: int) -> tuple[Flags, Flags]:
    """By cell: whether monotonicity holds it level with a cell below it, and with one above."""
    cells = fit.calibration.layout.cells_of(item)
    values, masks = fit.calibration.cells[cells], fit.calibration.layout.cell_masks[cells]
    down, up = np.zeros((2, len(masks)), bool)
    if not (fit.calibration.settings.monotone and fit.calibration.layout.items.answered[item]):
        return down, up
    # The cells between two level ones are level too, so neighbours are enough.
    order = masks.argsort()
    for bit in range(len(fit.attributes)):
        if masks[-1] >> bit & 1:
            lower = order[masks[order].searchsorted(masks & ~(1 << bit))]
            level = (masks[lower] == masks - (1 << bit)) & (values - values[lower] < _TIED)
            down |= level
            up[lower[level]] = True
    if values[-1] - values[0] < _TIED:
        down[1:] = up[:-1] = True
    return down, up

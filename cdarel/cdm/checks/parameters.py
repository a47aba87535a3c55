"""How a calibration's probabilities move with its parameters, and which rest on a bound."""

from collections.abc import Callable

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.checks.limits import Unavailable
from cdarel.cdm.estimator import Maximum
from cdarel.cdm.item_kernels import SATURATED
from cdarel.cdm.profiles import to_bits
from cdarel.cdm.structure_kernels import profile_shares
from cdarel.engine.regression import IDENTITY, LOG, LOGIT
from cdarel.support.typing import Flags, Floats, Integers

# The derivative of a probability with respect to its link.
SLOPES: dict[int, Callable[[Floats], Floats]] = {
    IDENTITY: np.ones_like,
    LOGIT: lambda p: p * (1 - p),
    LOG: lambda p: p,
}
# EM nears 0 and 1 slowly, and stops about this far from them.
_NEAR_EDGE = 1e-4
_TIED = 1e-7
_STEP = 1e-5


def maximum_of(calibration: Calibration) -> Maximum:
    maximum = calibration.estimation.maximum
    if maximum is None:
        raise Unavailable(
            f"This needs a maximum of the likelihood, which {calibration.title} is not."
        )
    return maximum


def parameters_by_step(calibration: Calibration) -> Integers:
    layout = calibration.layout
    main_effects = np.bitwise_count(layout.needs).astype(int) + 1
    return np.where(layout.links == SATURATED, np.diff(layout.cell_starts), main_effects)


def step_tangent(calibration: Calibration, step: int) -> Floats:
    """Cells × the step's parameters: the derivatives of its success probabilities."""
    layout = calibration.layout
    cells, link = layout.cells_of(step), layout.links[step]
    masks = layout.cell_masks[cells]
    if link == SATURATED:
        return np.eye(len(masks))
    needed = to_bits(layout.needs[step], np.arange(layout.space.width)).nonzero()[0]
    terms = np.column_stack([np.ones(len(masks)), to_bits(masks, needed)])
    return SLOPES[link](calibration.cells[cells])[:, None] * terms


def structure_parameters(calibration: Calibration) -> Floats:
    """Of an independent or higher-order structure."""
    maximum = maximum_of(calibration)
    return maximum.estimate.parameters[maximum.estimator.item_parameters :]


def structure_tangent(calibration: Calibration) -> Floats:
    """Profiles × `structure_parameters`: the derivatives of the shares."""
    at, scratch = structure_parameters(calibration), np.empty(calibration.layout.classes)
    structure, moves = maximum_of(calibration).estimator.model.structure, _STEP * np.eye(len(at))
    ahead = [profile_shares(structure, at + move, scratch) for move in moves]
    behind = [profile_shares(structure, at - move, scratch) for move in moves]
    return np.subtract(ahead, behind).T / (2 * _STEP)


def sum_by(groups: Integers, values: Floats) -> Floats:
    """Add up the rows of each group. Every number up to the largest must occur in `groups`."""
    order = groups.argsort(kind="stable")
    return np.add.reduceat(values[order], np.flatnonzero(np.diff(groups[order], prepend=-1)))


def on_edge(probabilities: Floats) -> Flags:
    return np.minimum(probabilities, 1 - probabilities) < _NEAR_EDGE


def ties(calibration: Calibration, step: int) -> tuple[Flags, Flags]:
    """By cell: whether monotonicity holds it level with a cell below it, and with one above."""
    layout = calibration.layout
    cells = layout.cells_of(step)
    values, masks = calibration.cells[cells], layout.cell_masks[cells]
    down, up = np.zeros((2, len(masks)), bool)
    if not (calibration.settings.monotone and layout.items.answered[step]):
        return down, up
    # The cells between two level ones are level too, so neighbours are enough.
    order = masks.argsort()
    for bit in range(layout.space.width):
        if masks[-1] >> bit & 1:
            lower = order[masks[order].searchsorted(masks & ~(1 << bit))]
            level = (masks[lower] == masks - (1 << bit)) & (values - values[lower] < _TIED)
            down |= level
            up[lower[level]] = True
    if values[-1] - values[0] < _TIED:
        down[1:] = up[:-1] = True
    return down, up

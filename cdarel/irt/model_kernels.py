"""A marginal model as the engine sees it: the classes are nodes of a standard normal ability.

Its parameters are each item's curve in turn. A common slope is repeated in every curve.
"""

from typing import NamedTuple

import numpy as np

from cdarel.engine.em import Run, em_loop
from cdarel.engine.jit import kernel, subkernel
from cdarel.engine.likelihood import ClassTable, Counts
from cdarel.engine.linear import assign
from cdarel.irt.curve_kernels import (
    INTERCEPT,
    SAFE_MOVE,
    SLOPE,
    Prior,
    differentiate,
    fill_curve,
    improve_curve,
    log_prior,
)
from cdarel.support.typing import Floats, Integers


class MarginalModel(NamedTuple):
    nodes: Floats
    shares: Floats
    success: Floats  # scratch, items × nodes: the table, which the M-step is not handed
    free: Integers  # the items to estimate; the others keep their starting curves
    common_slope: bool
    prior: Prior
    lower: Floats
    upper: Floats


@subkernel
def _fill_table(model: MarginalModel, parameters: Floats, table: ClassTable) -> float:
    assign(table.shares, model.shares)
    for item in range(len(model.success)):
        fill_curve(parameters[3 * item : 3 * item + 3], model.nodes, model.success[item])
        assign(table.success[item], model.success[item])
    result = 0.0
    for item in model.free:
        result += log_prior(parameters[3 * item : 3 * item + 3], model.prior)
    return result


@subkernel
def _improve_together(model: MarginalModel, counts: Counts, parameters: Floats) -> None:
    """A Newton step for every intercept and the common slope, damped so that it must climb."""
    gradient, information = np.empty(3), np.empty((3, 3))
    alone, drag = np.empty(len(model.success)), np.empty(len(model.success))
    pull = stiffness = 0.0
    for item in model.free:
        differentiate(
            parameters[3 * item : 3 * item + 3], model.nodes, model.success[item],
            counts.right[item], counts.wrong[item], model.prior, gradient, information,
        )  # fmt: skip
        alone[item] = gradient[INTERCEPT] / information[0, 0]
        drag[item] = information[1, 0] / information[0, 0]
        pull += gradient[SLOPE] - information[1, 0] * alone[item]
        stiffness += information[1, 1] - information[1, 0] * drag[item]
    at = 3 * model.free[0] + SLOPE
    slope = parameters[at]
    step = min(max(slope + pull / stiffness, model.lower[at]), model.upper[at]) - slope
    length = 1.0
    for item in model.free:
        alone[item] -= drag[item] * step
        length = min(length, SAFE_MOVE / (abs(alone[item]) + abs(step) * model.nodes[-1]))
    for item in model.free:
        parameters[3 * item + INTERCEPT] += length * alone[item]
        parameters[3 * item + SLOPE] = slope + length * step


@subkernel
def _restandardise(model: MarginalModel, classes: Floats, parameters: Floats) -> None:
    """Estimate the abilities' mean and spread too, and move them into the curves.

    This is parameter expansion (Liu, Rubin & Wu 1998). It leaves the maximum where it is, and
    removes the two directions in which EM crawls, the slower the longer the test.
    """
    size = first = second = 0.0
    for node in range(len(classes)):
        size += classes[node]
        first += classes[node] * model.nodes[node]
        second += classes[node] * model.nodes[node] ** 2
    slopes = squares = products = 0.0
    pinned = False
    for item in model.free:
        at = 3 * item + SLOPE
        slopes += parameters[at]
        squares += parameters[at] ** 2
        products += parameters[at] * parameters[3 * item + INTERCEPT]
        pinned |= not model.lower[at] < parameters[at] < model.upper[at]
    on_intercept, on_slope = model.prior.intercept_precision, model.prior.slope_precision
    mean = (first - on_intercept * products) / (size + on_intercept * squares)
    scatter = second - 2 * mean * first + size * mean * mean
    variance = (scatter + on_slope * slopes) / (size + on_slope * squares)
    # A slope on its bound cannot stretch with the rest, so stretching would leave the maximum.
    spread = 1.0 if pinned else np.sqrt(max(variance, 0.25))
    for item in model.free:
        parameters[3 * item + INTERCEPT] += mean * parameters[3 * item + SLOPE]
        parameters[3 * item + SLOPE] *= spread


@subkernel
def _maximise(model: MarginalModel, counts: Counts, before: Floats, after: Floats) -> float:
    assign(after, before)
    if model.common_slope:
        _improve_together(model, counts, after)
    else:
        information = np.empty((3, 3))
        for item in model.free:
            own = slice(3 * item, 3 * item + 3)
            improve_curve(
                after[own], model.nodes, model.success[item], counts.right[item],
                counts.wrong[item], model.prior, model.lower[own], model.upper[own], information,
            )  # fmt: skip
    _restandardise(model, counts.classes, after)
    change = 0.0
    for i in range(len(after)):
        after[i] = min(max(after[i], model.lower[i]), model.upper[i])
        change = max(change, abs(after[i] - before[i]))
    return change


@subkernel
def _repair(model: MarginalModel, parameters: Floats, safe: Floats) -> None:
    """Every point within the bounds is feasible."""


_loop = em_loop(_fill_table, _maximise, _repair)


@kernel
def iterate(model: MarginalModel, run: Run, steps: int) -> None:
    _loop(model, run, steps)

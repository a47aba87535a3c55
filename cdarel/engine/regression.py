"""Binomial regression within bounds: the M-step of every model that has a link function."""

import numpy as np

from cdarel.engine.jit import nonallocating, subkernel
from cdarel.engine.linear import assign, dot, solve_positive
from cdarel.engine.simd import keep_loops_rolled
from cdarel.support.typing import Floats

IDENTITY, LOGIT, LOG = 1, 2, 3
# No probability that is itself a parameter is closer than this to 0 or 1.
EDGE = 1e-9
# Added to every count: a barrier that keeps the identity and log links' probabilities in range.
_BARRIER = 1e-7


@subkernel
def inverse_link(linear: float, link: int) -> float:
    if link == LOGIT:
        return min(1 / (1 + np.exp(min(-linear, 200.0))), 1 - 1e-15)
    return linear if link == IDENTITY else np.exp(linear)


@subkernel
def bounded_newton_step(
    gradient: Floats, curvature: Floats, at: Floats, lower: Floats, upper: Floats, step: Floats
) -> None:
    """Climb a quadratic (the lower triangle of minus its Hessian) without leaving the bounds."""
    keep_loops_rolled()
    size = len(at)
    system, direction, free = np.empty((size, size)), np.empty(size), np.empty(size)
    for i in range(size):
        step[i] = 0.0
        pressed_down = at[i] <= lower[i] and gradient[i] <= 0
        free[i] = not (pressed_down or (at[i] >= upper[i] and gradient[i] >= 0))
    for _ in range(size):
        for i in range(size):
            slope = gradient[i]
            for j in range(size):
                slope -= curvature[max(i, j), min(i, j)] * step[j]
                system[i, j] = curvature[i, j] * free[i] * free[j]
            direction[i] = slope * free[i]
        solve_positive(system, direction)
        length, blocked = 1.0, -1
        for i in range(size):
            if direction[i] != 0:
                room = (upper[i] if direction[i] > 0 else lower[i]) - at[i] - step[i]
                if room / direction[i] < length:
                    length, blocked = max(room / direction[i], 0.0), i
        for i in range(size):
            step[i] += length * direction[i]
        if blocked < 0:
            return
        free[blocked] = 0.0


@nonallocating
def _loglik(design: Floats, right: Floats, wrong: Floats, link: int, beta: Floats) -> float:
    keep_loops_rolled()
    result = 0.0
    for row in range(len(right)):
        p = inverse_link(dot(beta, design[row]), link)
        if not 0 < p < 1:
            return -np.inf
        result += (right[row] + _BARRIER) * np.log(p) + (wrong[row] + _BARRIER) * np.log1p(-p)
    return result


@subkernel
def improve(
    design: Floats, right: Floats, wrong: Floats, link: int, beta: Floats,
    lower: Floats, upper: Floats,
) -> None:  # fmt: skip
    """Move `beta` by one Newton step that does not lower the likelihood.

    `design` has a row per count; columns past the length of `beta` are ignored.
    """
    keep_loops_rolled()
    size = len(beta)
    scratch = np.empty((size + 3, size))
    for i in range(size + 1):
        for j in range(size):
            scratch[i, j] = 0.0
    curvature, gradient = scratch[:size], scratch[size]
    step, trial = scratch[size + 1], scratch[size + 2]
    for row in range(len(right)):
        p = inverse_link(dot(beta, design[row]), link)
        hits, misses = right[row] + _BARRIER, wrong[row] + _BARRIER
        if link == LOGIT:
            slope, bend = hits - (hits + misses) * p, (hits + misses) * p * (1 - p)
        elif link == IDENTITY:
            slope, bend = hits / p - misses / (1 - p), hits / p**2 + misses / (1 - p) ** 2
        else:
            # Without misses the curve is straight; the floor keeps the system well conditioned.
            slope, bend = hits - misses * p / (1 - p), max(misses * p / (1 - p) ** 2, hits)
        for i in range(size):
            gradient[i] += slope * design[row, i]
            for j in range(i + 1):
                curvature[i, j] += bend * design[row, i] * design[row, j]
    bounded_newton_step(gradient, curvature, beta, lower, upper, step)
    before, length = _loglik(design, right, wrong, link, beta), 1.0
    for _ in range(60):
        for i in range(size):
            trial[i] = min(max(beta[i] + length * step[i], lower[i]), upper[i])
        if _loglik(design, right, wrong, link, trial) >= before - 1e-13 * abs(before):
            assign(beta, trial)
            return
        length /= 2

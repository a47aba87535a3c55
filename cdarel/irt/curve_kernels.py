"""One item's curve fitted to counts at known abilities. A curve is (intercept, slope, guess)."""

from typing import NamedTuple

import numpy as np

from cdarel.engine.jit import kernel, subkernel
from cdarel.engine.linear import assign
from cdarel.engine.regression import EDGE, LOGIT, bounded_newton_step, inverse_link
from cdarel.support.typing import Floats

INTERCEPT, SLOPE, GUESS = range(3)
# A logistic Newton step that moves no logit by more than this cannot lower the likelihood.
SAFE_MOVE = 1.5


class Prior(NamedTuple):
    """Normal on the intercept (around 0) and the slope (around 1), beta on the guess."""

    intercept_precision: float = 0.0
    slope_precision: float = 0.0
    lucky_guesses: float = 0.0
    failed_guesses: float = 0.0


@subkernel
def log_prior(curve: Floats, prior: Prior) -> float:
    result = -prior.intercept_precision * curve[INTERCEPT] ** 2 / 2
    result -= prior.slope_precision * (curve[SLOPE] - 1) ** 2 / 2
    if prior.lucky_guesses:
        result += prior.lucky_guesses * np.log(curve[GUESS])
        result += prior.failed_guesses * np.log1p(-curve[GUESS])
    return result


@subkernel
def fill_curve(curve: Floats, nodes: Floats, success: Floats) -> None:
    for node in range(len(nodes)):
        rising = inverse_link(curve[INTERCEPT] + curve[SLOPE] * nodes[node], LOGIT)
        success[node] = curve[GUESS] + (1 - curve[GUESS]) * rising


@subkernel
def differentiate(
    curve: Floats, nodes: Floats, success: Floats, right: Floats, wrong: Floats, prior: Prior,
    gradient: Floats, information: Floats,
) -> None:  # fmt: skip
    """Fill the gradient and the lower triangle of the Fisher information, prior included."""
    guess = curve[GUESS]
    g0 = g1 = g2 = h00 = h10 = h11 = h20 = h21 = h22 = 0.0
    for node in range(len(nodes)):
        p, at, count = success[node], nodes[node], right[node] + wrong[node]
        by_guess = (1 - p) / (1 - guess)
        by_logit, precision = (p - guess) * by_guess, 1 / (p * (1 - p))
        residual, weight = (right[node] - count * p) * precision, count * precision
        g0 += residual * by_logit
        g1 += residual * by_logit * at
        g2 += residual * by_guess
        h00 += weight * by_logit * by_logit
        h10 += weight * by_logit * by_logit * at
        h11 += weight * by_logit * by_logit * at * at
        h20 += weight * by_guess * by_logit
        h21 += weight * by_guess * by_logit * at
        h22 += weight * by_guess * by_guess
    if prior.lucky_guesses:
        g2 += prior.lucky_guesses / guess - prior.failed_guesses / (1 - guess)
        h22 += prior.lucky_guesses / guess**2 + prior.failed_guesses / (1 - guess) ** 2
    gradient[INTERCEPT] = g0 - prior.intercept_precision * curve[INTERCEPT]
    gradient[SLOPE] = g1 - prior.slope_precision * (curve[SLOPE] - 1)
    gradient[GUESS] = g2
    information[0, 0] = h00 + prior.intercept_precision
    information[1, 0], information[1, 1] = h10, h11 + prior.slope_precision
    information[2, 0], information[2, 1], information[2, 2] = h20, h21, h22


@subkernel
def _objective(curve: Floats, success: Floats, right: Floats, wrong: Floats, prior: Prior) -> float:
    result = log_prior(curve, prior)
    for node in range(len(success)):
        p = max(success[node], EDGE)
        result += right[node] * np.log(p) + wrong[node] * np.log(1 - p)
    return result


@kernel
def improve_curve(
    curve: Floats, nodes: Floats, success: Floats, right: Floats, wrong: Floats, prior: Prior,
    lower: Floats, upper: Floats, information: Floats,
) -> float:  # fmt: skip
    """Take a scoring step that does not lower the objective, and return the objective's slope.

    `success` holds the curve at the ascending `nodes`, and is spoilt.
    """
    scratch = np.empty((3, 3))
    gradient, step, start = scratch[0], scratch[1], scratch[2]
    assign(start, curve)
    differentiate(curve, nodes, success, right, wrong, prior, gradient, information)
    bounded_newton_step(gradient, information, curve, lower, upper, step)
    move = abs(step[INTERCEPT]) + abs(step[SLOPE]) * max(-nodes[0], nodes[-1])
    safe = upper[GUESS] == 0 and move < SAFE_MOVE
    before, length = 0.0 if safe else _objective(curve, success, right, wrong, prior), 1.0
    for _ in range(40):
        for i in range(3):
            curve[i] = min(max(start[i] + length * step[i], lower[i]), upper[i])
        if safe:
            break
        fill_curve(curve, nodes, success)
        if _objective(curve, success, right, wrong, prior) >= before - 1e-13 * abs(before):
            break
        length /= 2
    return gradient[0] * step[0] + gradient[1] * step[1] + gradient[2] * step[2]

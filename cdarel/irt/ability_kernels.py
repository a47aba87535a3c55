"""Abilities that solve an estimating equation, given the item curves."""

import numpy as np

from cdarel.engine.jit import kernel, subkernel
from cdarel.irt.curves import Curves
from cdarel.support.typing import Floats, Integers

# A climb that takes a logit this far, close to where its chance rounds to 0, has no end.
_MOST_LOGIT = 600.0
_FIRST_STRIDE = 0.25


@subkernel
def _equation(
    answers: Integers, curves: Curves, at: float, precision: float, weighted: bool
) -> tuple[float, float]:
    """The estimating function and the information, with a normal prior or Warm's weight."""
    score, information, skew = -precision * at, precision, 0.0
    for item in range(len(answers)):
        if answers[item] < 0:
            continue
        slope, guess = curves.slope[item], curves.guess[item]
        logit = curves.intercept[item] + slope * at
        if abs(logit) > _MOST_LOGIT:
            return np.nan, np.nan
        odds = np.exp(logit)
        falling = 1 / (1 + odds)
        rising = odds * falling
        known = (1 - guess) * rising / (guess + (1 - guess) * rising)
        score += slope * (falling * known if answers[item] else -rising)
        own = slope * slope * rising * falling * known
        information += own
        skew += own * slope * (falling - rising)
    return score + skew / (2 * information) if weighted else score, information


@kernel
def solve_abilities(
    answers: Integers, curves: Curves, precision: float, weighted: bool,
    abilities: Floats, errors: Floats,
) -> None:  # fmt: skip
    """Climb from `abilities` to the nearest root, in place. NaN where the climb never ends."""
    for row in range(len(answers)):
        at, low, high, stride = abilities[row], -np.inf, np.inf, _FIRST_STRIDE
        abilities[row] = errors[row] = np.nan
        before = earlier_value = np.nan
        for attempt in range(200):
            value, information = _equation(answers[row], curves, at, precision, weighted)
            if not information > 0:
                break
            # The secant knows the true curvature, which with guessing is not the information.
            secant = (earlier_value - value) / (at - before)
            step = value / (secant if secant > 0 else information)
            if abs(value) < 1e-10 * information or high - low < 1e-10:
                abilities[row], errors[row] = at, 1 / np.sqrt(information)
                break
            low, high = (at, high) if value > 0 else (low, at)
            before, earlier_value = at, value
            if high - low < np.inf:
                inside = low < at + step < high and attempt % 8 != 7
                at = at + step if inside else (low + high) / 2
            elif attempt < 4 and abs(step) < stride:
                at += step
            else:
                at, stride = at + (stride if value > 0 else -stride), 2 * stride

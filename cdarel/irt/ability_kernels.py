"""Abilities that solve an estimating equation, given the item curves."""

import numpy as np

from cdarel.engine.jit import kernel, subkernel
from cdarel.irt.curves import Curves
from cdarel.typing import Floats, Integers

# Beyond this logit a curve is held level, so that no chance rounds to 0 and loses its sign.
_MOST_LOGIT = 200.0
_FIRST_STRIDE = 0.25
_DOUBLINGS = 16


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
        odds = np.exp(min(max(curves.intercept[item] + slope * at, -_MOST_LOGIT), _MOST_LOGIT))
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
            # The secant knows the true curvature, which with guessing is not the information.
            secant = (earlier_value - value) / (at - before)
            step = value / (secant if secant > 0 else information)
            if not information > 0:
                break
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
            elif stride < _FIRST_STRIDE * 2**_DOUBLINGS:
                at, stride = at + (stride if value > 0 else -stride), 2 * stride
            else:
                break

"""Loops over each examinee's plausible profiles, whose cells run from `starts[i]` to the next."""

import numpy as np

from cdarel.engine.jit import kernel
from cdarel.support.typing import Floats, Integers


@kernel
def add_answers(
    starts: Integers, masks: Integers, weights: Floats, answers: Integers, needs: int,
    guess: float, slip: float, thresholds: Floats, decisions: Integers,
) -> None:  # fmt: skip
    """Weigh the profiles by one more answer. Decide by `thresholds` if there are any, by bit."""
    for i in range(len(decisions)):
        master, other = (1 - slip, guess) if answers[i] else (slip, 1 - guess)
        total, top, decision = 0.0, -1.0, 0
        for cell in range(starts[i], starts[i + 1]):
            weights[cell] *= master if masks[cell] & needs == needs else other
            total += weights[cell]
            if weights[cell] > top:
                top, decision = weights[cell], masks[cell]
        for bit in range(len(thresholds)):
            held = 0.0
            for cell in range(starts[i], starts[i + 1]):
                held += weights[cell] * (masks[cell] >> bit & 1)
            decision = decision & ~(1 << bit) | (held > thresholds[bit] * total) << bit
        decisions[i] = decision


@kernel
def expected_credit(
    starts: Integers, masks: Integers, weights: Floats, credits: Floats, needs: int, guess: float,
    slip: float, chances: Floats,
) -> float:  # fmt: skip
    """The posterior mean of `credits` after one more answer, which is right with `chances`."""
    expected = 0.0
    for i in range(len(starts) - 1):
        total, earned, able, earned_if_able = 0.0, 0.0, 0.0, 0.0
        for cell in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            weight = weights[cell] if masks[cell] & needs == needs else 0.0
            total, earned = total + weights[cell], earned + weights[cell] * credits[cell]
            able, earned_if_able = able + weight, earned_if_able + weight * credits[cell]
        rise = 1 - slip - guess
        right, earned_if_right = guess * total + rise * able, guess * earned + rise * earned_if_able
        expected += chances[i] * earned_if_right / right
        expected += (1 - chances[i]) * (earned - earned_if_right) / (total - right)
    return expected

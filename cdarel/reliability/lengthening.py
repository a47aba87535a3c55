"""A greedy search for the fewest added items that reach a target."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from cdarel.reliability.forecast import Blueprint, Forecast
from cdarel.typing import Floats

GOAL_INDICES = ("accuracy", "retest")
GOAL_LEVELS = ("attribute", "pattern")
# Items on two attributes are tried too, up to this many attributes.
_MOST_ATTRIBUTES_FOR_PAIRS = 5
# Candidates are compared on common random numbers, so a part of the sample is enough.
_SEARCH_SHARE = 8
# One item may change no decision and still be a step forward.
_SHARPNESS_WEIGHT = 0.25


@dataclass(frozen=True)
class Goal:
    target: float
    index: str
    level: str

    def pick(self, values: Floats) -> Floats:
        row = values[GOAL_INDICES.index(self.index)]
        return row[:-1] if self.level == "attribute" else row[-1:]

    def worst(self, forecast: Forecast) -> float:
        return float(self.pick(forecast.values).min())

    def gaps(self, forecast: Forecast) -> Floats:
        """A simulated forecast must clear the target by two standard errors."""
        return np.maximum(self.target - self.pick(forecast.values - 2 * forecast.errors), 0)


@dataclass(frozen=True, eq=False)
class Lengthening:
    goal: Goal
    guess: float
    slip: float
    needs: list[int]  # each added item's attributes
    steps: list[Forecast]  # before the first, and after each

    @property
    def reached(self) -> bool:
        return not self.goal.gaps(self.steps[-1]).any()


def lengthen(
    test: Blueprint, baseline: Forecast, goal: Goal, guess: float, slip: float, most: int, seed: int
) -> Lengthening:
    found = Lengthening(goal, guess, slip, [], [baseline])
    singles = [1 << k for k in range(test.attributes)]
    pairs = [a | b for a, b in combinations(singles, 2)]
    candidates = singles + pairs * (test.attributes <= _MOST_ATTRIBUTES_FOR_PAIRS)
    while not found.reached and len(found.needs) < most:
        gaps = goal.gaps(found.steps[-1])
        short = np.broadcast_to(gaps > 0, test.attributes)
        wanted = sum(single for single, is_short in zip(singles, short, strict=True) if is_short)
        examinees, scores = test.examinees // _SEARCH_SHARE, {}
        before = test.forecast(seed + 1, examinees)
        for needs in (needs for needs in candidates if needs & wanted):
            after = test.with_item(needs, guess, slip).forecast(seed + 1, examinees)
            gain = np.minimum(goal.pick(after.values - before.values), gaps).sum()
            scores[needs] = gain + _SHARPNESS_WEIGHT * after.sharpness[short].sum()
        best = max(scores, key=lambda needs: round(scores[needs], 12))
        test = test.with_item(best, guess, slip)
        found.needs.append(best)
        found.steps.append(test.forecast(seed))
    return found

"""A greedy search for the fewest added items that reach a target."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from cdarel.planning.forecast import Forecast, PlannedTest
from cdarel.support.parallel import available_cores, in_threads, with_progress
from cdarel.support.typing import Floats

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
    test: PlannedTest,
    baseline: Forecast,
    goal: Goal,
    guess: float,
    slip: float,
    most: int,
    seed: int,
) -> Lengthening:
    found = Lengthening(goal, guess, slip, [], [baseline])
    for _ in with_progress(range(most), "Adding items", most, shown=True):
        if found.reached:
            break
        needs = _best_item(test, found, seed + 1)
        test = test.with_item(needs, guess, slip)
        found.needs.append(needs)
        found.steps.append(test.forecast(seed))
    return found


def _best_item(test: PlannedTest, found: Lengthening, seed: int) -> int:
    goal, examinees = found.goal, test.examinees // _SEARCH_SHARE
    gaps, before = goal.gaps(found.steps[-1]), test.forecast(seed, examinees)
    space, short = test.space, np.broadcast_to(gaps > 0, len(test.space.attributes))
    sizes = (1, 2) if space.width <= _MOST_ATTRIBUTES_FOR_PAIRS else (1,)
    rows = [list(row) for size in sizes for row in combinations(range(space.width), size)]
    candidates = [sum(1 << bit for bit in row) for row in rows if short[space.owners[row]].any()]

    def score(needs: int) -> float:
        after = test.with_item(needs, found.guess, found.slip).forecast(seed, examinees)
        gain = np.minimum(goal.pick(after.values - before.values), gaps).sum()
        return round(gain + _SHARPNESS_WEIGHT * after.sharpness[short].sum(), 12)

    return candidates[np.argmax(list(in_threads(score, candidates, available_cores())))]

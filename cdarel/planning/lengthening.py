"""A greedy search for the fewest added items that reach a target."""

from dataclasses import dataclass

import numpy as np

from cdarel.cdm.unlisted.network import Network
from cdarel.planning.forecast import Forecast, Forecaster
from cdarel.planning.marginal_panel import MarginalPanel
from cdarel.planning.panel import Panel
from cdarel.support.typing import Floats

GOAL_INDICES = ("accuracy", "retest")
GOAL_LEVELS = ("attribute", "pattern")
# After this many items a profile that the panel left out may have become plausible. A panel
# also ignores the residual ability, so where that is scored it is renewed twice as often.
_ITEMS_PER_PANEL = 25


@dataclass(frozen=True)
class Goal:
    target: float
    index: str
    level: str

    def pick(self, values: Floats) -> Floats:
        """By attribute and for the pattern: the index where the goal concerns it, else 1."""
        row = values[GOAL_INDICES.index(self.index)]
        is_pattern = np.arange(len(row)) == len(row) - 1
        return np.where(is_pattern == (self.level == "pattern"), row, 1)

    def gaps(self, forecast: Forecast) -> Floats:
        """A simulated forecast must clear the target by two standard errors."""
        return np.maximum(self.target - self.pick(forecast.values - 2 * forecast.errors), 0)

    def is_met(self, forecast: Forecast) -> bool:
        return not self.gaps(forecast).any()


@dataclass(frozen=True, eq=False)
class Lengthening:
    goal: Goal
    added: tuple[int, ...]  # each item's kind
    forecast: Forecast  # with them

    @property
    def reached(self) -> bool:
        return self.goal.is_met(self.forecast)


def lengthen(forecaster: Forecaster, goal: Goal, most: int) -> Lengthening:
    """A panel proposes the items, and full forecasts decide how many of them are needed."""

    def trying(added: tuple[int, ...]) -> Lengthening:
        return Lengthening(goal, added, forecaster.forecast(forecaster.test.with_added(added)))

    found = trying(())
    while not found.reached and len(found.added) < most:
        too_few = len(found.added)
        found = trying(_proposal(forecaster, found, min(too_few + _ITEMS_PER_PANEL, most)))
        while found.reached and len(found.added) > too_few + 1:
            if not (shorter := trying(found.added[:-1])).reached:
                break
            found = shorter
    return found


def _proposal(forecaster: Forecaster, found: Lengthening, most: int) -> tuple[int, ...]:
    test = forecaster.test.with_added(found.added)
    panel = (
        MarginalPanel(forecaster, test, test.classifier)
        if isinstance(test.classifier, Network)
        else Panel(forecaster, test)
    )
    offset, gaps = found.forecast.values - panel.forecast().values, found.goal.gaps(found.forecast)
    while gaps.any() and len(panel.added) < most:
        panel.add(panel.best_kind(gaps))
        values, errors = panel.forecast()
        exact = forecaster.is_exact(forecaster.test.with_added(panel.added))
        gaps = found.goal.gaps(Forecast(values + offset, errors * (not exact)))
    return panel.added

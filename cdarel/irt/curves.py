"""Item curves in the form that the computations use."""

from typing import NamedTuple

import numpy as np

from cdarel.engine.regression import EDGE
from cdarel.support.typing import Floats

TITLES = {"rasch": "Rasch", "1pl": "1PL", "2pl": "2PL", "3pl": "3PL"}
PARAMETERS = ["discrimination", "difficulty", "guessing"]
MOST_GUESS = 0.99
# A curve flatter than this crosses its midpoint nowhere that matters: it has no difficulty.
FLAT = 1e-3


def logistic(logit: Floats) -> Floats:
    """scipy.special has this, but takes longer to import than most fits take to run."""
    return 1 / (1 + np.exp(-np.maximum(logit, -700)))


class Curves(NamedTuple):
    """P(correct) = guess + (1 − guess) × logistic(intercept + slope × ability), by item."""

    intercept: Floats
    slope: Floats
    guess: Floats

    def rising(self, abilities: Floats) -> Floats:
        """Items × abilities: the chance of success without guessing."""
        logit = self.intercept[:, None] + self.slope[:, None] * abilities
        return logistic(logit).clip(EDGE, 1 - EDGE)

    def success(self, abilities: Floats) -> Floats:
        return self.guess[:, None] + (1 - self.guess[:, None]) * self.rising(abilities)

    def information(self, abilities: Floats) -> Floats:
        rising, guess = self.rising(abilities), self.guess[:, None]
        known = (1 - guess) * rising
        return self.slope[:, None] ** 2 * rising * (1 - rising) * known / (guess + known)

    def traditional(self, scaling: float) -> Floats:
        """Items × PARAMETERS."""
        return np.column_stack([self.slope / scaling, -self.intercept / self._steep(), self.guess])

    def traditional_errors(self, covariances: Floats, scaling: float) -> Floats:
        """Items × PARAMETERS, by the delta method from each curve's 3 × 3 covariance."""
        slope = self._steep()
        change = np.column_stack([-1 / slope, self.intercept / slope**2])
        difficulty = np.einsum("ji,jik,jk->j", change, covariances[:, :2, :2], change)
        variances = [covariances[:, 1, 1] / scaling**2, difficulty, covariances[:, 2, 2]]
        table = np.column_stack(variances)
        return np.sqrt(np.where(table > 0, table, np.nan))

    def _steep(self) -> Floats:
        return np.where(abs(self.slope) > FLAT, self.slope, np.nan)

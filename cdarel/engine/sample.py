"""The rows that inform a fit, with their weights in standard form."""

import math
from dataclasses import dataclass

import numpy as np

from cdarel.engine.patterns import Patterns, pack
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Floats, Integers

# Weights are rounded to this grid so that their sums are exact, whatever their order or scale.
_GRID = 2.0**34


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows without answers, weight or frequency are left out."""

    rows: Integers | slice  # which rows of the input are here
    answers: Integers
    counts: Floats  # examinees per row
    weights: Floats | None  # per examinee, averaging 1
    size: int  # examinees

    @property
    def totals(self) -> Floats:
        """The weight of each row."""
        return self.counts if self.weights is None else self.counts * self.weights

    @property
    def weights_differ(self) -> bool:
        return self.weights is not None and bool(np.ptp(self.weights))

    def pack(self, order: Integers | None = None) -> tuple[Patterns, Integers]:
        return pack(self.answers, self.totals, order)

    def squares_by_pattern(self, row_of: Integers) -> Floats | None:
        """The squared sampling weights that a sandwich estimate needs, if there are any."""
        return None if self.weights is None else np.bincount(row_of, self.counts * self.weights**2)


def take_sample(answers: Integers, weights: Floats | None, frequencies: Floats | None) -> Sample:
    used = [values > 0 for values in (weights, frequencies) if values is not None]
    if answers.min() < 0:
        used.append(answers.max(axis=1) >= 0)
    rows: Integers | slice = slice(None)
    if used and not (informative := np.logical_and.reduce(used)).all():
        rows = np.flatnonzero(informative)
        answers = answers.T.take(rows, axis=1).T
        if not len(answers):
            raise CdarelError("There is nothing to fit: no examinee with a weight has an answer.")
    counts = np.ones(len(answers)) if frequencies is None else np.array(frequencies[rows], float)
    size = len(answers) if frequencies is None else int(counts.sum())
    if weights is not None:
        weights = weights[rows] / weights[rows].max()
        weights *= size / math.fsum((weights * counts).tolist())
        weights = np.maximum(np.rint(weights * _GRID), 1) / _GRID
    return Sample(rows, answers, counts, weights, size)

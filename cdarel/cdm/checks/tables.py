"""The observed and the implied 2 × 2 table of every pair of items."""

from functools import cached_property

import numpy as np
from scipy.special import ndtri

from cdarel.cdm.checks.limits import ELEMENTWISE, Unavailable, check_cost
from cdarel.cdm.checks.parameters import maximum_of
from cdarel.cdm.checks.rows import Rows, rows_of
from cdarel.cdm.profiles import to_bits
from cdarel.cdm.result import Fit
from cdarel.engine.likelihood import posterior
from cdarel.support.arithmetic import ratio
from cdarel.support.errors import listed
from cdarel.support.typing import Floats

_SELECTION_LEVEL = 0.01


class PairTables:
    """Arrays are first answer × second answer × first item × second item."""

    def __init__(self, fit: Fit, effort: float) -> None:
        self.fit, self.effort, self.rows = fit, effort, rows_of(fit)
        self.complete = not fit.data.has_missing

    @cached_property
    def observed(self) -> Floats:
        """Sums of weights."""
        items, incomplete = self.fit.n_items, not self.complete
        per_row = items * (items * (1 + 3 * incomplete) + ELEMENTWISE) * (1 + self.rows.weighted)
        per_row += incomplete * self.fit.calibration.layout.classes * (ELEMENTWISE // 8 + items)
        work = len(self.rows.counts) * per_row + 2 * items**2 * self.fit.calibration.layout.classes
        check_cost(f"Comparing the pairs of {items:,} items", self.effort, work, 4 * items**2)
        if incomplete:
            self._refuse_selection()
        return self._count(self.rows)

    @cached_property
    def squares(self) -> Floats:
        """Sums of squared weights."""
        rows, observed = self.rows, self.observed
        if not rows.weighted:
            return observed
        return self._count(rows._replace(patterns=rows.patterns._replace(weights=rows.squares)))

    @cached_property
    def effective(self) -> Floats:
        """Items × items: how many equally weighted examinees would tell as much."""
        return ratio(self.observed.sum(axis=(0, 1)) ** 2, self.squares.sum(axis=(0, 1)), 0)

    @cached_property
    def implied(self) -> Floats:
        """Probabilities."""
        success, shares = self.fit.calibration.table
        chances = np.stack([1 - success, success])
        return (chances * shares)[:, None] @ chances.transpose(0, 2, 1)[None]

    def _count(self, rows: Rows) -> Floats:
        items = self.fit.n_items
        size = items if self.complete else 2 * items
        products = np.zeros((size, size))
        for piece in rows.pieces(min(size, 256)):
            answers = piece.patterns.answers()
            marks = answers if self.complete else np.hstack([answers == 0, answers == 1])
            marks = marks * np.sqrt(piece.weights)[:, None]
            products += marks.T @ marks
        if not self.complete:
            return products.reshape(2, items, 2, items).transpose(0, 2, 1, 3)
        first_only = products.diagonal()[:, None] - products
        neither = rows.weights.sum() - first_only - products.diagonal()
        tables = np.array([[neither, first_only.T], [first_only, products]])
        # Subtraction leaves dust in a cell that is empty.
        return np.where(tables > 1e-12 * rows.weights.sum(), tables, 0)

    def _refuse_selection(self) -> None:
        """An item's proportions stand for everyone only if those who answered it are typical."""
        fit = self.fit
        mastered = to_bits(
            fit.calibration.layout.space.profiles, np.arange(len(fit.attributes))
        ).sum(axis=1)
        by_class = np.bincount(
            fit.calibration.layout.class_of, mastered * fit.calibration.classifier.classes.within
        )
        mean = maximum_of(fit).estimate.counts.classes[: len(by_class)] @ by_class / fit.n_examinees
        excess, variance = np.zeros((2, fit.n_items))
        for piece in self.rows.pieces(max(fit.n_items, len(by_class) // 8)):
            level = posterior(piece.patterns, fit.calibration.table)[:, : len(by_class)] @ by_class
            sums = np.stack([piece.weights * (level - mean), piece.squares * (level - mean) ** 2])
            sums = sums @ (piece.patterns.answers() >= 0)
            excess, variance = excess + sums[0], variance + sums[1]
        critical = ndtri(_SELECTION_LEVEL / (2 * fit.n_items))
        selective = excess**2 > critical**2 * variance + 1e-12
        if selective.any():
            names = fit.items.index[selective[fit.calibration.layout.items.positions]]
            raise Unavailable(
                f"Those who answered {listed(names, 4)} differ in ability from the rest, as in an "
                "adaptive test, so the model should not reproduce their proportions. Fit and "
                "check each group of examinees by itself."
            )

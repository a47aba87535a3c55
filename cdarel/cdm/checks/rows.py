"""A fit's distinct response patterns, with the sums of weights that variances need."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cdarel.cdm.result import Fit
from cdarel.engine.likelihood import chunks
from cdarel.engine.patterns import Patterns
from cdarel.support.typing import Floats


class Rows(NamedTuple):
    patterns: Patterns  # their weights are the sums of their examinees' weights
    squares: Floats  # sums of squared weights
    counts: Floats  # examinees
    weighted: bool  # whether the examinees' weights differ

    @property
    def weights(self) -> Floats:
        return self.patterns.weights

    @property
    def design_effect(self) -> float:
        """Kish's factor by which unequal weights raise a variance."""
        return float(self.squares.sum() / self.weights.sum())

    def pieces(self, columns: int) -> Iterator["Rows"]:
        for rows in chunks(len(self.counts), 4 * columns):
            yield Rows(
                self.patterns.rows(rows), self.squares[rows], self.counts[rows], self.weighted
            )

    def thinned(self, most: float) -> "Rows":
        """At most this many patterns, from evenly spaced examinees."""
        if len(self.counts) <= most:
            return self
        counts = np.diff(np.rint(self.counts.cumsum() * most / self.counts.sum()), prepend=0)
        share, kept = counts / self.counts, counts > 0
        patterns = self.patterns.weighted(self.weights * share)
        return Rows(patterns, (self.squares * share)[kept], counts[kept], self.weighted)


def rows_of(fit: Fit) -> Rows:
    sample, totals = fit.data.sample, fit.data.patterns.weights
    squares = sample.squares_by_pattern(fit.data.row_of)
    if squares is None or not sample.weights_differ:
        return Rows(fit.data.patterns, totals, totals, False)
    return Rows(
        fit.data.patterns, squares, np.bincount(fit.data.row_of, sample.counts).astype(float), True
    )

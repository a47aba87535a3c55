"""M2 (Maydeu-Olivares & Joe 2006): one test of the scores on all items and all pairs of items."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular
from scipy.special import chdtrc

from cdarel.cdm.checks.examining import Checked, examining
from cdarel.cdm.checks.limits import ELEMENTWISE, Unavailable, check_cost
from cdarel.cdm.checks.moments import Moments
from cdarel.cdm.checks.parameters import parameters_by_step, structure_parameters
from cdarel.cdm.checks.tables import PairTables
from cdarel.classical.rows import Rows
from cdarel.engine.patterns import pack
from cdarel.support.arithmetic import ratio
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Floats, Integers

# The share of its variance, or of its length, below which a vector depends on the others.
_DEPENDENT = 1e-8
_LEAST_EXAMINEES = 100
_EXAMINEES_FOR_SCALE = 20_000
# Columns that are factored between two chances to hear Ctrl-C.
_BLOCK = 256


class M2(NamedTuple):
    """The limited-information test of a model's fit.

    Attributes:
        statistic: chi-squared if the model is true.
        df: its degrees of freedom.
        p: the chance of a statistic at least as large.
        rmsea2: the size of the misfit, which does not grow with the sample.

    Example:
        >>> import cdarel
        >>> cdarel.check(cdarel.fit(*cdarel.datasets.ecpe())).m2.df
        343
    """

    statistic: float
    df: int
    p: float
    rmsea2: float


def m2(fit: Checked, *, effort: float = 1.0) -> M2:
    """Test whether the model reproduces the scores on all items and all pairs of items.

    Args:
        fit: the result of `cdarel.fit`, or of `classify` for a new cohort.
        effort: multiplies the limits on time and memory, beyond which it raises `Unavailable`.

    Returns:
        The statistic, its degrees of freedom, its p-value and RMSEA2.

    Example:
        >>> import cdarel
        >>> from cdarel.cdm.checks import m2
        >>> round(m2(cdarel.fit(*cdarel.datasets.ecpe())).rmsea2, 3)
        0.015
    """
    with examining(fit, effort) as evidence:
        return margin_test(PairTables(evidence))


def margin_test(tables: PairTables) -> M2:
    tables.evidence.refuse_overfit("M2")
    if tables.evidence.data.size < _LEAST_EXAMINEES:
        raise Unavailable(
            f"With fewer than {_LEAST_EXAMINEES} examinees, M2 rejects a true model too often."
        )
    moments, booklets, rows = Moments(tables), _booklets(tables), tables.rows
    _check_cost(moments, len(booklets.counts))
    distance = _Distance(moments, booklets)
    df = distance.df
    statistic = float(distance((moments.observed - moments.weights * distance.implied)[:, None])[0])
    if rows.weighted or not tables.complete:
        # The examinees' own distances add up to M2's mean, whatever the weights go with.
        some, mean = rows.thinned(_EXAMINEES_FOR_SCALE), 0.0
        for piece in some.pieces(256):
            checkpoint(1)
            values, seen = moments.of(piece)
            residuals = (values - distance.implied[:, None]) * seen
            mean += float(distance(residuals, discounted=False) @ piece.squares)
        statistic *= float(df * some.squares.sum() / max(mean * rows.squares.sum(), 1e-300))
    rmsea2 = float(np.sqrt(max(statistic - df, 0) / (df * moments.effective.mean())))
    return M2(statistic, df, float(chdtrc(df, statistic)), rmsea2)


class _Distance:
    """How far sums of residual moments lie from all that the model's parameters can produce."""

    def __init__(self, moments: Moments, booklets: Rows) -> None:
        evidence, by_column = moments.evidence, moments.by_column()
        self.implied = by_column @ evidence.shares
        covariance = moments.covariance(by_column)
        covariance *= _overlap(moments, booklets)
        self._spread = np.sqrt(covariance.diagonal())
        covariance /= np.outer(self._spread, self._spread)
        self._kept, self._factor = _independent_factor(covariance)

        def directions(steps: Integers, *more: Floats) -> Floats:
            blocks = [np.empty((moments.count, 0)), *map(moments.item_derivatives, steps), *more]
            white = self._whiten(moments.weights[:, None] * np.hstack(blocks))
            return ratio(white, np.linalg.norm(white, axis=0), 0)

        fixed, noise = evidence.fixed[evidence.positions], evidence.calibration_noise
        shares = moments.share_derivatives(by_column)
        self._fitted = _span(directions(np.flatnonzero(~fixed), shares))
        self.df = len(self._kept) - self._fitted.shape[1]
        if self.df < 1:
            raise Unavailable(
                f"The model can reproduce any values of the {len(self._kept):,} moments of items "
                "and pairs, so M2 has nothing to test. It needs more items, or a simpler model."
            )
        # Fixed items carry their own sample's error, which widens the residuals along them.
        held = directions(np.flatnonzero(noise[evidence.positions]))
        self._held = _span(held - self._fitted @ (self._fitted.T @ held))
        self._discount = 1 - 1 / (1 + noise.max())

    def __call__(self, sums: Floats, discounted: bool = True) -> Floats:
        white = self._whiten(sums)
        whole, fitted, held = (
            (part**2).sum(axis=0) for part in (white, self._fitted.T @ white, self._held.T @ white)
        )
        return np.maximum(whole - fitted - discounted * self._discount * held, 0)

    def _whiten(self, sums: Floats) -> Floats:
        checkpoint(1)
        scaled = sums[self._kept] / self._spread[self._kept, None]
        return solve_triangular(self._factor, scaled, lower=True, check_finite=False)


def _booklets(tables: PairTables) -> Rows:
    """The distinct sets of answered items, weighted by their examinees' squared weights."""
    rows, evidence = tables.rows, tables.evidence
    if tables.complete:
        seen, weights = np.ones((1, evidence.layout.steps), np.int8), rows.squares.sum()[None]
    else:
        given = (tables.scores(rows) >= 0).T[evidence.ladders.item_of[evidence.layout.items.order]]
        seen, weights = given.T.view(np.int8), rows.squares
    patterns = pack(seen, weights)[0]
    return Rows(patterns, patterns.weights, patterns.weights, False)


def _overlap(moments: Moments, booklets: Rows) -> Floats:
    """Moments × moments: the squared weights of those who answered all the items of both."""
    if len(booklets.counts) == 1 and moments.tables.complete:
        return booklets.weights
    overlap = np.zeros((moments.count,) * 2)
    for piece in booklets.pieces(512):
        checkpoint(1)
        seen = (moments.of(piece)[0] > 0) * np.sqrt(piece.weights)
        overlap += seen @ seen.T
    return overlap


def _check_cost(moments: Moments, booklets: int) -> None:
    tables, evidence, count = moments.tables, moments.evidence, moments.count
    columns, of_items = evidence.columns, int(parameters_by_step(evidence.calibration).sum())
    free = evidence.free_shares
    of_shares = evidence.layout.classes if free else len(structure_parameters(evidence.calibration))
    size, passes = of_items + of_shares, booklets
    if tables.rows.weighted or not tables.complete:
        passes += 2 * min(len(tables.rows.counts), _EXAMINEES_FOR_SCALE)
    work = count**2 * (count + columns + size + passes) + count * passes * ELEMENTWISE
    work += 16 * count * size * min(count, size) + 2 * tables.items * columns * of_items
    cells = max(count * max(count, size, columns), of_items * max(of_items, columns))
    check_cost(f"M2 of {count:,} moments and {size:,} parameters", evidence.effort, work, cells)


def _independent_factor(correlations: Floats) -> tuple[Integers, Floats]:
    """The variables that depend on no others, and the Cholesky factor of their correlations."""
    factor, kept = np.zeros(correlations.shape, order="F"), np.empty(0, int)
    for first in range(0, len(factor), _BLOCK):
        checkpoint(1)
        done = factor[first:, : len(kept)]
        rest = correlations[first:, first : first + _BLOCK] - done @ done[:_BLOCK].T
        if rest.diagonal().max() > _DEPENDENT:
            corner, pivots, rank, _ = lapack.dpstrf(rest[:_BLOCK], tol=_DEPENDENT, lower=1)
            chosen = pivots[:rank] - 1
            columns = solve_triangular(corner[:rank, :rank], rest[:, chosen].T, lower=True)
            factor[first:, len(kept) : len(kept) + rank] = columns.T
            kept = np.r_[kept, first + chosen]
    return kept, factor.T[: len(kept)].take(kept, axis=1).T


def _span(units: Floats) -> Floats:
    """An orthonormal basis of the columns, of which a very short one counts for nothing."""
    basis, triangle, _ = qr(units, mode="economic", pivoting=True, check_finite=False)
    return basis[:, np.abs(triangle.diagonal()) > _DEPENDENT]

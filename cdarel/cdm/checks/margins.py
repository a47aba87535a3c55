"""M2 (Maydeu-Olivares & Joe 2006): one test of all item and item-pair proportions.

A moment is a pair of items. A single item is paired with an extra one that everybody gets right.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular
from scipy.special import chdtrc

from cdarel.cdm.checks.limits import (
    ELEMENTWISE,
    Unavailable,
    check_arguments,
    check_cost,
    refuse_overfit,
)
from cdarel.cdm.checks.parameters import curve_tangent, item_tangent, maximum_of, sum_by
from cdarel.cdm.checks.rows import Rows
from cdarel.cdm.checks.tables import PairTables
from cdarel.cdm.result import Fit
from cdarel.engine.patterns import pack
from cdarel.support.arithmetic import ratio
from cdarel.support.typing import Floats, Integers

# A moment is used if each cell of its table expects this many examinees.
_LEAST_EXPECTED = 1.0
# The share of its variance, or of its length, below which a vector depends on the others.
_DEPENDENT = 1e-8
_EXAMINEES_FOR_SCALE = 20_000


class M2(NamedTuple):
    statistic: float
    df: int
    p: float
    rmsea2: float


def m2(fit: Fit, *, effort: float = 1.0) -> M2:
    """The limited-information test of fit. Raises `Unavailable` if it is undefined or costly."""
    check_arguments(fit, effort)
    return margin_test(PairTables(fit, effort))


def margin_test(tables: PairTables) -> M2:
    fit, rows = tables.fit, tables.rows
    refuse_overfit("M2", fit)
    pairs, sizes, effective, observed = _moments(tables)
    booklets = _booklets(tables)
    _check_cost(tables, len(sizes), len(booklets.counts))
    success = np.vstack([fit.calibration.table.success, np.ones(len(fit.calibration.table.shares))])
    success, shares = success[:, : fit.calibration.layout.classes], fit.calibration.table.shares
    by_class = success[pairs[0]] * success[pairs[1]]
    implied = by_class @ shares[: fit.calibration.layout.classes]
    covariance = _second_moments(pairs, success, by_class, shares[: fit.calibration.layout.classes])
    covariance -= np.outer(implied, implied)
    covariance *= _overlap(booklets, pairs)
    spread = np.sqrt(covariance.diagonal())
    covariance /= np.outer(spread, spread)
    factor, pivots, rank, _ = lapack.dpstrf(covariance.T, tol=_DEPENDENT, lower=1, overwrite_a=1)
    kept, factor = pivots[:rank] - 1, np.asfortranarray(factor[:rank, :rank])

    def whiten(sums: Floats) -> Floats:
        scaled = sums[kept] / spread[kept, None]
        return solve_triangular(factor, scaled, lower=True, check_finite=False)

    fitted = _span(whiten(sizes[:, None] * _jacobian(fit, pairs, success, by_class)))
    df = int(rank - fitted.shape[1])
    if df < 1:
        raise Unavailable(
            f"The model can reproduce any values of the {rank:,} item and item-pair proportions, "
            "so M2 has nothing to test. It needs more items, or a simpler model."
        )

    def distances(sums: Floats) -> Floats:
        white = whiten(sums)
        return np.maximum((white**2).sum(axis=0) - ((fitted.T @ white) ** 2).sum(axis=0), 0)

    statistic = float(distances((observed - sizes * implied)[:, None])[0])
    if rows.weighted or not tables.complete:
        # The examinees' own distances add up to M2's mean, whatever the weights go with.
        some, mean = rows.thinned(_EXAMINEES_FOR_SCALE), 0.0
        for piece in some.pieces(256):
            first, second = _answers(piece)[pairs]
            residuals = (first * second - implied[:, None]) * (np.minimum(first, second) >= 0)
            mean += float(distances(residuals) @ piece.squares)
        statistic *= float(df * some.squares.sum() / max(mean * rows.squares.sum(), 1e-300))
    rmsea2 = float(np.sqrt(max(statistic - df, 0) / (df * effective.mean())))
    return M2(statistic, df, float(chdtrc(df, statistic)), rmsea2)


def _moments(tables: PairTables) -> tuple[Integers, Floats, Floats, Floats]:
    """Each moment's two items, total weight, effective examinees and weight of right answers."""
    observed, implied, items = tables.observed, tables.implied, tables.fit.n_items
    rarest = implied.min(axis=(0, 1))
    np.fill_diagonal(rarest, implied.sum(axis=1).min(axis=0).diagonal())
    at = np.nonzero(np.triu(rarest * tables.effective >= _LEAST_EXPECTED))
    if not len(at[0]):
        raise Unavailable("No item has enough right and wrong answers for M2.")
    pairs = np.array([at[0], np.where(at[0] == at[1], items, at[1])])
    return pairs, observed.sum(axis=(0, 1))[at], tables.effective[at], observed[1, 1][at]


def _answers(rows: Rows) -> Integers:
    """Items × patterns, with the extra item."""
    return np.vstack([rows.patterns.answers().T, np.ones(len(rows.counts), np.int8)])


def _booklets(tables: PairTables) -> Rows:
    """The distinct sets of answered items, weighted by their examinees' squared weights."""
    rows = tables.rows
    if tables.complete:
        patterns = pack(np.ones((1, tables.fit.n_items), np.int8), rows.squares.sum()[None])[0]
    else:
        patterns = pack((rows.patterns.answers() >= 0).view(np.int8), rows.squares)[0]
    return Rows(patterns, patterns.weights, patterns.weights, False)


def _check_cost(tables: PairTables, moments: int, booklets: int) -> None:
    fit, classes = tables.fit, tables.fit.calibration.layout.classes
    size, of_items = (
        len(maximum_of(fit).estimate.parameters),
        maximum_of(fit).estimator.item_parameters,
    )
    passes = booklets
    if tables.rows.weighted or not tables.complete:
        passes += 2 * min(len(tables.rows.counts), _EXAMINEES_FOR_SCALE)
    work = moments**2 * (moments + classes + size + passes) + moments * passes * ELEMENTWISE
    work += 16 * moments * size * min(moments, size) + 2 * fit.n_items * classes * of_items
    cells = max(moments * max(moments, size, classes), of_items * max(of_items, classes))
    check_cost(f"M2 of {moments:,} proportions and {size:,} parameters", tables.effort, work, cells)


def _with_item(pairs: Integers, item: int) -> tuple[Integers, Integers]:
    """The moments that hold the item, and the other item in each."""
    moments = np.flatnonzero((pairs == item).any(axis=0))
    return moments, pairs[:, moments].sum(axis=0) - item


def _second_moments(pairs: Integers, success: Floats, by_class: Floats, shares: Floats) -> Floats:
    """The chance of getting all the items of two moments right; a shared item counts once."""
    scaled = by_class * np.sqrt(shares)
    products = scaled @ scaled.T
    for item in range(len(success) - 1):
        moments, others = _with_item(pairs, item)
        products[np.ix_(moments, moments)] = (by_class[moments] * shares) @ success[others].T
    np.fill_diagonal(products, by_class @ shares)
    return products


def _overlap(booklets: Rows, pairs: Integers) -> Floats:
    """Moments × moments: the squared weights of those who answered all the items of both."""
    overlap = np.zeros((pairs.shape[1],) * 2)
    for piece in booklets.pieces(128):
        seen = _answers(piece)[pairs].min(axis=0) * np.sqrt(piece.weights)
        overlap += seen @ seen.T
    return overlap


def _jacobian(fit: Fit, pairs: Integers, success: Floats, by_class: Floats) -> Floats:
    """Moments × parameters. Those on a bound count too, which keeps the test's level."""
    layout, shares, blocks = (
        fit.calibration.layout,
        fit.calibration.table.shares[: fit.calibration.layout.classes],
        [],
    )
    for item in range(fit.n_items):
        moments, others = _with_item(pairs, item)
        moves = item_tangent(fit, item)[layout.cell_of[item, : layout.classes]]
        blocks.append(np.zeros((pairs.shape[1], moves.shape[1])))
        blocks[-1][moments] = success[others] @ (moves * shares[:, None])
    if fit.calibration.settings.structure == "free":
        return np.hstack([*blocks, by_class[:, 1:] - by_class[:, :1]])
    return np.hstack([*blocks, by_class @ sum_by(layout.class_of, curve_tangent(fit))])


def _span(vectors: Floats) -> Floats:
    """An orthonormal basis of the columns."""
    units = ratio(vectors, np.linalg.norm(vectors, axis=0), 0)
    basis, triangle, _ = qr(units, mode="economic", pivoting=True, check_finite=False)
    return basis[:, np.abs(triangle.diagonal()) > _DEPENDENT]

"""Whether the model reproduces the association of each pair of items."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, rel_entr

from cdarel.cdm.checks.examining import Checked, examining
from cdarel.cdm.checks.limits import Unavailable
from cdarel.cdm.checks.tables import PairTables
from cdarel.support.arithmetic import ratio
from cdarel.support.multiple_tests import holm
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Floats

_SCALING_ROUNDS = 40
_TINY = 1e-12
# A calibration knows a pair's correlation from all items, with at most this share of the variance
# that the pair's own table would leave.
_CALIBRATION_SHARE = 0.5


def item_pairs(fit: Checked, *, effort: float = 1.0) -> pd.DataFrame:
    """The observed and the implied correlation of the scores on each pair of items.

    Args:
        fit: the result of `cdarel.fit`, or of `classify` for a new cohort.
        effort: multiplies the limits on time and memory, beyond which it raises `Unavailable`.

    Returns:
        A row for each pair that has a correlation, the worst first: `examinees`, `observed`,
        `implied`, `residual`, `z`, `p`, and `p_adjusted` by Holm for the number of pairs.

    Example:
        >>> import cdarel
        >>> from cdarel.cdm.checks import item_pairs
        >>> len(item_pairs(cdarel.fit(*cdarel.datasets.ecpe())))
        378
    """
    with examining(fit, effort) as evidence:
        return pair_residuals(PairTables(evidence))


def srmsr(fit: Checked, *, effort: float = 1.0) -> float:
    """The typical error in the correlation of two items.

    Args:
        fit: the result of `cdarel.fit`, or of `classify` for a new cohort.
        effort: multiplies the limits on time and memory, beyond which it raises `Unavailable`.

    Returns:
        The root mean square of observed minus implied correlations.

    Example:
        >>> import cdarel
        >>> from cdarel.cdm.checks import srmsr
        >>> round(srmsr(cdarel.fit(*cdarel.datasets.ecpe())), 3)
        0.033
    """
    return root_mean_square(item_pairs(fit, effort=effort))


def root_mean_square(pairs: pd.DataFrame) -> float:
    """Pairs count by their examinees, or one that a handful answered would swamp the rest."""
    return float(np.sqrt(np.average(pairs["residual"] ** 2, weights=pairs["examinees"])))


def pair_residuals(tables: PairTables) -> pd.DataFrame:
    found = []
    for first, second, at in tables.pairs_by_shape():
        checkpoint(1)
        observed = tables.observed[at]
        varied = np.minimum(*((observed.sum(axis=axis) > 0).sum(axis=0) for axis in (0, 1))) > 1
        observed, implied, squares = (
            table[at][..., varied] for table in (tables.observed, tables.implied, tables.squares)
        )
        implied = np.maximum(implied, _TINY**2)
        z, correlations = _signed_root(observed, implied, squares), (observed, implied)
        found.append(np.array([first[varied], second[varied], *map(_correlation, correlations), z]))
    if not sum(part.size for part in found):
        raise Unavailable("No two items were answered together with both right and wrong answers.")
    *items, seen, expected, z = np.hstack(found)
    (first, second), evidence = np.array(items, int), tables.evidence
    noise = evidence.calibration_noise[evidence.positions[evidence.ladders.firsts]]
    z /= np.sqrt(1 + np.maximum(noise[first], noise[second]) * _CALIBRATION_SHARE)
    p, order = 2 * ndtr(-np.abs(z)), np.lexsort((second, first, -np.abs(z).round(9)))
    columns = {
        "examinees": np.rint(tables.effective[first, second]).astype(int),
        "observed": seen,
        "implied": expected,
        "residual": seen - expected,
        "z": z,
        "p": p,
        "p_adjusted": holm(p, order, len(p)),
    }
    names = pd.Index(evidence.ladders.items)
    index = pd.MultiIndex([names, names], [first, second], names=["first", "second"])
    return pd.DataFrame(columns, index).iloc[order]


def _centred_scores(tables: Floats) -> tuple[Floats, Floats]:
    """Each item's scores less their mean, shaped to multiply the tables."""
    down, across = (np.arange(size)[:, None] for size in tables.shape[:2])
    total = tables.sum(axis=(0, 1))
    first = down - (down * tables.sum(axis=1)).sum(axis=0) / total
    return first[:, None], across - (across * tables.sum(axis=0)).sum(axis=0) / total


def _correlation(tables: Floats) -> Floats:
    x, y = _centred_scores(tables)
    xy, xx, yy = ((tables * product).sum(axis=(0, 1)) for product in (x * y, x * x, y * y))
    return xy / np.sqrt(xx * yy)


def _signed_root(observed: Floats, implied: Floats, squares: Floats) -> Floats:
    """Of the deviance from the table that has the observed margins and the implied odds ratios.

    Unlike a difference of correlations, this keeps near-normal tails when a cell is sparse.
    """
    products = np.multiply(*_centred_scores(observed))
    if observed.shape[:2] == (2, 2):
        fitted, rival = _with_implied_odds(observed, implied), observed
    else:
        fitted = _scaled(observed, implied)
        rival = _scaled(observed, fitted, products)
    fitted = np.maximum(fitted, _TINY)
    deviance = 2 * (rel_entr(observed, fitted) - rel_entr(observed, rival)).sum(axis=(0, 1))
    overall = squares.sum(axis=(0, 1)) / observed.sum(axis=(0, 1))
    # Weights that go with the answers inflate some cells' variances more than others'.
    leverage = fitted * products**2
    by_cell = np.average(ratio(squares, observed, overall), axis=(0, 1), weights=leverage)
    sign = np.sign(((observed - fitted) * products).sum(axis=(0, 1)))
    return sign * np.sqrt(np.maximum(deviance, 0) / np.maximum(overall, by_cell))


def _with_implied_odds(observed: Floats, implied: Floats) -> Floats:
    """What `_scaled` converges to on a 2 × 2 table."""
    (neither, second), (first, both) = observed
    odds = implied[0, 0] * implied[1, 1] / (implied[0, 1] * implied[1, 0])
    # Moving `shift` from the diagonal cells to the others keeps the margins: a quadratic.
    linear = neither + both + odds * (first + second)
    constant = neither * both - odds * first * second
    root = np.sqrt(np.maximum(linear**2 - 4 * (1 - odds) * constant, 0))
    shift = 2 * constant / (linear + root)
    return observed + shift * np.array([[-1, 1], [1, -1]])[..., None]


def _scaled(observed: Floats, start: Floats, products: Floats | None = None) -> Floats:
    """Scale to the observed margins; given the scores' `products`, to their covariance too."""
    table, margins = start.copy(), [observed.sum(axis, keepdims=True) for axis in (0, 1)]
    for _ in range(_SCALING_ROUNDS):
        checkpoint()
        if products is not None:
            excess = ((observed - table) * products).sum(axis=(0, 1))
            move = products * excess / (table * products**2).sum(axis=(0, 1))
            table *= np.exp(move / np.maximum(np.abs(move).max(axis=(0, 1)), 1))
        for axis, margin in enumerate(margins):
            table *= ratio(margin, table.sum(axis, keepdims=True), 0)
    return table

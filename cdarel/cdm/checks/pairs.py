"""Whether the model reproduces the association of each pair of items."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, rel_entr

from cdarel.cdm.checks.limits import Unavailable, check_arguments
from cdarel.cdm.checks.tables import PairTables
from cdarel.cdm.result import Fit
from cdarel.support.arithmetic import ratio
from cdarel.support.typing import Floats


def item_pairs(fit: Fit, *, effort: float = 1.0) -> pd.DataFrame:
    """Observed and implied correlations of the pairs that have one, the worst first.

    `z` compares the odds ratios, and `p_adjusted` is Holm's correction for the number of pairs.
    """
    check_arguments(fit, effort)
    return pair_residuals(PairTables(fit, effort))


def srmsr(fit: Fit, *, effort: float = 1.0) -> float:
    """The root mean square of observed minus implied correlations."""
    return root_mean_square(item_pairs(fit, effort=effort))


def root_mean_square(pairs: pd.DataFrame) -> float:
    """Pairs count by their examinees, or one that a handful answered would swamp the rest."""
    return float(np.sqrt(np.average(pairs["residual"] ** 2, weights=pairs["examinees"])))


def pair_residuals(tables: PairTables) -> pd.DataFrame:
    fit = tables.fit
    first, second = np.triu_indices(fit.n_items, 1)
    at = (
        ...,
        fit.calibration.layout.items.positions[first],
        fit.calibration.layout.items.positions[second],
    )
    observed = tables.observed[at]
    varied = (observed.sum(axis=0) > 0).all(axis=0) & (observed.sum(axis=1) > 0).all(axis=0)
    if not varied.any():
        raise Unavailable("No two items were answered together with both right and wrong answers.")
    observed, implied, squares = (
        table[at][..., varied] for table in (tables.observed, tables.implied, tables.squares)
    )
    z = _signed_root(observed, implied, squares)
    p = 2 * ndtr(-np.abs(z))
    order = np.argsort(-np.abs(z).round(9), kind="stable")
    holm = np.empty(len(p))
    holm[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    seen, expected = _correlation(observed), _correlation(implied)
    columns = {
        "examinees": np.rint(tables.effective[at][varied]).astype(int),
        "observed": seen,
        "implied": expected,
        "residual": seen - expected,
        "z": z,
        "p": p,
        "p_adjusted": np.minimum(holm, 1),
    }
    codes = [first[varied], second[varied]]
    index = pd.MultiIndex([fit.items.index] * 2, codes, names=["first", "second"])
    return pd.DataFrame(columns, index).iloc[order]


def _correlation(tables: Floats) -> Floats:
    margins = tables.sum(axis=0).prod(axis=0) * tables.sum(axis=1).prod(axis=0)
    return (tables[0, 0] * tables[1, 1] - tables[0, 1] * tables[1, 0]) / np.sqrt(margins)


def _signed_root(observed: Floats, implied: Floats, squares: Floats) -> Floats:
    """Of the deviance from the table that has the observed margins and the implied odds ratio.

    Unlike a difference of correlations, this keeps near-normal tails when a cell is sparse.
    """
    (neither, second), (first, both) = observed
    odds = implied[0, 0] * implied[1, 1] / (implied[0, 1] * implied[1, 0])
    # Moving `shift` from the diagonal cells to the others keeps the margins: a quadratic.
    linear = neither + both + odds * (first + second)
    constant = neither * both - odds * first * second
    root = np.sqrt(np.maximum(linear**2 - 4 * (1 - odds) * constant, 0))
    shift = 2 * constant / (linear + root)
    fitted = np.maximum(observed + shift * np.array([[-1, 1], [1, -1]])[..., None], 1e-12)
    deviance = 2 * rel_entr(observed, fitted).sum(axis=(0, 1))
    overall = squares.sum(axis=(0, 1)) / observed.sum(axis=(0, 1))
    # Weights that go with the answers inflate some cells' variances more than others'.
    by_cell = np.average(ratio(squares, observed, overall), axis=(0, 1), weights=1 / fitted)
    return np.sign(shift) * np.sqrt(np.maximum(deviance, 0) / np.maximum(overall, by_cell))

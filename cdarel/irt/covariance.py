"""The sampling covariance of marginal estimates, from the observed information."""

import numpy as np

from cdarel.engine.em import Estimate
from cdarel.engine.likelihood import chunks, posterior
from cdarel.engine.patterns import Patterns
from cdarel.irt.curve_kernels import GUESS, INTERCEPT, SLOPE
from cdarel.irt.curves import Curves
from cdarel.irt.model_kernels import MarginalModel
from cdarel.support.errors import CdarelError
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Floats

MOST_ITEMS = 2000
_NEGLIGIBLE_POSTERIOR = 1e-10
_ON_BOUND = 1e-6
_SINGULAR = 1e-9


def curve_covariances(
    model: MarginalModel, found: Estimate, patterns: Patterns, squared_weights: Floats | None
) -> Floats:
    """Items × 3 × 3. A parameter on its bound counts as fixed; one left undetermined is NaN.

    With sampling weights this is the sandwich estimate.
    """
    items = patterns.items
    if items > MOST_ITEMS:
        raise CdarelError(
            f"Standard errors are limited to {MOST_ITEMS:,} items, and this test has {items:,}. "
            "Fit the test in parts to get them."
        )
    kinds = 3 if model.upper[GUESS::3].any() else 2
    information, scatter = _information(model, found, patterns, squared_weights, kinds)
    room = np.minimum(found.parameters - model.lower, model.upper - found.parameters)
    moving = (room > _ON_BOUND).reshape(items, 3)[:, :kinds].T.ravel()
    # Which distinct parameter each entry is; a common slope merges all of the slopes.
    source = np.arange(kinds * items)
    if model.common_slope:
        source[items:] = items
    _, firsts, place = np.unique(source[moving], return_index=True, return_inverse=True)

    def merged(matrix: Floats) -> Floats:
        return np.add.reduceat(np.add.reduceat(matrix[np.ix_(moving, moving)], firsts), firsts, 1)

    covariance, undetermined = _invert(merged(information))
    if squared_weights is not None:
        covariance = covariance @ merged(scatter) @ covariance
    covariance[undetermined] = np.nan
    # The added last row and column of zeros serve the fixed parameters.
    covariance, places = np.pad(covariance, (0, 1)), np.full(3 * items, -1)
    places[np.flatnonzero(moving)] = place
    by_item = places.reshape(3, items).T
    return covariance[by_item[:, :, None], by_item[:, None, :]]


def _invert(information: Floats) -> tuple[Floats, np.ndarray]:
    """The inverse where there is curvature, and which parameters have a share in the rest."""
    scale = np.sqrt(np.maximum(abs(information.diagonal()), 1e-300))
    values, vectors = np.linalg.eigh(information / scale / scale[:, None])
    curved = values > _SINGULAR
    root = vectors[:, curved] / np.sqrt(values[curved]) / scale[:, None]
    return root @ root.T, (vectors[:, ~curved] ** 2).sum(axis=1) > 1e-4


def _information(
    model: MarginalModel, found: Estimate, patterns: Patterns,
    squared_weights: Floats | None, kinds: int,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Minus the Hessian, and the scatter of weighted scores; all intercepts first, then slopes.

    A pattern with likelihood L adds (L′/L)(L′/L)ᵀ − L″/L.
    """
    items, nodes, success = patterns.items, model.nodes, found.table.success
    curves = Curves(*found.parameters.reshape(-1, 3).T)
    rising, guess = curves.rising(nodes), curves.guess[:, None]
    # An answer x at a node scores (x − success) × lever.
    by_logit = rising / success
    levers = np.array([by_logit, by_logit * nodes, 1 / ((1 - guess) * success)])[:kinds]
    size = kinds * items
    information = np.zeros((size, size))
    scatter = np.zeros((size, size) if squared_weights is not None else 0)
    blocks = information.reshape(kinds, items, kinds, items)
    for rows in chunks(len(patterns.codes), max(size // 4, len(nodes))):
        some = patterns.rows(rows)
        answers, weights = some.answers(), posterior(some, found.table)
        right, given = (answers > 0).astype(float), (answers >= 0).astype(float)
        scores = np.hstack(
            [right * (weights @ g.T) - given * (weights @ (g * success).T) for g in levers]
        )
        information += (scores.T * some.weights) @ scores
        if squared_weights is not None:
            scatter += (scores.T * squared_weights[rows]) @ scores
        for node in range(len(nodes)):
            checkpoint(1)
            near = np.flatnonzero(weights[:, node] > _NEGLIGIBLE_POSTERIOR)
            if not len(near):
                continue
            residuals = right[near] - given[near] * success[:, node]
            residuals *= np.sqrt(some.weights[near] * weights[near, node])[:, None]
            between_items = residuals.T @ residuals
            np.fill_diagonal(between_items, 0)
            lever = levers[:, :, node]
            blocks -= lever[:, :, None, None] * (between_items[:, None, :] * lever)
    residuals = (found.counts.right * (1 - success) - found.counts.wrong * success) * by_logit
    bend, cross = residuals * (1 - 2 * rising), -residuals / (1 - guess)
    prior, luck = model.prior, np.maximum(curves.guess, 1e-12)
    on_guess = prior.lucky_guesses / luck**2 + prior.failed_guesses / (1 - luck) ** 2
    within_items = {
        (INTERCEPT, INTERCEPT): prior.intercept_precision - bend.sum(axis=1),
        (SLOPE, INTERCEPT): -bend @ nodes,
        (SLOPE, SLOPE): prior.slope_precision - bend @ nodes**2,
        (GUESS, INTERCEPT): -cross.sum(axis=1),
        (GUESS, SLOPE): -cross @ nodes,
        (GUESS, GUESS): on_guess,
    }
    each = np.arange(items)
    for (first, second), values in within_items.items():
        if first < kinds:
            blocks[first, each, second, each] += values
            blocks[second, each, first, each] = blocks[first, each, second, each]
    return information, scatter

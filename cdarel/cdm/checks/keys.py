"""Whether right answers to an item go with doing well on the others.

A monotone fit can only flatten a mis-keyed item, so the evidence comes from the answers.
"""

import numpy as np
from scipy.special import ndtri

from cdarel.cdm.checks.parameters import maximum_of
from cdarel.cdm.checks.rows import rows_of
from cdarel.cdm.result import Fit
from cdarel.engine.likelihood import posterior
from cdarel.support.arithmetic import ratio
from cdarel.support.typing import Flags, Floats

_LEVEL = 0.01
_MOST_ANSWERS = 1e7
_MOST_PRODUCTS = 1e10


def key_evidence(fit: Fit) -> tuple[Floats, Flags]:
    """By item: its correlation with the score on the rest, and whether it looks mis-keyed.

    That score can mislead if attributes are unrelated, and the model's view of mastery if the
    bad item has bent the fit. So one must speak clearly against the key, and neither for it.
    """
    correlations, z = _correlate(_sums(fit))
    critical = -ndtri(_LEVEL / (2 * fit.n_items))
    return correlations[0], (z.min(axis=0) < -critical) & (z.max(axis=0) < critical)


def _sums(fit: Fit) -> Floats:
    """Power of the predictor × (weights, their squares) × answer × predictor × item."""
    layout, table, counts = (
        fit.calibration.layout,
        fit.calibration.table,
        maximum_of(fit).estimate.counts,
    )
    right, wrong = counts.right.sum(axis=1), counts.wrong.sum(axis=1)
    proportions = ratio(right, right + wrong, 0)
    masks = layout.cell_masks[layout.cell_by_class]
    progress = (np.bitwise_count(masks) / np.bitwise_count(layout.needs)[:, None]).T
    success = table.success[:, : layout.classes].T
    # Dividing an answer's likelihood out of the posterior leaves what the other answers say.
    undo = [np.hstack([progress / chance, 1 / chance]) for chance in (1 - success, success)]
    most = min(_MOST_ANSWERS, _MOST_PRODUCTS / layout.classes) / fit.n_items
    sums = np.zeros((3, 2, 2, 2, fit.n_items))
    for piece in rows_of(fit).thinned(most).pieces(max(2 * fit.n_items, layout.classes // 8)):
        answers = piece.patterns.answers()
        by_class = posterior(piece.patterns, table)[:, : layout.classes]
        excess = (answers - proportions) * (answers >= 0)
        others = np.maximum((answers >= 0).sum(axis=1, keepdims=True) - 1, 1)
        rest = (excess.sum(axis=1, keepdims=True) - excess) / others
        weights = np.stack([piece.weights, piece.squares])
        for answer in (0, 1):
            mastery = np.divide(*np.hsplit(by_class @ undo[answer], 2))
            given = (answers == answer).astype(float)
            sums[0, :, answer] += (weights @ given)[:, None]
            for which, predictor in enumerate((rest, mastery)):
                values = given * predictor
                sums[1, :, answer, which] += weights @ values
                sums[2, :, answer, which] += weights @ (values * predictor)
    return sums


def _correlate(sums: Floats) -> tuple[Floats, Floats]:
    """Predictor × item: correlations, and their z under the weights."""
    (count, squared_count), (first, squared_first), (second, squared_second) = sums
    total = count.sum(axis=0)
    mean, share = ratio(first.sum(axis=0), total, 0), ratio(count[1], total, 0)
    deviation = np.stack([-share, 1 - share])
    covariance = (deviation * first).sum(axis=0)
    spread = second.sum(axis=0) - total * mean**2
    varied = spread > 1e-12 * total
    noise = deviation**2 * (squared_second - 2 * mean * squared_first + mean**2 * squared_count)
    correlations = ratio(covariance, np.sqrt(varied * spread * total * share * (1 - share)))
    return correlations, ratio(covariance, np.sqrt(varied * np.abs(noise.sum(axis=0))), 0)

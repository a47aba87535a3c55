"""Whether right answers to an item go with doing well on the others.

A monotone fit can only flatten a mis-keyed item, and a free one turns sound items over in a small
sample, so the evidence comes from the answers.
"""

from collections.abc import Iterable
from statistics import NormalDist

import numpy as np

from cdarel.classical.rows import Rows
from cdarel.engine.likelihood import ClassTable, posterior
from cdarel.support.arithmetic import ratio
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Flags, Floats, Integers

_MOST_ANSWERS = 1e7
_MOST_PRODUCTS = 1e10

# Pieces of the rows, their answers, and by item the standing that the other answers imply.
Standings = Iterable[tuple[Rows, Integers, Floats]]


def key_evidence(standings: Standings, proportions: Floats, level: float) -> tuple[Floats, Flags]:
    """By item: its correlation with the score on the rest, and whether it looks mis-keyed.

    That score can mislead if attributes are unrelated, and the model's view of an examinee if the
    bad item has bent the fit. So one must speak clearly against the key, and neither for it.

    proportions: by item, of right answers.
    level: the chance of flagging any item when none goes against the others.
    """
    correlations, z = _correlate(_sums(standings, proportions))
    critical = -NormalDist().inv_cdf(level / z.size)
    return correlations[0], (z.min(axis=0) < -critical) & (z.max(axis=0) < critical)


def standings_on_the_rest(rows: Rows, table: ClassTable, standing: Floats) -> Standings:
    """`standing` is classes × items (or × 1): how much of what the item needs each class has."""
    classes, items = len(standing), rows.patterns.items
    success = table.success[:, :classes].T
    # Dividing an answer's likelihood out of the posterior leaves what the other answers say.
    undo = [np.hstack([standing / chance, 1 / chance]) for chance in (1 - success, success)]
    most = min(_MOST_ANSWERS, _MOST_PRODUCTS / classes) / items
    for piece in rows.thinned(most).pieces(max(2 * items, classes // 8)):
        checkpoint()
        answers, by_class = piece.patterns.answers(), posterior(piece.patterns, table)[:, :classes]
        if_wrong, if_right = (np.divide(*np.hsplit(by_class @ each, 2)) for each in undo)
        yield piece, answers, np.where(answers == 1, if_right, if_wrong)


def _sums(standings: Standings, proportions: Floats) -> Floats:
    """Power of the predictor × (weights, their squares) × answer × predictor × item."""
    sums = np.zeros((3, 2, 2, 2, len(proportions)))
    for piece, answers, modelled in standings:
        excess = (answers - proportions) * (answers >= 0)
        others = np.maximum((answers >= 0).sum(axis=1, keepdims=True) - 1, 1)
        rest = (excess.sum(axis=1, keepdims=True) - excess) / others
        weights = np.stack([piece.weights, piece.squares])
        for answer in (0, 1):
            given = (answers == answer).astype(float)
            sums[0, :, answer] += (weights @ given)[:, None]
            for which, predictor in enumerate((rest, modelled)):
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

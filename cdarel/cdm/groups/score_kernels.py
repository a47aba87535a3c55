"""Each examinee's scores: the slopes of their log-likelihood along the items' chances."""

import numpy as np

from cdarel.engine.jit import kernel
from cdarel.support.typing import Floats, Integers


@kernel
def to_scores(
    rows: Floats, answers: Integers, cell_starts: Integers, means: Floats, roots: Floats,
    weights: Floats,
) -> Floats:  # fmt: skip
    """Turn the posterior of each cell, then of each attribute, into `roots` × its score, in place.

    Examinees run along the last axis, and `means` are the cells' chances and the attributes' rates.
    Returns each cell's sum of squared scores as the model expects it, given each examinee's other
    answers: plain, and under the further `weights`.
    """
    count, cells = rows.shape[1], cell_starts[-1]
    expected, odds = np.empty((2, cells)), np.empty(count)
    for item in range(len(answers)):
        given = answers[item]
        for i in range(count):
            odds[i] = -1.0
        for cell in range(cell_starts[item], cell_starts[item + 1]):
            row, right, wrong = rows[cell], 1 / means[cell], 1 / (1 - means[cell])
            for i in range(count):
                odds[i] += row[i] * (right if given[i] > 0 else wrong)
        for i in range(count):
            odds[i] = 1 / max(odds[i], 1e-12)  # on the answer that was given
        for cell in range(cell_starts[item], cell_starts[item + 1]):
            row, chance, plain, weighted = rows[cell], means[cell], 0.0, 0.0
            for i in range(count):
                score = row[i] * roots[i] * (given[i] - chance if given[i] >= 0 else 0.0)
                row[i] = score
                plain += score * score * odds[i]
                weighted += score * score * odds[i] * weights[i]
            expected[0, cell], expected[1, cell] = plain, weighted
    for attribute in range(cells, len(rows)):
        row, rate = rows[attribute], means[attribute]
        for i in range(count):
            row[i] = (row[i] - rate) * roots[i]
    return expected

"""Each examinee's scores: the slopes of their log-likelihood along the items' chances."""

import numpy as np

from cdarel.engine.jit import kernel
from cdarel.support.typing import Floats, Integers


@kernel
def to_scores(
    cells: Floats, answers: Integers, cell_starts: Integers, chances: Floats, weights: Floats
) -> Floats:
    """Turn each row's posterior of the cells into its scores for their logits, in place.

    Returns the sums of the squared scores that the model expects, given each row's other answers,
    under each row of `weights`.
    """
    expected, odds = np.zeros((len(weights), len(chances))), np.empty((2, len(chances)))
    for cell in range(len(chances)):
        odds[0, cell], odds[1, cell] = 1 / (1 - chances[cell]), 1 / chances[cell]
    for i in range(len(answers)):
        row = cells[i]
        for item in range(answers.shape[1]):
            first, last, answer = cell_starts[item], cell_starts[item + 1], answers[i, item]
            if answer < 0:
                for cell in range(first, last):
                    row[cell] = 0.0
                continue
            surprise = 0.0  # one over the chance of the answer, given the others
            for cell in range(first, last):
                surprise += row[cell] * odds[answer, cell]
            odds_on = 1 / max(surprise - 1, 1e-12)
            for cell in range(first, last):
                row[cell] *= answer - chances[cell]
                for kind in range(len(weights)):
                    expected[kind, cell] += weights[kind, i] * row[cell] ** 2 * odds_on
    return expected

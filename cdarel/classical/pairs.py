"""The 2 × 2 table of every pair of items, and Cronbach's α from those tables."""

import numpy as np

from cdarel.engine.likelihood import chunks
from cdarel.engine.patterns import Patterns
from cdarel.support.arithmetic import ratio
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Floats


def count_pairs(patterns: Patterns) -> Floats:
    """First answer × second answer × first item × second item: sums of weights."""
    items, complete, total = patterns.items, patterns.radix == 2, patterns.weights.sum()
    size = items if complete else 2 * items
    products = np.zeros((size, size))
    for rows in chunks(len(patterns.codes), 4 * min(size, 256)):
        checkpoint()
        answers = patterns.rows(rows).answers()
        marks = answers if complete else np.hstack([answers == 0, answers == 1])
        marks = marks * np.sqrt(patterns.weights[rows])[:, None]
        products += marks.T @ marks
    if not complete:
        return products.reshape(2, items, 2, items).transpose(0, 2, 1, 3)
    first_only = products.diagonal()[:, None] - products
    neither = total - first_only - products.diagonal()
    tables = np.array([[neither, first_only.T], [first_only, products]])
    # Subtraction leaves dust in a cell that is empty.
    return np.where(tables > 1e-12 * total, tables, 0)


def cronbach_alpha(patterns: Patterns, lengths: Floats) -> float:
    """The examinees' mean α, each on a test as long as theirs: `lengths`, by pattern.

    Variances and covariances are pooled over the items and pairs that were really answered.
    """
    tables = count_pairs(patterns)
    shared = tables.sum(axis=(0, 1))
    answered = shared.diagonal()
    rate = ratio(tables[1, 1].diagonal(), answered, 0)
    deviations = np.array([-rate, 1 - rate])
    products = np.einsum("abjk,aj,bk->jk", tables, deviations, deviations)
    # Measuring each item from its own mean costs degrees of freedom: one, on complete answers.
    part = ratio(shared, answered, 0)
    freedom = shared - part - part.T + part * part.T
    variance = ratio(products.trace(), freedom.trace())
    covariance = ratio(products.sum() - products.trace(), freedom.sum() - freedom.trace())
    alphas = ratio(lengths * covariance, variance + (lengths - 1) * covariance)
    return float(np.average(alphas, weights=patterns.weights))

"""What can be read from the answers without a model, and from residuals given one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdarel.engine.likelihood import chunks
from cdarel.engine.patterns import Patterns
from cdarel.support.arithmetic import ratio
from cdarel.support.typing import Floats, Integers


class Pairs(NamedTuple):
    """Items × items: weighted counts among the examinees who answered both."""

    answered: Floats
    first_right: Floats  # the row's item
    both_right: Floats


def item_index(items: Sequence[str]) -> pd.Index:
    return pd.Index(items, name="item")


def mean_and_variance(values: Floats, weights: Floats) -> tuple[float, float]:
    """The variance divides by N − 1, where N is the sum of the weights."""
    mean = float(np.average(values, weights=weights))
    return mean, float(ratio(weights @ (values - mean) ** 2, weights.sum() - 1))


def count_pairs(patterns: Patterns) -> Pairs:
    sums = np.zeros((3, patterns.items, patterns.items))
    for rows in chunks(len(patterns.codes), patterns.items):
        answers, weights = patterns.rows(rows).answers(), patterns.weights[rows]
        right, given = (answers > 0).astype(float), (answers >= 0).astype(float)
        weighted = right.T * weights
        sums += (given.T * weights) @ given, weighted @ given, weighted @ right
    return Pairs(*sums)


def cronbach_alpha(pairs: Pairs) -> float:
    """From pairwise covariances; pairs that nobody shared are taken to be like the others."""
    rates = ratio(pairs.first_right, pairs.answered)
    covariances = ratio(pairs.both_right, pairs.answered) - rates * rates.T
    variances = covariances.diagonal()[pairs.answered.diagonal() > 0]
    shared = (pairs.answered > 0) & ~np.eye(len(rates), dtype=bool)
    between = ratio(covariances[shared].sum(), shared.sum())
    items = len(variances)
    return float(ratio(items * between, variances.mean() + (items - 1) * between))


def count_by_group(answers: Integers, weights: Floats, group_of: Integers) -> tuple[Floats, Floats]:
    """Items × groups: the weighted right answers, and the wrong ones."""
    groups = int(group_of.max()) + 1
    right, wrong = (
        np.array([np.bincount(group_of, weights * (item == value), groups) for item in answers.T])
        for value in (1, 0)
    )
    return right.astype(float, copy=False), wrong.astype(float, copy=False)


def tidy_points(
    items: Sequence[str], right: Floats, wrong: Floats, least: float, **columns: np.ndarray
) -> pd.DataFrame:
    """A row for each item and group of more than `least` examinees, from items × groups."""
    item, group = (right + wrong > least).nonzero()
    examinees = (right + wrong)[item, group]
    return pd.DataFrame(
        {
            "item": np.array(items, object)[item],
            **{name: np.broadcast_to(v, right.shape)[item, group] for name, v in columns.items()},
            "examinees": examinees,
            "proportion": right[item, group] / examinees,
        }
    )


def mean_squares(items: Sequence[str], right: Floats, wrong: Floats, p: Floats) -> pd.DataFrame:
    """Infit and outfit from items × groups: counts and the model's P(correct)."""
    squares, variance, count = right * (1 - p) ** 2 + wrong * p**2, p * (1 - p), right + wrong
    infit = ratio(squares.sum(axis=1), (count * variance).sum(axis=1))
    outfit = ratio((squares / variance).sum(axis=1), count.sum(axis=1))
    return pd.DataFrame({"infit": infit, "outfit": outfit}, item_index(items))

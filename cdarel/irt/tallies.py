"""What can be read from the answers without a model, and from residuals given one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cdarel.support.arithmetic import ratio
from cdarel.support.typing import Floats, Integers


def item_index(items: Sequence[str]) -> pd.Index:
    return pd.Index(items, name="item")


def mean_and_variance(values: Floats, weights: Floats) -> tuple[float, float]:
    """The variance divides by N − 1, where N is the sum of the weights."""
    mean = float(np.average(values, weights=weights))
    return mean, float(ratio(weights @ (values - mean) ** 2, weights.sum() - 1))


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

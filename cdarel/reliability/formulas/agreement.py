"""Statistics of a square table of shares, truth × report or report × report, over ordered values.

The last two axes are the table's, and any before them are kept. NaN marks an undefined statistic.
"""

import numpy as np

from cdarel.support.arithmetic import ratio
from cdarel.support.typing import Floats

# Below this share a value has no examinees to be right or wrong about.
_EMPTY = 1e-7


def _distances(tables: Floats, scale: Floats | None = None) -> Floats:
    values = np.arange(tables.shape[-1]) if scale is None else scale
    return np.abs(values[:, None] - values)


def within(tables: Floats, distance: int = 0) -> Floats:
    """The share on which the two agree, or differ by no more than `distance`."""
    return np.minimum((tables * (_distances(tables) <= distance)).sum(axis=(-2, -1)), 1)


def kappa(tables: Floats, scale: Floats | None = None) -> Floats:
    """Cohen's κ; given the values' `scale`, a disagreement counts by its squared distance."""
    penalties = _distances(tables) > 0 if scale is None else _distances(tables, scale) ** 2
    by_chance = tables.sum(axis=-1)[..., :, None] * tables.sum(axis=-2)[..., None, :]
    observed, expected = ((each * penalties).sum(axis=(-2, -1)) for each in (tables, by_chance))
    return 1 - ratio(observed, expected * (expected > _EMPTY))


def accuracy_by_truth(tables: Floats) -> Floats:
    return _given_truth(tables, _distances(tables) == 0)


def error_by_truth(tables: Floats, scale: Floats) -> Floats:
    """The root mean square distance of the report from each true value."""
    return np.sqrt(_given_truth(tables, _distances(tables, scale) ** 2))


def _given_truth(tables: Floats, scores: Floats) -> Floats:
    shares = tables.sum(axis=-1)
    return ratio((tables * scores).sum(axis=-1), shares * (shares > _EMPTY))

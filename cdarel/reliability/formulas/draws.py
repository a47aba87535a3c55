"""Guo and Zhang's (2018) bootstrap indices, as reconstructed in docs/methods.md.

Only the counts of the draws matter, so the cost does not grow with their number. Examinees with
the same probabilities pool their draws and are taken in sorted order, so that a seeded value
does not depend on the order of rows or columns.
"""

from collections.abc import Callable

import numpy as np

from cdarel.engine.likelihood import chunks
from cdarel.reliability.formulas.indices import agreement, varying
from cdarel.support.errors import check_count
from cdarel.support.parallel import generator
from cdarel.support.typing import Floats, Integers

DEFAULT_DRAWS = 30_000
MOST_DRAWS = 10**12
# With this many draws in all, the Monte Carlo error is below 0.00002 and the limit is returned.
_AS_GOOD_AS_THE_LIMIT = 10**9
_ATTRIBUTE_STREAM, _PROFILE_STREAM = 100, 101


def check_draws(draws: int | None) -> int | None:
    return None if draws is None else check_count("draws", draws, 2, MOST_DRAWS)


def needs_draws(draws: int | None, examinees: float) -> bool:
    return draws is not None and draws * examinees < _AS_GOOD_AS_THE_LIMIT


def _pool(
    keys: Floats, weights: Floats, examinees: Floats, draws: int
) -> tuple[Integers, Floats, Integers]:
    """A row for each distinct key, with its share of the weight and its number of draws."""
    keys = keys.round(11)
    order = keys.argsort()
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    pooled_weights, pooled = (np.add.reduceat(a[order], starts) for a in (weights, examinees))
    return order[starts], pooled_weights / weights.sum(), pooled.astype(np.int64) * draws


def attribute_draws(
    mastery: Floats, weights: Floats, examinees: Floats, draws: int, seed: int
) -> tuple[Floats, Floats]:
    """ARC and ARM by attribute; a row stands for `examinees` of them."""
    means = np.empty((4, mastery.shape[1]))
    for k, column in enumerate(mastery.T):
        rows, shares, tries = _pool(column, weights, examinees, draws)
        m = column[rows].round(11)
        drawn = generator(seed, _ATTRIBUTE_STREAM).binomial(tries, m) / tries
        means[:, k] = (shares * np.array([m, m * m, drawn, m * drawn])).sum(axis=1)
    rate, square, drawn_rate, product = means
    variance, covariance = square - varying(rate) ** 2, product - rate * drawn_rate
    spread = np.sqrt(np.maximum(variance, 1e-14) * varying(drawn_rate) * (1 - drawn_rate))
    return np.clip(covariance / spread, -1, 1), agreement(product, rate, drawn_rate)


def profile_draws(
    posterior_of: Callable[[Integers], Floats],
    profiles: int,
    consistency: Floats,
    weights: Floats,
    examinees: Floats,
    draws: int,
    seed: int,
) -> tuple[float, float]:
    """The chance that two different draws agree, and PRM. `consistency` is each row's Σ W²."""
    rows, shares, tries = _pool(consistency, weights, examinees, draws)
    rng, same, prm = generator(seed, _PROFILE_STREAM), 0.0, 0.0
    for part in chunks(len(rows), profiles):
        # Likeliest first: the draws then run out early.
        chances = -np.sort(-posterior_of(rows[part]), axis=1)
        chances /= chances.sum(axis=1, keepdims=True)
        counts, n = rng.multinomial(tries[part], chances).astype(float), tries[part] * 1.0
        same += (shares[part] * (np.einsum("ic,ic->i", counts, counts) - n) / (n * (n - 1))).sum()
        prm += (shares[part] * np.einsum("ic,ic->i", counts, chances) / n).sum()
    return same, prm

"""Whether the chains have run long enough, and whether they agree."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cdarel.cdm.flexible.state_kernels import GENERAL_ROW
from cdarel.support.typing import Floats

# Chains stop when the part of the Monte Carlo error that longer ones could remove is this small; or
# this over the root of the sample's size; or this share of the posterior's spread.
_SMALL_ERROR, _ERROR_OF_ONE, _SMALL_SHARE = 0.0035, 0.08, 0.1
# They disagree if their means' spread passes both this and the spread of their own draws.
_DISAGREEMENT = 0.02


class Mixing(NamedTuple):
    examinees: int  # that the chains saw
    error: float  # the Monte Carlo error of a mastery rate, or of the share diagnosed rightly
    precise: bool
    agreed: bool


def mixing_of(latents: Sequence[Sequence[Floats]], weights: Floats) -> Mixing:
    """From the examinees' skills in each draw of each chain."""
    chains = _monitored(latents, weights)
    values = chains.reshape(-1, chains.shape[-1])
    halves = values.reshape(2 * len(chains), -1, values.shape[1]).mean(axis=1)
    # Eight half chains can agree by luck, so the draws' autocorrelation gives a second opinion.
    variance = values.var(axis=0, ddof=1)
    steps = (np.diff(chains, axis=1) ** 2).mean(axis=(0, 1))
    by_steps = variance * (4 * variance / (steps + 1e-12) - 1) / len(values)
    error = max(_spread(halves.var(axis=0, ddof=1) / len(halves)), _spread(by_steps))
    # A drift that all chains share shows that they have not yet arrived.
    error = max(error, _spread((halves[::2] - halves[1::2]).mean(axis=0) ** 2 / 4))
    between = _spread(chains.mean(axis=1).var(axis=0, ddof=1))
    within = _spread(chains.var(axis=1, ddof=1).mean(axis=0))
    allowed = max(_SMALL_ERROR, _ERROR_OF_ONE / weights.sum() ** 0.5, _SMALL_SHARE * within)
    precise = error**2 - within**2 / len(values) <= allowed**2
    examinees, agreed = int(np.count_nonzero(weights)), between <= max(_DISAGREEMENT, within)
    return Mixing(examinees, error, precise, agreed)


def _monitored(latents: Sequence[Sequence[Floats]], weights: Floats) -> Floats:
    """Chains × draws × (each skill's rate, then the share who have their usual profile)."""
    held = np.array([[latent[:GENERAL_ROW] > 0 for latent in chain] for chain in latents])
    usual = (held == (held.mean(axis=(0, 1)) > 0.5)).all(axis=2, keepdims=True)
    flags = np.concatenate([held, usual], axis=2)
    return np.einsum("cdki,i->cdk", flags, weights) / weights.sum()


def _spread(variances: Floats) -> float:
    """The skills' on average, or the profile's if that is more."""
    return float(np.sqrt(max(variances[:-1].mean(), variances[-1])))

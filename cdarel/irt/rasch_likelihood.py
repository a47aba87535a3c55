"""The joint and the conditional likelihood of the Rasch model, and their maximum."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cdarel.engine.likelihood import chunks
from cdarel.irt.ability_kernels import solve_abilities
from cdarel.irt.curves import Curves, logistic
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Flags, Floats, Integers

_TOL = 1e-8
_MAX_ITER = 500
_LONGEST_STEP = 2.0


class ScoreGroups(NamedTuple):
    """Examinees who answered the same items and got the same score, neither zero nor perfect."""

    answers: Integers  # groups × items: one member's, which serve to estimate the ability
    weights: Floats
    item_totals: Floats  # weighted right answers


class Solution(NamedTuple):
    difficulties: Floats
    abilities: Floats  # by group: maximum likelihood at these difficulties
    errors: Floats
    expected: Floats  # groups × items: P(correct) given the ability or the score; 0 if not asked
    loglik: float


def maximise(groups: ScoreGroups, conditional: bool) -> tuple[Solution, bool]:
    """Newton's method on the difficulties, which average 0. Also tells whether it converged."""
    asked = groups.weights @ (groups.answers >= 0)
    start = np.log(asked / groups.item_totals - 1)
    best = _evaluate(groups, start - start.mean(), np.zeros(len(groups.weights)), conditional)
    for _ in range(_MAX_ITER):
        checkpoint(1)
        gradient = groups.weights @ best.expected - groups.item_totals
        # Adding a constant fixes the origin, on which the likelihood is silent.
        curvature = _profile_information(groups, best.expected, conditional)
        step = np.linalg.solve(curvature + curvature.diagonal().mean() / len(asked), gradient)
        if (longest := abs(step).max()) < _TOL:
            return best, True
        step *= min(1, _LONGEST_STEP / longest)
        for _ in range(30):
            trial = _evaluate(groups, best.difficulties + step, best.abilities, conditional)
            if trial.loglik >= best.loglik - 1e-12 * abs(best.loglik):
                break
            step /= 2
        best = trial
    return best, False


def information(groups: ScoreGroups, found: Solution, conditional: bool) -> Floats:
    """Items × items: minus the Hessian, with the abilities conditioned or profiled out."""
    if not conditional:
        return _profile_information(groups, found.expected, False)
    together = np.zeros((len(found.difficulties),) * 2)
    for rows, terms, shares in _score_spectra(groups, found.abilities, found.difficulties):
        scaled = terms * (groups.weights[rows] / terms.real.sum(axis=0))
        for term, share in zip(scaled, shares, strict=True):
            together += ((share.T * term) @ share).real
    np.fill_diagonal(together, groups.weights @ found.expected)
    return together - (found.expected.T * groups.weights) @ found.expected


def _chances(given: Flags, abilities: Floats, difficulties: Floats) -> Floats:
    return logistic(abilities[:, None] - difficulties) * given


def _evaluate(
    groups: ScoreGroups, difficulties: Floats, start: Floats, conditional: bool
) -> Solution:
    abilities, errors, items = start.copy(), np.empty(len(start)), len(difficulties)
    curves = Curves(-difficulties, np.ones(items), np.zeros(items))
    solve_abilities(groups.answers, curves, 0.0, False, abilities, errors)
    expected = _chances(groups.answers >= 0, abilities, difficulties)
    by_group = abilities * (groups.answers > 0).sum(axis=1) + np.log1p(-expected).sum(axis=1)
    if conditional:
        for rows, terms, shares in _score_spectra(groups, abilities, difficulties):
            score_chance = terms.real.sum(axis=0)
            expected[rows] = np.einsum("fg,fgj->gj", terms / score_chance, shares).real
            by_group[rows] -= np.log(score_chance)
    loglik = groups.weights @ by_group - groups.item_totals @ difficulties
    return Solution(difficulties, abilities, errors, expected, float(loglik))


def _score_spectra(
    groups: ScoreGroups, abilities: Floats, difficulties: Floats
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """The chance of each group's score as a Fourier sum, a slice of groups at a time.

    The real parts of `terms` (frequencies × groups) add up to that chance. Multiplying the terms
    by an item's `shares` (frequencies × groups × items) requires it to be right as well. Any
    ability gives the same conditional chances. At the likeliest one nothing overflows, as the
    usual symmetric functions would on a long test.
    """
    given, scores = groups.answers >= 0, (groups.answers > 0).sum(axis=1)
    # The sum confuses scores `period` apart: either impossible, or ten standard deviations off.
    # An odd period avoids the frequency at which a factor can vanish.
    longest = int(given.sum(axis=1).max())
    period = min(longest, int(5 * np.sqrt(longest)) + 5) | 1
    angles = 2 * np.pi / period * np.arange(period // 2 + 1)
    turns = np.exp(1j * angles)[:, None, None]
    # Each frequency but 0 stands for its mirror image too.
    mirrored = np.where(angles > 0, 2, 1)[:, None] / period
    for rows in chunks(len(scores), 16 * len(angles) * len(difficulties)):
        chances = _chances(given[rows], abilities[rows], difficulties)
        shares = chances * turns
        factors = shares + (1 - chances)
        shares /= factors
        phases = np.exp(-1j * angles[:, None] * scores[rows])
        yield rows, mirrored * phases * factors.prod(axis=2), shares


def _profile_information(groups: ScoreGroups, expected: Floats, conditional: bool) -> Floats:
    """Exact for the joint likelihood; close enough to steer by for the conditional one."""
    variances = expected * (1 - expected)
    totals, weights = variances.sum(axis=1), groups.weights
    if conditional:
        # Holding the score fixed has already shrunk the variances by this factor.
        weights = weights / (1 - (variances**2).sum(axis=1) / totals**2)
    return np.diag(weights @ variances) - (variances.T * (weights / totals)) @ variances

"""The penalised 1PL on a log of answers: logit = ability − (level + deviation of the item).

The parameters are the abilities, then the deviations, then the level, which is not penalised.
"""

from typing import NamedTuple

import numpy as np

from cdarel.engine.anderson import MAPPED, OVERSHOOT, POINT, Search, accept, propose
from cdarel.engine.jit import kernel, subkernel
from cdarel.engine.linear import assign
from cdarel.irt.curve_kernels import SAFE_MOVE
from cdarel.support.typing import Floats, Integers

# Chances are multiplied up to this small before a logarithm is taken.
_SMALL_PRODUCT = 1e-150
_MOST_LOGIT = 150.0


class Problem(NamedTuple):
    learners: Integers  # by answer: the position of its ability among the parameters
    items: Integers  # by answer: the position of its deviation
    correct: Integers
    n_learners: int
    l1: float
    l2: float


@kernel
def gather(problem: Problem, parameters: Floats, side: Integers, sums: Floats) -> float:
    """Sum residuals and variances by the learners or the items; return the log-likelihood."""
    odds = np.empty(len(parameters))
    for i in range(len(parameters)):
        logit = parameters[i] if i < problem.n_learners else -parameters[i] - parameters[-1]
        odds[i] = np.exp(min(max(logit, -_MOST_LOGIT), _MOST_LOGIT))
        sums[i, 0] = sums[i, 1] = 0.0
    loglik, product = 0.0, 1.0
    for answer in range(len(side)):
        own = odds[problem.learners[answer]] * odds[problem.items[answer]]
        miss, right = 1 / (1 + own), problem.correct[answer]
        sums[side[answer], 0] += right - own * miss
        sums[side[answer], 1] += own * miss * miss
        product *= (right * own + (1 - right)) * miss
        if product < _SMALL_PRODUCT:
            loglik, product = loglik + np.log(product), 1.0
    return loglik + np.log(product)


@subkernel
def _step(at: float, gradient: float, curvature: float, l1: float, l2: float) -> float:
    """The peak of the penalised quadratic, or as far towards it as is sure to climb."""
    target = curvature * at + gradient
    peak = np.sign(target) * max(abs(target) - l1, 0.0) / (curvature + l2 + 1e-300)
    return min(max(peak, at - SAFE_MOVE), at + SAFE_MOVE)


@subkernel
def _recentre(values: Floats, l1: float, l2: float) -> float:
    """Subtract the amount that leaves the least penalty, and return it."""
    total = reach = 0.0
    for value in values:
        total += value
        reach = max(reach, abs(value))
    shift, low, high = 0.0 if l1 else total / len(values), -reach, reach
    for _ in range(50 if l1 else 0):
        signs = ties = 0
        for value in values:
            signs += (value > shift) - np.int64(value < shift)
            ties += value == shift
        pull = l2 * (total - len(values) * shift) + l1 * signs
        if abs(pull) <= l1 * ties:
            break
        low, high = (shift, high) if pull > 0 else (low, shift)
        shift = (low + high) / 2
    for i in range(len(values)):
        values[i] -= shift
    return shift


@kernel
def advance(problem: Problem, search: Search, tol: float) -> bool:
    """Improve the abilities, the deviations and the level in turn. True once nothing moves."""
    point, mapped = search.vectors[POINT], search.vectors[MAPPED]
    split, last, l1, l2 = problem.n_learners, len(point) - 1, problem.l1, problem.l2
    sums = np.empty((len(point), 2))
    objective = gather(problem, point, problem.learners, sums)
    for i in range(last):
        objective -= l1 * abs(point[i]) + l2 * point[i] ** 2 / 2
    # The likelihood does not feel these two shifts, so steps alone would be slow to make them.
    assign(mapped, point)
    mapped[last] += _recentre(mapped[split:last], l1, l2) - _recentre(mapped[:split], l1, l2)
    for i in range(split):
        mapped[i] = _step(mapped[i], sums[i, 0], sums[i, 1], l1, l2)
    gather(problem, mapped, problem.items, sums)
    for i in range(split, last):
        mapped[i] = _step(mapped[i], -sums[i, 0], sums[i, 1], l1, l2)
    if l1:
        # Values held at 0 can block both shifts, so the level needs a step of its own.
        gather(problem, mapped, problem.items, sums)
        residual = variance = 0.0
        for i in range(split, last):
            residual, variance = residual + sums[i, 0], variance + sums[i, 1]
        mapped[last] = _step(mapped[last], -residual, variance, 0.0, 0.0)
    change = 0.0
    for i in range(len(point)):
        change = max(change, abs(mapped[i] - point[i]))
    converged = accept(search, objective, OVERSHOOT) and change < tol
    propose(search, not converged, OVERSHOOT)
    return converged

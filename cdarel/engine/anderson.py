"""Anderson acceleration of EM, safeguarded so that the objective never falls."""

from typing import NamedTuple

import numpy as np

from cdarel.engine.jit import nonallocating, subkernel
from cdarel.engine.linear import assign, dot, solve_positive
from cdarel.support.typing import Floats, Integers

MEMORY = 10
# Plain steps at the start, which settle on the same hill that plain EM would climb.
_WARM_UP = 3
_RIDGE = 1e-6
# A jump may go this much further along what is left of the EM step, which always falls short.
# Where maxima are many, that often changes which one it reaches.
OVERSHOOT = 0.5
# A jump keeps this much of the distance to a bound, since EM is slow to leave a bound again.
_MARGIN = 0.3

# Rows of Search.vectors.
POINT, MAPPED, ACCEPTED, _RESIDUAL, LOWER, UPPER = range(6)
# Entries of Search.counters.
STEPS, _STORED, JUMPED = range(3)


class Search(NamedTuple):
    """POINT is being evaluated, MAPPED is its EM image, ACCEPTED the last good point's image."""

    vectors: Floats
    residual_changes: Floats  # MEMORY × parameters, a ring
    image_changes: Floats  # with the overshoot
    gram: Floats  # inner products of the residual changes
    counters: Integers
    objective: Floats  # at the last good point; then room for the same without the log prior


def start_search(start: Floats, lower: Floats, upper: Floats) -> Search:
    vectors = np.empty((6, len(start)))
    vectors[POINT], vectors[LOWER], vectors[UPPER] = start, lower, upper
    changes = np.empty((2, MEMORY, len(start)))
    gram, counters = np.empty((MEMORY, MEMORY)), np.zeros(3, np.int64)
    return Search(vectors, changes[0], changes[1], gram, counters, np.array([-np.inf, -np.inf]))


@nonallocating
def _lost_ground(search: Search, objective: float) -> bool:
    """Whether POINT is worse than the last good point.

    Without an objective, EM's steps stand in for its gradient, and the trapezoid rule adds them up
    along the jump.
    """
    if not np.isnan(search.objective[0]):
        best = search.objective[0]
        return not objective >= best - 1e-12 * abs(best)
    vectors = search.vectors
    gain = 0.0
    for i in range(vectors.shape[1]):
        old_step = vectors[_RESIDUAL, i]
        new_step = vectors[MAPPED, i] - vectors[POINT, i]
        jump = vectors[POINT, i] - (vectors[ACCEPTED, i] - old_step)
        gain += (old_step + new_step) * jump
    return not gain >= 0


@nonallocating
def accept(search: Search, objective: float, overshoot: float) -> bool:
    """Record the step from POINT to MAPPED, unless POINT was a jump that lost ground."""
    vectors, counters = search.vectors, search.counters
    counters[STEPS] += 1
    if counters[JUMPED] and _lost_ground(search, objective):
        counters[_STORED] = 0
        return False
    search.objective[0] = objective
    slot = counters[_STORED] % MEMORY
    residual_change, image_change = search.residual_changes[slot], search.image_changes[slot]
    point, mapped = vectors[POINT], vectors[MAPPED]
    accepted, residual = vectors[ACCEPTED], vectors[_RESIDUAL]
    if counters[STEPS] > 1:
        for i in range(len(point)):
            residual_change[i] = mapped[i] - point[i] - residual[i]
            image_change[i] = mapped[i] - accepted[i] + overshoot * residual_change[i]
        counters[_STORED] += 1
        for other in range(min(counters[_STORED], MEMORY)):
            product = dot(residual_change, search.residual_changes[other])
            search.gram[slot, other] = search.gram[other, slot] = product
    for i in range(len(point)):
        residual[i] = mapped[i] - point[i]
        accepted[i] = mapped[i]
    return True


@subkernel
def propose(search: Search, accelerate: bool, overshoot: float) -> None:
    """Set POINT to the plain EM image, or to a jump beyond it."""
    vectors, counters = search.vectors, search.counters
    point, accepted, residual = vectors[POINT], vectors[ACCEPTED], vectors[_RESIDUAL]
    stored = min(counters[_STORED], MEMORY)
    counters[JUMPED] = accelerate and stored > 0 and counters[STEPS] > _WARM_UP
    if not counters[JUMPED]:
        assign(point, accepted)
        return
    system, mixture = np.empty((stored, stored)), np.empty(stored)
    for row in range(stored):
        for column in range(row + 1):
            system[row, column] = search.gram[row, column]
        system[row, row] *= 1 + _RIDGE
        mixture[row] = dot(search.residual_changes[row], residual)
    solve_positive(system, mixture)
    for i in range(len(point)):
        point[i] = overshoot * residual[i]
    for row in range(stored):
        change = search.image_changes[row]
        for i in range(len(point)):
            point[i] -= mixture[row] * change[i]
    # A jump against the EM direction heads for a saddle, so go the other way.
    sign = 1.0 if dot(point, residual) + dot(residual, residual) >= 0 else -1.0
    lower, upper = vectors[LOWER], vectors[UPPER]
    for i in range(len(point)):
        room_below, room_above = accepted[i] - lower[i], upper[i] - accepted[i]
        jump = min(max(sign * point[i], (_MARGIN - 1) * room_below), (1 - _MARGIN) * room_above)
        point[i] = accepted[i] + jump

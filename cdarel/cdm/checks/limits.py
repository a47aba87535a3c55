"""When a check gives up. Costs are counted and not timed, so every machine agrees."""

import math

from cdarel.support.errors import CdarelError, check_between

# A few seconds of matrix products, in multiplications and additions.
_MOST_WORK = 2e11
_MOST_CELLS = 1.3e7
_MOST_EFFORT = 100
# Larger arrays could exhaust the memory, so no effort allows them.
_MOST_MEMORY_EFFORT = 30
# Passing one number through a handful of NumPy operations costs about this much of that work.
ELEMENTWISE = 400


class Unavailable(CdarelError):
    """Raised by a check that is undefined for this fit, or too costly.

    Example:
        >>> import cdarel
        >>> from cdarel.cdm.checks import Unavailable, m2
        >>> try:
        ...     m2(cdarel.fit(*cdarel.datasets.ecpe()), effort=1e-9)
        ... except Unavailable as reason:
        ...     print(reason)
        Comparing the pairs of 28 items would take too much time or memory...
    """


def check_effort(effort: object) -> float:
    effort = check_between("effort", effort, 0, math.inf)
    if effort > _MOST_EFFORT:
        raise CdarelError(f"effort is {effort:g}, and the limit is {_MOST_EFFORT}.")
    return effort


def check_cost(task: str, effort: float, work: float, cells: float = 0) -> None:
    """Give up unless the work, and the cells of the largest array, are within the limits."""
    needed = max(work / _MOST_WORK, cells / _MOST_CELLS)
    possible = needed <= _MOST_EFFORT and cells <= _MOST_MEMORY_EFFORT * _MOST_CELLS
    if needed > effort or not possible:
        offer = f" Pass effort={math.ceil(needed)} to allow it." * possible
        raise Unavailable(f"{task} would take too much time or memory.{offer}")

"""What a check accepts, and when it gives up. Costs are counted, so every machine agrees."""

import math

from cdarel.cdm.result import Fit
from cdarel.support.errors import CdarelError, check_between

# A few seconds of matrix products, in multiplications and additions.
_MOST_WORK = 2e11
_MOST_CELLS = 1.3e7
# More effort than this could exhaust the memory, so no message suggests it.
_MOST_OFFERED = 30
# Passing one number through a handful of NumPy operations costs about this much of that work.
ELEMENTWISE = 400
_LEAST_EXAMINEES_PER_CLASS = 2


class Unavailable(CdarelError):
    """A check that is undefined for this fit, or too costly."""


def check_arguments(fit: object, effort: float = 1.0) -> None:
    if not isinstance(fit, Fit):
        raise CdarelError(
            f"Expected the result of cdarel.fit, not {type(fit).__name__}. Standard errors and "
            "checks need the answers, which a saved model does not hold: fit the data again."
        )
    check_between("effort", effort, 0, math.inf)


def check_cost(task: str, effort: float, work: float, cells: float = 0) -> None:
    """Give up unless the work, and the cells of the largest array, are within the limits."""
    needed = max(work / _MOST_WORK, cells / _MOST_CELLS)
    if needed > effort:
        offer = f" Pass effort={math.ceil(needed)} to allow it." * (needed <= _MOST_OFFERED)
        raise Unavailable(f"{task} would take too much time or memory.{offer}")


def refuse_overfit(task: str, fit: Fit) -> None:
    """Large-sample theory fails where the free structure has a share for every other examinee."""
    classes = fit.calibration.layout.classes
    free = fit.calibration.settings.structure == "free"
    if free and fit.n_examinees < _LEAST_EXAMINEES_PER_CLASS * classes:
        raise Unavailable(
            f"{task} would mislead: {fit.n_examinees:,} examinees are too few for {classes:,} "
            "free profile probabilities. Use a higher-order structure, a hierarchy or fewer "
            "attributes."
        )

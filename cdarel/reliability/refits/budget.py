"""How many refits an assessment runs by default, and on how many examinees.

Costs are counted and never timed, so every machine runs the same refits. docs/methods.md gives the
reason for each figure.
"""

from typing import NamedTuple

import numpy as np

from cdarel.cdm.data import Data
from cdarel.cdm.result import Fit

_MOST_RESAMPLES, _LEAST_RESAMPLES = 48, 16
# Beyond these, a resample is smaller than the sample and its spread is scaled down to match.
_ENOUGH_EXAMINEES, _ENOUGH_PER_PARAMETER = 4000, 20
# The simulated examinees, over all sittings, that leave a Monte Carlo error near 0.003.
_RETESTED_EXAMINEES = 48_000
_MOST_RETESTS, _LEAST_RETESTS = 200, 4
# In examinees × items × columns of the table, for all the refits of one set.
_MOST_CELLS = 4 * 10**9


class Budget(NamedTuple):
    resamples: int
    resample_size: int
    retests: int

    @staticmethod
    def exactly(replicates: int, data: Data) -> "Budget":
        return Budget(replicates, data.size, replicates)

    @staticmethod
    def enough(fit: Fit, data: Data) -> "Budget":
        size = data.size
        # A part of the sample would leave too little of a small group, and clusters go whole.
        if not (data.groups or data.clusters or data.replicates):
            size = min(size, max(_ENOUGH_EXAMINEES, _ENOUGH_PER_PARAMETER * fit.n_parameters))
        affordable = _MOST_CELLS // (fit.calibration.layout.steps * fit.calibration.classifier.work)
        resamples = np.clip(affordable // size, _LEAST_RESAMPLES, _MOST_RESAMPLES)
        retests = min(affordable // 2, _RETESTED_EXAMINEES) // data.size
        return Budget(int(resamples), size, int(np.clip(retests, _LEAST_RETESTS, _MOST_RETESTS)))

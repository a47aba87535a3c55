"""How many refits an assessment runs by default, and on how many examinees.

Costs are counted and never timed, so every machine runs the same refits. docs/methods.md gives the
reason for each figure.
"""

from typing import NamedTuple

import numpy as np

from cdarel.cdm.data import Data
from cdarel.cdm.result import Fit

# For a cheap model and for a costly one: the resamples, and the simulated examinees over all
# sittings, which leave a Monte Carlo error near 0.004 and 0.005.
_RESAMPLES, _RETESTED_EXAMINEES = (24, 16), (32_000, 16_000)
# In examinees × items × columns of the table, for one resample.
_COSTLY = 2 * 10**6
# Beyond these, a resample is smaller than the sample and its spread is scaled down to match.
_ENOUGH_EXAMINEES, _ENOUGH_PER_PARAMETER = 4000, 20
_MOST_RETESTS, _LEAST_RETESTS = 200, 4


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
        calibration = fit.calibration
        sampled = calibration.rule_chances is not None
        costly = sampled or size * calibration.layout.steps * calibration.classifier.work > _COSTLY
        retests = np.clip(_RETESTED_EXAMINEES[costly] // data.size, _LEAST_RETESTS, _MOST_RETESTS)
        return Budget(_RESAMPLES[costly], size, int(retests))

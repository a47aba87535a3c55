"""How many refits an assessment runs by default, and on how many examinees.

Costs are counted and never timed, so every machine runs the same refits. docs/methods.md gives the
reason for each figure.
"""

from typing import NamedTuple

from cdarel.cdm.data import Data
from cdarel.cdm.result import Fit

# For a cheap model and for a costly one: the resamples, and the simulated examinees over all
# sittings, which leave a Monte Carlo error near 0.004 and 0.005.
_RESAMPLES, _RETESTED_EXAMINEES = (24, 16), (32_000, 16_000)
# In examinees × items × columns of the table, for one resample, and for all retests.
_COSTLY, _MOST_CELLS = 2 * 10**6, 2 * 10**9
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
        cells = calibration.layout.steps * calibration.classifier.work
        costly = size * cells > _COSTLY
        retests = min(_RETESTED_EXAMINEES[costly], _MOST_CELLS // cells) // data.size
        return Budget(_RESAMPLES[costly], size, min(max(retests, _LEAST_RETESTS), _MOST_RETESTS))

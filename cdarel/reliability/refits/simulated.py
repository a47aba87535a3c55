"""Refits to simulated examinees, which give `retest_refit`.

Refits come in cohorts. A cohort's examinees sit the test several times, with a new calibration
each time.
"""

from typing import NamedTuple

import numpy as np

from cdarel.cdm.classifier import Rule
from cdarel.cdm.cohort import Roster
from cdarel.cdm.result import Fit
from cdarel.reliability.refits.population import population_of
from cdarel.reliability.refits.retesting import real_agreement
from cdarel.support.errors import CdarelError
from cdarel.support.parallel import generator
from cdarel.support.typing import Floats

MOST_SIMULATED_ANSWERS = 10**8
# More sittings of fewer cohorts would leave a larger Monte Carlo error for the same refits.
_COHORT_SITTINGS = 4
_STREAM = 300


class CohortResult(NamedTuple):
    agreement: Floats  # by attribute, then for the pattern
    unconverged: int


def check_refittable(fit: Fit) -> None:
    if fit.n_examinees * fit.n_items > MOST_SIMULATED_ANSWERS:
        raise CdarelError(
            f"Refits are limited to {MOST_SIMULATED_ANSWERS:,} answers, and {fit.n_examinees:,} "
            f"examinees × {fit.n_items:,} items are more. Set replicates to 0: with so many "
            "examinees the plain estimates are precise."
        )


def cohort_sizes(refits: int) -> list[int]:
    """At least four cohorts where possible, since their spread gives the Monte Carlo error."""
    count = max(-(-refits // _COHORT_SITTINGS), min(4, refits // 2))
    return [refits // count + (i < refits % count) for i in range(count)]


class Simulator:
    def __init__(self, fit: Fit, rule: Rule, seed: int) -> None:
        self.fit, self.rule, self.seed = fit, rule, seed
        self.population, self.roster = population_of(fit), Roster.of(fit.data)

    def __call__(self, number: int, sittings: int) -> CohortResult:
        rng, start = generator(self.seed, _STREAM, number), self.fit.calibration
        cohort, decisions, unconverged = self.population.cohort(self.roster, rng), [], 0
        for _ in range(sittings):
            sitting = cohort.administer(rng)
            calibration = self.fit.recipe.calibrate(sitting, start, threads=1)
            unconverged += not calibration.estimation.converged
            decisions.append(calibration.classifier.diagnose(sitting, self.rule))
        return CohortResult(real_agreement(start.layout.space, cohort, decisions), unconverged)


def retest_refit(results: list[CohortResult]) -> tuple[Floats, Floats]:
    """The estimate and its Monte Carlo standard error."""
    values = np.array([result.agreement for result in results])
    if len(values) == 1:
        return values[0], np.full(values.shape[1], np.nan)
    return values.mean(0), values.std(0, ddof=1) / np.sqrt(len(values))

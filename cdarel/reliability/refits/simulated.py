"""Refits to simulated examinees: they give `retest_refit` and the adjusted indices.

Refits come in cohorts. A cohort's examinees sit the test several times, with a new calibration
each time, and each calibration is also tried on new examinees whose profiles are known.
"""

from typing import NamedTuple

import numpy as np

from cdarel.cdm.classifier import Classifier, Rule
from cdarel.cdm.cohort import Roster
from cdarel.cdm.result import Fit
from cdarel.reliability.formulas.indices import headline
from cdarel.reliability.formulas.moments import Moments, stack, tally_patterns
from cdarel.reliability.refits.population import population_of
from cdarel.reliability.refits.retesting import real_accuracy, real_agreement
from cdarel.support.errors import CdarelError
from cdarel.support.parallel import generator
from cdarel.support.typing import Floats

MOST_SIMULATED_ANSWERS = 10**8
_COHORT_SITTINGS = 8
_NEWCOMERS_PER_EXAMINEE = 3
_LEAST_NEWCOMERS = 3000
_STREAM = 300


class CohortResult(NamedTuple):
    """The last axis runs over the attributes, then the pattern."""

    agreement: Floats
    own: list[Moments]  # what each refit claims for itself
    real: list[Floats]  # its (accuracy, retest) on the newcomers
    unconverged: int


def check_refittable(fit: Fit) -> None:
    if fit.n_examinees * fit.n_items > MOST_SIMULATED_ANSWERS:
        raise CdarelError(
            f"Refits are limited to {MOST_SIMULATED_ANSWERS:,} answers, and {fit.n_examinees:,} "
            f"examinees × {fit.n_items:,} items are more. Set replicates to 0: with so many "
            "examinees the plain estimates are precise."
        )


def cohort_sizes(replicates: int) -> list[int]:
    """At least two cohorts where possible, since their spread gives the Monte Carlo error."""
    count = max(-(-replicates // _COHORT_SITTINGS), min(2, replicates // 2))
    return [replicates // count + (i < replicates % count) for i in range(count)]


class Simulator:
    def __init__(self, fit: Fit, rule: Rule, seed: int, adjust: bool) -> None:
        self.fit, self.rule, self.seed, self.adjust = fit, rule, seed, adjust
        self.population, self.roster = population_of(fit), Roster.of(fit.data)
        self.space = fit.calibration.layout.space
        self.newcomers = max(_NEWCOMERS_PER_EXAMINEE * fit.n_examinees, _LEAST_NEWCOMERS)

    def __call__(self, number: int, sittings: int) -> CohortResult:
        rng = generator(self.seed, _STREAM, number)
        cohort = self.population.cohort(self.roster, rng)
        decisions, own, classifiers, unconverged = [], [], [], 0
        for _ in range(sittings):
            sitting = cohort.administer(rng)
            calibration = self.fit.recipe.calibrate(sitting, threads=1)
            unconverged += not calibration.estimation.converged
            if self.adjust:
                found = tally_patterns(calibration.classifier, sitting.patterns, self.rule)
                decisions.append(found.decisions[sitting.row_of])
                own.append(found.moments)
                classifiers.append(calibration.classifier)
            else:
                decisions.append(calibration.classifier.diagnose(sitting, self.rule))
        real = self._try_on_newcomers(classifiers, rng) if self.adjust else []
        return CohortResult(real_agreement(self.space, cohort, decisions), own, real, unconverged)

    def adjustment(
        self, results: list[CohortResult], resampled_variance: Floats
    ) -> tuple[Floats, Floats]:
        """The optimism of (accuracy, retest), and the variance of what is left of the error."""
        own = headline(stack([moments for result in results for moments in result.own]))
        real = np.array([values for result in results for values in result.real])
        optimism, level, own_variance = (own - real).mean(0), real.mean(0), own.var(0, ddof=1)
        # Newcomers are a finite sample, whose noise is no part of the index's error.
        noise = level * (1 - level) / self.newcomers
        variance = np.maximum((own - real).var(0, ddof=1) - noise, own_variance / 2)
        # A lucky sample also makes the population look cleaner and its optimism smaller, in
        # proportion to the share of errors that the plain index hides.
        hidden = np.clip(optimism / np.maximum(1 - level, 1e-9), 0, 1)
        # Simulated examinees are independent and fit the model; resamples show what else varies.
        unexplained = resampled_variance - own_variance
        return optimism, np.maximum(variance * (1 + hidden), variance + unexplained)

    def _try_on_newcomers(
        self, classifiers: list[Classifier], rng: np.random.Generator
    ) -> list[Floats]:
        cohort = self.population.cohort(Roster.drawn(self.fit.data, self.newcomers, rng), rng)
        sittings, real = [cohort.administer(rng), cohort.administer(rng)], []
        for classifier in classifiers:
            decisions = [classifier.diagnose(sitting, self.rule) for sitting in sittings]
            accuracy = real_accuracy(self.space, cohort, decisions[0])
            real.append(np.array([accuracy, real_agreement(self.space, cohort, decisions)]))
        return real


def retest_refit(results: list[CohortResult]) -> tuple[Floats, Floats]:
    """The estimate and its Monte Carlo standard error."""
    values = np.array([result.agreement for result in results])
    if len(values) == 1:
        return values[0], np.full(values.shape[1], np.nan)
    return values.mean(0), values.std(0, ddof=1) / np.sqrt(len(values))

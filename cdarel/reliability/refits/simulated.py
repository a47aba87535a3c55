"""Refits to simulated examinees: they give `retest_refit` and the adjusted indices.

Refits come in cohorts. A cohort's examinees sit the test several times, with a new calibration
each time, and each calibration is also tried on new examinees whose profiles are known.
"""

from typing import NamedTuple

import numpy as np

from cdarel.cdm.classifier import Classifier, Rule
from cdarel.cdm.result import Fit
from cdarel.engine.draw import draw_classes
from cdarel.reliability.formulas.indices import headline
from cdarel.reliability.formulas.moments import Moments, stack, tally_patterns
from cdarel.reliability.refits.population import population_of
from cdarel.reliability.refits.retesting import Administration, Cohort
from cdarel.reliability.refits.units import SamplingUnits
from cdarel.support.errors import CdarelError
from cdarel.support.parallel import generator
from cdarel.support.typing import Floats, Integers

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
    def __init__(self, fit: Fit, units: SamplingUnits, rule: Rule, seed: int, adjust: bool) -> None:
        self.fit, self.rule, self.seed, self.adjust = fit, rule, seed, adjust
        self.population = population_of(fit)
        self.success = self.population.cells[fit.layout.cell_by_class]
        self.weights = units.weights.repeat(units.counts)
        self.newcomers = max(_NEWCOMERS_PER_EXAMINEE * fit.n_examinees, _LEAST_NEWCOMERS)
        self.like = None
        if fit.patterns.radix == 3:
            self.like = np.asfortranarray(
                fit.patterns.answers()[units.patterns.repeat(units.counts)]
            )

    def __call__(self, number: int, sittings: int) -> CohortResult:
        rng = generator(self.seed, _STREAM, number)
        cohort = self._cohort(self.weights, self.like, rng)
        decisions, own, classifiers, unconverged = [], [], [], 0
        for _ in range(sittings):
            sitting = cohort.administer(rng)
            classifier, converged = sitting.refit(self.fit.estimator)
            unconverged += not converged
            if self.adjust:
                found = tally_patterns(classifier, sitting.patterns, self.rule)
                decisions.append(found.decisions[sitting.row_of])
                own.append(found.moments)
                classifiers.append(classifier)
            else:
                decisions.append(sitting.decisions(classifier, self.rule))
        real = self._try_on_newcomers(classifiers, rng) if self.adjust else []
        return CohortResult(cohort.agreement(decisions), own, real, unconverged)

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

    def _cohort(self, weights: Floats, like: Integers | None, rng: np.random.Generator) -> Cohort:
        layout = self.fit.layout
        drawn = draw_classes(self.population.profile_shares, len(weights), rng)
        columns, profiles = layout.class_of[drawn], layout.profiles[drawn]
        return Cohort(self.success, columns, profiles, weights, len(layout.attributes), like)

    def _try_on_newcomers(
        self, classifiers: list[Classifier], rng: np.random.Generator
    ) -> list[Floats]:
        like = None
        if self.like is not None:
            like = self.like.T.take(draw_classes(self.weights, self.newcomers, rng), axis=1).T
        cohort = self._cohort(np.ones(self.newcomers), like, rng)
        sittings: list[Administration] = [cohort.administer(rng), cohort.administer(rng)]
        real = []
        for classifier in classifiers:
            decisions = [sitting.decisions(classifier, self.rule) for sitting in sittings]
            real.append(np.array([cohort.accuracy(decisions[0]), cohort.agreement(decisions)]))
        return real


def retest_refit(results: list[CohortResult]) -> tuple[Floats, Floats]:
    """The estimate and its Monte Carlo standard error."""
    values = np.array([result.agreement for result in results])
    if len(values) == 1:
        return values[0], np.full(values.shape[1], np.nan)
    return values.mean(0), values.std(0, ddof=1) / np.sqrt(len(values))

"""Refits to resampled examinees: they give the intervals and Kreitchmann's accuracy."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cdarel.cdm.classifier import Classifier, Rule
from cdarel.cdm.result import Fit, classifier_of
from cdarel.engine.em import Estimate
from cdarel.engine.sample import take_sample
from cdarel.reliability.custom import CustomIndices, custom_values
from cdarel.reliability.formulas.indices import Values
from cdarel.reliability.formulas.moments import Moments, posteriors_of, stack, tally, tally_patterns
from cdarel.reliability.refits.units import SamplingUnits
from cdarel.support.parallel import generator
from cdarel.support.typing import Integers

_RESAMPLE_STREAM, _CUSTOM_STREAM = 200, 201


class Resample(NamedTuple):
    own: Moments  # of the refit, on its resample
    kept: Moments  # of the original examinees and decisions, under the refit's posterior
    groups: Moments | None
    custom: Values
    converged: bool


@dataclass(frozen=True, eq=False)
class Resampler:
    fit: Fit
    units: SamplingUnits
    rule: Rule
    decisions: Integers  # the fit's, by pattern
    custom: CustomIndices
    seed: int

    def __call__(self, number: int) -> Resample:
        fit = self.fit
        counts = self.units.resample(generator(self.seed, _RESAMPLE_STREAM, number))
        patterns = fit.patterns.weighted(self.units.pattern_weights(counts))
        estimates = fit.estimator.run(patterns, threads=1)
        classifier = classifier_of(fit.estimator, estimates[0])
        no_ties = np.zeros_like(self.decisions)
        kept = tally(posteriors_of(classifier, fit.patterns), self.decisions, no_ties)
        custom = Values({}, {})
        if self.custom:
            custom = custom_values(
                self.custom,
                self._as_fit(counts, estimates),
                lambda: generator(self.seed, _CUSTOM_STREAM, number),
            )
        return Resample(
            tally_patterns(classifier, patterns, self.rule).moments,
            kept.moments,
            self.by_group(counts, estimates[0], classifier),
            custom,
            estimates[0].converged,
        )

    def by_group(
        self, counts: Integers, calibrated: Estimate, pooled: Classifier
    ) -> Moments | None:
        """The diagnoses that everyone is given, judged under each group's own profile shares."""
        if self.units.groups is None:
            return None
        estimator, found = self.fit.estimator, []
        for group in range(self.units.groups.max() + 1):
            patterns = self.fit.patterns.weighted(self.units.pattern_weights(counts, group))
            if len(patterns.codes):
                own = classifier_of(estimator, estimator.run_shares(patterns, calibrated))
                decided = pooled.decide(patterns, self.rule)
                found.append(tally(posteriors_of(own, patterns), *decided).moments)
            else:
                found.append(Moments.unknown(pooled.classes.attributes))
        return stack(found)

    def _as_fit(self, counts: Integers, estimates: list[Estimate]) -> Fit:
        """With a row per drawn examinee, since a user's index may know nothing of frequencies."""
        fit, data = self.fit, self.fit.responses
        rows = np.arange(len(data.values))[fit.sample.rows][self.units.rows].repeat(counts)
        drawn = replace(
            data,
            values=data.values[rows],
            examinees=data.examinees[rows],
            weights=None if data.weights is None else data.weights[rows],
            frequencies=None,
            extra=None if data.extra is None else data.extra.iloc[rows],
        )
        sample = take_sample(drawn.values, drawn.weights, None)
        return Fit(fit.estimator, estimates, drawn, sample, sample.pack(fit.layout.item_order))

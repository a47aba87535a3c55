"""Refits to resampled examinees: they give the intervals and Kreitchmann's accuracy."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classifier import Rule
from cdarel.cdm.data import Data
from cdarel.cdm.result import Fit
from cdarel.reliability.custom import CustomIndices, custom_values
from cdarel.reliability.formulas.indices import Values
from cdarel.reliability.formulas.moments import Moments, posteriors_of, tally, tally_patterns
from cdarel.reliability.refits.groups import moments_by_group
from cdarel.support.parallel import generator
from cdarel.support.typing import Integers

_RESAMPLE_STREAM, _CUSTOM_STREAM = 200, 201


class Resample(NamedTuple):
    own: Moments  # of the refit, on its resample
    kept: Moments  # of the original examinees and decisions, under the refit's posterior
    groups: Moments | None
    custom: Values
    converged: bool


def resample(data: Data, rng: np.random.Generator) -> Data:
    """Of examinees, or of whole clusters. No order of the rows changes it."""
    counts = data.sample.counts
    if data.clusters:
        count = len(data.clusters.names)
        picks = np.bincount(rng.integers(count, size=count), minlength=count)
        return data.recounted(counts * picks[data.clusters.codes])
    drawn = data.examinee_rows[rng.integers(data.size, size=data.size)]
    return data.recounted(np.bincount(drawn, minlength=len(counts)).astype(float))


@dataclass(frozen=True, eq=False)
class Resampler:
    fit: Fit
    data: Data  # the fit's, with groups and clusters
    rule: Rule
    decisions: Integers  # the fit's, by pattern
    custom: CustomIndices
    seed: int

    def __call__(self, number: int) -> Resample:
        data = resample(self.data, generator(self.seed, _RESAMPLE_STREAM, number))
        calibration = self.fit.recipe.calibrate(data, self.fit.calibration, threads=1)
        classifier, no_ties = calibration.classifier, np.zeros_like(self.decisions)
        kept = tally(posteriors_of(classifier, self.fit.data.patterns), self.decisions, no_ties)
        custom = Values({}, {})
        if self.custom:
            custom = custom_values(
                self.custom,
                self._as_fit(data, calibration),
                lambda: generator(self.seed, _CUSTOM_STREAM, number),
            )
        return Resample(
            tally_patterns(classifier, data.patterns, self.rule).moments,
            kept.moments,
            moments_by_group(data, calibration, self.rule) if data.groups else None,
            custom,
            calibration.estimation.converged,
        )

    def _as_fit(self, data: Data, calibration: Calibration) -> Fit:
        """With a row per drawn examinee, since a user's index may know nothing of frequencies."""
        read = data.responses
        rows = np.arange(len(read.values))[data.sample.rows][data.examinee_rows]
        drawn = replace(
            read,
            values=read.values[rows],
            examinees=read.examinees[rows],
            weights=None if read.weights is None else read.weights[rows],
            frequencies=None,
            extra=None if read.extra is None else read.extra.iloc[rows],
        )
        return Fit(self.fit.recipe, Data.of(drawn, data.ladders, data.items), calibration)

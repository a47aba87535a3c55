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
from cdarel.reliability.formulas.moments import Moments, Tally, retried, tally_data
from cdarel.reliability.refits.groups import moments_by_group
from cdarel.support.parallel import generator
from cdarel.support.typing import Flags

_RESAMPLE_STREAM, _CUSTOM_STREAM, _PART_STREAM = 200, 201, 202


class Resample(NamedTuple):
    own: Moments  # of the refit, on its resample
    kept: Moments | None  # of the original examinees and decisions, under the refit's posterior
    groups: Moments | None
    custom: Values
    converged: bool


def resample(data: Data, rng: np.random.Generator, size: int | None = None) -> Data:
    """Of `size` examinees, by default as many as there are, or of whole clusters."""
    counts = data.sample.counts
    if data.clusters:
        count = len(data.clusters.names)
        picks = np.bincount(rng.integers(count, size=count), minlength=count)
        return data.recounted(counts * picks[data.clusters.codes])
    drawn = data.examinee_rows[rng.integers(data.size, size=size or data.size)]
    return data.recounted(np.bincount(drawn, minlength=len(counts)).astype(float))


def replicate(data: Data, seed: int, number: int, size: int | None = None) -> Data:
    """Under the survey's own replicate weights, if there are any, and else a resample."""
    if data.replicates:
        return data.replicated(number)
    return resample(data, generator(seed, _RESAMPLE_STREAM, number), size)


def tally_part(fit: Fit, data: Data, rule: Rule, seed: int, size: int) -> Tally:
    """The fit's diagnoses of so many random examinees."""
    part = resample(data, generator(seed, _PART_STREAM), size)
    return tally_data(fit.calibration.classifier, part, rule)


@dataclass(frozen=True, eq=False)
class Resampler:
    fit: Fit
    data: Data  # the fit's, with groups and clusters
    size: int
    rule: Rule
    kept: Tally | None  # diagnoses to try under each refit
    custom: CustomIndices
    seed: int
    free: Flags | None = None  # with groups: the items on which each has its own chances

    def __call__(self, number: int) -> Resample:
        data = replicate(self.data, self.seed, number, self.size)
        calibration = self.fit.recipe.calibrate(data, self.fit.calibration, threads=1)
        classifier = calibration.classifier
        kept = retried(self.kept, classifier) if self.kept else None
        custom = Values({}, {})
        if self.custom:
            custom = custom_values(
                self.custom,
                self._as_fit(data, calibration),
                lambda: generator(self.seed, _CUSTOM_STREAM, number),
            )
        return Resample(
            tally_data(classifier, data, self.rule, refit=True).moments,
            kept,
            None
            if self.free is None
            else moments_by_group(data, calibration, self.rule, self.free),
            custom,
            calibration.estimation.converged,
        )

    def _as_fit(self, data: Data, calibration: Calibration) -> Fit:
        """With a row per drawn examinee, since a user's index may know nothing of frequencies."""
        read, weights = data.responses, data.sample.weights
        rows = np.arange(len(read.values))[data.sample.rows][data.examinee_rows]
        drawn = replace(
            read,
            values=read.values[rows],
            examinees=read.examinees[rows],
            weights=None if weights is None else weights[data.examinee_rows],
            frequencies=None,
            extra=None if read.extra is None else read.extra.iloc[rows],
        )
        return Fit(self.fit.recipe, Data.of(drawn, data.ladders, data.items), calibration)

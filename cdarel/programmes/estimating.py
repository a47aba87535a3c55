"""Fits two sittings, and finds the intervals of what they show."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.programmes.changes import diagnose, plain_values, population_values
from cdarel.programmes.joint import Joint, fit_joint, permitted_pairs
from cdarel.programmes.judging import judge_transitions
from cdarel.programmes.matching import ORDINALS
from cdarel.programmes.sittings import Sittings
from cdarel.reliability.formulas.indices import Values
from cdarel.reliability.refits.intervals import Intervals, Spread
from cdarel.reliability.refits.judge import posterior_for
from cdarel.reliability.refits.resampled import replicate
from cdarel.support.parallel import counting_steps, in_threads, with_progress
from cdarel.support.typing import Flags, Floats

# The rates settle long before the shares of single pairs of profiles do, so a resample stops
# early. A survey's replicates move the estimates less, and need the fit's own tolerance.
_RESAMPLE_TOLERANCE = 2e-4
# Resamples × examinees × pairs of profiles, in about ten seconds. Student's t allows for fewer.
_MOST_WORK, _LEAST_RESAMPLES = 3 * 10**9, 30
_EXAMINEES_PER_PAIR = 2


@dataclass(frozen=True, eq=False)
class Analysis:
    sittings: Sittings
    base: Calibration  # of both sittings' answers pooled
    forgetting: bool
    replicates: int
    seed: int
    jobs: int
    progress: bool

    @cached_property
    def permitted(self) -> Flags:
        return permitted_pairs(self.base.layout.space, self.forgetting)

    @property
    def crowded(self) -> bool:
        """Whether the maximum would be biased, having a share for nearly every examinee."""
        return _EXAMINEES_PER_PAIR * self.permitted.sum() > self.sittings.paired.effective_size

    @cached_property
    def maximum(self) -> Joint:
        with counting_steps("Fitting", "iterations", self.progress):
            return self._fit(steady=False)

    @cached_property
    def joint(self) -> Joint:
        """What the rates and transitions are read from."""
        return self._fit(steady=True) if self.crowded else self.maximum

    def _fit(self, steady: bool) -> Joint:
        shares = self.base.shares + 0.1 / len(self.base.shares)
        start, sittings = np.outer(shares, shares) * self.permitted, self.sittings
        weights, stopping = sittings.paired.patterns.weights, self.base.settings.stopping
        return fit_joint(self.base, sittings, weights, start / start.sum(), stopping, steady)

    @cached_property
    def scoring(self) -> Joint:
        """What examinees are diagnosed with."""
        return self._steadied(self.joint)

    def _steadied(self, joint: Joint) -> Joint:
        return joint if self.crowded else joint.steadied(self.sittings.paired.effective_size)

    @cached_property
    def calibration(self) -> Calibration:
        first, second = self.joint.shares.sum(axis=1), self.joint.shares.sum(axis=0)
        return replace(
            self.base,
            classifier=self.joint.items.with_profile_shares((first + second) / 2),
            group_shares=dict(zip(ORDINALS, (first, second), strict=True)),
            answer_counts=self.sittings.stacked.answer_counts(),
        )

    def doubts(self) -> list[str]:
        """That the estimate is the one that was sought."""
        late = "The joint fit did not converge, so its figures are provisional. Raise max_iter."
        return [*self.base.estimation.notices, *[late] * (not self.joint.converged)]

    def estimates(self) -> tuple[Values, Intervals]:
        values = self._values(self.joint, self.sittings.paired.patterns.weights)
        if not self.replicates:
            return values, Intervals()
        intervals = Intervals.around(values, self._margins(), cut=False)
        tops = np.array(self.joint.space.levels)
        for ends in (intervals.lower, intervals.upper):
            for level, top in zip(ends, (tops, tops.sum()), strict=True):
                for name, own in level.items():
                    most = top if name in ("before", "after", "gain") else 1
                    level[name] = own.clip(-most if name in ("gain", "kappa") else 0, most)
        with counting_steps("Judging", "sweeps", self.progress):
            posterior = posterior_for(
                self.base, self.sittings.stacked, self.replicates, self.seed, self.jobs
            )
            judged = judge_transitions(
                posterior, self.scoring, self.permitted, self.sittings, self.seed, self.jobs
            )
        for name, figures in judged.items():
            for target, own in zip(
                (values, intervals.lower, intervals.upper), figures, strict=True
            ):
                target.put(name, own)
        return values, intervals

    def _values(self, joint: Joint, weights: Floats) -> Values:
        sittings, values = self.sittings, population_values(joint)
        found = diagnose(self._steadied(joint), sittings.patterns)
        values.update(plain_values(found, weights * sittings.sat.all(axis=0)))
        return values

    def _margins(self) -> Values:
        sittings, paired, base = self.sittings, self.sittings.paired, self.base
        stopping = base.settings.stopping
        if not paired.replicates:
            stopping = stopping._replace(tol=max(stopping.tol, _RESAMPLE_TOLERANCE))
        start = 0.99 * self.scoring.shares + 0.01 * self.permitted / self.permitted.sum()

        def refit(number: int) -> Values:
            weights = np.bincount(paired.row_of, replicate(paired, self.seed, number).sample.totals)
            joint = fit_joint(base, sittings, weights, start, stopping, self.crowded)
            return self._values(joint, weights)

        affordable = _MOST_WORK // (len(paired.patterns.codes) * self.permitted.size)
        spread = Spread.of(paired, min(self.replicates, max(affordable, _LEAST_RESAMPLES)))
        done = in_threads(refit, range(spread.refits), self.jobs)
        refits = list(with_progress(done, "Resampling", spread.refits, self.progress))
        return spread.margins(Values.stack(refits))

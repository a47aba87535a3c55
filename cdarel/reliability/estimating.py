"""Computes the indices that a request asks for: the plain ones, then those that need refits."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classifier import Classifier, Rule
from cdarel.cdm.data import Data
from cdarel.cdm.flexible.trials import Trials
from cdarel.cdm.groups.dif import drift_of
from cdarel.cdm.groups.item_tests import ItemTests
from cdarel.cdm.result import Fit
from cdarel.estimation.flexible import as_flexible
from cdarel.reliability.custom import CustomIndices, custom_values
from cdarel.reliability.formulas.catalogue import JUDGED, MEANINGS
from cdarel.reliability.formulas.draws import DEFAULT_DRAWS
from cdarel.reliability.formulas.indices import Values, all_indices, headline
from cdarel.reliability.formulas.moments import Tally, stack
from cdarel.reliability.formulas.plain import plain_indices
from cdarel.reliability.formulas.summaries import Summary, Unlisted
from cdarel.reliability.refits.budget import Budget
from cdarel.reliability.refits.groups import Groups
from cdarel.reliability.refits.intervals import Intervals, Spread
from cdarel.reliability.refits.judge import Judgement, judge, posterior_for
from cdarel.reliability.refits.resampled import Resampler, tally_part
from cdarel.reliability.refits.simulated import Simulator, cohort_sizes, retest_refit
from cdarel.support.parallel import counting_steps, generator, in_threads, with_progress
from cdarel.support.typing import Floats

_CUSTOM_STREAM = 400
# Resamples go to the threads in batches, since a small one takes less time than its handover.
_BATCH = 4
_MAX_RIVAL_CELLS = 2**14


@dataclass(frozen=True)
class Request:
    """A validated call of `assess`. A study narrows `wanted`, and skips the work of the rest."""

    rule: Rule
    replicates: int
    seed: int
    draws: int | None = DEFAULT_DRAWS
    custom: CustomIndices = field(default_factory=dict)
    summaries: tuple[Summary | Unlisted, ...] = ()
    wanted: Collection[str] = tuple(MEANINGS)
    intervals: bool = True  # of the plain indices; the adjusted ones always have theirs
    jobs: int = 1
    progress: bool = False
    thrifty: bool = False  # run only as many refits as are needed, not `replicates` in each set

    def wants(self, *names: str) -> bool:
        return bool(self.replicates) and any(name in self.wanted for name in names)


@dataclass(eq=False)
class Estimates:
    request: Request
    data: Data  # the fit's, with the groups and clusters of the request
    values: Values
    tally: Tally
    intervals: Intervals = field(default_factory=Intervals)
    groups: Groups | None = None
    drift: ItemTests | None = None
    judgement: Judgement | None = None
    monte_carlo_error: Floats | None = None
    resamples: int = 0
    resample_size: int = 0
    refits: int = 0  # resampled and simulated
    unconverged: int = 0

    @property
    def trials(self) -> Trials | None:
        return self.judgement.trials if self.judgement else None


def estimate_indices(fit: Fit, request: Request, data: Data | None = None) -> Estimates:
    """`data` are the fit's own, labelled with groups and a design; they ask for item tests."""
    values, tally = plain_indices(fit, request.rule, request.draws, request.seed)
    values.update(
        custom_values(request.custom, fit, partial(generator, request.seed, _CUSTOM_STREAM))
    )
    found = Estimates(request, data or fit.data, values, tally)
    if data:
        _add_item_tests(fit, found)
    if request.wants(*JUDGED):
        _add_judgement(fit, found)
    data = found.data
    budget = (
        Budget.enough(fit, data) if request.thrifty else Budget.exactly(request.replicates, data)
    )
    resample = request.wants("accuracy_kreitchmann") or (request.replicates and request.intervals)
    if resample and not has_too_few_examinees(fit):
        _add_resamples(fit, found, budget)
    # A fixed calibration is never fitted anew.
    if request.wants("retest_refit") and not fit._is_fixed:
        _add_simulated(fit, found, budget.retests)
    return found


def has_too_few_examinees(fit: Fit) -> bool:
    """For resamples to give a valid interval."""
    return fit.n_parameters > fit.n_examinees


def _profiles(fit: Fit) -> int:
    return fit.calibration.layout.space.count


def _add_item_tests(fit: Fit, found: Estimates) -> None:
    data, request = found.data, found.request
    with counting_steps("Testing the items", "iterations", request.progress):
        found.drift = fit._drift_tests or drift_of(fit, data)
        if data.groups:
            found.groups = Groups.of(fit.calibration, data, request.rule)


def _add_resamples(fit: Fit, found: Estimates, budget: Budget) -> None:
    request, values, data, groups = found.request, found.values, found.data, found.groups
    size, part = budget.resample_size, budget.resample_size / data.size
    # Kreitchmann's index is defined by the bootstrap, and tries the diagnoses under each refit.
    kept = None
    if request.wants("accuracy_kreitchmann") and not data.replicates:
        kept = found.tally
        if part < 1:
            kept = tally_part(fit, data, request.rule, request.seed, size)
    free = groups.item_tests.flagged if groups else None
    resampler = Resampler(fit, data, size, request.rule, kept, request.custom, request.seed, free)
    spread = Spread.of(data, budget.resamples)
    spread = spread._replace(inflation=spread.inflation * part)
    numbers = range(spread.refits)
    batches = [numbers[first : first + _BATCH] for first in numbers[::_BATCH]]
    done = in_threads(lambda batch: list(map(resampler, batch)), batches, request.jobs)
    shown = with_progress(done, "Resampling", len(batches), request.progress)
    resamples = [resample for batch in shown for resample in batch]
    found.resamples, found.resample_size = len(resamples), size
    found.refits += len(resamples)
    found.unconverged += sum(not resample.converged for resample in resamples)

    own = stack([resample.own for resample in resamples])
    refits = all_indices(own, _profiles(fit))
    refits.update(Values.stack([resample.custom for resample in resamples]))
    margins = spread.margins(refits)
    if kept:
        tried = headline(stack([each.kept for each in resamples if each.kept])).mean(0)
        # What the refits take away falls in proportion to their size.
        loss = part * (headline(kept.moments) - tried)
        values.put("accuracy_kreitchmann", (headline(found.tally.moments) - loss)[0])
        margins.put("accuracy_kreitchmann", spread.margin(headline(own))[0])
    found.intervals.update(Intervals.around(values, margins))
    if groups:
        by_group = stack([resample.groups for resample in resamples if resample.groups])
        groups.resampled, groups.spread = all_indices(by_group, _profiles(fit)), spread


def _add_simulated(fit: Fit, found: Estimates, refits: int) -> None:
    request = found.request
    simulator = Simulator(fit, request.rule, request.seed)
    sizes = cohort_sizes(refits)
    done = in_threads(lambda task: simulator(*task), list(enumerate(sizes)), request.jobs)
    cohorts = list(with_progress(done, "Retesting", len(sizes), request.progress))
    found.refits += sum(sizes)
    found.unconverged += sum(cohort.unconverged for cohort in cohorts)
    estimate, found.monte_carlo_error = retest_refit(cohorts)
    found.values.put("retest_refit", estimate)


def _add_judgement(fit: Fit, found: Estimates) -> None:
    request, calibration, data = found.request, fit.calibration, found.data
    with counting_steps("Judging", "sweeps", request.progress):
        padded = fit._padded_data
        posterior = posterior_for(
            calibration, padded or data, request.replicates, request.seed, request.jobs
        )
        if padded:
            posterior = posterior.with_shares_of(data, request.seed)
        flexible = _flexible_rival(calibration, padded or data)
        found.judgement = judge(
            posterior, calibration, flexible, data, request.rule, request.seed, request.jobs
        )
        if found.groups:
            found.groups.judge(found.judgement, request.rule, request.seed, request.jobs)
    found.judgement.add_to(found.values, found.intervals)


def _flexible_rival(calibration: Calibration, data: Data) -> Classifier:
    """Where the items have so many attributes that it would take long to fit, no gain is sought."""
    layout = calibration.layout
    cells = np.minimum(2.0 ** np.bitwise_count(layout.needs), layout.space.count).sum()
    if cells > _MAX_RIVAL_CELLS:
        return calibration.classifier
    return as_flexible(calibration, data).classifier

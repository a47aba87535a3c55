"""All the indices of a fit at once, with intervals from two sets of refits."""

from functools import partial
from typing import Any

import numpy as np

from cdarel.cdm.classifier import Rule, read_rule
from cdarel.cdm.data import Data
from cdarel.cdm.result import Fit
from cdarel.reliability.assessment import Assessment, Findings
from cdarel.reliability.custom import CustomIndices, check_custom, custom_values
from cdarel.reliability.formulas.catalogue import ADJUSTED, MEANINGS
from cdarel.reliability.formulas.draws import DEFAULT_DRAWS, check_draws
from cdarel.reliability.formulas.indices import Values, all_indices, headline
from cdarel.reliability.formulas.moments import stack
from cdarel.reliability.formulas.plain import plain_indices
from cdarel.reliability.refits.groups import Groups, moments_by_group
from cdarel.reliability.refits.intervals import margin, margins_of
from cdarel.reliability.refits.resampled import Resample, Resampler
from cdarel.reliability.refits.simulated import (
    CohortResult,
    Simulator,
    check_refittable,
    cohort_sizes,
    retest_refit,
)
from cdarel.reliability.verdicts import sample_shortfall
from cdarel.support.errors import CdarelError, check_count
from cdarel.support.parallel import generator, in_threads, job_count, with_progress

DEFAULT_REPLICATES = 200
MOST_REPLICATES = 100_000
_CUSTOM_STREAM = 400


def assess(
    fit: Fit,
    replicates: int = DEFAULT_REPLICATES,
    seed: int = 0,
    *,
    rule: str = "map",
    threshold: Any = 0.5,
    draws: int | None = DEFAULT_DRAWS,
    group: Any = None,
    cluster: Any = None,
    indices: CustomIndices | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> Assessment:
    """Tell how far a fit's diagnoses can be trusted.

    replicates: refits in each of two sets, one resampled and one simulated. They give the 95%
        intervals, the adjusted indices, `retest_refit` and `accuracy_kreitchmann`; 0 skips those.
    rule, threshold: the decision rule: "map", "mle", or "eap" above the threshold.
    draws: per examinee for ARC, ARM, PRC and PRM; None gives their exact limits.
    group: a column name, Series or array; adds indices by group and their differences.
    cluster: likewise; whole clusters, such as classes or schools, are then resampled.
    indices: your own, by name: functions of (fit, rng) that return a number for the pattern, one
        per attribute, or {"attribute": ..., "pattern": ...}.
    jobs: threads, by default one per core. The numbers do not depend on it.
    """
    if not isinstance(fit, Fit):
        raise CdarelError(
            f"assess needs the result of cdarel.fit(responses, qmatrix), not {type(fit).__name__}."
        )
    replicates, seed = check_replicates(fit, replicates), check_count("seed", seed)
    chosen, jobs = read_rule(rule, threshold, fit.attributes), job_count(jobs)
    custom = check_custom(indices, MEANINGS)
    data = fit.data.labelled(group, cluster)
    values, found = plain_indices(fit, chosen, check_draws(draws), seed)
    values.update(custom_values(custom, fit, partial(generator, seed, _CUSTOM_STREAM)))
    findings = Findings(
        values, found, chosen, replicates, seed, len(data.clusters.names) if data.clusters else 0
    )
    if replicates and fit.n_parameters > fit.n_examinees:
        replicates, findings.replicates, findings.refits_withheld = 0, 0, True
        for name in ADJUSTED:
            values.put(name, np.full(len(fit.attributes) + 1, np.nan))
    findings.groups = _groups(fit, data, chosen)
    if replicates:
        resampler = Resampler(fit, data, chosen, found.decisions, custom, seed)
        _add_refits(findings, resampler, jobs, progress)
    return Assessment(fit, findings)


def check_replicates(fit: Fit, replicates: int) -> int:
    replicates = check_count("replicates", replicates, 0, MOST_REPLICATES)
    if replicates == 1:
        raise CdarelError("One replicate gives no interval. Use 0, or many: 200 by default.")
    if replicates:
        check_refittable(fit)
    return replicates


def _groups(fit: Fit, data: Data, rule: Rule) -> Groups | None:
    if not data.groups:
        return None
    sizes = np.bincount(data.groups.codes, data.sample.counts).astype(int).tolist()
    moments, profiles = (
        moments_by_group(data, fit.calibration, rule),
        len(fit.calibration.layout.space.profiles),
    )
    return Groups(list(data.groups.names), sizes, all_indices(moments, profiles))


def _add_refits(findings: Findings, resampler: Resampler, jobs: int, progress: bool) -> None:
    fit, replicates = resampler.fit, findings.replicates
    adjust = sample_shortfall(fit) is None
    simulator = Simulator(fit, findings.rule, findings.seed, adjust)
    sizes = cohort_sizes(replicates)
    numbers = np.split(np.arange(replicates), np.cumsum(sizes)[:-1])

    def both_kinds(cohort: int) -> tuple[list[Resample], CohortResult]:
        return list(map(resampler, numbers[cohort].tolist())), simulator(cohort, sizes[cohort])

    done = in_threads(both_kinds, range(len(sizes)), jobs)
    outcomes = list(with_progress(done, "Refitting", len(sizes), progress))
    resamples = [resample for batch, _ in outcomes for resample in batch]
    cohorts = [cohort for _, cohort in outcomes]
    findings.unconverged = sum(not r.converged for r in resamples) + sum(
        c.unconverged for c in cohorts
    )

    profiles, values = len(fit.calibration.layout.space.profiles), findings.values
    own = stack([resample.own for resample in resamples])
    spread = all_indices(own, profiles)
    spread.update(Values.stack([resample.custom for resample in resamples]))
    freedom = findings.freedom
    margins = findings.margins = margins_of(spread, freedom)
    if findings.groups:
        by_group = stack([resample.groups for resample in resamples if resample.groups])
        findings.groups.resampled = all_indices(by_group, profiles)

    resampled_variance = headline(own).var(0, ddof=1)
    values.put("accuracy_kreitchmann", headline(stack([r.kept for r in resamples])).mean(0)[0])
    margins.put("accuracy_kreitchmann", margin(resampled_variance[0], freedom))
    estimate, findings.monte_carlo_error = retest_refit(cohorts)
    values.put("retest_refit", estimate)

    adjusted = variance = np.full(resampled_variance.shape, np.nan)
    if adjust:
        optimism, variance = simulator.adjustment(cohorts, resampled_variance)
        adjusted = np.clip(headline(findings.tally.moments) - optimism, 0, 1)
    for row, name in enumerate(ADJUSTED):
        values.put(name, adjusted[row])
        margins.put(name, margin(variance[row], freedom))

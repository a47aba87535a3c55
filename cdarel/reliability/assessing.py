"""The public way to assess a fit."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from cdarel.cdm.classification import Classification
from cdarel.cdm.classifier import DEFAULT_THRESHOLD, read_rule
from cdarel.cdm.operational import cohort_fit
from cdarel.cdm.result import Fit
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.custom import CustomIndices, check_custom
from cdarel.reliability.estimating import Request, estimate_indices
from cdarel.reliability.formulas.catalogue import MEANINGS
from cdarel.reliability.formulas.draws import DEFAULT_DRAWS, check_draws
from cdarel.reliability.formulas.summaries import read_summaries
from cdarel.reliability.refits.simulated import check_refittable
from cdarel.support.errors import CdarelError, check_count, check_flag
from cdarel.support.parallel import counting_steps, job_count

DEFAULT_REPLICATES = 200
MOST_REPLICATES = 100_000


def assess(
    fit: Fit | Classification,
    replicates: int | None = None,
    seed: int = 0,
    *,
    rule: str = "map",
    threshold: Any = DEFAULT_THRESHOLD,
    draws: int | None = DEFAULT_DRAWS,
    group: Any = None,
    cluster: Any = None,
    jackknife: Any = None,
    replicate_weights: Any = None,
    fay: float | None = None,
    bands: Sequence[int] | None = None,
    summaries: Mapping[str, Callable[[pd.Series], Any]] | None = None,
    indices: CustomIndices | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> Assessment:
    """Tell how far a fit's diagnoses can be trusted.

    Args:
        fit: the result of `cdarel.fit`; or of `model.classify(new)`, to assess a fixed calibration
            on a new cohort.
        replicates: refits in each of two sets, one resampled and one simulated; by default as
            many as are needed. They give the plain indices' 95% intervals, `retest_refit` and
            `accuracy_kreitchmann`. 0 skips those, and the judge with its adjusted indices too.
        seed: for the random numbers.
        rule: the decision rule: "map", "mle", or "eap" above the threshold.
        threshold: for "eap": one number, one for each attribute, or a dict by attribute.
        draws: per examinee for ARC, ARM, PRC and PRM; None gives their exact limits.
        group: a column name, Series or array, if the fit was not given one. The items are tested
            for DIF, and the groups compared with the flagged ones freed.
        cluster: likewise; whole clusters, such as classes or schools, are then resampled.
        jackknife: in place of clusters, a survey's zones and their halves: ("JKZONE", "JKREP").
        replicate_weights: or its replicate weights: what their columns' names begin with, such
            as "W_FSTURWT", a list of the names, or a table of examinees × replicates.
        fay: Fay's factor of those, or 0 for plain BRR. By default it is read off the weights.
        bands: the numbers of attributes mastered at which a higher performance band begins.
            [2, 4] gives the bands 0–1, 2–3, and 4 or more.
        summaries: further scores that you report, by name: functions from a profile, a Series by
            attribute, to a number, a truth value or a label.
        indices: your own, by name: functions of (fit, rng) that return a number for the pattern,
            one per attribute, or {"attribute": ..., "pattern": ...}.
        jobs: threads, by default one per core. The numbers do not depend on it.
        progress: show it on standard error, once the work has taken a second.

    Returns:
        The indices with their intervals, and a verdict on each attribute.

    Example:
        >>> import cdarel
        >>> fit = cdarel.fit(*cdarel.datasets.ecpe())
        >>> result = cdarel.assess(fit, 0, summaries={"passes": lambda p: p.sum() >= 2})
        >>> print(f"{result.pattern['accuracy']:.2f}")
        0.79
    """
    if not isinstance(fit, Fit | Classification):
        raise CdarelError(
            "assess needs the result of cdarel.fit(responses, qmatrix) or of "
            f"model.classify(responses), not {type(fit).__name__}."
        )
    data = fit.data.labelled(
        group, cluster, jackknife=jackknife, replicate_weights=replicate_weights, fay=fay
    )
    if isinstance(fit, Classification):
        with counting_steps("Testing the items", "iterations", check_flag("progress", progress)):
            fit = cohort_fit(fit, data)
    request = Request(
        read_rule(rule, threshold, fit.attributes),
        check_replicates(fit, DEFAULT_REPLICATES if replicates is None else replicates),
        check_count("seed", seed),
        check_draws(draws),
        check_custom(indices, MEANINGS),
        read_summaries(fit.calibration.layout.space, bands, summaries),
        jobs=job_count(jobs),
        progress=check_flag("progress", progress),
        thrifty=replicates is None,
    )
    result = Assessment(fit, estimate_indices(fit, request, data))
    if summaries:
        _ = result.summaries  # so that a faulty function is refused here, and not on printing
    return result


def read_replicates(replicates: int) -> int:
    replicates = check_count("replicates", replicates, 0, MOST_REPLICATES)
    if replicates == 1:
        raise CdarelError("One replicate gives no interval. Use 0, or many: 200 by default.")
    return replicates


def check_replicates(fit: Fit, replicates: int) -> int:
    if replicates := read_replicates(replicates):
        check_refittable(fit)
    return replicates

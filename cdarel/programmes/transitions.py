"""The public way to see who learned and who forgot between two sittings."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

from cdarel.cdm.profiles import ProfileSpace
from cdarel.cdm.settings import DEFAULTS, ModelChoice, read_settings
from cdarel.estimation.fitting import recipe_for
from cdarel.inputs import ReadOptions
from cdarel.programmes.estimating import Analysis
from cdarel.programmes.forms import read_sittings
from cdarel.programmes.joint import MOST_PROFILES
from cdarel.programmes.result import Transitions
from cdarel.reliability.assessing import DEFAULT_REPLICATES, read_replicates
from cdarel.support.errors import CdarelError, CdarelWarning, check_count, check_flag
from cdarel.support.parallel import counting_steps, job_count


def transitions(
    first: Any,
    second: Any,
    qmatrix: Any,
    model: ModelChoice = "dina",
    *,
    free: Any = None,
    forgetting: bool = True,
    weights: Any = None,
    cluster: Any = None,
    jackknife: Any = None,
    replicate_weights: Any = None,
    fay: float | None = None,
    graded: bool = False,
    levels: bool = False,
    hierarchy: Sequence[tuple[str, str]] | None = None,
    prior: str | None = DEFAULTS.prior,
    monotone: bool = DEFAULTS.monotone,
    tol: float = DEFAULTS.tol,
    max_iter: int = DEFAULTS.max_iter,
    replicates: int = DEFAULT_REPLICATES,
    seed: int = DEFAULTS.seed,
    jobs: int | None = None,
    progress: bool = True,
    **options: Unpack[ReadOptions],
) -> Transitions:
    """Estimate who learned and who forgot between two sittings, and how reliably.

    Examinees are matched by id, and may have missed either sitting. Items of one name are tied.

    Args:
        first: the first sitting's responses, as for `cdarel.fit`.
        second: the second's, to the same items or to others.
        qmatrix: of all the items; or a tuple of two, one for each sitting.
        model: as for `cdarel.fit`.
        free: repeated items that get new chances in the second sitting.
        forgetting: False lets nobody lose an attribute.
        weights: sampling weights: a column of either sitting, or a Series by id.
        cluster: likewise: the classes or schools that were sampled whole.
        jackknife: as for `cdarel.assess`.
        replicate_weights: as for `cdarel.assess`.
        fay: as for `cdarel.assess`.
        graded: as for `cdarel.fit`.
        levels: as for `cdarel.fit`.
        hierarchy: as for `cdarel.fit`; it holds within each sitting.
        prior: as for `cdarel.fit`.
        monotone: as for `cdarel.fit`.
        tol: as for `cdarel.fit`.
        max_iter: as for `cdarel.fit`.
        replicates: resamples for the intervals. 0 skips them and the adjusted indices.
        seed: for the random numbers.
        jobs: threads, by default one per core. The numbers do not depend on it.
        progress: show it on standard error, once the work has taken a second.
        **options: how to read both sittings, such as id=; see docs/input-files.md.

    Returns:
        The rates and transitions by attribute, their reliability, and each examinee's.

    Example:
        >>> import cdarel
        >>> responses, qmatrix = cdarel.datasets.ecpe()
        >>> result = cdarel.transitions(responses.iloc[:, :14], responses.iloc[:, 14:], qmatrix)
        >>> result.examinees.iloc[0].tolist()[:3]
        ['both', '111', '111']
    """
    work = read_replicates(replicates), check_count("seed", seed), job_count(jobs)
    forgetting, progress = check_flag("forgetting", forgetting), check_flag("progress", progress)
    design = [cluster, *(jackknife if isinstance(jackknife, list | tuple) else ())]
    sittings = read_sittings(
        first, second, qmatrix, weights, free, design, graded=graded, levels=levels, **options
    )
    paired = sittings.paired.labelled(
        cluster=cluster, jackknife=jackknife, replicate_weights=replicate_weights, fay=fay
    )
    if paired is not sittings.paired:
        sittings = replace(sittings, paired=paired)
    needs, stacked = sittings.qmatrix, sittings.stacked
    settings = read_settings(
        needs, model, hierarchy=hierarchy, prior=prior, monotone=monotone, tol=tol,
        max_iter=max_iter, seed=seed,
    )  # fmt: skip
    profiles = ProfileSpace.of(needs, settings.hierarchy, stacked.items.order, listed=False).count
    if profiles > MOST_PROFILES:
        raise CdarelError(
            f"Each sitting has {profiles:,} profiles, and the limit for two is {MOST_PROFILES:,} "
            "(10 free attributes). Merge attributes, split the test, or state a hierarchy."
        )
    with counting_steps("Fitting", "iterations", progress):
        base = recipe_for(needs, settings).calibrate(stacked, threads=work[-1])
        analysis = Analysis(sittings, base, forgetting, *work, progress)
        doubts = analysis.doubts()
    for doubt in doubts:
        warnings.warn(doubt, CdarelWarning, stacklevel=2)
    return Transitions(analysis)

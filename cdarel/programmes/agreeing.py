"""The public way to check the headline against a real retest."""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from cdarel.cdm.classification import Classification
from cdarel.cdm.classifier import DEFAULT_THRESHOLD, Rule, read_rule
from cdarel.cdm.data import Data
from cdarel.cdm.ladders import Ladders
from cdarel.cdm.operational import cohort_fit
from cdarel.cdm.profiles import HIGHEST_LEVEL
from cdarel.cdm.result import Fit
from cdarel.inputs import MISSING, Responses, read_weights
from cdarel.programmes.matching import ORDINALS, match
from cdarel.programmes.retest import Agreement, Pairs
from cdarel.reliability.assessing import DEFAULT_REPLICATES, read_replicates
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.estimating import Request, estimate_indices
from cdarel.support.errors import CdarelError, check_count, check_flag, check_type, listed
from cdarel.support.parallel import job_count
from cdarel.support.typing import Floats

Diagnoses: TypeAlias = Assessment | Fit | Classification | pd.DataFrame | np.ndarray


def agreement(
    first: Diagnoses,
    second: Diagnoses,
    *,
    rule: str | None = None,
    threshold: Any = DEFAULT_THRESHOLD,
    weights: Any = None,
    cluster: Any = None,
    jackknife: Any = None,
    replicate_weights: Any = None,
    fay: float | None = None,
    replicates: int = DEFAULT_REPLICATES,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Agreement:
    """Count how often the diagnoses of two real sittings agree. Examinees are matched by id.

    Args:
        first: a fit, a classification or an assessment, from whose answers the judge predicts the
            agreement; or just a table of examinees × attributes, as `profiles()` gives it.
        second: likewise, such as `fit.classify(retest)`.
        rule: the decision rule, as for `cdarel.assess`: by default an assessment's own, or "map".
        threshold: as for `cdarel.assess`.
        weights: a column of either sitting, or a Series by id; by default the first sitting's.
        cluster: likewise: the classes or schools that were sampled whole.
        jackknife: as for `cdarel.assess`.
        replicate_weights: as for `cdarel.assess`.
        fay: as for `cdarel.assess`.
        replicates: as for `cdarel.assess`; 0 skips the judge's prediction.
        seed: for the judge.
        jobs: threads, by default one per core. The numbers do not depend on it.
        progress: show it on standard error, once the work has taken a second.

    Returns:
        The observed agreement, κ and the cross table, beside the prediction.

    Example:
        >>> import cdarel
        >>> responses, qmatrix = cdarel.datasets.ecpe()
        >>> fit = cdarel.fit(responses, qmatrix)
        >>> halves = fit.classify(responses.iloc[:, :14]), fit.classify(responses.iloc[:, 14:])
        >>> result = cdarel.agreement(*halves, replicates=0)
        >>> print(f"{result.table.loc['whole profile', 'observed']:.1f}")
        0.7
    """
    for given, ordinal in zip((first, second), ORDINALS, strict=True):
        check_type(ordinal, given, Diagnoses, "a fit, a classification or a table of diagnoses")
    reads = [
        _read(given, _rule(first, given, rule, threshold), ordinal)
        for given, ordinal in zip((first, second), ORDINALS, strict=True)
    ]
    if set(reads[0].items) != set(reads[1].items):
        raise CdarelError(
            f"The first diagnoses are of {listed(reads[0].items, 16)}, and the second of "
            f"{listed(reads[1].items, 16)}. They must be of the same attributes."
        )
    order = list(map(reads[1].items.index, reads[0].items))
    matching = match(reads[0].examinees, reads[1].examinees)
    both = matching.side_by_side(reads[0], replace(reads[1], values=reads[1].values[:, order]))
    twice = both.values.min(axis=1) >= 0
    if not twice.any():
        raise CdarelError("Nobody has a diagnosis from both sittings.")
    own = None if reads[0].weights is None else reads[0].weights[matching.rows[0]]
    if weights is not None:
        own = read_weights(both.labels(weights, "weights"), len(twice))
    present = replace(both, values=twice[:, None] - np.int8(1), items=("both",), weights=own)
    data = Data.of(present, Ladders(present.items)).labelled(
        cluster=cluster, jackknife=jackknife, replicate_weights=replicate_weights, fay=fay
    )
    levels = np.array(np.hsplit(both.values[data.sample.rows], 2), np.int64)
    notices = matching.notices
    if once := np.count_nonzero(~twice):
        notices.append(f"{once:,} examinees lack a diagnosis from one sitting, and are left out.")
    request = Request(
        _rule(first, first, rule, threshold),
        read_replicates(replicates),
        check_count("seed", seed),
        draws=None,
        wanted=["retest_adjusted"],
        intervals=False,
        jobs=job_count(jobs),
        progress=check_flag("progress", progress),
    )
    return Agreement(Pairs(reads[0].items, levels, data), _prediction(first, request), notices)


def _classification(given: Diagnoses) -> Classification | None:
    if isinstance(given, Assessment):
        given = given.fit
    if isinstance(given, Fit):
        given = given.classification
    return given if isinstance(given, Classification) else None


def _rule(first: Diagnoses, given: Diagnoses, rule: str | None, threshold: Any) -> Rule:
    """With any thresholds in the order of the given diagnoses' attributes."""
    source, target = _classification(first) or _classification(given), _classification(given)
    if not (source and target):
        return Rule()
    attributes = source.calibration.layout.space.attributes
    if rule is None and isinstance(first, Assessment):
        chosen = first.estimates.request.rule
    else:
        chosen = read_rule("map" if rule is None else rule, threshold, attributes)
    if not isinstance(chosen.threshold, tuple):
        return chosen
    by_name = dict(zip(attributes, chosen.threshold, strict=True))
    own = target.calibration.layout.space.attributes
    return chosen._replace(threshold=tuple(by_name.get(name, DEFAULT_THRESHOLD) for name in own))


def _read(given: Diagnoses, rule: Rule, ordinal: str) -> Responses:
    """The diagnoses in the place of answers, and the attributes in that of items."""
    if classification := _classification(given):
        read, table = classification.responses, classification.profiles(*rule)
        if read.frequencies is not None:
            raise CdarelError(
                f"The {ordinal} sitting has frequencies, so its examinees cannot be matched."
            )
        values = table.mask(classification.answered.eq(0), MISSING, axis=0).to_numpy(np.int8)
        return replace(read, values=values, items=tuple(table))
    table = pd.DataFrame(given if getattr(given, "ndim", 0) == 2 else [])
    if table.empty or not (table.isin(range(HIGHEST_LEVEL + 1)) | table.isna()).all(axis=None):
        raise CdarelError(
            f"The {ordinal} diagnoses must be examinees × attributes of 0 and 1, or of levels, "
            "with the ids as the index: what profiles() gives."
        )
    values = table.astype(float).fillna(MISSING).to_numpy(np.int8)
    return Responses(values, table.index, tuple(map(str, table)))


def _prediction(first: Diagnoses, request: Request) -> Floats | None:
    """(The attributes, then the whole profile) × (the estimate, lower and upper)."""
    judgement = None
    if isinstance(first, Assessment):
        judgement = (
            first.estimates.judgement if first.estimates.request.rule == request.rule else None
        )
        first = first.fit
    if isinstance(first, Fit | Classification) and request.replicates and not judgement:
        fit = first if isinstance(first, Fit) else cohort_fit(first)
        judgement = estimate_indices(fit, request).judgement
    return np.transpose(judgement.indices["retest_adjusted"]) if judgement else None

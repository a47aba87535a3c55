"""Items that work differently: between groups, or in a cohort than in their calibration."""

from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classification import Classification
from cdarel.cdm.data import Data
from cdarel.cdm.groups.findings import COMPARED_IN_DRIFT
from cdarel.cdm.groups.item_tests import ItemTests
from cdarel.cdm.groups.purifying import DEFAULT_LEVEL, MOST_CELLS, purify
from cdarel.cdm.groups.samples import Samples
from cdarel.cdm.groups.unlisted import TOLERANCE, as_tested
from cdarel.cdm.layout_kernels import WHICH
from cdarel.cdm.likelihood_recipe import MaximumLikelihood
from cdarel.cdm.result import Fit
from cdarel.cdm.settings import Settings
from cdarel.engine.likelihood import expected_counts
from cdarel.support.criteria import aic
from cdarel.support.errors import CdarelError, check_between, check_flag, check_type
from cdarel.support.parallel import counting_steps


def dif(
    fit: Fit | Classification,
    group: Any = None,
    *,
    cluster: Any = None,
    jackknife: Any = None,
    replicate_weights: Any = None,
    fay: float | None = None,
    level: float = DEFAULT_LEVEL,
    progress: bool = True,
) -> pd.DataFrame:
    """Test each item for differential functioning, with the items that pass as anchors.

    Without groups, a new cohort or a fit with anchors is tested for drift from the calibration.

    Args:
        fit: the result of `cdarel.fit`, or of a model's `classify`.
        group: a column name, Series or array, if the fit was not given one.
        cluster: likewise: the classes or schools that were sampled whole.
        jackknife: as for `cdarel.assess`.
        replicate_weights: as for `cdarel.assess`.
        fay: as for `cdarel.assess`.
        level: the chance of flagging anything in a test whose items are all fair.
        progress: show it on standard error, once the work has taken a second.

    Returns:
        By item, or by step of a graded item: the χ² `statistic` with its `df` and `p`, Holm's
        `p_adjusted`, the `size` as a mean difference in the chance of success, whether it is
        `flagged`, and if so which group it is `harder_for`. An item that only one group answered
        has a `df` of 0 and no test.

    Example:
        >>> import cdarel
        >>> responses, qmatrix = cdarel.datasets.ecpe()
        >>> half = responses.index % 2
        >>> responses.loc[responses.index % 4 == 0, "E1"] = 0
        >>> table = cdarel.dif(cdarel.fit(responses, qmatrix, group=half))
        >>> table.index[table["flagged"]].tolist()
        ['E1']
    """
    check_type("fit", fit, Fit | Classification, "the result of cdarel.fit or of classify")
    level = check_between("level", level, 0, 1)
    data = fit.data.labelled(
        group, cluster, jackknife=jackknife, replicate_weights=replicate_weights, fay=fay
    )
    with counting_steps("Testing the items", "iterations", check_flag("progress", progress)):
        if data.groups:
            return between_groups(fit.calibration, data, level).table(data.groups.names)
        if found := drift_of(fit, data, level):
            return found.table(COMPARED_IN_DRIFT)
    raise CdarelError("There are no groups to compare. Pass group=, such as a column's name.")


def between_groups(calibration: Calibration, data: Data, level: float = DEFAULT_LEVEL) -> ItemTests:
    """A rule that is too simple fails each group in its own way, which would pass for DIF.

    So where AIC prefers G-DINA, the common items follow that, and the fit's own rule only says how
    an item may differ.
    """
    layout, maximum = calibration.layout, calibration.estimation.maximum
    if not layout.space.is_listed:
        base = as_tested(calibration)
        return purify(base, base.layout, Samples.of(data), level)
    settings = calibration.settings._replace(starts=1, tol=TOLERANCE, accelerate=True)
    has_rule, base = settings.name != "flexible", calibration
    if not maximum or maximum.estimator.model.items.anchored.any():
        base = _refit(calibration, data, settings, None if has_rule else "dina")
    asked, cells = base.layout, (2.0 ** np.bitwise_count(layout.needs)).sum()
    if cells <= min(MOST_CELLS, data.size) and _may_be_too_simple(base, data):
        base = min(base, _refit(calibration, data, settings, "gdina"), key=_pooled_aic)
    return purify(base, asked if has_rule else base.layout, Samples.of(data), level)


def drift_of(
    fit: Fit | Classification, data: Data, level: float = DEFAULT_LEVEL
) -> ItemTests | None:
    """None if the fit holds no item at an older calibration's values."""
    new = old = fit.calibration
    items = new.layout.qmatrix.items
    if isinstance(fit, Fit):
        if anchors := fit.recipe.anchors:
            old, items = anchors.old, anchors.items
        elif new.classifier.operational:
            new = old = fit.model.calibration
        else:
            return None
    base = as_tested(new)
    return purify(base, base.layout, Samples.beside(old, items, data), level)


def _refit(like: Calibration, data: Data, settings: Settings, rule: str | None) -> Calibration:
    if rule:
        settings = settings.with_rule(rule)
    return MaximumLikelihood(like.layout.qmatrix, settings).calibrate(data)


def _may_be_too_simple(calibration: Calibration, data: Data) -> bool:
    """Whether G-DINA is worth a fit: if one step of EM gains half of what AIC would ask of it."""
    assert calibration.estimation.maximum
    layout, (estimator, estimate) = calibration.layout, calibration.estimation.maximum
    if layout.classes < len(layout.class_of):
        return bool((layout.groupings != WHICH).any() or layout.links.any())
    keys = (layout.space.profiles & layout.needs[:, None]) * layout.steps
    distinct, cells = np.unique(keys + np.arange(layout.steps)[:, None], return_inverse=True)
    counts, _ = expected_counts(data.patterns, estimate.table)
    answers = np.array(counts[:2])[..., : layout.classes]
    right, wrong = (np.bincount(cells.ravel(), own.ravel()) for own in answers)
    chances = (right + 1e-9) / (right + wrong + 2e-9)
    general = right * np.log(chances) + wrong * np.log1p(-chances)
    success = estimate.table.success[:, : layout.classes]
    gain = general.sum() - np.vdot(answers, np.log([success, 1 - success]))
    further = len(distinct) - estimator.item_parameters
    return further > 0 and gain > further / 2


def _pooled_aic(calibration: Calibration) -> float:
    assert calibration.estimation.maximum
    estimator, estimate = calibration.estimation.maximum
    return aic(estimate.loglik, estimator.free_parameters)

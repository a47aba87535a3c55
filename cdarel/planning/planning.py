"""Forecasts for a test that is planned or fitted, and advice on changing it."""

from numbers import Real
from typing import Any

import numpy as np

from cdarel.cdm.assumed import check_quality, read_item_values
from cdarel.cdm.classification import Classification
from cdarel.cdm.classifier import Rule
from cdarel.cdm.model import Model
from cdarel.cdm.operational import cohort_fit
from cdarel.cdm.result import Fit
from cdarel.inputs import QMatrix, read_qmatrix
from cdarel.planning import footing
from cdarel.planning.forecast import Forecaster
from cdarel.planning.lengthening import GOAL_INDICES, GOAL_LEVELS, Goal, lengthen
from cdarel.planning.planned_test import NewItems, PlannedTest
from cdarel.planning.result import Plan
from cdarel.reliability.assessing import DEFAULT_REPLICATES
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.estimating import Request, estimate_indices
from cdarel.reliability.formulas.catalogue import ADJUSTED
from cdarel.support.errors import (
    CdarelError,
    check_between,
    check_choice,
    check_count,
    check_flag,
    listed,
)
from cdarel.support.parallel import available_cores, counting_steps

MOST_ADDED = 500
# A median guess or slip of 0 comes from a small sample, and no item can be written to it.
_LEAST_FITTED_ERROR = 0.02


def plan(
    test: Any,
    *,
    target: float | None = None,
    index: str = "accuracy",
    level: str = "attribute",
    max_added: int = 50,
    guess: Any = None,
    slip: Any = None,
    model: Any = None,
    hierarchy: Any = None,
    correlation: float | None = None,
    mastery_rate: float | None = None,
    levels: bool = False,
    seed: int = 0,
    progress: bool = True,
) -> Plan:
    """Forecast accuracy and retest agreement, and find the items that would reach a target.

    Args:
        test: an assessment, whose verdict the plan starts from; or a fit or a classification,
            which is judged first. A saved model or a Q-matrix has no answers, and is taken as true.
        target: the value to reach, between 0 and 1.
        index: "accuracy" or "retest".
        level: "attribute" to reach it for every attribute, or "pattern" for the whole profile.
        max_added: give up after so many new items; at most 500.
        guess: the added items' chance for non-masters, by default the test's median. For a
            Q-matrix, that of its own items: one number (0.2), or one for each.
        slip: likewise, the chance that a master fails.
        model: for a Q-matrix: the item rule ("dina").
        hierarchy: for a Q-matrix: pairs of attribute names, the prerequisite first.
        correlation: for a Q-matrix: between the normal skills behind the attributes (0).
        mastery_rate: for a Q-matrix: the share who have each attribute (0.5).
        levels: for a Q-matrix: an entry above 1 is the level that the item needs.
        seed: for the simulated examinees, and for judging a fit.
        progress: show it on standard error, once the work has taken a second.

    Returns:
        The forecast, what each item is worth and, given a target, the items to add.

    Example:
        >>> import cdarel
        >>> design = cdarel.plan([[1, 0], [0, 1]], target=0.89)
        >>> design.added_items.sum().tolist()
        [2, 2]
    """
    index = check_choice("index", index, GOAL_INDICES)
    level = check_choice("level", level, GOAL_LEVELS)
    goal = None if target is None else Goal(check_between("target", target, 0, 1), index, level)
    most, seed = check_count("max_added", max_added, 0, MOST_ADDED), check_count("seed", seed)
    progress, levels = check_flag("progress", progress), check_flag("levels", levels)
    given = {
        "model": model,
        "hierarchy": hierarchy,
        "correlation": correlation,
        "mastery_rate": mastery_rate,
    }
    assumed = {name: value for name, value in given.items() if value is not None}
    if not isinstance(test, Assessment | Fit | Classification | Model):
        qmatrix = test if isinstance(test, QMatrix) else read_qmatrix(test, levels=levels)
        basis = footing.of_qmatrix(qmatrix, guess, slip, **assumed)
        quality = _medians(Model(basis.calibration))
    elif assumed or levels:
        own = listed([*assumed, *["levels"] * levels])
        raise CdarelError(f"A fitted model has its own {own}. Leave that out.")
    else:
        fitted = test.fit if isinstance(test, Assessment) else test
        quality = _stated(Model(fitted.calibration), guess, slip)
        basis = _footing_of(test, seed, progress)
    calibration = basis.calibration
    new = NewItems.for_test(calibration.layout, *quality)
    forecaster = Forecaster(PlannedTest(calibration, new), basis, seed)
    with counting_steps("Planning", "steps", progress):
        return Plan(forecaster, lengthen(forecaster, goal, most) if goal else None, progress)


def _footing_of(
    test: Assessment | Fit | Classification | Model, seed: int, progress: bool
) -> footing.Footing:
    if isinstance(test, Model):
        return footing.of_model(test.calibration)
    rule = Rule()
    if isinstance(test, Assessment) and test.shortfall:
        # Its plain indices would flatter so small a sample, and it gives no verdict on them.
        rule, test = test.estimates.request.rule, test.fit
    if not isinstance(test, Assessment):
        fit = cohort_fit(test) if isinstance(test, Classification) else test
        request = Request(
            rule, DEFAULT_REPLICATES, seed, None,
            wanted=ADJUSTED, intervals=False, jobs=available_cores(), progress=progress,
        )  # fmt: skip
        test = Assessment(fit, estimate_indices(fit, request))
    return footing.of_assessment(test)


def _medians(model: Model, least: float = 0) -> list[float]:
    """Guess and slip, over the steps that were answered."""
    items = model.calibration.layout.items
    medians = model.items[items.answered[items.positions]].median()
    return np.clip(medians, least, 1 - least).tolist()


def _stated(model: Model, *quality: Any) -> list[float]:
    """The added items' guess and slip: as given, or else like the test's own."""
    if not all(value is None or isinstance(value, Real) for value in quality):
        raise CdarelError(
            "For a fitted model, guess and slip are one number each: the added items'."
        )
    medians = _medians(model, _LEAST_FITTED_ERROR)
    guess, slip = (
        median if value is None else float(read_item_values(name, value, ("",))[0])
        for name, value, median in zip(("guess", "slip"), quality, medians, strict=True)
    )
    if [guess, slip] != medians:
        check_quality(guess, slip)
    return [guess, slip]

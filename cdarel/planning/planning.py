"""Forecasts for a test that is planned or fitted, and advice on changing it."""

from typing import Any

from cdarel.cdm.assumed import assumed_cells, check_quality, normal_shares, read_item_values
from cdarel.cdm.calibration import Calibration
from cdarel.cdm.layout import Layout
from cdarel.cdm.model import Model
from cdarel.cdm.result import Fit
from cdarel.cdm.settings import read_settings
from cdarel.inputs import read_qmatrix
from cdarel.planning.lengthening import GOAL_INDICES, GOAL_LEVELS, Goal, lengthen
from cdarel.planning.result import Plan
from cdarel.support.errors import CdarelError, check_between, check_choice, check_count, listed

_DEFAULT_QUALITY = 0.2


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
    seed: int = 0,
) -> Plan:
    """Forecast accuracy and retest agreement, and find the items that would reach a target.

    test: a Q-matrix, or a fitted or loaded model.
    target, index, level: reach `target` in "accuracy" or "retest", for every "attribute" or for
        the "pattern", with at most `max_added` new items.
    guess, slip: for a Q-matrix, its items' assumed quality (0.2; one number, or one per item).
        For a model, the added items' quality (the median of its own).
    model, hierarchy, correlation, mastery_rate: for a Q-matrix only: the item rule ("dina") and
        the population, in which attributes are correlated normals (0) that half of it has (0.5).
    """
    goal = None
    index, level = (
        check_choice("index", index, GOAL_INDICES),
        check_choice("level", level, GOAL_LEVELS),
    )
    if target is not None:
        goal = Goal(check_between("target", target, 0, 1), index, level)
    most, seed = check_count("max_added", max_added), check_count("seed", seed)
    given = {
        "model": model,
        "hierarchy": hierarchy,
        "correlation": correlation,
        "mastery_rate": mastery_rate,
    }
    assumptions = {name: value for name, value in given.items() if value is not None}
    test = test.model if isinstance(test, Fit) else test
    if isinstance(test, Model):
        if assumptions:
            raise CdarelError(f"A fitted model has its own {listed(assumptions)}. Leave that out.")
        source, basis = test, f"the fitted {test.title}"
    else:
        source, basis = _assume(test, guess, slip, **assumptions)
        guess = slip = None
    new_guess, new_slip = (
        float(
            source.items[name].median()
            if value is None
            else read_item_values(name, value, ("",))[0]
        )
        for name, value in (("guess", guess), ("slip", slip))
    )
    if goal and (guess is not None or slip is not None):
        check_quality(new_guess, new_slip)
    result = Plan(source, basis, seed)
    if goal:
        result.search = lengthen(
            result.test, result.baseline, goal, new_guess, new_slip, most, seed
        )
    return result


def _assume(
    source: Any,
    guess: Any,
    slip: Any,
    model: Any = "dina",
    hierarchy: Any = None,
    correlation: float = 0.0,
    mastery_rate: float = 0.5,
) -> tuple[Model, str]:
    qmatrix = read_qmatrix(source)
    settings = read_settings(qmatrix, model, hierarchy=hierarchy)
    layout = Layout(qmatrix, settings)
    guesses = read_item_values("guess", _DEFAULT_QUALITY if guess is None else guess, qmatrix.items)
    slips = read_item_values("slip", _DEFAULT_QUALITY if slip is None else slip, qmatrix.items)
    check_quality(guesses, slips)
    shares = normal_shares(layout, correlation, mastery_rate)
    assumed = Model(
        Calibration.from_cells(layout, settings, assumed_cells(layout, guesses, slips), shares)
    )
    return assumed, (
        f"{assumed.title} with mean guess {guesses.mean():.2f} and slip {slips.mean():.2f}, "
        f"attribute correlation {correlation:g} and mastery rate {mastery_rate:g}"
    )

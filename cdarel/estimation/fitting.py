"""The public way to fit a diagnostic model."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

from cdarel.cdm.anchors import Anchors, read_items
from cdarel.cdm.data import Data
from cdarel.cdm.groups.recipe import InGroups
from cdarel.cdm.ladders import Ladders
from cdarel.cdm.likelihood_recipe import MaximumLikelihood
from cdarel.cdm.model import Model, load
from cdarel.cdm.recipe import Recipe
from cdarel.cdm.result import Fit
from cdarel.cdm.settings import DEFAULTS, ModelChoice, Settings, read_settings
from cdarel.estimation.auto import Auto, like_anchors
from cdarel.estimation.flexible import Flexible
from cdarel.inputs import QMatrix, ReadOptions, read_test
from cdarel.support.errors import CdarelError, CdarelWarning, check_flag, check_type
from cdarel.support.parallel import counting_steps


def fit(
    responses: Any,
    qmatrix: Any = None,
    model: ModelChoice | None = None,
    *,
    weights: Any = None,
    frequencies: Any = None,
    group: Any = None,
    anchors: Any = None,
    free: Any = None,
    graded: bool = False,
    levels: bool = False,
    structure: str = DEFAULTS.structure,
    hierarchy: Sequence[tuple[str, str]] | None = None,
    prior: str | None = DEFAULTS.prior,
    monotone: bool = DEFAULTS.monotone,
    tol: float = DEFAULTS.tol,
    max_iter: int = DEFAULTS.max_iter,
    accelerate: bool = DEFAULTS.accelerate,
    starts: int | None = DEFAULTS.starts,
    seed: int = DEFAULTS.seed,
    progress: bool = True,
    **options: Unpack[ReadOptions],
) -> Fit:
    """Fit a diagnostic model.

    Args:
        responses: examinees × items, as a DataFrame, an array (NaN is missing) or a path.
        qmatrix: items × attributes, likewise. A `step` column declares graded items. It may
            be left out if the responses' workbook, R file or log holds it too.
        model: "dina", "dino", "gdina" (or "lcdm"), "acdm", "llm" or "rrum"; or one per item, as a
            list or a mapping by item name. "flexible" learns each item's rule, and suits small
            samples too; "auto" is DINA unless "flexible" diagnoses better, or else the model of the
            anchors. These two take up to 30 attributes, and the others 16, or more under a
            hierarchy. By default it is "dina", or "flexible" if the anchors are.
        weights: sampling weights, whose scale does not matter. A column name, Series or array.
        frequencies: how many examinees each row stands for.
        group: a column name, Series or array. The items are common to the groups, and each group
            has its own shares. Diagnoses use the pooled shares.
        anchors: an earlier model, its fit or its file. The items that it has stay fixed.
        free: items of the anchors to estimate anew, such as those that have drifted.
        graded: scores may be partial credit, and each step of an item needs the item's attributes.
        levels: an entry of the Q-matrix above 1 is the level that the item needs.
        structure: of the profiles' shares: "free", "independent" or "higher_order".
        hierarchy: pairs of attribute names, the prerequisite first.
        prior: "weak" for Bayes modal estimates, which steady short tests and small samples.
        monotone: gaining an attribute never lowers the chance of success.
        tol: EM stops when no probability moves by this much. DINA and DINO on ample data may
            stop a little sooner, once the likelihood has levelled out; see docs/search.md.
        max_iter: or after this many iterations.
        accelerate: False gives plain EM.
        starts: by default the search for the highest maximum goes on as long as the data need.
            A number gives exactly so many starts, all but the first random.
        seed: for the random starts. It has no effect on "flexible" and "auto".
        progress: show it on standard error, once the fit has taken a second.
        **options: how to read the inputs, such as id=, missing= and key=; see docs/input-files.md.

    Returns:
        The fit: the calibrated model, and its examinees' diagnoses.

    Example:
        >>> import cdarel
        >>> responses, qmatrix = cdarel.datasets.ecpe()
        >>> round(cdarel.fit(responses, qmatrix).loglik)
        -42841
    """
    read, needs = read_test(
        responses, qmatrix, weights=weights, frequencies=frequencies,
        graded=graded, levels=levels, **options,
    )  # fmt: skip
    held = _read_anchors(needs, anchors, free)
    settings = read_settings(
        needs,
        "dina" if model is None else model,
        structure=structure,
        hierarchy=hierarchy,
        prior=prior,
        monotone=monotone,
        tol=tol,
        max_iter=max_iter,
        accelerate=accelerate,
        starts=starts,
        seed=seed,
    )
    data = Data.of(read, Ladders.of(needs)).labelled(group)
    if held:
        is_flexible = held.old.settings.name == "flexible"
        if settings.name == "auto" or (model is None and is_flexible):
            settings = like_anchors(held, needs, settings, data)
    with counting_steps("Fitting", "iterations", check_flag("progress", progress)):
        result = _fit(needs, settings, data, held)
    for notice in result.search_notices():
        warnings.warn(notice, CdarelWarning, stacklevel=2)
    return result


def _fit(qmatrix: QMatrix, settings: Settings, data: Data, anchors: Anchors | None) -> Fit:
    counts = data.answer_counts()
    if anchors:
        data = anchors.counting_all(data)
        counts = anchors.answer_counts(counts)
    recipe = recipe_for(qmatrix, settings, anchors)
    if data.groups:
        recipe = InGroups(recipe)
    calibration = recipe.calibrate(data)
    choice = calibration.estimation.choice
    is_checked = calibration.estimation.solution or (choice and choice.dina)
    calibration = replace(
        calibration,
        answer_counts=counts,
        vetted=bool(is_checked) and (not anchors or anchors.old.vetted),
    )
    return Fit(recipe, data, calibration)


def _read_anchors(qmatrix: QMatrix, anchors: Any, free: Any) -> Anchors | None:
    if anchors is None and free is not None:
        raise CdarelError("free names items of the anchors, and no anchors are given.")
    if anchors is None:
        return None
    old = as_model("anchors", anchors).calibration
    return Anchors.of(qmatrix, old, read_items("free", free, qmatrix.items))


def as_model(what: str, given: Any) -> Model:
    if isinstance(given, str | os.PathLike):
        return load(given)
    check_type(what, given, Model | Fit, "a model, a fit or the path of a saved model")
    return given.model if isinstance(given, Fit) else given


def recipe_for(qmatrix: QMatrix, settings: Settings, anchors: Anchors | None = None) -> Recipe:
    if settings.name == "auto":
        return Auto(qmatrix, settings)
    if settings.name == "flexible":
        return Flexible(qmatrix, settings, anchors)
    return MaximumLikelihood(qmatrix, settings, anchors=anchors)

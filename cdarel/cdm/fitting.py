"""The public way to fit a diagnostic model."""

import warnings
from collections.abc import Sequence
from typing import Any, Unpack

from cdarel.cdm.estimator import Estimator
from cdarel.cdm.layout import Layout
from cdarel.cdm.result import Fit
from cdarel.cdm.settings import DEFAULT_MAX_ITER, DEFAULT_TOL, ModelChoice, Settings, read_settings
from cdarel.engine.sample import take_sample
from cdarel.inputs import QMatrix, ReadOptions, Responses, read_test
from cdarel.support.errors import CdarelWarning


def fit(
    responses: Any,
    qmatrix: Any,
    model: ModelChoice = "dina",
    *,
    weights: Any = None,
    frequencies: Any = None,
    structure: str = "free",
    hierarchy: Sequence[tuple[str, str]] | None = None,
    prior: str | None = None,
    monotone: bool = True,
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    accelerate: bool = True,
    starts: int = 1,
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> Fit:
    """Fit a diagnostic model by marginal maximum likelihood.

    responses, qmatrix: DataFrames, arrays (NaN is missing) or paths.
    model: "dina", "dino", "gdina" (or "lcdm"), "acdm", "llm" or "rrum"; or one per item, as a
        list or a mapping by item name.
    weights: sampling weights, whose scale does not matter. A column name, Series or array.
    frequencies: how many examinees each row stands for.
    structure: "free", "independent" or "higher_order".
    hierarchy: pairs of attribute names, the prerequisite first.
    prior: "weak" for Bayes modal estimates, which steady short tests and small samples.
    monotone: gaining an attribute never lowers the chance of success.
    tol, max_iter, accelerate: EM stops when no parameter moves by `tol`.
    starts, seed: every start after the first is random; the best is kept.
    options: how to read the inputs, such as id=, missing= and key=.
    """
    data, needs = read_test(responses, qmatrix, weights=weights, frequencies=frequencies, **options)
    settings = read_settings(
        needs, model, structure, hierarchy, prior, monotone, tol, max_iter, accelerate, starts, seed
    )
    result = fit_validated(data, needs, settings)
    for notice in result.search_notices():
        warnings.warn(notice, CdarelWarning, stacklevel=2)
    return result


def fit_validated(
    responses: Responses, qmatrix: QMatrix, settings: Settings, threads: int | None = None
) -> Fit:
    sample = take_sample(responses.values, responses.weights, responses.frequencies)
    layout = Layout(qmatrix, settings, sample)
    estimator, packed = Estimator(layout, sample.size), sample.pack(layout.item_order)
    return Fit(estimator, estimator.run(packed[0], threads), responses, sample, packed)

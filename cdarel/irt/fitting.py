"""The public way to fit an item response model."""

import warnings
from typing import Any, Unpack

from cdarel.engine.em import Stopping
from cdarel.engine.sample import take_sample
from cdarel.inputs import ReadOptions, Responses
from cdarel.irt.arguments import read_max_iter, read_model, read_scaling
from cdarel.irt.estimator import IrtEstimator, IrtSettings
from cdarel.irt.reading import read_answers, right_or_wrong
from cdarel.irt.result import IrtFit
from cdarel.support.errors import CdarelWarning, check_between, check_choice
from cdarel.support.parallel import counting_steps

_TOL = 1e-6
_MAX_ITER = 5000


def fit(
    responses: Any,
    model: str = "2pl",
    *,
    weights: Any = None,
    frequencies: Any = None,
    prior: str | None = "auto",
    D: float = 1.0,
    tol: float = _TOL,
    max_iter: int = _MAX_ITER,
    **options: Unpack[ReadOptions],
) -> IrtFit:
    """Fit one normal ability by marginal maximum likelihood.

    Args:
        responses: a DataFrame, an array (NaN is missing) or a path.
        model: "rasch" (slope 1, free variance), "1pl" (one common slope), "2pl" or "3pl".
        weights: sampling weights, whose scale does not matter. A column name, Series or array.
        frequencies: how many examinees each row stands for.
        prior: "weak" for Bayes modal estimates, None for plain maximum likelihood, or "auto",
            which is "weak" for the 3PL and None for the others.
        D: the constant in the logit D·a(θ − b), usually 1 or 1.702.
        tol: EM stops when no parameter moves by this much.
        max_iter: or after this many iterations, at most 1,000,000.
        **options: how to read the responses, such as `id=`, `missing=` and `key=`.

    Returns:
        The fitted items and abilities, with their reliability.

    Example:
        >>> import cdarel
        >>> fit = cdarel.irt.fit(cdarel.datasets.ecpe().responses, "rasch")
        >>> round(fit.loglik, 1), round(fit.ability_sd, 2)
        (-42729.8, 0.9)
    """
    data = read_answers(responses, weights=weights, frequencies=frequencies, **options)
    result = fit_validated(data, model, prior=prior, D=D, tol=tol, max_iter=max_iter)
    for notice in result.search_notices():
        warnings.warn(notice, CdarelWarning, stacklevel=2)
    return result


def fit_validated(
    responses: Responses,
    model: str = "2pl",
    *,
    prior: str | None = "auto",
    D: float = 1.0,
    tol: float = _TOL,
    max_iter: int = _MAX_ITER,
    threads: int | None = None,
) -> IrtFit:
    """`fit` for responses that have been read already. It leaves warnings to the notices."""
    model, responses = read_model(model), right_or_wrong(responses)
    if prior is not None and check_choice("prior", prior, ["auto", "weak"]) == "auto":
        prior = "weak" if model == "3pl" else None
    stopping = Stopping(check_between("tol", tol, 0, 1), read_max_iter(max_iter), True)
    settings = IrtSettings(model, prior, read_scaling(D), stopping)
    sample = take_sample(responses.values, responses.weights, responses.frequencies)
    patterns, row_of = sample.pack()
    estimator = IrtEstimator(settings, patterns)
    with counting_steps("Fitting one ability", "iterations", shown=threads is None):
        return IrtFit(estimator, *estimator.run(threads), responses, sample, row_of)

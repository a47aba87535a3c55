"""What the commands that start from answers share: fitting them, or scoring them with a model."""

from argparse import Namespace
from typing import Any

import cdarel
from cdarel.cdm.classification import Classification
from cdarel.cdm.result import Fit
from cdarel.cli.arguments.reading import reading_options
from cdarel.cli.common import given, model_options
from cdarel.support.errors import CdarelError, listed

DESIGN = ("cluster", "jackknife", "replicate_weights", "fay")
_FITTING = (
    "structure", "prior", "monotone", "accelerate", "starts", "tol", "max_iter", "graded", "levels",
    "anchors", "free",
)  # fmt: skip


def default_model(options: Namespace) -> str:
    return "dina" if options.replicates == 0 else "auto"


def is_saved_model(source: Any) -> bool:
    return isinstance(source, str) and source.lower().endswith(".json")


def fitting_options(options: Namespace) -> dict[str, Any]:
    """Those that the command has, and the user set."""
    return model_options(options) | given(options, *(name for name in _FITTING if name in options))


def fit_or_classify(
    options: Namespace, sources: list[Any], model: str, more: dict[str, Any] | None = None
) -> Fit | Classification:
    """`sources` are the responses and the Q-matrix, or in either order those and a model."""
    fitting, reading = fitting_options(options) | (more or {}), reading_options(options)
    saved = list(filter(is_saved_model, sources))
    if not saved:
        if "anchors" in fitting:
            model = "auto"  # the anchors' own, so that the two forms' rates are comparable
        settings: dict[str, Any] = {"model": model} | fitting | given(options, "seed") | reading
        return cdarel.fit(*sources, **settings)
    if len(sources) != 2 or len(saved) != 1:
        raise CdarelError("Give the responses, and one saved model to score them with.")
    if fitting:
        raise CdarelError(
            f"{saved[0]} is a fixed calibration, so nothing is fitted: leave out the options for "
            f"{listed(fitting)}. To fit anew on its items, give the Q-matrix and --anchors."
        )
    return cdarel.load(saved[0]).classify(sources[sources[0] == saved[0]], **reading)

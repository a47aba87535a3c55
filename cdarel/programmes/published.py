"""A model from published parameters."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.layout import Layout
from cdarel.cdm.model import Model
from cdarel.cdm.profiles import MOST_LISTED_ATTRIBUTES, ProfileSpace
from cdarel.cdm.settings import ModelChoice, read_settings
from cdarel.inputs import read_qmatrix
from cdarel.inputs.cells import is_flat
from cdarel.programmes.published_items import (
    probabilities,
    profile_label,
    read_cells,
    read_items_table,
    read_labelled,
)
from cdarel.support.errors import CdarelError, check_choice, check_count, check_flag
from cdarel.support.typing import Floats

_MOST_EXAMINEES = 10**9
# Published shares may miss a sum of 1 by this much.
_ROUNDING = 0.03
_LEAST_SHARE = 1e-16


def from_parameters(
    qmatrix: Any,
    items: Any,
    class_probabilities: Any = None,
    model: ModelChoice | None = None,
    *,
    link: str | None = None,
    levels: bool = False,
    hierarchy: Sequence[tuple[str, str]] | None = None,
    examinees: int | None = None,
) -> Model:
    """Make a model from published values, to classify with, to plan on or to anchor a new form.

    Args:
        qmatrix: items × attributes, as for `cdarel.fit`.
        items: a table, or the path of a CSV file, with a row for each item or step. It has the
            columns `guess` and `slip`; or one for each profile, as `success_probabilities` does.
            Or the effects by item and term, as `effects()` gives them. Or a dict from each item
            to its chances by the states of its own attributes, such as {"00": 0.2, "10": 0.4, …}.
        class_probabilities: the shares by profile, labelled "010" in the Q-matrix's column order.
            Without labels they follow a model's `class_probabilities`. By default all are equal.
        model: the item rule: by default "dina" for guess and slip, and else "gdina".
        link: of effects: "identity", "logit" or "log". By default it is the rule's own.
        levels: an entry of the Q-matrix above 1 is the level that the item needs.
        hierarchy: pairs of attribute names, the prerequisite first.
        examinees: how many the values were estimated on, which tests of drift allow for.

    Returns:
        The model, which can be saved like any other.

    Example:
        >>> import cdarel
        >>> qmatrix = [[1, 0], [0, 1], [1, 1]]
        >>> items = {"guess": [0.1, 0.2, 0.1], "slip": [0.1, 0.1, 0.2]}
        >>> model = cdarel.from_parameters(qmatrix, items, {"00": 0.4, "10": 0.2, "11": 0.4})
        >>> model.classify([1, 0, 0]).profiles().iloc[0].tolist()
        [1, 0]
    """
    needs = read_qmatrix(qmatrix, levels=check_flag("levels", levels))
    table = read_items_table(items)
    default = "dina" if not isinstance(table, pd.Series) and "guess" in table else "gdina"
    settings = read_settings(needs, default if model is None else model, hierarchy=hierarchy)
    if settings.name in ("flexible", "auto"):
        raise CdarelError(
            f"Published values need an item rule, such as gdina, not {settings.name}."
        )
    if len(needs.attributes) > MOST_LISTED_ATTRIBUTES and not settings.hierarchy:
        raise CdarelError(
            f"A model from published values has a share for each profile, so without a hierarchy "
            f"it takes at most {MOST_LISTED_ATTRIBUTES} attributes, not {len(needs.attributes)}. "
            "State a hierarchy, or make a model of each part of the test."
        )
    layout, counts = Layout(needs, settings), {}
    if examinees is not None:
        counts = dict.fromkeys(
            needs.items, float(check_count("examinees", examinees, 1, _MOST_EXAMINEES))
        )
    cells, shares = read_cells(layout, table, link), read_shares(layout.space, class_probabilities)
    return Model(Calibration.from_cells(layout, settings, cells, shares, answer_counts=counts))


def read_shares(space: ProfileSpace, given: Any) -> Floats:
    """By profile. One that is not listed has none."""
    if given is None:
        return np.full(len(space.profiles), 1 / len(space.profiles))
    if isinstance(given, str | os.PathLike | pd.DataFrame):
        given = read_labelled(given, "class probabilities")
        given = given["probability"] if "probability" in given else given.squeeze(axis=1)
    if not (is_flat(given) or isinstance(given, Mapping)):
        raise CdarelError(
            "class_probabilities must be one number for each profile, such as a Series by label."
        )
    shares, labels = pd.Series(given, dtype=object), space.profile_labels
    if isinstance(shares.index, pd.RangeIndex):
        if len(shares) != len(labels):
            raise CdarelError(
                f"Found {len(shares):,} class probabilities for {len(labels):,} profiles."
            )
        shares.index = labels
    shares.index = [profile_label(label, len(space.attributes)) for label in shares.index]
    for label in shares.index.difference(labels):
        check_choice("profile", label, labels)
    if not shares.index.is_unique:
        raise CdarelError("class_probabilities lists a profile twice.")
    values = probabilities(
        "class probabilities", shares.reindex(space.labels(space.profiles), fill_value=0)
    )
    if abs(values.sum() - 1) > _ROUNDING:
        raise CdarelError(f"The class probabilities sum to {values.sum():.3f}, not to 1.")
    values = np.maximum(values, _LEAST_SHARE)  # as in a fit, where no logarithm is infinite
    return values / values.sum()

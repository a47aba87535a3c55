"""What a plan's figures rest on: a verdict on real answers, a model alone, or assumptions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cdarel.cdm.assumed import (
    assumed_cells,
    check_population,
    check_quality,
    normal_shares,
    read_item_values,
)
from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classifier import Rule
from cdarel.cdm.data import Data
from cdarel.cdm.flexible.population_kernels import MOST_LOADING
from cdarel.cdm.flexible.world import World
from cdarel.cdm.layout import Layout, is_best_listed
from cdarel.cdm.profiles import MOST_LISTED_ATTRIBUTES
from cdarel.cdm.settings import read_settings
from cdarel.cdm.unlisted.network import Network
from cdarel.inputs import QMatrix
from cdarel.reliability.assessment import Assessment
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Floats

_DEFAULT_QUALITY = 0.2


@dataclass(frozen=True, eq=False)
class Footing:
    calibration: Calibration
    basis: str  # where the model comes from
    condition: str  # what the advice must open with, if it holds only on a condition
    assumptions: list[str]
    best_case: bool = False  # whether there are real answers, which were not consulted
    rule: Rule = field(default_factory=Rule)
    data: Data | None = None  # whose design the simulated examinees follow
    verdict: Floats | None = None  # as `Forecast.values`
    lower: Floats | None = None  # the ends of its intervals
    worlds: Sequence[World] = ()
    remedy: str = ""  # what else would help, to open a list


def of_assessment(assessment: Assessment) -> Footing:
    estimates, calibration = assessment.estimates, assessment.fit.calibration
    basis, judgement = f"the fitted {calibration.title}", estimates.judgement

    def figures(values: Any) -> Floats:
        return np.array([[*values.attribute[n], values.pattern[n]] for n in assessment.leading])

    source = "the posterior draws that gave the verdict" if judgement else "the fitted model"
    assumptions = [
        "The present figures are the verdict's. Changes are measured on new examinees simulated "
        f"from {source}, and diagnosed by {assessment.rule}. The present items keep their "
        "calibration.",
    ]
    if estimates.data.has_missing:
        assumptions.append(
            "Simulated examinees answer the same sets of items as the real ones: "
            f"{usual_length(estimates.data)} of the {len(calibration.layout.ladders.items):,}, "
            "on average."
        )
    return Footing(
        calibration,
        basis,
        "" if judgement else f"If {calibration.rule_title} is exactly true",
        assumptions,
        rule=estimates.request.rule,
        data=estimates.data,
        verdict=figures(estimates.values),
        lower=figures(estimates.intervals.lower) if judgement else None,
        remedy="the flexible model, " * bool(judgement and judgement.clear_gains[-1]),
        worlds=judgement.posterior.worlds if judgement else (),
    )


def of_model(calibration: Calibration) -> Footing:
    items = len(calibration.layout.ladders.items)
    return Footing(
        calibration,
        f"the fitted {calibration.title}",
        f"If the model is exactly true and every examinee takes all {items:,} items",
        [
            "A saved model holds no answers, so this is a best case, which may lie well above the "
            "verdict. For advice on the verdict's scale, plan with the answers: "
            "cdarel plan model.json --responses FILE, or cdarel.plan(assessment)."
        ],
        best_case=True,
    )


def of_qmatrix(
    qmatrix: QMatrix,
    guess: Any,
    slip: Any,
    model: Any = "dina",
    hierarchy: Any = None,
    correlation: float = 0.0,
    mastery_rate: float = 0.5,
) -> Footing:
    settings = read_settings(qmatrix, model, hierarchy=hierarchy)
    if settings.name in ("flexible", "auto"):
        raise CdarelError(
            f"The model {settings.name} is learned from answers, and a Q-matrix alone has none. "
            "Name an item rule, such as dina."
        )
    many = len(qmatrix.attributes) > MOST_LISTED_ATTRIBUTES
    layout = Layout(
        qmatrix, settings, unlisted=many and not is_best_listed(qmatrix, settings.hierarchy)
    )
    guesses, slips = (
        read_item_values(name, _DEFAULT_QUALITY if value is None else value, layout.ladders.names)
        for name, value in (("guess", guess), ("slip", slip))
    )
    check_quality(guesses, slips)
    cells = assumed_cells(layout, guesses, slips)
    if layout.space.is_listed:
        shares = normal_shares(layout, correlation, mastery_rate)
        calibration = Calibration.from_cells(layout, settings, cells, shares)
    else:
        ones = np.ones(layout.space.width)
        centres = -check_population(correlation, mastery_rate) * ones
        loadings = min(correlation**0.5, MOST_LOADING) * ones
        network = Network.of(layout, cells[:, None], np.ones(1), centres, loadings)
        calibration = Calibration(layout, settings, network)
    basis = (
        f"{calibration.title} with mean guess {guesses.mean():.2f} and slip {slips.mean():.2f}, "
        f"attribute correlation {correlation:g} and mastery rate {mastery_rate:g}"
    )
    caveat = "Every examinee takes every item, and the model and its parameters are known exactly."
    return Footing(calibration, basis, "On these assumptions", [caveat])


def usual_length(data: Data) -> int:
    """The mean number of items that an examinee answered."""
    answered = (data.sample.answers.T[data.ladders.firsts] >= 0).sum(axis=0)
    return round(np.average(answered, weights=data.sample.totals))

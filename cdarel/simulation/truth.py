"""True test-retest reliability: the agreement over many administrations to the same examinees."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdarel.cdm.classifier import Rule
from cdarel.cdm.cohort import Cohort
from cdarel.cdm.data import Data
from cdarel.cdm.fitting import recipe_for
from cdarel.cdm.ladders import Ladders
from cdarel.cdm.result import Fit
from cdarel.cdm.settings import ModelChoice, read_settings
from cdarel.inputs import Responses, read_qmatrix
from cdarel.reliability.refits.retesting import real_accuracy, real_agreement
from cdarel.simulation.generators import Seed, draw_world, make_cohort, read_world
from cdarel.support.errors import CdarelError, check_count
from cdarel.support.typing import Floats

TRUTHS = ("refit", "fixed", "accuracy")
MOST_DECISIONS = 2**26


class Truths(NamedTuple):
    values: Floats  # TRUTHS × (the attributes, then the pattern)
    unconverged: int


def check_administrations(administrations: Any, examinees: int) -> int:
    count = check_count("administrations", administrations, least=2)
    if count * examinees > MOST_DECISIONS:
        raise CdarelError(
            f"{examinees:,} examinees × {count:,} administrations is more than the limit of "
            f"{MOST_DECISIONS:,}. Use fewer administrations."
        )
    return count


def simulate_truths(
    cohort: Cohort,
    fit: Fit,
    rule: Rule,
    administrations: int,
    rng: np.random.Generator,
) -> Truths:
    refitted, fixed, unconverged, space = [], [], 0, fit.calibration.layout.space
    for _ in range(administrations):
        sitting = cohort.administer(rng)
        calibration = fit.recipe.calibrate(sitting, threads=1)
        unconverged += not calibration.estimation.converged
        refitted.append(calibration.classifier.diagnose(sitting, rule))
        fixed.append(fit.calibration.classifier.diagnose(sitting, rule))
    accuracy = np.mean([real_accuracy(space, cohort, decisions) for decisions in fixed], axis=0)
    retests = [real_agreement(space, cohort, decisions) for decisions in (refitted, fixed)]
    return Truths(np.array([*retests, accuracy]), unconverged)


def retest_truth(
    profiles: Any,
    qmatrix: Any,
    items: Any,
    model: ModelChoice = "dina",
    *,
    administrations: int = 200,
    seed: Seed = None,
    **fit_options: Any,
) -> pd.DataFrame:
    """The truths for examinees with these profiles, by attribute and then for the "pattern".

    Columns: "refit", the MAP agreement when each administration is calibrated anew; "fixed", when
    one further administration's calibration scores them all; and that calibration's "accuracy".
    `fit_options` are those of `cdarel.fit`. `.attrs["unconverged"]` counts unconverged fits.
    """
    needs, rng = read_qmatrix(qmatrix), np.random.default_rng(seed)
    recipe = recipe_for(needs, read_settings(needs, model, **fit_options))
    world = read_world(profiles, needs, items, model)
    answers = draw_world(*world, rng)
    count = check_administrations(administrations, len(answers))
    data = Data.of(Responses(answers, pd.RangeIndex(len(answers)), needs.items), Ladders.of(needs))
    fit = Fit(recipe, data, recipe.calibrate(data, threads=1))
    values, unconverged = simulate_truths(make_cohort(*world, fit), fit, Rule(), count, rng)
    table = pd.DataFrame(values.T, [*needs.attributes, "pattern"], list(TRUTHS))
    table.attrs["unconverged"] = unconverged + (not fit.converged)
    return table

"""True test-retest reliability: the agreement over many administrations to the same examinees."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdarel.cdm.classifier import Classifier, Rule
from cdarel.cdm.estimator import Estimator
from cdarel.cdm.layout import Layout
from cdarel.cdm.settings import ModelChoice, read_settings
from cdarel.inputs import read_qmatrix
from cdarel.reliability.refits.retesting import Cohort
from cdarel.simulation.generators import Seed, make_cohort, read_world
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
    estimator: Estimator,
    calibration: Classifier,
    rule: Rule,
    administrations: int,
    rng: np.random.Generator,
) -> Truths:
    refitted, fixed, unconverged = [], [], 0
    for _ in range(administrations):
        sitting = cohort.administer(rng)
        classifier, converged = sitting.refit(estimator)
        unconverged += not converged
        refitted.append(sitting.decisions(classifier, rule))
        fixed.append(sitting.decisions(calibration, rule))
    accuracy = np.mean([cohort.accuracy(decisions) for decisions in fixed], axis=0)
    return Truths(
        np.array([cohort.agreement(refitted), cohort.agreement(fixed), accuracy]), unconverged
    )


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
    layout = Layout(needs, read_settings(needs, model, **fit_options))
    cohort = make_cohort(*read_world(profiles, needs, items, model), layout)
    count = check_administrations(administrations, len(cohort.profiles))
    estimator = Estimator(layout, len(cohort.profiles))
    calibration, converged = cohort.administer(rng).refit(estimator)
    values, unconverged = simulate_truths(cohort, estimator, calibration, Rule(), count, rng)
    table = pd.DataFrame(values.T[[*layout.bits, -1]], [*needs.attributes, "pattern"], list(TRUTHS))
    table.attrs["unconverged"] = unconverged + (not converged)
    return table

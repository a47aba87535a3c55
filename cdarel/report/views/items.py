"""The items, how well the model fits them, and what would improve the test."""

import numpy as np
import pandas as pd

from cdarel.cdm.checks.evidence import ACCUSATION_LEVEL
from cdarel.cdm.result import Fit
from cdarel.cdm.settings import MODEL_TITLES
from cdarel.irt.result import IrtFit
from cdarel.planning.result import Plan
from cdarel.report.gathering import Evidence
from cdarel.report.views.table import (
    Cell,
    Column,
    Mark,
    Table,
    count,
    p_value,
    share,
    table_of,
    with_errors,
)

_PAIRS_SHOWN = 5
_RULES = (
    "For an item of several attributes, the likeliest way in which they combine, with its "
    "probability: DINA needs all of them, DINO any one, additive gains from each, and general "
    "gives each combination its own chance.",
    "The model that it was given.",
)


def item_table(evidence: Evidence) -> Table:
    fit, errors = evidence.result.fit, evidence.errors.items
    space, frame = fit.calibration.layout.space, evidence.checks.items.copy()
    frame["needs"] = [", ".join(space.requirements(m)) for m in space.needs(fit.qmatrix.to_numpy())]
    for name in ("guess", "slip"):
        status = errors[f"{name}_status"].replace("skipped", "")
        under = errors[f"{name}_se"].astype(object).where(status == "ok", status)
        frame[name] = with_errors(errors[name], under)
    frame["discrimination"] = 1 - fit.items["slip"] - fit.items["guess"]
    frame["chart"] = [
        [Mark("second level", guess, guess, 1 - slip), Mark("first level", 1 - slip, np.nan, 0)]
        for guess, slip in fit.items[["guess", "slip"]].to_numpy()
    ]
    if fit.calibration.rule_probabilities is not None or fit.name == "mixed":
        frame["rule"] = [_rule(*row) for row in fit.rules.to_numpy()]
    if fit.data.has_missing or fit.data.ladders.graded:
        frame["answers"] = fit.data.sample.counts @ (fit.data.sample.answers >= 0)
    columns = {
        "needs": Column("needs", "The attributes that the Q-matrix gives it.", "text"),
        "rule": Column("rule", _RULES[fit.name == "mixed"], "text"),
        "answers": Column("answers", "How many examinees answered it.", write=count),
        "guess": Column("guess", "The chance of success with none of its attributes."),
        "slip": Column("slip", "The chance of failure with all of them."),
        "discrimination": Column("gap", "1 − slip − guess. The wider it is, the more it tells."),
        "rmsd": Column(
            "RMSD",
            "The typical difference between its observed and its fitted success. Chance inflates "
            "it where profiles have few examinees each.",
        ),
        "chart": Column(
            "■ none, ● all",
            "The chance of success with none and with all of its attributes.",
            "chart",
            ticks=("0", "0.5", "1"),
        ),
    }
    reasons = {
        "boundary": "the estimate is 0 or 1",
        "monotonicity": "it is held from crossing another chance",
        "fixed": "it is held at its calibrated value",
        "not identified": "the answers do not determine it",
    }
    spread = "posterior standard deviation" if fit.name == "flexible" else "standard error"
    seen = {*errors["guess_status"], *errors["slip_status"]}
    note = f"± gives the {spread}." * ("ok" in seen) + "".join(
        f" “{word}” means that there is none, since {why}."
        for word, why in reasons.items()
        if word in seen
    )
    frame.index = pd.Index(fit.data.ladders.names, name="item")
    return table_of(frame, columns, note, "items.csv")


def _rule(rule: str, probability: float) -> Cell:
    if rule == "single":
        return Cell("")
    return Cell(MODEL_TITLES.get(rule, rule), share(probability) * (probability < 1))


def pair_table(pairs: pd.DataFrame | None) -> Table | None:
    """Only pairs that chance does not explain."""
    if pairs is None or (odd := pairs[pairs["p_adjusted"] < ACCUSATION_LEVEL]).empty:
        return None
    columns = {
        "examinees": Column("answers", "How many examinees answered both.", write=count),
        "observed": Column("observed", "The correlation of their answers."),
        "implied": Column("implied", "The correlation that the model expects."),
        "residual": Column("excess", "Observed less implied."),
        "p_adjusted": Column(
            "p", "The chance of so large a misfit, allowing for the number of pairs.", write=p_value
        ),
    }
    worst = f", of which these {_PAIRS_SHOWN} fit worst" * (len(odd) > _PAIRS_SHOWN)
    note = f"p is below {ACCUSATION_LEVEL} for {len(odd):,} of {len(pairs):,} pairs{worst}."
    return table_of(odd.head(_PAIRS_SHOWN), columns, note, row="{} with {}")


def baseline_table(fit: Fit, rival: IrtFit) -> Table:
    rows = [(model.loglik, model.n_parameters, model.aic, model.bic) for model in (fit, rival)]
    penalised = "Misfit, with a penalty for each parameter that is heavier in BIC. Lower is better."
    counted = "How many were estimated." + (
        " The flexible model's count in full although its priors restrain them, which goes against "
        "it."
    ) * (fit.name == "flexible")
    tenths = "{:,.1f}".format
    columns = [
        Column("log-likelihood", "How well the model fits. Higher is better.", write=tenths),
        Column("parameters", counted, write=count),
        Column("AIC", penalised, write=tenths),
        Column("BIC", penalised, write=tenths),
    ]
    frame = pd.DataFrame(rows, pd.Index([fit.title, "One ability (2PL)"], name="model"))
    return table_of(frame, dict(enumerate(columns)))


def plan_table(plan: Plan) -> Table | None:
    """Only if there are items to add: without them it would repeat the verdict."""
    if plan.added_items.empty:
        return None
    headings = {
        "accuracy": ("right", "How often the diagnosis is right with the present items."),
        "accuracy with added items": ("right after", "The forecast with the added items."),
        "retest": ("retest agrees", "How often a retest agrees with the present items."),
        "retest with added items": ("retest after", "The forecast with the added items."),
    }
    columns = {name: Column(*texts, write=share) for name, texts in headings.items()}
    frame = plan.comparison().rename_axis("attribute")
    note = (
        "Retest agreement can fall as accuracy rises: where the present items say little, both "
        "sittings get the same default, whether it is right or not."
    )
    falls = (frame["retest with added items"] < frame["retest"] - 0.005).any()
    return table_of(frame, columns, note if falls else "")

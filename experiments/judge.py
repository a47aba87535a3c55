"""The judge against the truth: bias, coverage and real accuracy, where DINA is right and wrong.

The model's priors were chosen on other tests and seeds than these.
"""

import numpy as np
import pandas as pd
from common import results_folder, run_study, write_page
from judge_classroom import gnpc, npc, rdina

from cdarel.simulation import Study, StudyResults
from cdarel.simulation.replication import Replication

# Each word lists an item's attributes.
TESTS = {
    "3 attributes": "1 2 3 1 2 3 12 13 23 12 13 23 123 123 12 3 23",
    "5 attributes": "1 2 3 4 5 1 2 3 4 5 12 13 14 15 23 24 25 34 35 45 123 145 234 245 135 1234",
}
# In these, the last attribute never comes without the first, nor the last but one without another.
INSEPARABLE = {
    "3 attributes": "1 2 1 2 12 13 12 13 123 123 1 2 12 13 123 2 13",
    "5 attributes": "1 2 3 1 2 3 12 13 23 15 24 15 24 135 234 125 124 1245 123 15 24 135 234 3 12",
}
RULES = ["dina", "gdina", "acdm", "mixed"]
WORLDS = {
    "rules": {"true_model": RULES},
    "residual": {"true_model": RULES, "residual": 0.6},
    "inseparable": {"true_model": ["dina", "mixed"], "qmatrix": INSEPARABLE},
    # The chains run longest here.
    "continuous": {"true_model": ["dina", "mixed"], "continuous": 3, "replications": 10},
    "wrong_q": {"true_model": ["dina", "mixed"], "q_errors": 0.1},
    "pretest": {"true_model": ["dina", "mixed"], "mastery_rate": 0.15, "replications": 10},
}
# Samples so large that chains may stop after a hundred sweeps.
LARGE = {
    "qmatrix": {
        "4 attributes": "1 2 3 4 1 2 3 4 12 13 14 23 24 34 12 34 123 124 134 234 1 2 3 4 1234",
        "8 attributes": "1 2 3 4 5 6 7 8 1 2 3 4 5 6 7 8 12 23 34 45 56 67 78 18 15 26 37 48 13 57 "
        "124 235 346 457 568 167 278 138",
    },
    "N": [1500, 6000], "true_model": ["dina", "gdina", "mixed"], "replications": 6,
    "newcomers": 20_000,
}  # fmt: skip
LARGE_WORLDS = {
    "rules": {},
    "residual": {"residual": 0.6},
    "continuous": {"continuous": 6, "replications": 3},
    "wrong_q": {"q_errors": 0.05, "replications": 3},
}
COMMON = {
    "qmatrix": TESTS, "guess": [0.08, 0.28], "slip": [0.05, 0.25], "rho": 0.55,
    "mastery_rate": 0.55, "N": [40, 100, 600], "model": ["dina", "auto"],
    "replications": 20, "seed": 1212,
    "indices": ["accuracy", "accuracy_adjusted", "retest_adjusted"], "refits": 200,
    "truths": ["new_accuracy", "new_retest"], "newcomers": 5000,
    "intervals": False, "recovery": False,
}  # fmt: skip
CLASSROOM = {
    "true_model": RULES, "N": 30,
    "model": ["dina", "auto", "npc", "gnpc", "rdina"],
    "custom_classifiers": {"npc": npc, "gnpc": gnpc, "rdina": rdina},
}  # fmt: skip
ROW = ["true_model", "N"]


def qmatrix_of(words: str) -> pd.DataFrame:
    rows = [dict.fromkeys((f"A{digit}" for digit in word), 1) for word in words.split()]
    return pd.DataFrame(rows).fillna(0).astype(int).sort_index(axis=1).add_prefix("I", axis=0)


def findings(replication: Replication, rng: np.random.Generator) -> dict[str, float] | None:
    """Counts, whose means the tables divide."""
    fit = replication.fit
    if fit is None:
        return None
    mastery = fit.mastery.to_numpy()
    sure, mistaken = (
        abs(mastery - 0.5) > 0.49,
        (mastery > 0.5) != replication.true_profiles.to_numpy(),
    )
    return {
        "sure": sure.mean(),
        "sure_and_wrong": (sure & mistaken).mean(),
        "flexible": fit.name == "flexible",
    }


def named_rows(replication: Replication, rng: np.random.Generator) -> dict[str, float]:
    wrong = (replication.qmatrix != replication.true_qmatrix).any(axis=1).to_numpy()
    doubts = replication.assessment.estimates.judgement.posterior.doubts
    named = wrong[replication.fit.data.items.order[list(doubts)]]
    return {"wrong": wrong.sum(), "wrong_named": named.sum(), "any_sound_named": not named.all()}


def run(name: str, design: dict) -> StudyResults:
    design = COMMON | {"custom_outcomes": {"found": findings}} | design
    design["qmatrix"] = {label: qmatrix_of(words) for label, words in design["qmatrix"].items()}
    return run_study(Study(**design), results_folder("judge"), f"{name}_")


def errors(results: StudyResults, by: list[str]) -> pd.DataFrame:
    """Of each index against its own truth."""
    tables = pd.concat(results.table(truth, by=by) for truth in COMMON["truths"])
    return tables.set_index(["level", "index", *by])


def outcomes(results: StudyResults, by: list[str]) -> pd.DataFrame:
    means = results.outcomes(by=by).set_index([*by, "outcome"])["mean"].unstack(sort=False)
    means = means.rename(columns=lambda name: name.removeprefix("found."))
    return means.assign(wrong_when_sure=means["sure_and_wrong"] / means["sure"])


def beside(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """A column for each figure and model."""
    wide = table[columns].unstack("model", sort=False)
    return wide.set_axis([f"{figure}, {model}" for figure, model in wide.columns], axis=1)


def main() -> None:
    studies = {name: run(name, design) for name, design in WORLDS.items()}
    large = {name: run(f"large_{name}", LARGE | own) for name, own in LARGE_WORLDS.items()}
    classroom = run("classroom", CLASSROOM)
    naming = {"true_model": RULES, "q_errors": [0, 0.1], "N": 600, "model": "flexible"}
    rows = run("rows", naming | {"replications": 8, "custom_outcomes": {"rows": named_rows}})
    named = rows.outcomes(by="q_errors").pivot(index="q_errors", columns="outcome", values="mean")
    by, figures = [*ROW, "model"], ["bias", "bias_se", "rmse", "coverage", "width"]
    judged, pooled, real = (
        pd.concat({name: table(own, keys) for name, own in studies.items()}, names=["world"])
        for table, keys in ((errors, by), (errors, ["N", "model"]), (outcomes, by))
    )
    in_large = pd.concat(
        {name: errors(own, ["N", "model"]) for name, own in large.items()}, names=["world"]
    )
    overall = judged.dropna(subset="coverage").groupby(["level", "index", "N"])
    pupils = outcomes(classroom, ["true_model", "model"])
    sections = {
        "Coverage over all worlds and both models": overall[["coverage", "width"]].mean(),
        "Whole-profile accuracy, pooled over rules": beside(
            pooled.xs(("pattern", "accuracy_adjusted"), level=["level", "index"]), figures
        ),
        "The same in large samples, on tests of 4 and 8 attributes": beside(
            in_large.xs(("pattern", "accuracy_adjusted"), level=["level", "index"]), figures
        ),
        "Real whole-profile accuracy on new examinees": beside(
            real, ["new_accuracy.pattern", "flexible", "wrong_when_sure"]
        ).drop(columns="flexible, dina"),
        "A class of 30: real accuracy on its own pupils": beside(
            pupils, ["sample_accuracy.pattern"]
        ),
        "A class of 30: real accuracy on new examinees": beside(pupils, ["new_accuracy.pattern"]),
        "A class of 30: probabilities beyond 0.01 or 0.99": beside(
            pupils, ["sure", "wrong_when_sure"]
        ).dropna(axis=1),
        "A class of 30: the headline": beside(
            errors(classroom, ["true_model", "model"]).xs(
                ("pattern", "accuracy_adjusted"), level=[0, 1]
            ),
            figures,
        ),
        "Rows of the Q-matrix that are named, in a test with 600 examinees": named.filter(
            like="rows"
        ),
        "The plain whole-profile accuracy": beside(
            judged.xs(("pattern", "accuracy"), level=["level", "index"]), ["bias", "rmse"]
        ),
    }
    for level in ("pattern", "attribute"):
        for index in ("accuracy_adjusted", "retest_adjusted"):
            own = judged.xs((level, index), level=["level", "index"])
            sections[f"{index}, {level} level"] = beside(own, figures)
    write_page(results_folder("judge"), "The judge against the truth", sections)


if __name__ == "__main__":
    main()

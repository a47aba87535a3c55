"""How true the headline is on graded tests and on attributes with levels."""

import pandas as pd
from common import results_folder, run_study, write_page

import cdarel
from cdarel.simulation import Study

KINDS = {"graded": {"K": 4, "J": 12, "steps": 3}, "levels": {"K": 3, "J": 30, "levels": 3}}
FIGURES = ["truth", "bias", "bias_se", "rmse", "coverage"]


def count_error(replication, rng):
    """The judged accuracy of the total, less the share of the sample that it is right for."""
    if replication.condition["model"] != "auto":
        return None
    table = cdarel.assess(replication.fit, 2, jobs=1, progress=False).summaries
    judged = table.loc[table["index"] == "accuracy_adjusted", "estimate"].iloc[-1]
    totals = replication.diagnoses.sum(axis=1), replication.true_profiles.sum(axis=1)
    return judged - (totals[0] == totals[1]).mean()


def main() -> None:
    folder, headline, totals = results_folder("graded_and_levels"), {}, {}
    for kind, design in KINDS.items():
        study = Study(
            **design, qmatrix="identified", N=500, guess=[0.1, 0.25], slip=[0.05, 0.2],
            true_model=["dina", "mixed"], residual=[0, 0.6], model=["dina", "auto"],
            indices=["accuracy_adjusted", "retest_adjusted"], truths=["new_accuracy", "new_retest"],
            custom_outcomes={"count_error": count_error}, intervals=False, recovery=False,
            replications=20, seed=15,
        )  # fmt: skip
        results = run_study(study, folder, f"{kind}_")
        for truth in ("new_accuracy", "new_retest"):
            table = results.table(truth, by=["true_model", "residual", "model"])
            keys = ["level", "true_model", "residual", "model"]
            headline[truth, kind] = table.set_index(keys)[FIGURES].sort_index()
        outcomes = results.outcomes(by=["true_model", "residual"])
        own = outcomes[outcomes["outcome"] == "count_error"]
        totals[kind] = own.set_index(["true_model", "residual"])[["mean", "sd"]]
    sections = {f"{kind}: the headline against {truth}": t for (truth, kind), t in headline.items()}
    sections["Error of the judged accuracy of the total, under auto"] = pd.concat(
        totals, names=["kind"]
    )
    write_page(folder, "Graded items and levels, with 500 examinees", sections)


if __name__ == "__main__":
    main()

"""What users get by default: identified tests, maximum likelihood against the weak prior."""

import pandas as pd
from common import results_folder, run_study, write_page

from cdarel.simulation import Study, StudyResults


def error_tables(results: StudyResults, by: list[str]) -> dict[str, pd.DataFrame]:
    """Real accuracy and each index's error, as means over the other factors."""
    accuracy = results.table("accuracy").query("index == 'accuracy'")
    means = accuracy.groupby(["level", *by])[["truth", "bias"]].mean()
    tables = {"Real accuracy (truth), and the bias of the index `accuracy`": means}
    for truth in ("refit", "fixed"):
        for what, title in (("rmse", "RMSE"), ("bias", "Bias")):
            table = results.table(truth).pivot_table(what, ["level", *by], "index")
            tables[f"{title} against the {truth} truth"] = table
    return tables


def main() -> None:
    study = Study(
        qmatrix="identified",
        K=[3, 5],
        J=[15, 30],
        N=[200, 1000],
        prior=["none", "weak"],
        replications=100,
        administrations=100,
        seed=2,
    )
    folder = results_folder("default_settings")
    results, by = run_study(study, folder), ["N", "prior"]
    recovery = results.recovery(by).set_index(["parameter", *by]).sort_index()
    tables = error_tables(results, by)
    tables["Parameter recovery"] = recovery[["bias", "rmse", "coverage"]]
    write_page(folder, "Default settings: means over K = 3, 5 and J = 15, 30", tables)


if __name__ == "__main__":
    main()

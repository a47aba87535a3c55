"""What real answers can tell of the judge: the halves, and other seeds."""

import warnings

import pandas as pd
from common import results_folder, write_manifest, write_page

import cdarel
from cdarel.datasets import Dataset
from cdarel.reliability.tables import WHOLE_PROFILE

SEEDS = range(5)


def judged(data: Dataset, model: str, seed: int) -> dict[str, object]:
    fit = cdarel.fit(*data, model, seed=seed, progress=False)
    result = cdarel.assess(fit, seed=seed, progress=False)
    tidy = result.tidy().query("level == 'pattern'").set_index("index")
    halves = result.halves.drop(WHOLE_PROFILE).mean().add_prefix("halves_")
    return {
        "diagnosed_by": fit.name,
        **result.pattern[["accuracy", "accuracy_adjusted"]],
        **tidy.loc["accuracy_adjusted", ["lower", "upper"]],
        **result.pattern[["retest", "retest_adjusted"]],
        **halves,
        **result.halves.loc[WHOLE_PROFILE].add_prefix("profile_halves_"),
    }


def main() -> None:
    warnings.simplefilter("ignore", cdarel.CdarelWarning)
    datasets = {"ECPE": cdarel.datasets.ecpe(), "fraction": cdarel.datasets.fraction()}
    rows = {
        (name, model, seed): judged(data, model, seed)
        for name, data in datasets.items()
        for model in ("dina", "auto")
        for seed in SEEDS
    }
    seeds = pd.DataFrame.from_dict(rows, "index").rename_axis(["data", "model", "seed"])
    by_model = seeds.select_dtypes("number").groupby(["data", "model"], sort=False)

    folder = results_folder("judge_real")
    seeds.round(4).to_csv(folder / "seeds.csv")
    write_manifest(folder, seeds=list(SEEDS))
    sections = {
        "The whole profile, as a mean over seeds": by_model.mean().filter(regex="^(?!.*halves)"),
        "Its range over seeds": (by_model.max() - by_model.min()).filter(like="adjusted"),
        "The halves, as a mean over attributes and for the whole profile": by_model.mean().filter(
            like="halves"
        ),
    }
    write_page(folder, "The judge on real answers", sections)


if __name__ == "__main__":
    main()

"""What real answers can tell of the judge: the halves, other seeds, and answers held back."""

import warnings

import numpy as np
import pandas as pd
from common import results_folder, write_manifest, write_page

import cdarel
from cdarel.datasets import Dataset
from cdarel.reliability.tables import WHOLE_PROFILE
from cdarel.support.parallel import generator

SEEDS, SPLITS, CALIBRATED, SPLIT_SEED = range(5), 20, 50, 1214
MODELS = ["dina", "dino", "gdina", "acdm", "llm", "rrum"]
RIVALS = {
    "flexible": {"model": "flexible"},
    **{model: {"model": model} for model in MODELS},
    **{f"{model}, weak prior": {"model": model, "prior": "weak"} for model in MODELS},
    "dina, weak prior, higher-order": {"prior": "weak", "structure": "higher_order"},
}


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


def held_back(data: Dataset, split: int) -> dict[str, float]:
    """The log-likelihood of each other examinee's answers."""
    rows = generator(SPLIT_SEED, split).permutation(len(data.responses))
    sample, others = (data.responses.iloc[part] for part in np.split(rows, [CALIBRATED]))
    fits = {
        name: cdarel.fit(sample, data.qmatrix, progress=False, **options)
        for name, options in RIVALS.items()
    }
    return {name: fit.classify(others).loglik / len(others) for name, fit in fits.items()}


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
    predictions = {}
    for name, data in datasets.items():
        logliks = pd.DataFrame([held_back(data, split) for split in range(SPLITS)])
        predictions[name, "loglik"] = logliks.mean()
        predictions[name, "splits that flexible wins"] = logliks.lt(logliks["flexible"], 0).sum()
    predicted = pd.DataFrame({": ".join(key): own for key, own in predictions.items()})

    folder = results_folder("judge_real")
    seeds.round(4).to_csv(folder / "seeds.csv")
    write_manifest(
        folder, seeds=list(SEEDS), splits=SPLITS, calibrated=CALIBRATED, split_seed=SPLIT_SEED
    )
    sections = {
        "The whole profile, as a mean over seeds": by_model.mean().filter(regex="^(?!.*halves)"),
        "Its range over seeds": (by_model.max() - by_model.min()).filter(like="adjusted"),
        "The halves, as a mean over attributes and for the whole profile": by_model.mean().filter(
            like="halves"
        ),
        f"Calibrated on {CALIBRATED} examinees: the log-likelihood of each other one": (
            predicted.rename_axis("model")
        ),
    }
    write_page(folder, "The judge on real answers", sections)


if __name__ == "__main__":
    main()

"""Bias and coverage of the adjusted indices, against real performance on new examinees."""

import numpy as np
import pandas as pd
from common import results_folder, write_manifest, write_page
from joblib import Parallel, delayed
from tqdm import tqdm

import cdarel
from cdarel import simulation
from cdarel.simulation.qmatrices import built_in
from cdarel.support.parallel import generator

DESIGNS = [(120, 3, 9), (300, 3, 15), (300, 5, 20), (1000, 5, 20)]
REPLICATIONS, NEWCOMERS, RHO, SEED = 500, 40_000, 0.5, 6
INDICES = ["accuracy", "accuracy_kreitchmann", "accuracy_adjusted", "retest", "retest_adjusted"]


def replicate(design: tuple[int, int, int], number: int) -> pd.DataFrame:
    (examinees, attributes, length), rng = design, generator(SEED, *design, number)
    q = built_in("identified", attributes, length)
    items = simulation.item_parameters(q, seed=rng)
    sample, newcomers = (
        simulation.profiles(n, attributes, RHO, seed=rng) for n in (examinees, NEWCOMERS)
    )
    fit = cdarel.fit(simulation.responses(sample, q, items, seed=rng), q)
    tidy = cdarel.assess(fit, seed=number, jobs=1, progress=False).tidy()
    first, second = (
        fit.classify(simulation.responses(newcomers, q, items, seed=rng)).profiles()
        for _ in range(2)
    )
    real = {
        name: [*same.mean(), same.all(axis=1).mean()]
        for name, same in (("accuracy", first == newcomers), ("retest", first == second))
    }
    rows = [tidy[tidy["index"] == name].assign(real=real[name.split("_")[0]]) for name in INDICES]
    return pd.concat(rows).assign(N=examinees, K=attributes, J=length, replication=number)


def summarise(rows: pd.DataFrame) -> pd.Series:
    errors = rows["estimate"] - rows["real"]
    figures = {
        "real": rows["real"].mean(),
        "bias": errors.mean(),
        "bias_se": errors.groupby(rows["replication"].to_numpy()).mean().sem(),
        "rmse": np.sqrt((errors**2).mean()),
        "coverage": rows["real"].between(rows["lower"], rows["upper"]).mean(),
        "width": (rows["upper"] - rows["lower"]).mean(),
    }
    return pd.Series(figures)


def main() -> None:
    tasks = [delayed(replicate)(design, n) for n in range(REPLICATIONS) for design in DESIGNS]
    rows = pd.concat(
        tqdm(Parallel(-1, return_as="generator")(tasks), total=len(tasks), mininterval=10),
        ignore_index=True,
    )
    summary = rows.groupby(["level", "N", "K", "J", "index"]).apply(summarise, include_groups=False)
    folder = results_folder("optimism")
    summary.round(4).to_csv(folder / "summary.csv")
    write_manifest(
        folder,
        designs=DESIGNS,
        qmatrix="identified",
        replications=REPLICATIONS,
        newcomers=NEWCOMERS,
        rho=RHO,
        seed=SEED,
    )
    sections = {
        f"{level.capitalize()} level": summary.loc[level] for level in ("pattern", "attribute")
    }
    write_page(folder, "Optimism: the indices against real performance on new examinees", sections)


if __name__ == "__main__":
    main()

"""Whether what an IRT fit claims is true on small samples, sparse designs and under misfit.

The truth is how the fitted curves do on new examinees. For rows of ECPE it is the whole sample's
figure. No item is faulty, so every accusation is false.
"""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import results_folder, write_manifest, write_page
from scipy.special import expit

import cdarel
from cdarel.support.parallel import generator

REPLICATIONS = 40
NEWCOMERS = 4000
SEED = 1
CUT = 0.0
ACCUSATIONS = ("scoring key", "duplicated")


class Design(NamedTuple):
    examinees: int
    items: int
    length: int  # items for each examinee
    truth: str = "2pl"


DESIGNS = [
    *(Design(size, 20, 20) for size in (30, 100, 250, 1000)),
    Design(80, 50, 50),
    Design(600, 10, 10),
    Design(400, 200, 8),
    Design(2000, 200, 16),
    Design(1000, 174, 25),
    *(Design(300, 24, 24, truth) for truth in ("guessing", "skewed", "passages")),
]


def simulate(design: Design, curves: np.ndarray, size: int, rng: np.random.Generator) -> tuple:
    ability = rng.normal(size=size)
    if design.truth == "skewed":
        ability = (rng.gamma(4, size=size) - 4) / 2
    logits = curves[0] * (ability[:, None] - curves[1])
    if design.truth == "passages":  # four items share each passage, which suits some examinees
        logits += rng.normal(0, 0.7, (size, design.items // 4)).repeat(4, axis=1)
    guess = 0.25 * (design.truth == "guessing")
    answers = (rng.random(logits.shape) < guess + (1 - guess) * expit(logits)).astype(float)
    given = np.arange(design.items) < design.length
    return ability, np.where(rng.permuted(np.tile(given, (size, 1)), axis=1), answers, np.nan)


def claims(fit: cdarel.irt.IrtFit, reliability: float, accuracy: float) -> dict[str, float]:
    lower, upper = fit.reliability_interval
    return {
        "truth": reliability,
        "error": fit.marginal_reliability - reliability,
        "accuracy": cdarel.pass_fail(fit, CUT)["accuracy"] - accuracy,
        "covered": np.nan if np.isnan(lower) else float(lower <= reliability <= upper),
        "accused": any(word in notice for notice in fit.notices for word in ACCUSATIONS),
        "alpha": fit.cronbach_alpha,
    }


def simulated(design: Design, model: str) -> Iterator[dict[str, float]]:
    for number in range(REPLICATIONS):
        rng = generator(SEED, DESIGNS.index(design), number)
        curves = np.array([rng.lognormal(0.1, 0.35, design.items), rng.normal(size=design.items)])
        fit = cdarel.irt.fit(simulate(design, curves, design.examinees, rng)[1], model, tol=1e-3)
        ability, answers = simulate(design, curves, NEWCOMERS, rng)
        found = fit.estimate_abilities("eap", answers)["ability"].to_numpy()
        right = (found >= CUT) == (ability >= CUT)
        yield claims(fit, np.corrcoef(found, ability)[0, 1] ** 2, right.mean())


def from_ecpe(size: int, model: str) -> Iterator[dict[str, float]]:
    answers = cdarel.datasets.ecpe().responses
    whole = cdarel.irt.fit(answers, model)
    truths = whole.marginal_reliability, cdarel.pass_fail(whole, CUT)["accuracy"]
    for number in range(5 * REPLICATIONS):
        rows = answers.sample(size, random_state=generator(SEED, size, number))
        yield claims(cdarel.irt.fit(rows, model, tol=1e-3), *truths)


def summarise(runs: Iterator[dict[str, float]]) -> dict[str, float]:
    table = pd.DataFrame(runs)
    return {
        "true reliability": table["truth"].mean(),
        "shown": table["error"].notna().mean(),
        "bias": table["error"].mean(),
        "RMSE": (table["error"] ** 2).mean() ** 0.5,
        "coverage": table["covered"].mean(),
        "accuracy bias": table["accuracy"].mean(),
        "accuracy RMSE": (table["accuracy"] ** 2).mean() ** 0.5,
        "alpha": table["alpha"].mean(),
        "accused": table["accused"].mean(),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", cdarel.CdarelWarning)
    models = ("rasch", "2pl", "3pl")
    made_up = {(m, *design): summarise(simulated(design, m)) for m in models for design in DESIGNS}
    real = {(m, n): summarise(from_ecpe(n, m)) for m in models[:2] for n in (30, 100, 200, 500)}
    tables = {
        "Simulated tests": pd.DataFrame(made_up).T.rename_axis(["model", *Design._fields]),
        "Random rows of ECPE": pd.DataFrame(real).T.rename_axis(["model", "examinees"]),
    }
    folder = results_folder("irt_claims")
    write_page(folder, "What IRT claims, against the truth", tables)
    write_manifest(folder, replications=REPLICATIONS, newcomers=NEWCOMERS, cut=CUT, seed=SEED)

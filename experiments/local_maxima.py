"""How often one start and the default search miss the best of 30 starts, and what refits need."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import results_folder, write_manifest, write_page

import cdarel
from cdarel.reliability.refits.resampled import resample

SEED, MISSED = 2027, 0.05
# The default search and `starts=30` share their random starts if they share a seed.
OTHER_SEED = 1
Problem = tuple[Any, Any, dict[str, Any]]
Design = Callable[[np.random.Generator], Problem]


def real(name: str, examinees: int, model: str, rng: np.random.Generator) -> Problem:
    answers, qmatrix = getattr(cdarel.datasets, name)()
    return answers.sample(examinees, random_state=rng), qmatrix, {"model": model}


def simulated(
    examinees: int, items: int, attributes: int, model: str, rng: np.random.Generator,
    missing: float = 0, steps: int = 1, levels: int = 1, **options: Any,
) -> Problem:  # fmt: skip
    """One item on each attribute alone, the rest on one to three; guess and slip 0.1 to 0.3."""
    needs = np.zeros((items, attributes), int)
    for item, row in enumerate(needs):
        several = rng.choice(attributes, rng.integers(1, 4), replace=False)
        row[item if item < attributes else several] = 1
    needs *= 1 + needs.cumsum(axis=0) % levels
    latent = rng.normal(size=(examinees, 1)) + rng.normal(size=(examinees, attributes))
    reached = (latent[..., None] > np.linspace(-2, 2, levels + 2)[1:-1]).sum(axis=-1)
    if "hierarchy" in options:
        reached[:, 1] &= reached[:, 0]
    met = ((reached[:, None] >= needs) & (needs > 0)).sum(axis=-1) / (needs > 0).sum(axis=1)
    guess, slip = rng.uniform(0.1, 0.3, (2, items))
    chances = guess + (1 - slip - guess) * (met == 1 if model == "dina" else met)
    scores = (rng.random((steps, examinees, items)) < chances).cumprod(axis=0).sum(axis=0)
    answers = np.where(rng.random(scores.shape) < missing, np.nan, scores)
    return answers, needs, {"model": model, "graded": steps > 1, "levels": levels > 1, **options}


# Each with its number of samples.
DESIGNS: dict[str, tuple[Design, int]] = {
    "ECPE, 300 rows, G-DINA": (partial(real, "ecpe", 300, "gdina"), 100),
    "ECPE, 100 rows, DINA": (partial(real, "ecpe", 100, "dina"), 100),
    "ECPE, 1,000 rows, G-DINA": (partial(real, "ecpe", 1000, "gdina"), 20),
    "fraction, 100 rows, DINA": (partial(real, "fraction", 100, "dina"), 60),
    "fraction, 400 rows, A-CDM": (partial(real, "fraction", 400, "acdm"), 20),
    "100 × 20, 5, DINA": (partial(simulated, 100, 20, 5, "dina"), 100),
    "30 × 15, 4, DINA": (partial(simulated, 30, 15, 4, "dina"), 60),
    "1,000 × 20, 5, DINA": (partial(simulated, 1000, 20, 5, "dina"), 20),
    "300 × 32, 8, DINA": (partial(simulated, 300, 32, 8, "dina"), 10),
    "300 × 20, 4, G-DINA": (partial(simulated, 300, 20, 4, "gdina"), 40),
    "200 × 16, 4, LLM": (partial(simulated, 200, 16, 4, "llm"), 20),
    "200 × 16, 4, R-RUM": (partial(simulated, 200, 16, 4, "rrum"), 20),
    "150 × 12, 4, DINA, 3 steps": (partial(simulated, 150, 12, 4, "dina", steps=3), 40),
    "200 × 20, 3, G-DINA, 2 levels": (partial(simulated, 200, 20, 3, "gdina", levels=2), 30),
    "150 × 16, 4, G-DINA, A1 before A2": (
        partial(simulated, 150, 16, 4, "gdina", hierarchy=[("A1", "A2")]),
        40,
    ),
    "200 × 20, 4, DINA, 40% missing": (partial(simulated, 200, 20, 4, "dina", missing=0.4), 40),
    "150 × 20, 4, G-DINA, higher-order": (
        partial(simulated, 150, 20, 4, "gdina", structure="higher_order"),
        20,
    ),
}
REFITTED = ["ECPE, 300 rows, G-DINA", "ECPE, 100 rows, DINA", "100 × 20, 5, DINA"]
REFITTED_SAMPLES, REFITS = 4, 30


def searched(problem: Problem) -> dict[str, float]:
    answers, qmatrix, options = problem
    fit = partial(cdarel.fit, answers, qmatrix, progress=False, **options)
    fits, seconds = [], []
    for choices in ({"starts": 1}, {}, {"starts": 30, "seed": OTHER_SEED}):
        began = time.process_time()
        fits.append(fit(**choices))
        seconds.append(time.process_time() - began)
    one, default, thirty = fits
    return {
        "one start misses": thirty.loglik - one.loglik > MISSED,
        "the default misses": thirty.loglik - default.loglik > MISSED,
        "the default is higher": default.loglik - thirty.loglik > MISSED,
        "profiles changed": (one.profiles() != default.profiles()).any(axis=1).mean(),
        "with a notice": bool(default.search_notices()),
        "runs": len(default.start_logliks),
        "default ms": 1000 * seconds[1],
        "30 starts ms": 1000 * seconds[2],
    }


def refitted(problem: Problem, rng: np.random.Generator) -> dict[str, float]:
    """The standard deviation of the pattern accuracy over resamples, by how they are refitted."""
    answers, qmatrix, options = problem
    fit, single = (cdarel.fit(answers, qmatrix, starts=n, **options) for n in (None, 1))
    ways = {
        "one start": single.recipe.calibrate,
        "as `assess` does": partial(fit.recipe.calibrate, start=fit.calibration),
        "a whole search": fit.recipe.calibrate,
    }
    resamples, spread = [resample(fit.data, rng) for _ in range(REFITS)], {}
    for name, calibrate in ways.items():
        accuracies = [
            calibrate(data).classifier.posterior(data.patterns).max(axis=1) @ data.patterns.weights
            for data in resamples
        ]
        spread[name] = np.std(accuracies, ddof=1) / fit.n_examinees
    return spread


def main() -> None:
    warnings.simplefilter("ignore", cdarel.CdarelWarning)
    rng, searches, refits = np.random.default_rng(SEED), {}, {}
    for name, (design, samples) in DESIGNS.items():
        means = pd.DataFrame([searched(design(rng)) for _ in range(samples)]).mean()
        searches[name] = {"samples": samples, **means}
    for name in REFITTED:
        rows = [refitted(DESIGNS[name][0](rng), rng) for _ in range(REFITTED_SAMPLES)]
        refits[name] = pd.DataFrame(rows).mean()
    additive = partial(cdarel.fit, *cdarel.datasets.fraction(), "acdm")
    fraction = {
        starts or "default": f"{additive(starts=starts).loglik:.2f}" for starts in (1, 30, None)
    }
    tables = {
        f"Against the best of 30 starts from another seed; a miss is more than {MISSED} lower": (
            pd.DataFrame.from_dict(searches, "index").rename_axis("N × J, K")
        ),
        f"Standard deviation of the pattern accuracy over {REFITS} resamples, "
        f"as a mean over {REFITTED_SAMPLES} samples": pd.DataFrame(refits).T.rename_axis("design"),
        "A-CDM on the fraction data": (
            pd.Series(fraction, name="log-likelihood").rename_axis("starts").to_frame()
        ),
    }
    folder = results_folder("local_maxima")
    write_page(folder, "Local maxima", tables)
    write_manifest(folder, seed=SEED, seed_of_30_starts=OTHER_SEED)


if __name__ == "__main__":
    main()

"""The flexible model: short forms of real long tests, answers held back, stability and errors.

The model's priors were chosen on other forms, splits and classes than these.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarking.workloads import simulated
from common import results_folder, write_manifest, write_page
from long_tests import SHIPPED, LongTest

import cdarel
from cdarel import simulation
from cdarel.datasets import Dataset
from cdarel.support.parallel import generator

SEED = 2201
FORMS, SIZES, ITEMS_PER_SKILL = 40, (60, 700), (4, 6)
SPLITS, CALIBRATED = 20, 50
CLASSES, CLASS_SIZE = 100, 30
TESTS = 50
MODELS = ["dina", "dino", "gdina", "acdm", "llm", "rrum"]
RIVALS = {
    "flexible": {"model": "flexible"},
    **{model: {"model": model} for model in MODELS},
    **{f"{model}, weak prior": {"model": model, "prior": "weak"} for model in MODELS},
    "dina, weak prior, higher-order": {"prior": "weak", "structure": "higher_order"},
}


def against_long_test(test: LongTest, examinees: int, rng: np.random.Generator) -> dict[str, float]:
    """The real accuracy by attribute, as a mean over short forms."""
    forms = []
    for _ in range(FORMS):
        form = test.short_form(examinees, rng.integers(*ITEMS_PER_SKILL, endpoint=True), rng)
        fits = {model: cdarel.fit(*form, model) for model in ("dina", "flexible", "auto")}
        hits = {model: test.hits(fit.profiles(), fit.mastery_rates) for model, fit in fits.items()}
        forms.append({model: right.mean() for model, right in hits.items()})
    accuracy = pd.DataFrame(forms)
    lead = accuracy["flexible"] - accuracy["dina"]
    return {**accuracy.mean(), "lead": lead.mean(), "its se": lead.sem(), "its sd": lead.std()}


def held_back(data: Dataset, rng: np.random.Generator) -> pd.DataFrame:
    """By model: the log-likelihood of each other examinee's answers."""
    splits = []
    for _ in range(SPLITS):
        sample = data.responses.sample(CALIBRATED, random_state=rng)
        others = data.responses.drop(sample.index)
        fits = {name: cdarel.fit(sample, data.qmatrix, **how) for name, how in RIVALS.items()}
        splits.append({name: fit.classify(others).loglik for name, fit in fits.items()})
    logliks = pd.DataFrame(splits) / len(others)
    wins = logliks.lt(logliks["flexible"], axis=0).sum()
    return pd.DataFrame({"loglik": logliks.mean(), "splits that flexible wins": wins})


def lose_a_skill(fit: cdarel.Fit, responses: pd.DataFrame) -> int:
    """The examinees who would lose an attribute by getting one more item right."""
    before, losers = fit.profiles(), pd.Series(False, responses.index)
    for item in responses:
        after = fit.classify(responses.assign(**{item: 1})).profiles()
        losers |= (after < before).any(axis=1)
    return losers.sum()


def without_one_pupil(data: Dataset, rng: np.random.Generator) -> dict[str, float]:
    """A pupil is reversed if a probability of mastery moves by more than 0.8."""
    changed, reversed_ = np.zeros((2, CLASSES, CLASS_SIZE))
    for number in range(CLASSES):
        pupils = data.responses.sample(CLASS_SIZE, random_state=rng)
        whole = cdarel.fit(pupils, data.qmatrix, "auto")
        for place, absent in enumerate(pupils.index):
            rest = cdarel.fit(pupils.drop(absent), data.qmatrix, "auto")
            differs = rest.profiles() != whole.profiles().drop(absent)
            moves = (rest.mastery - whole.mastery.drop(absent)).abs()
            changed[number, place] = differs.any(axis=1).mean()
            reversed_[number, place] = (moves > 0.8).any(axis=None)
    return {
        "others whose profile changes": changed.mean(),
        "absences that reverse someone": reversed_.mean(),
        "classes with such an absence": reversed_.any(axis=1).mean(),
    }


def stability(data: Dataset, rng: np.random.Generator) -> dict[str, object]:
    fit = cdarel.fit(*data, "auto")
    anchored = cdarel.fit(*data, "auto", anchors=fit)
    return {
        "examinees": len(data.responses),
        "who can lose a skill": lose_a_skill(fit, data.responses),
        "largest move of a rate on its own anchors": (
            f"{(anchored.mastery_rates - fit.mastery_rates).abs().max():.1e}"
        ),
        **without_one_pupil(data, rng),
    }


def coverage(examinees: int, attributes: int, rng: np.random.Generator) -> pd.Series:
    """How often the truth lies within 1.96 standard errors, on simulated tests of mixed rules."""
    held = []
    for _ in range(TESTS):
        qmatrix = simulated(1, 6 * attributes, attributes).qmatrix
        items = simulation.item_parameters(qmatrix, (0.05, 0.35), (0.05, 0.25), seed=rng)
        population = simulation.profiles(50_000, list(qmatrix), 0.5, seed=rng)
        rules = list(rng.choice(["dina", "dino", "gdina", "acdm"], len(qmatrix)))
        responses = simulation.responses(population[:examinees], qmatrix, items, rules, seed=rng)
        errors = cdarel.standard_errors(cdarel.fit(responses, qmatrix, "flexible"))
        found = {
            name: _within(items[name], errors.items[name], errors.items[f"{name}_se"])
            for name in ("guess", "slip")
        }
        if attributes <= 10:
            shares = population.value_counts(normalize=True)
            shares.index = ["".join(map(str, profile)) for profile in shares.index]
            table = errors.class_probabilities
            found["class probabilities"] = _within(shares, table["estimate"], table["se"])
        held.append(found)
    return pd.DataFrame(held).mean()


def _within(truth: pd.Series, estimate: pd.Series, error: pd.Series) -> float:
    return (estimate - truth).abs().le(1.96 * error).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="of further long tests")
    folders = [SHIPPED / "wordbank", SHIPPED / "roarpa", *parser.parse_args().folders]
    warnings.simplefilter("ignore", cdarel.CdarelWarning)
    short_forms = {}
    for number, folder in enumerate(folders):
        rng = generator(SEED, 0, number)
        test = LongTest.read(folder, rng)
        for size in SIZES:
            examinees = min(size, len(test.responses))
            short_forms[folder.name, examinees] = against_long_test(test, examinees, rng)
    datasets = {"ECPE": cdarel.datasets.ecpe(), "fraction": cdarel.datasets.fraction()}
    predicted = pd.concat(
        {name: held_back(data, generator(SEED, 1)) for name, data in datasets.items()}, axis=1
    )
    stable = {name: stability(data, generator(SEED, 2)) for name, data in datasets.items()}
    covered = {
        (attributes, examinees): coverage(examinees, attributes, generator(SEED, 3))
        for attributes in (4, 15)
        for examinees in (40, 200, 2000)
    }
    sections = {
        "Short forms of long tests: real accuracy by attribute, and flexible's lead over DINA": (
            pd.DataFrame.from_dict(short_forms, "index").rename_axis(["test", "N"])
        ),
        f"Calibrated on {CALIBRATED} examinees: the log-likelihood of each other one": (
            predicted.set_axis(predicted.columns.map(": ".join), axis=1).rename_axis("model")
        ),
        f"The stability of `auto`; the absences are from classes of {CLASS_SIZE}": (
            pd.DataFrame.from_dict(stable, "index").rename_axis("data")
        ),
        "Simulated answers: how often the truth is within 1.96 standard errors": (
            pd.DataFrame.from_dict(covered, "index").rename_axis(["K", "N"])
        ),
    }
    results = results_folder("flexible")
    write_manifest(
        results,
        seed=SEED,
        forms=FORMS,
        items_per_skill=ITEMS_PER_SKILL,
        splits=SPLITS,
        classes=CLASSES,
        tests=TESTS,
        long_tests=[folder.name for folder in folders],
    )
    write_page(results, "The flexible model", sections)


if __name__ == "__main__":
    main()

"""The headline outside the judge's own model: on real long tests, and under ordinary faults."""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from common import results_folder, write_manifest, write_page
from long_tests import SHIPPED, LongTest
from ordinary_faults import Fault, FaultyTest

import cdarel
from cdarel.reliability.tables import WHOLE_PROFILE
from cdarel.support.parallel import generator

SEED = 2301
MODELS = ("dina", "auto")
FORMS, FORM_EXAMINEES, ITEMS_PER_SKILL = 12, 700, (4, 6)
RUNS, EXAMINEES, NEW_EXAMINEES = 12, 1000, 10_000


def beside_the_headline(fit: cdarel.Fit, hits: np.ndarray) -> Iterator[dict[str, object]]:
    """`hits` tell whether each diagnosis is right, with the attributes on the last axis."""
    tidy = cdarel.assess(fit, progress=False).tidy().query("index == 'accuracy_adjusted'")
    by_attribute = hits.reshape(-1, hits.shape[-1])
    real = [*by_attribute.mean(axis=0), by_attribute.all(axis=1).mean()]
    for row, truth in zip(tidy.itertuples(), real, strict=True):
        yield {
            "level": WHOLE_PROFILE if row.level == "pattern" else "attribute",
            "claimed": row.estimate,
            "real": truth,
            "coverage": row.lower <= truth <= row.upper,
        }


def on_long_test(folder: Path, rng: np.random.Generator) -> Iterator[dict[str, object]]:
    test = LongTest.read(folder, rng)
    for _ in range(FORMS):
        form = test.short_form(FORM_EXAMINEES, rng.integers(*ITEMS_PER_SKILL, endpoint=True), rng)
        for model in MODELS:
            fit = cdarel.fit(*form, model, progress=False)
            for row in beside_the_headline(fit, test.hits(fit.profiles(), fit.mastery_rates)):
                yield {"case": folder.name, "model": model, **row}


def under_fault(fault: Fault, rng: np.random.Generator) -> Iterator[dict[str, object]]:
    for _ in range(RUNS):
        test = FaultyTest(fault, rng)
        responses = test.answers(test.skills(EXAMINEES))
        skills = test.skills(NEW_EXAMINEES)
        new_responses = test.answers(skills)
        for model in MODELS:
            fit = cdarel.fit(responses, test.qmatrix, model, progress=False)
            diagnoses = fit.classify(new_responses).profiles().to_numpy(bool)
            hits = diagnoses == test.profiles(skills, fit.mastery_rates)
            for row in beside_the_headline(fit, hits):
                yield {"case": fault.value, "model": model, **row}


def summary(rows: list[dict[str, object]], level: str) -> pd.DataFrame:
    runs = pd.DataFrame(rows).query("level == @level").drop(columns="level")
    runs["bias"] = runs["claimed"] - runs["real"]
    by_case = runs.groupby(["case", "model"], sort=False)
    table = by_case[["claimed", "real", "bias", "coverage"]].mean()
    table.insert(3, "rmse", by_case["bias"].agg(lambda errors: np.sqrt((errors**2).mean())))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="of further long tests")
    folders = [SHIPPED / "wordbank", SHIPPED / "roarpa", *parser.parse_args().folders]
    warnings.simplefilter("ignore", cdarel.CdarelWarning)
    real, simulated = [], []
    for number, folder in enumerate(folders):
        real += on_long_test(folder, generator(SEED, 0, number))
    for number, fault in enumerate(Fault):
        simulated += under_fault(fault, generator(SEED, 1, number))
    sections = {
        "Short forms of real long tests: the whole profile": summary(real, WHOLE_PROFILE),
        "The same by attribute": summary(real, "attribute"),
        "Simulated faults: the whole profile": summary(simulated, WHOLE_PROFILE),
        "The same faults by attribute": summary(simulated, "attribute"),
    }
    results = results_folder("judge_outside")
    write_manifest(
        results,
        seed=SEED,
        long_tests=[folder.name for folder in folders],
        forms=FORMS,
        form_examinees=FORM_EXAMINEES,
        items_per_skill=ITEMS_PER_SKILL,
        runs=RUNS,
        examinees=EXAMINEES,
    )
    write_page(results, "The headline outside the judge's own model", sections)


if __name__ == "__main__":
    main()

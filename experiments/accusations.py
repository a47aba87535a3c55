"""How often the checks accuse a sound item or examinee, and how often they find a real fault."""

import numpy as np
import pandas as pd
from common import results_folder, write_manifest, write_page
from designs import Design, Population, quiet_fit

import cdarel

SEED = 0
# By sample size. The flexible model takes longer, and gets a quarter as many.
REPLICATIONS = {30: 80, 100: 40, 300: 32, 1000: 32, 5000: 8}
FAULT_REPLICATIONS = 30
KINDS = {
    "key": "answer key",
    "row": "The answers suggest",
    "misfit": "misjudges",
    "pair": "Some items go together",
    "weak": "hardly better",
    "drift": "Drifted",
}
SOUND = [
    Design("DINA"),
    Design("G-DINA on mixed rules", mixed=True, model="gdina"),
    Design("30% missing, weights", missing=0.3, weighted=True),
    Design("booklets, 16 of 48", items=48, booklet=16),
    Design("graded items", items=32, graded=True),
    Design("levels", attributes=6, items=30, levels=True),
    Design("7 attributes", attributes=7, items=35),
    Design("DINA, residual ability", residual=0.4),
    Design("flexible, mixed rules, residual ability", mixed=True, residual=0.6, model="flexible"),
    Design("flexible, continuous skills", continuous=True, model="flexible"),
]
WRONG_RULE = Design("DINA on mixed rules", mixed=True)
NEW_COHORT = 1000
ABERRANT = 0.05


def accusations(checks):
    found = {kind: any(text in p for p in checks.problems) for kind, text in KINDS.items()}
    m2 = checks.m2.p < 0.05 if checks.m2 else np.nan
    marked = checks.persons["misfit"][checks.persons["p"].notna()].mean()
    return {"any item": any(found.values()), **found, "M2 p < 0.05": m2, "examinees": marked}


def on_sound_tests():
    ecpe = cdarel.datasets.ecpe()
    for size, count in REPLICATIONS.items():
        for number, design in enumerate(SOUND):
            for run in range(count // 4 if design.model == "flexible" else count):
                population = Population(design, [SEED, number, size, run])
                fit = population.fit(population.answers(size))
                yield design.name, size, accusations(cdarel.check(fit, progress=False))
        for run in range(count):
            population = Population(SOUND[0], [SEED, size, run])
            cohort = population.fit(population.answers(size)).classify(
                population.answers(NEW_COHORT)
            )
            yield (
                f"{NEW_COHORT:,} newcomers",
                size,
                accusations(cdarel.check(cohort, progress=False)),
            )
        for model, runs in (("dina", count), ("flexible", count // 10)):
            for run in range(runs * (size < len(ecpe.responses))):
                rng = np.random.default_rng([SEED, size, run])
                fit = quiet_fit(ecpe.responses.sample(size, random_state=rng), ecpe.qmatrix, model)
                yield f"rows of ECPE, {model}", size, accusations(cdarel.check(fit, progress=False))


def with_fault(population, fault, size):
    """The answers and the Q-matrix, and the items at fault."""
    people, rng, q = population.skills(size), population.rng, population.qmatrix.copy()
    steps = population.steps(people)
    single, several = (
        rng.choice(q.index[test]) for test in (q.sum(axis=1) == 1, q.sum(axis=1) > 1)
    )
    items = [single]
    if fault == "wrong key":
        steps[single] = 1 - steps[single]
    elif fault == "coin toss":
        steps[single] = rng.integers(2, size=size)
    elif fault == "wrong attribute":
        q.loc[single] = np.roll(q.loc[single], 1)
    elif fault == "attribute left out":
        q.loc[several, q.loc[several].idxmax()], items = 0, [several]
    elif fault == "needless attribute":
        q.loc[single] |= np.roll(q.loc[single], 1)
    elif fault == "DINO item":
        able = (people[0] > 0) @ q.loc[several].to_numpy() > 0
        steps[several], items = (rng.random(size) < 0.2 + 0.6 * able) * 1, [several]
    else:
        steps[several] = steps[several].where(rng.random(size) > 0.4, steps[single])
        items = [single, several]
    return population.administer(steps), q, items


def on_faulty_tests():
    faults = (
        "wrong key",
        "coin toss",
        "wrong attribute",
        "attribute left out",
        "needless attribute",
        "DINO item",
        "giveaway",
    )
    for number, fault in enumerate(faults):
        for size in (100, 300, 1000):
            for run in range(FAULT_REPLICATIONS):
                population = Population(SOUND[0], [SEED, number, size, run, 1])
                answers, qmatrix, items = with_fault(population, fault, size)
                text = " ".join(cdarel.check(population.fit(answers, qmatrix)).problems)
                named = set(qmatrix.index) & set(
                    text.translate(str.maketrans(",.:", "   ")).split()
                )
                yield (
                    fault,
                    size,
                    {"named": bool(named & {*items}), "another": bool(named - {*items})},
                )


def on_aberrant_examinees():
    """First all are ordinary, and then some answer each step by a coin toss."""
    for number, design in enumerate([SOUND[0], WRONG_RULE, SOUND[2], SOUND[4], SOUND[7]]):
        for size, count in ((30, 60), (300, 12), (2000, 4)):
            for run in range(count):
                population = Population(design, [SEED, number, size, run, 2])
                steps = population.steps(population.skills(size))
                ordinary = cdarel.person_fit(population.fit(population.administer(steps)))
                luck = population.rng.random(size)
                random = luck < ABERRANT
                steps[random] = population.rng.integers(2, size=steps[random].shape)
                marked = cdarel.person_fit(population.fit(population.administer(steps)))["misfit"]
                rates = {
                    "marked, all ordinary": ordinary["misfit"].mean(),
                    "p < 0.05, all ordinary": (ordinary["p"] <= 0.05).mean(),
                    "random, marked": marked[random].mean(),
                    "the others, marked": marked[~random].mean(),
                }
                yield design.name, size, rates


def summarised(runs, label):
    table = pd.DataFrame([{label: name, "N": size, **found} for name, size, found in runs])
    groups = table.groupby([pd.Categorical(table.pop(label), ordered=False), table.pop("N")])
    means = groups.mean().astype(float).assign(runs=groups.size())
    return means.rename_axis([label, "N"])


def main():
    sound = summarised(on_sound_tests(), "design")
    pooled = sound.drop(columns=["runs", "M2 p < 0.05"]).groupby("N").mean()
    sections = {
        "No fault: the share of reports that accuse, as a mean over the designs": pooled,
        "No fault, by design": sound,
        "One fault: the share of reports that name it": summarised(on_faulty_tests(), "fault"),
        "Person fit at the level 0.01": summarised(on_aberrant_examinees(), "design"),
    }
    folder = results_folder("accusations")
    write_page(folder, "False and true accusations", sections)
    write_manifest(folder, seed=SEED, designs=[design._asdict() for design in SOUND])


if __name__ == "__main__":
    main()

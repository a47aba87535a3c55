"""Whether a plan's advice comes true: lengthen a simulated test as advised, and measure.

The longer test is given to a new sample of the same size and calibrated again. Its real accuracy
is then counted on new examinees whose profiles are known.
"""

import numpy as np
import pandas as pd
from common import results_folder, write_manifest, write_page
from designs import Design, Population
from scipy.optimize import fsolve
from scipy.special import expit, logit

import cdarel

SEED = 0
REPLICATIONS = 8
NEWCOMERS = 10_000
GUESS = SLIP = 0.2
# The target lies this share of the way from the weakest attribute's verdict to certainty.
AMBITION = 0.4
CASES = [
    (Design("DINA", items=16), 1000),
    (Design("DINA, small sample", items=16), 100),
    (Design("DINA on mixed rules", mixed=True), 1000),
    (Design("DINA, residual ability", items=16, residual=0.6), 1000),
    (Design("booklets, 25 of 174", items=174, attributes=6, booklet=25), 2000),
    (Design("graded items", graded=True), 1000),
    (Design("levels", attributes=6, levels=True), 1000),
    (Design("8 attributes", attributes=8, items=32), 1000),
    (Design("flexible, mixed rules, residual", mixed=True, residual=0.6, model="flexible"), 600),
    (Design("flexible, continuous skills", continuous=True, model="flexible"), 600),
    (Design("flexible, one class", items=16, mixed=True, model="flexible"), 30),
]


def added_answers(population, people, rows):
    """To DINA items on which masters fail at the rate SLIP, and the others pass at GUESS."""
    design, degrees, columns = population.design, population.degrees(people), {}
    for item, row in rows.iterrows():
        needed = np.flatnonzero(row)
        skills = 2 * needed + row.iloc[needed].to_numpy() - 1 if design.levels else needed
        command, masters = degrees[:, skills].prod(axis=1), (people[0][:, skills] > 0).all(axis=1)

        def chances(ends, command=command):
            plain = (ends[0] + (ends[1] - ends[0]) * command).clip(1e-3, 1 - 1e-3)
            return expit(logit(plain) + design.residual * people[1][:, 0])

        def excess(ends, masters=masters):
            return [
                chances(ends)[~masters].mean() - GUESS,
                chances(ends)[masters].mean() - 1 + SLIP,
            ]

        ends = fsolve(excess, [GUESS, 1 - SLIP], full_output=True)[0]
        columns[item] = (population.rng.random(len(command)) < chances(ends)) * 1.0
    return pd.DataFrame(columns)


def trial(design, size, seed):
    population = Population(design, seed)
    fit = population.fit(population.answers(size))
    result = cdarel.assess(fit, 20, progress=False)
    verdict = result.attributes["accuracy_adjusted"].min()
    target = verdict + AMBITION * (1 - verdict)
    plan = cdarel.plan(result, target=target, guess=GUESS, slip=SLIP, progress=False)

    people = population.skills(size + NEWCOMERS)
    present = population.administer(population.steps(people))
    longer = present.join(added_answers(population, people, plan.added_items))
    rows = plan.added_items.assign(step=1) if design.graded else plan.added_items
    refit = population.fit(longer[:size], pd.concat([population.qmatrix, rows]))
    truth = population.profiles(people)[size:]
    before = (fit.classify(present[size:]).profiles() == truth).mean()
    after = (refit.classify(longer[size:]).profiles() == truth).mean()
    now, forecast = (table["accuracy"].iloc[:-1] for table in (plan.forecast, plan.forecast_after))
    return {
        "items added": len(plan.added_items),
        "called reached": plan.reached,
        "target": target,
        "real, weakest attribute": after.min(),
        "forecast gain": (forecast - now).mean(),
        "real gain": (after - before).mean(),
        "bias of forecast": (forecast - after).mean(),
        "its RMSE": ((forecast - after) ** 2).mean(),
        "RMSE of verdict": ((now - before) ** 2).mean(),
    }


def main():
    rows = {}
    for number, (design, size) in enumerate(CASES):
        runs = [trial(design, size, [SEED, number, run]) for run in range(REPLICATIONS)]
        rows[design.name, size] = pd.DataFrame(runs).mean()
    table = pd.DataFrame(rows).T.rename_axis(["design", "N"])
    table[["its RMSE", "RMSE of verdict"]] **= 0.5
    folder = results_folder("advice")
    heading = f"Accuracy by attribute, as means over {REPLICATIONS} tests"
    write_page(folder, "Advice against brute force", {heading: table})
    write_manifest(folder, seed=SEED, replications=REPLICATIONS, newcomers=NEWCOMERS)


if __name__ == "__main__":
    main()

"""Groups, DIF, new cohorts and two sittings, on made-up tests whose truth is known.

Unless a row says otherwise, a test has 24 DINA items on 4 attributes, and each run draws its own.
"""

import sys
import tracemalloc
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from common import results_folder, write_manifest, write_page
from made_up_test import Test
from scipy.linalg import hadamard
from scipy.stats import norm

import cdarel
from cdarel.cdm.classifier import Rule
from cdarel.reliability.estimating import Request, estimate_indices

SEED = 2028
NEWCOMERS = 20_000
RESAMPLES = 50
QUIET = {"progress": False}

Condition = dict[str, Any]


def table(trial: Callable[..., dict[str, Any]], conditions: dict[str, Condition]) -> pd.DataFrame:
    """Means over the runs. A figure called `error` gives its bias and its RMSE."""
    rows = {}
    for number, (name, condition) in enumerate(conditions.items()):
        options = dict(condition)
        runs, world = options.pop("runs"), options.pop("world", {})
        outcomes = [
            trial(Test.draw([SEED, number, run], **world), **options) for run in range(runs)
        ]
        row: dict[str, Any] = {"runs": runs}
        for key in outcomes[0]:
            values = np.hstack([outcome[key] for outcome in outcomes]).astype(float)
            if key.endswith("error"):
                row[key.replace("error", "bias")] = values.mean()
                row[key.replace("error", "RMSE")] = np.sqrt((values**2).mean())
            elif values.size:
                row[key] = values.mean()
        rows[name] = row
        print(name, {key: round(float(value), 3) for key, value in row.items()}, file=sys.stderr)
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="condition"))


def covered(row: Any, truth: Any) -> Any:
    return (row["lower"] <= truth) & (truth <= row["upper"])


def real_accuracy(test: Test, model: Any, shift: float, **changes: Any) -> float:
    people = test.people(NEWCOMERS, shift)
    diagnoses = model.classify(test.answers(people, **changes)).profiles()
    return (diagnoses == people[0]).all(axis=1).mean()


def dif(
    test,
    sizes=(700, 700),
    raised=0.0,
    model="dina",
    weights=False,
    schools=0,
    design=None,
    missing=0.0,
):
    """The groups' skills differ by up to half a standard deviation."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    shift, taught, rng = 0.5 * group / (len(sizes) - 1), 0.0, test.rng
    school = np.arange(len(group)) * schools // len(group)
    if schools:
        shift = shift + rng.normal(0, 0.4, schools)[school]
        taught = rng.normal(0, 0.5, (schools, len(test.qmatrix)))[school]
    people = test.people(len(group), shift)
    unfair = test.on(rng.choice(len(test.qmatrix), 3, replace=False), raised)
    answers = test.answers(people, (group == group[-1])[:, None] * unfair, 0, taught, missing)
    informative = np.exp(rng.normal(0, 0.6, len(group)) - people[1][:, 0] / 2) * (1 + 9 * group)
    fit = cdarel.fit(
        answers, test.qmatrix, model, weights=informative if weights else None, starts=1, **QUIET
    )
    options = {"cluster": school, "jackknife": (school // 2, school % 2)}
    flagged = cdarel.dif(fit, group, **{design: options[design]} if design else {}, **QUIET)[
        "flagged"
    ]
    return {"power": flagged[unfair > 0], "a fair item flagged": flagged[unfair == 0].any()}


def drift(test, calibrated=1000, cohort=1000, raised=0.0, model="dina"):
    """The cohort's skills are 0.6 standard deviations above the calibration's."""
    fit = cdarel.fit(test.answers(test.people(calibrated)), test.qmatrix, model, starts=1, **QUIET)
    moved = test.on(test.rng.choice(len(test.qmatrix), 3, replace=False), raised)
    flagged = cdarel.dif(fit.classify(test.answers(test.people(cohort, 0.6), moved)), **QUIET)[
        "flagged"
    ]
    return {"power": flagged[moved > 0], "a sound item flagged": flagged[moved == 0].any()}


def resampled(fit, **labels):
    """An assessment without the judge, which the intervals of rates do not need."""
    request = Request(Rule(), RESAMPLES, 0, None, wanted=())
    return cdarel.Assessment(fit, estimate_indices(fit, request, fit.data.labelled(**labels)))


def unfair_test(test, sizes=(700, 700)):
    """Equal groups, for the second of which the first four items of A1 are 0.25 harder."""
    group = np.repeat(["a", "b"], sizes)
    harder = test.on(np.flatnonzero(test.qmatrix["A1"])[:4], -0.25)
    return (
        test.answers(test.people(len(group)), chance=(group == "b")[:, None] * harder),
        group,
        harder,
    )


def gap(test, sizes=(700, 700)):
    answers, group, _ = unfair_test(test, sizes)
    fit = cdarel.fit(answers, test.qmatrix, group=group, starts=1, **QUIET)
    shares = fit.group_probabilities
    found = resampled(fit).group_differences.query("index == 'mastery_rate'").iloc[0]
    return {
        "gap with all items common": shares[shares.index.str[0] == "1"].sum() @ [1, -1],
        "reported gap error": found["estimate"],
        "interval holds 0": covered(found, 0),
    }


def group_headline(test, sizes=(700, 700), model="dina"):
    answers, group, harder = unfair_test(test, sizes)
    fit = cdarel.fit(answers, test.qmatrix, model, **QUIET)
    request = Request(Rule(), RESAMPLES, 0, None, wanted=["accuracy_adjusted"], intervals=False)
    result = cdarel.Assessment(fit, estimate_indices(fit, request, fit.data.labelled(group)))
    found = result.groups.query("index == 'accuracy_adjusted' and level == 'pattern'")
    real = [real_accuracy(test, fit, 0, chance=own) for own in (0, harder)]
    return {"headline error": found["estimate"] - real, "covered": covered(found, real)}


def survey(test, design=None, zones=30):
    """Two schools of 25 in each zone, with weights. The schools differ in their skills."""
    school, rng = np.arange(50 * zones) // 25, test.rng
    answers = test.answers(test.people(len(school), rng.normal(0, 0.5, 2 * zones)[school]))
    weights, signs = rng.uniform(1, 4, 2 * zones)[school], 2 * (school % 2) - 1
    options = {
        "cluster": school,
        "jackknife": (school // 2, school % 2),
        "replicate_weights": (weights * (1 + hadamard(32)[:, 1 + school // 2] * signs / 2)).T,
    }
    fit = cdarel.fit(answers, test.qmatrix, weights=weights, starts=1, **QUIET)
    tidy = resampled(fit, **{design: options[design]} if design else {}).tidy()
    found = tidy.query("index == 'mastery_rate'")
    return {"covered": covered(found, 0.5), "width": found["upper"] - found["lower"]}


def cohort(test, size=1000, model="dina"):
    """Calibrated on 1,000 with mastery rates of 0.31; the cohort's are 0.73."""
    fit = cdarel.fit(test.answers(test.people(1000, -0.5)), test.qmatrix, model, **QUIET)
    scored = fit.model.classify(test.answers(test.people(size, 0.6)))
    tidy, real = cdarel.assess(scored, RESAMPLES, **QUIET).tidy(), real_accuracy(test, fit, 0.6)
    found = tidy.query("index == 'accuracy_adjusted' and level == 'pattern'")
    return {
        "counted rate error": scored.profiles().mean() - norm.cdf(0.6),
        "own rate error": tidy.query("index == 'mastery_rate'")["estimate"] - norm.cdf(0.6),
        "headline error": found["estimate"] - real,
        "covered": covered(found, real),
    }


def transitions(test, size=900, model="dina", absent=0, uneven=False):
    """Of a mastery rate of 0.38, 5% forget; 40% of the others learn, or else 75% or 5% by pupil."""
    before = test.people(size, -0.3)
    learning = test.rng.choice([0.05, 0.75], (size, 1)) if uneven else 0.4
    after, rate = test.later(before, learning), norm.cdf(-0.3)
    first, second = (test.answers(own).rename_axis("id") for own in (before, after))
    result = cdarel.transitions(
        first[absent:], second[: size - absent], test.qmatrix, model, replicates=RESAMPLES, **QUIET
    )
    tidy, both = result.tidy(), result.examinees.query("sat == 'both'")
    labels = [["".join(map(str, row)) for row in own[0][both.index]] for own in (before, after)]
    right = (both[["before", "after"]] == np.transpose(labels)).all(axis=1).mean()
    gains, gain = tidy.query("index == 'gain' and level == 'attribute'"), 0.4 - 0.45 * rate
    whole, true_gains = result.reliability.iloc[-1], (after[0] - before[0]).sum(axis=1)
    explained = np.corrcoef(both["gain"], true_gains[both.index])[0, 1] ** 2
    return {
        "gain error": gains["estimate"] - gain,
        "gain covered": covered(gains, gain),
        "plain accuracy less real": whole["accuracy"] - right,
        "headline error": whole["accuracy_adjusted"] - right,
        "gain reliability error": whole["gain_reliability_adjusted"] - explained,
    }


def retest(test, size=600):
    people = test.people(size)
    fit = cdarel.fit(test.answers(people), test.qmatrix, **QUIET)
    result = cdarel.agreement(
        fit, fit.classify(test.answers(people)), replicates=RESAMPLES, **QUIET
    )
    whole = result.table.iloc[-1]
    return {
        "prediction error": whole["predicted"] - whole["observed"],
        "called as predicted": "as the judge predicted" in result.conclusion,
    }


def memory(test):
    tracemalloc.start()
    outcome = transitions(test, 2000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"most MB allocated": peak / 1e6, **outcome}


MIXED, RESIDUAL = {"world": {"mixed": True}}, {"world": {"residual": 0.6}}
SECTIONS: dict[str, tuple[Callable, dict[str, Condition]]] = {
    "DIF: 700 a group, with guessing raised by 0.2 on three items where there is a power": (dif, {
        "no DIF": {"runs": 1000},
        "DIF": {"runs": 300, "raised": 0.2},
        "DIF, fitted by G-DINA": {"runs": 100, "raised": 0.2, "model": "gdina"},
        "no DIF, mixed rules fitted by DINA": {"runs": 200, **MIXED},
        "DIF, mixed rules fitted by DINA": {"runs": 100, "raised": 0.2, **MIXED},
        "no DIF, a residual ability of 0.6 logits": {"runs": 200, **RESIDUAL},
        "no DIF, 40% missing": {"runs": 200, "missing": 0.4},
        "no DIF, weights that depend on ability": {"runs": 200, "weights": True},
        "no DIF, 40 schools, ignored": {"runs": 100, "schools": 40},
        "no DIF, 40 schools as clusters": {"runs": 200, "schools": 40, "design": "cluster"},
        "no DIF, 40 schools in zones": {"runs": 200, "schools": 40, "design": "jackknife"},
        "no DIF, 10 schools as clusters": {"runs": 200, "schools": 10, "design": "cluster"},
        "no DIF, groups of 30 and 30": {"runs": 200, "sizes": (30, 30)},
        "no DIF, groups of 700 and 20": {"runs": 200, "sizes": (700, 20)},
        "no DIF, 20 groups of 60": {"runs": 100, "sizes": (60,) * 20},
        "DIF, groups of 200 and 200": {"runs": 100, "raised": 0.2, "sizes": (200, 200)},
    }),
    "The gap on A1 between equal groups, when four of its items are 0.25 harder for one": (gap, {
        "700 a group": {"runs": 100},
        "2,000 a group": {"runs": 40, "sizes": (2000, 2000)},
        "12 items on 3 attributes": {"runs": 60, "world": {"items": 12, "attributes": 3}},
    }),
    "Each group's whole-profile headline in that example": (group_headline, {
        "700 a group": {"runs": 10},
        "1,000 and 50": {"runs": 10, "sizes": (1000, 50)},
        "mixed rules, auto": {"runs": 6, "model": "auto", **MIXED},
    }),
    "95% intervals of mastery rates in a sample of 60 schools": (survey, {
        name: {"runs": 60, "design": design}
        for name, design in [("design ignored", None), ("clusters", "cluster"),
                             ("jackknife", "jackknife"), ("Fay's BRR", "replicate_weights")]
    }),
    "A fixed calibration on a much stronger cohort": (cohort, {
        "1,000": {"runs": 12},
        "100": {"runs": 12, "size": 100},
        "30": {"runs": 12, "size": 30},
        "30, auto": {"runs": 12, "size": 30, "model": "auto"},
        "1,000, mixed rules, auto": {"runs": 8, "model": "auto", **MIXED},
        "1,000, mixed rules, DINA": {"runs": 8, **MIXED},
        "1,000, a residual ability, auto": {"runs": 6, "model": "auto", **RESIDUAL},
    }),
    "Drift, with guessing raised by 0.3 on three items where there is a power": (drift, {
        "none, 1,000 then 1,000": {"runs": 200},
        "none, 200 then 5,000": {"runs": 100, "calibrated": 200, "cohort": 5000},
        "none, 1,000 then 30": {"runs": 100, "cohort": 30},
        "none, mixed rules fitted by G-DINA": {"runs": 100, "model": "gdina", **MIXED},
        "none, mixed rules fitted by DINA": {"runs": 50, **MIXED},
        "drift, 1,000 then 1,000": {"runs": 100, "raised": 0.3},
    }),
    "Two sittings": (transitions, {
        "900": {"runs": 12},
        "100": {"runs": 12, "size": 100},
        "900, half of whom learn most": {"runs": 8, "uneven": True},
        "900, of whom 150 missed each": {"runs": 8, "absent": 150},
        "900, mixed rules, DINA": {"runs": 8, **MIXED},
        "900, mixed rules, auto": {"runs": 8, "model": "auto", **MIXED},
        "900, a residual ability, auto": {"runs": 6, "model": "auto", **RESIDUAL},
    }),
    "Two sittings of 2,000 examinees on 8 attributes": (memory, {
        "40 items": {"runs": 1, "world": {"items": 40, "attributes": 8}},
    }),
    "A real retest of 600: the predicted agreement of whole profiles less the observed": (retest, {
        "DINA": {"runs": 12},
        "mixed rules fitted by DINA": {"runs": 12, **MIXED},
        "a residual ability": {"runs": 8, **RESIDUAL},
    }),
}  # fmt: skip


def main() -> None:
    warnings.simplefilter("ignore", cdarel.CdarelWarning)
    folder = results_folder("programmes")
    tables = {title: table(*section) for title, section in SECTIONS.items()}
    write_page(folder, "Groups, cohorts and sittings", tables)
    write_manifest(folder, seed=SEED, newcomers=NEWCOMERS, resamples=RESAMPLES)


if __name__ == "__main__":
    main()

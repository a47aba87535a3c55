"""Checks of graded items, levels, the flexible model, groups, anchors and new cohorts."""

import itertools

import numpy as np
import pandas as pd
import pytest
from checks.made_up import fit, simulate
from designs import Design, Population
from numpy.testing import assert_allclose
from scipy.linalg import null_space

import cdarel
from cdarel.cdm import checks

GRADED = Design("graded", items=24, attributes=3, graded=True)
LEVELS = Design("levels", items=30, attributes=6, levels=True)


@pytest.mark.parametrize("pairs_of_steps", [True, False])
def test_graded_m2_and_correlations_match_a_sum_over_all_patterns(pairs_of_steps, monkeypatch):
    monkeypatch.setattr(checks.moments, "_MOST_STEPS_IN_PAIRS", 40 * pairs_of_steps)
    population = Population(Design("", items=14, attributes=2, graded=True), 0)
    x = population.answers(3000)
    result = population.fit(x)
    success, shares = result.success_probabilities.to_numpy(), result.class_probabilities.to_numpy()
    every, (first, second) = (
        np.array([*itertools.product(range(3), repeat=7)]),
        np.triu_indices(7, 1),
    )

    def moments(scores):
        steps = [scores >= 1, scores >= 2]
        factors = steps if pairs_of_steps else [scores]
        return (
            np.hstack([*steps, *(a[:, first] * b[:, second] for a in factors for b in factors)])
            * 1.0
        )

    def chances(table):
        one, two = table[::2], table[1::2]
        return np.array([1 - one, one * (1 - two), one * two])[every, np.arange(7)].prod(axis=1)

    slopes = list((chances(success)[:, 1:] - chances(success)[:, :1]).T)
    for step, end in itertools.product(range(14), (0, -1)):
        moved = success.copy()
        moved[step] += success[step] == success[step, end]
        slopes.append((chances(moved) - chances(success)) @ shares)
    p = chances(success) @ shares
    rest = null_space(np.array(slopes) @ moments(every), rcond=1e-10)
    residual = (moments(x.to_numpy()).mean(axis=0) - p @ moments(every)) @ rest
    covariance = rest.T @ np.cov(moments(every).T, aweights=p, ddof=0) @ rest
    found = checks.check(result)
    assert found.m2.df == rest.shape[1]
    assert_allclose(found.m2.statistic, 3000 * residual @ np.linalg.solve(covariance, residual))
    implied = np.cov(every.T, aweights=p)
    implied /= np.sqrt(np.outer(implied.diagonal(), implied.diagonal()))
    pairs = found.pairs.loc[[*zip(x.columns[first], x.columns[second], strict=True)]]
    assert_allclose(pairs["implied"], implied[first, second])
    assert_allclose(pairs["observed"], x.corr().to_numpy()[first, second])


def test_graded_m2_holds_its_level_with_gaps_and_pairs_are_standard():
    found = []
    for seed in range(40):
        population = Population(GRADED._replace(missing=0.2), seed)
        found.append(checks.check(population.fit(population.answers(1000), starts=1)))
    assert np.mean([c.m2.statistic / c.m2.df for c in found]) == pytest.approx(1, abs=0.05)
    assert 0.6 < np.std([c.pairs["z"] for c in found]) < 1.05
    assert sum(bool(c.problems) for c in found) <= 2


def test_faults_of_graded_items_are_named_by_step_or_item():
    population = Population(GRADED._replace(items=36), 0)
    x, q = population.answers(3000), population.qmatrix.copy()
    x.loc[:900, "i5"] = x["i9"]
    q.iloc[1, 1:] = [1, 0, 0]
    text = " ".join(checks.check(population.fit(x, q)).problems)
    assert "i1 step 2 needs A2 and does not need A1" in text and "i5" in text


def test_graded_errors_match_the_spread_of_estimates():
    population = Population(GRADED._replace(items=18), 0)
    errors = [
        checks.standard_errors(population.fit(population.answers(1000), starts=1))
        for _ in range(60)
    ]
    tables = np.array([each.cells[["estimate", "se"]] for each in errors])
    assert (
        errors[0].cells.index.names == ["item", "step", "mastered"] and len(errors[0].items) == 18
    )
    ratios = np.nanmean(tables[..., 1], axis=0) / tables[..., 0].std(axis=0, ddof=1)
    assert ratios.mean() == pytest.approx(1, abs=0.08)


def test_one_ladder_does_not_count_as_three_items():
    ladder = pd.DataFrame({"step": [1, 2, 3], "A": 1}, ["essay"] * 3)
    assert cdarel.identifiability(ladder).identified is None
    assert cdarel.identifiability(ladder[:2]).identified is False
    others = pd.DataFrame({"step": 1, "A": 1}, ["b", "c"])
    assert cdarel.identifiability(pd.concat([ladder, others])).identified is True


def test_a_wrong_level_is_mended_and_the_chain_never_shows():
    population = Population(LEVELS, 0)
    x, q = population.answers(3000), population.qmatrix.copy()
    q.loc["i2", "A1"] = 1
    result = population.fit(x, q)
    found = checks.check(result)
    assert found.problems[0].startswith("The answers suggest that i2 needs A1 level 2 and does not")
    assert found.suggestions.query("clear")["suggested"].to_dict() == {"i2": "200"}
    assert (
        found.pvaf.shape == (30, 26) and found.pvaf.loc["i2", "200"] > found.pvaf.loc["i2", "100"]
    )
    assert found.identifiability.attributes.index.names == ["attribute", "level"]
    assert checks.standard_errors(result).cells.loc["i4"].index.tolist() == ["none", "A3 level 2"]


def test_a_level_that_no_item_separates_is_named():
    found = cdarel.identifiability([[1, 0], [1, 0], [1, 0], [2, 1], *[[0, 1]] * 3], levels=True)
    assert found.identified is False and found.failures[0] == "No item measures A1 level 2 alone."
    assert found.additions.to_numpy().tolist() == [[2, 0]] * 2 and "2 on A1 level 2" in found.remedy


def test_a_flexible_fit_is_checked_and_has_posterior_deviations():
    responses, q = simulate(0, 1500, items=21)
    responses["q20"] = np.nan
    flexible = fit(responses, q, "flexible", max_iter=400)
    found, errors = checks.check(flexible), checks.standard_errors(flexible)
    assert not found.skipped and not found.problems and found.m2.p > 0.001
    assert found.identifiability.identified is None and errors.method == "posterior"
    likelihood = checks.standard_errors(fit(responses, q))
    assert 0.5 < (errors.items["slip_se"] / likelihood.items["slip_se"]).mean() < 1.2
    assert errors.items.loc["q20", "slip_status"] == "not identified"
    assert errors.effects("logit").drop("q20", level="item")["se"].gt(0).all()
    responses["q4"] = 1 - responses["q4"]
    assert "key of q4" in checks.check(fit(responses, q, "flexible", max_iter=150)).problems[0]
    cohort = checks.standard_errors(flexible.classify(responses[:400]))
    assert set(cohort.cells["status"]) == {"fixed"} and cohort.class_probabilities["se"].gt(0).all()


@pytest.mark.parametrize("size", [40, 2000])
def test_a_new_cohort_does_not_pay_for_the_calibration_s_errors(size):
    responses, q = simulate(1, size + 2000, items=24)
    model = fit(responses[:size], q).model
    found = checks.check(model.classify(responses[size:]))
    assert not found.problems and found.m2.p > 0.001 and not found.drift["flagged"].any()
    assert ("refitted" in found.title) == (size == 40)


@pytest.mark.parametrize("how", ["classified", "assessed", "anchored"])
def test_drift_is_one_problem(how):
    responses, q = simulate(0, 3000, items=24)
    model, new = fit(responses[:1500], q).model, responses[1500:].copy()
    new.loc[::2, "q5"] = 1
    source = fit(new, q, anchors=model) if how == "anchored" else model.classify(new)
    source = cdarel.assess(source, 0).fit if how == "assessed" else source
    named = [problem for problem in checks.check(source).problems if "q5" in problem]
    assert len(named) == 1 and named[0].startswith("Drifted")
    errors = checks.standard_errors(source).items
    assert_allclose(errors["guess"], model.items["guess"])
    assert set(errors["guess_status"]) == {"fixed"}


def test_a_short_form_is_checked_on_the_items_it_has(ecpe_fit):
    short = cdarel.datasets.ecpe().responses.iloc[::6, :10]
    found = checks.check(ecpe_fit.classify(short))
    assert len(found.pairs) == 45 and found.items["correct"].notna().sum() == 10
    assert not found.suggestions["clear"].iloc[10:].any()


def test_groups_of_unlike_ability_raise_no_alarm():
    population = Population(Design(""), 0)
    group = np.arange(3000) % 2
    x = population.test.answers(population.test.people(3000, group - 0.5))
    result = population.fit(x, group=group, structure="higher_order")
    found = checks.check(result)
    assert not found.problems and found.m2.p > 0.001 and found.drift is None
    assert checks.standard_errors(result).items["guess_se"].between(0.003, 0.03).all()
    x.loc[np.arange(3000) % 4 == 0, "i3"] = 0
    assert "between the groups: i3" in checks.check(population.fit(x, group=group)).problems[0]


def test_items_too_many_to_test_for_dif_leave_the_other_checks(monkeypatch):
    monkeypatch.setattr("cdarel.cdm.groups.purifying.MOST_CELLS", 10)
    answers, q = cdarel.datasets.ecpe()
    found = cdarel.check(cdarel.fit(answers, q, group=answers.index % 2))
    assert "too many to test" in found.skipped["dif"]
    assert "Skipped the tests of DIF" in str(found)

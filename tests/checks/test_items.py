import numpy as np
import pytest
from checks.made_up import CHAIN, fit, in_booklets, simulate
from numpy.testing import assert_allclose

import cdarel
from cdarel.cdm import checks


@pytest.mark.parametrize("hierarchy", [None, CHAIN])
def test_item_fit_and_pvaf_match_the_posterior(hierarchy):
    responses, q = simulate(0, rule="gdina", chain=bool(hierarchy))
    responses = in_booklets(responses)
    result = fit(responses, q, hierarchy=hierarchy)
    shares, table = result.class_probabilities, checks.item_fit(result)
    seen = (responses.fillna(0).T @ result.posterior) / (responses.notna().T * 1.0).dot(
        result.posterior
    )
    assert_allclose(table["rmsd"], np.sqrt((seen - result.success_probabilities) ** 2 @ shares))
    assert_allclose(table["correct"], responses.mean())
    assert_allclose(table["discrimination"], 1 - result.items.sum(axis=1))
    centred = seen.sub(seen @ shares, axis=0)
    for row, found in checks.pvaf(result).items():
        groups = [int(profile, 2) & int(row, 2) for profile in shares.index]
        sums = (centred * shares).T.groupby(groups).sum()
        explained = (1 / shares.groupby(groups).sum()) @ sums**2
        assert_allclose(found, explained / (centred**2 @ shares), atol=1e-9)


def test_rest_correlation_is_the_classical_one():
    responses, q = simulate(0)
    plain = [responses[item].corr(responses.drop(columns=item).sum(axis=1)) for item in responses]
    assert_allclose(checks.item_fit(fit(responses, q))["rest_correlation"], plain)


@pytest.mark.parametrize("rule", ["dina", "gdina", "llm"])
@pytest.mark.parametrize("case", ["monotone", "free", "hierarchy", "booklets"])
def test_miskeyed_items_are_found(rule, case):
    responses, q = simulate(3, 2000, items=24, rule=rule, chain=case == "hierarchy")
    responses[["q2", "q8"]] = 1 - responses[["q2", "q8"]]
    responses = in_booklets(responses) if case == "booklets" else responses
    options = {"free": {"monotone": False}, "hierarchy": {"hierarchy": CHAIN}}.get(case, {})
    found = checks.check(fit(responses, q, rule, **options))
    assert found.items.query("miskeyed").index.tolist() == ["q2", "q8"]
    assert "answer key of q2 and q8" in found.problems[0]


def test_a_large_sample_is_thinned_for_the_keys(monkeypatch):
    monkeypatch.setattr("cdarel.classical.keys._MOST_ANSWERS", 15 * 600)
    responses, q = simulate(0, 5000)
    responses["q4"] = 1 - responses["q4"]
    assert checks.item_fit(fit(responses, q)).query("miskeyed").index.tolist() == ["q4"]


def test_an_item_of_pure_chance_is_weak_but_not_miskeyed():
    responses, q = simulate(0)
    responses["q12"] = np.random.default_rng(1).integers(2, size=1000)
    (problem,) = checks.check(fit(responses, q)).problems
    assert "hardly better than others on q12" in problem


def test_an_item_under_the_wrong_rule_misfits():
    responses, q = simulate(0, 3000, items=24)
    rules = dict.fromkeys(q.index, "dina") | {"q7": "dino"}
    assert checks.item_fit(fit(responses, q, rules)).query("misfit").index.tolist() == ["q7"]


@pytest.mark.parametrize("rule", ["dina", "dino", "gdina", "acdm"])
def test_planted_errors_in_the_qmatrix_are_mended(rule):
    responses, q = simulate(0, 3000, attributes=4, items=28, rule=rule)
    wrong = q.copy()
    wrong.loc["q9", "B"], wrong.loc["q7", "D"], wrong.loc["q15"] = 0, 1, [0, 1, 0, 0]
    found = checks.check(fit(responses, wrong, rule))
    assert found.suggestions["suggested"].tolist() == ["".join(map(str, row)) for row in q.values]
    assert found.suggestions.loc["q15", ["add", "drop", "clear"]].tolist() == ["A", "B", True]
    assert any("q9 needs B" in problem for problem in found.problems)


def test_a_wrong_rule_is_not_blamed_on_the_row():
    responses, q = simulate(0, 3000, items=24)
    responses[["q7", "q8"]] = simulate(0, 3000, items=24, rule="dino")[0][["q7", "q8"]]
    found = checks.check(fit(responses, q))
    assert not found.suggestions["clear"].any()
    assert found.items.query("misfit").index.tolist() == ["q7", "q8"]


def test_a_hierarchy_makes_prerequisites_optional_under_dina():
    responses, q = simulate(0, 3000, chain=True)
    q.loc["q12"] = [1, 0, 0]
    changed = checks.suggest_rows(fit(responses, q, hierarchy=CHAIN)).query("row != suggested")
    assert changed["suggested"].to_dict() == {"q12": "001"}


def test_thinly_filled_profiles_give_no_suggestions():
    found = checks.check(fit(*simulate(0, attributes=7, items=35)))
    assert found.suggestions["pvaf"].min() < 0.95
    assert found.suggestions["row"].equals(found.suggestions["suggested"])


def test_small_samples_of_real_answers_accuse_nobody():
    responses, q = cdarel.datasets.ecpe()
    samples = (responses.sample(30, random_state=seed) for seed in range(40))
    found = [checks.check(fit(sample, q, starts=1)) for sample in samples]
    assert sum(each.items["discrimination"].lt(0.1).any() for each in found) > 30
    assert sum(bool(each.problems) for each in found) <= 2
    assert all("only a gross fault" in each.remarks[-1] for each in found)


def test_an_item_that_everybody_gets_right_is_weak_once_there_is_evidence():
    responses, q = simulate(0)
    responses["q12"] = 1.0
    assert checks.item_fit(fit(responses, q)).query("weak").index.tolist() == ["q12"]
    assert not checks.item_fit(fit(responses[:20], q))["weak"].any()

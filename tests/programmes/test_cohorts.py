"""A fixed calibration on a new cohort."""

import numpy as np
import pytest
from made_up_test import Test
from obvious import bits, posterior_and_logliks

import cdarel


@pytest.fixture(scope="module")
def programme():
    test = Test.draw(31, 12, 3)
    return test, test.answers(test.people(2000, -0.5))


@pytest.mark.parametrize("model", ["dina", "flexible"])
def test_a_stronger_cohort_gets_its_own_rates_and_headline(programme, model, tmp_path):
    test, before = programme
    cdarel.fit(before, test.qmatrix, model, max_iter=300).save(tmp_path / "model.json")
    saved, people = cdarel.load(tmp_path / "model.json"), test.people(3000, 0.6)
    cohort = saved.classify(test.answers(people, missing=0.1))
    result, real = cdarel.assess(cohort, 12), (cohort.profiles() == people[0]).all(axis=1).mean()
    assert (people[0].mean(axis=0) - cohort.mastery.mean()).min() > 0.04
    np.testing.assert_allclose(result.attributes["mastery_rate"], people[0].mean(axis=0), atol=0.04)
    assert result.pattern["accuracy_adjusted"] == pytest.approx(real, abs=0.04)
    assert result.fit.profiles().equals(cohort.profiles())
    assert not result.drift["flagged"].any() and "retest_refit" not in result.pattern
    assert "unlike the calibration's" in str(cohort) and "unlike the cal" in str(result)


def test_the_plain_accuracy_is_that_of_the_saved_models_diagnoses(programme):
    test, before = programme
    model = cdarel.fit(before, test.qmatrix).model
    answers, weights = test.answers(test.people(3000, 0.6)), test.rng.uniform(1, 3, 3000)
    cohort, shares = model.classify(answers, weights=weights), np.full(8, 1 / 8)
    for _ in range(300):
        posterior, _ = posterior_and_logliks(answers, model.success_probabilities, shares)
        shares = np.average(posterior, 0, weights)
    profiles = bits(model.class_probabilities.index)
    right = (cohort.profiles().to_numpy()[:, None] == profiles).all(axis=2)
    result = cdarel.assess(cohort, 0)
    expected = np.average((posterior * right).sum(axis=1), None, weights)
    assert result.pattern["accuracy"] == pytest.approx(expected, abs=0.002)
    np.testing.assert_allclose(cohort.mastery_rates["cohort"], shares @ profiles, atol=0.002)
    np.testing.assert_allclose(result.fit.class_probabilities, shares, atol=0.002)


def test_a_leaked_item_is_flagged_and_raises_no_rate(programme):
    test, before = programme
    people = test.people(2000, -0.5)
    answers = test.answers(people, guess=test.on([0], 0.5))
    result = cdarel.assess(cdarel.fit(before, test.qmatrix).classify(answers), 0)
    assert "i1 (easier now, large)" in result.drift_findings[0]
    assert result.attributes["mastery_rate"]["A1"] == pytest.approx(
        people[0][:, 0].mean(), abs=0.04
    )


def test_one_examinee_and_a_short_form_are_assessed(programme):
    test, before = programme
    fit = cdarel.fit(before, test.qmatrix)
    for answers in (before.iloc[0], before.iloc[:200, :6]):
        result = cdarel.assess(fit.classify(answers), 0)
        assert 0 < result.pattern["accuracy"] < 1 and not result.drift["flagged"].any()
    assert "unlike" not in str(fit.classification)


def test_a_small_class_borrows_from_a_vetted_model_only(programme, tmp_path):
    test, before = programme
    pupils, people, found = test.answers(test.people(20, -0.5)), test.people(20_000, -0.5), {}
    for model in ("auto", "dina"):
        cdarel.fit(before, test.qmatrix, model, max_iter=150).save(tmp_path / model)
        saved = cdarel.load(tmp_path / model)
        result = cdarel.assess(saved.classify(pupils), 4)
        found[model] = result.tidy().query("index == 'accuracy_adjusted'").iloc[-1]
        assert ("lean on that model" in str(result)) == (model == "auto")
    real = (saved.classify(test.answers(people)).profiles() == people[0]).all(axis=1).mean()
    assert found["auto"]["lower"] < real < found["auto"]["upper"]
    assert found["dina"]["lower"] < found["auto"]["lower"] - 0.05

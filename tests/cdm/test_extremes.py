"""Unusual tests give right answers, or say why an index is undefined."""

import numpy as np
import obvious
import pytest
from obvious import random_test

import cdarel
from cdarel.reliability.refits.budget import Budget


def assert_sound(fit, replicates=4):
    result = cdarel.assess(fit, replicates=replicates)
    assert np.isfinite(fit.loglik)
    assert np.isfinite(fit.items).all(axis=None)
    assert np.isfinite(fit.mastery).all(axis=None)
    assert result.attributes.isna().to_numpy().sum() + result.pattern.isna().sum() == len(
        result.undefined
    )
    assert not (result.attributes.abs() > 1 + 1e-6).any(axis=None)
    return result


def test_one_attribute():
    answers, q, _ = random_test(300, 6, 1)
    fit = cdarel.fit(answers, q)
    assert fit.loglik == pytest.approx(obvious.dina_em(answers, q)[3], abs=1e-6)
    result = assert_sound(fit)
    assert not result.undefined
    assert result.pattern["accuracy"] == pytest.approx(result.attributes["accuracy"].iloc[0])


def test_fifteen_attributes_on_700_examinees():
    answers, q, truth = random_test(700, 45, 15, quality=(0.02, 0.08))
    fit = cdarel.fit(answers, q, tol=1e-4)
    assert (fit.profiles().to_numpy() == truth).mean() > 0.93
    result = cdarel.assess(fit, replicates=0)
    assert result.verdicts == []
    assert "too few" in result.shortfall
    assert Budget.enough(fit, fit.data).retests == 4


@pytest.mark.parametrize("items", [1000, 3000])
def test_a_long_test_does_not_underflow(items):
    answers, q, truth = random_test(200, items, 3, quality=(0.25, 0.35))
    fit = cdarel.fit(answers, q)
    logliks = obvious.posterior_and_logliks(
        answers, fit.success_probabilities, fit.class_probabilities
    )[1]
    assert fit.loglik == pytest.approx(logliks.sum())
    # Hundreds of items tell these profiles apart, but only two tell the others from 000.
    assert (fit.profiles().to_numpy() == truth)[truth.sum(axis=1) > 1].all()
    assert_sound(fit)


def test_thirty_examinees_get_a_verdict_with_a_wide_interval():
    fit = cdarel.fit(*random_test(30, 9, 3)[:2])
    result = assert_sound(fit)
    assert result.shortfall is None
    assert [verdict.upper - verdict.lower > 0.08 for verdict in result.verdicts] == [True] * 3
    assert "30 examinees are too few" in cdarel.assess(fit, 0).shortfall


@pytest.mark.parametrize("model", ["dina", "gdina", "acdm", "llm", "rrum"])
@pytest.mark.parametrize("answer", [1, 0, np.nan])
def test_a_constant_item_changes_nothing_else(model, answer):
    answers, q, _ = random_test(400, 12, 3)
    without = cdarel.fit(answers.drop(columns="i11"), q.drop("i11"), model)
    fit = cdarel.fit(answers.assign(i11=answer), q, model)
    assert fit.converged
    assert fit.loglik == pytest.approx(without.loglik, abs=1e-3)
    np.testing.assert_allclose(fit.mastery, without.mastery, atol=1e-3)
    assert not assert_sound(fit).undefined
    if np.isnan(answer):
        assert fit.n_parameters == without.n_parameters
        assert "Nobody answered i11" in repr(fit)


def test_an_attribute_that_everyone_has():
    answers, q, _ = random_test(400, 12, 3)
    answers[q.index[(q["a0"] == 1) & (q.sum(axis=1) == 1)]] = 1.0
    q.loc[q.sum(axis=1) > 1, "a0"] = 0
    fit = cdarel.fit(answers, q)
    result = assert_sound(fit)
    assert (fit.profiles()["a0"] == 1).all()
    assert result.verdicts[0].grade.startswith("uninformative")
    assert "everyone" in result.undefined["a0", "retest_kappa"]


def test_everyone_answers_alike():
    assert assert_sound(cdarel.fit(np.ones((100, 6)), np.tile(np.eye(2), (3, 1)))).undefined

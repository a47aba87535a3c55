import numpy as np
import obvious
import pandas as pd
import pytest
from obvious import random_test

import cdarel
from cdarel import CdarelError, CdarelWarning


@pytest.mark.parametrize("seed", range(4))
def test_dina_reaches_the_maximum_of_plain_em(seed):
    answers, q, _ = random_test(500, 12, 3, seed, missing=0.1 * seed)
    weights = np.random.default_rng(seed).uniform(0.5, 2, 500)
    fit = cdarel.fit(answers, q, weights=weights)
    guess, slip, shares, loglik = obvious.dina_em(answers, q, weights)
    assert fit.loglik == pytest.approx(loglik, abs=1e-5)
    np.testing.assert_allclose(fit.items, np.column_stack([guess, slip]), atol=1e-4)
    np.testing.assert_allclose(fit.class_probabilities.sort_index(), shares, atol=1e-4)
    assert fit.aic == pytest.approx(2 * 31 - 2 * loglik)
    assert fit.bic == pytest.approx(np.log(500) * 31 - 2 * loglik)


def test_the_papers_protocol_stops_where_plain_em_does():
    answers, q = cdarel.datasets.fraction()
    fit = cdarel.fit(answers, q, **obvious.PAPER_PROTOCOL)
    guess, _, _, loglik = obvious.dina_em(answers, q, tol=1e-3)
    assert fit.loglik == pytest.approx(loglik, abs=1e-6)
    np.testing.assert_allclose(fit.items["guess"], guess, atol=1e-7)


def test_the_weak_prior_gives_the_posterior_mode():
    answers, q, _ = random_test(100, 9, 3)
    fit = cdarel.fit(answers, q, prior="weak")
    guess, slip, shares, _ = obvious.dina_em(answers, q, pseudo_examinees=1, pseudo_answers=2)
    np.testing.assert_allclose(fit.items, np.column_stack([guess, slip]), atol=1e-4)
    np.testing.assert_allclose(fit.class_probabilities.sort_index(), shares, atol=1e-4)


def test_the_weak_prior_stays_weak_with_many_attributes():
    answers, q, _ = random_test(400, 40, 10)
    plain, steadied = (cdarel.fit(answers, q, prior=prior) for prior in (None, "weak"))
    assert steadied.class_probabilities.max() > 0.85 * plain.class_probabilities.max()


def test_outputs_follow_from_the_parameters_under_the_users_labels():
    answers, q, _ = random_test(300, 14, 4, missing=0.2)
    answers.index = [f"pupil {i}" for i in range(300)]
    fit = cdarel.fit(answers, q)
    profiles = obvious.bits(fit.class_probabilities.index)
    table = obvious.dina_table(q, profiles, fit.items["guess"], fit.items["slip"])
    posterior = obvious.posterior_and_logliks(answers, table, fit.class_probabilities)[0]
    likelihood = obvious.posterior_and_logliks(answers, table, np.ones(16))[0]
    np.testing.assert_allclose(fit.success_probabilities, table, atol=1e-12)
    np.testing.assert_allclose(fit.posterior, posterior, atol=1e-9)
    np.testing.assert_allclose(fit.mastery, posterior @ profiles, atol=1e-9)
    assert (fit.profiles().to_numpy() == profiles[posterior.argmax(axis=1)]).all()
    assert (fit.profiles("eap", 0.7).to_numpy() == (posterior @ profiles > 0.7)).all()
    clear = ~fit.undetermined("mle").any(axis=1).to_numpy()
    assert (fit.profiles("mle").to_numpy() == profiles[likelihood.argmax(axis=1)])[clear].all()
    assert fit.mastery.index.equals(answers.index)
    assert list(fit.mastery.columns) == list(q.columns)


def test_a_tie_goes_to_fewest_attributes_and_then_by_name():
    answers, _, _ = random_test(400, 6, 1)
    q = pd.DataFrame(1, answers.columns, ["zeta", "alpha"])
    dina, dino = cdarel.fit(answers, q), cdarel.fit(answers, q, model="dino")
    assert set(dina.examinees()["profile"]) == {"00", "11"}
    assert dina.class_probabilities["10"] == pytest.approx(dina.class_probabilities["00"])
    assert dina.n_parameters == 13
    assert set(dino.examinees()["profile"]) == {"00", "01"}
    assert set(dino.examinees().query("profile == '01'")["undetermined"]) == {"zeta; alpha"}


def test_a_probability_at_the_threshold_is_non_mastery(fraction_fit):
    at_half = (fraction_fit.mastery - 0.5).abs() < 1e-10
    chosen = fraction_fit.mastery.iloc[7, 1]
    assert fraction_fit.profiles("eap", chosen).iloc[7, 1] == 0
    assert fraction_fit.undetermined("eap", chosen).iloc[7, 1]
    assert not (fraction_fit.profiles("eap").to_numpy()[at_half]).any()


def test_monotone_by_default():
    answers, q, _ = random_test(500, 12, 3)
    answers["i7"] = 1 - answers["i7"]
    assert cdarel.fit(answers, q, monotone=False).items.loc["i7"].sum() > 1.3
    item = cdarel.fit(answers, q).items.loc["i7"]
    assert item["guess"] == pytest.approx(answers["i7"].mean()) == pytest.approx(1 - item["slip"])


def test_a_large_fit_is_the_same_on_any_number_of_threads():
    fit = cdarel.fit(*random_test(4000, 30, 8)[:2])
    alone = fit.recipe.calibrate(fit.data, threads=1).estimation
    assert alone.loglik == fit.loglik
    logliks = obvious.posterior_and_logliks(
        fit.responses.values, fit.success_probabilities, fit.class_probabilities
    )[1]
    assert fit.loglik == pytest.approx(logliks.sum())


def test_a_fit_that_did_not_converge_says_so():
    with pytest.warns(CdarelWarning, match="did not converge in 3 iterations"):
        fit = cdarel.fit(*cdarel.datasets.ecpe(), max_iter=3)
    assert not fit.converged
    assert "NOT converged" in repr(fit)
    assert "did not converge" in cdarel.assess(fit, replicates=0).notices[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "dinna"}, "Did you mean 'dina'"),
        ({"model": ["dina"] * 3}, "3 models for 9 items"),
        ({"model": {"i0": "dina"}}, "No model is given for i1"),
        ({"prior": "strong"}, "Unknown prior"),
        ({"tol": 0}, "tol must be"),
        ({"starts": 0}, "starts must be"),
        ({"monotone": "no"}, "true or false"),
        ({"hierarchy": [("a0", "a9")]}, "Unknown attribute in the hierarchy 'a9'"),
        ({"hierarchy": [("a0", "a1"), ("a1", "a2"), ("a2", "a0")]}, "cycle"),
        ({"hierarchy": ("a0", "a1")}, "list of pairs"),
        ({"hierarchy": [("a0", "a1")], "structure": "independent"}, "Choose one"),
        ({"weights": -np.ones(50)}, "weight"),
        ({"weights": np.ones(49)}, "49"),
        ({"frequencies": np.full(50, 1.5)}, "whole"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(CdarelError, match=message):
        cdarel.fit(*random_test(50, 9, 3)[:2], **options)


@pytest.mark.parametrize("attributes", [17, 40, 70])
def test_too_many_profiles_are_refused(attributes):
    with pytest.raises(CdarelError, match="limit"):
        cdarel.fit(np.eye(attributes), np.eye(attributes))

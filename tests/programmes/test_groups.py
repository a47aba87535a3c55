"""Calibration in several groups, against plain EM."""

import numpy as np
import pandas as pd
import pytest
from made_up_test import Test
from obvious import bits, dina_table, posterior_and_logliks, random_test

import cdarel
from cdarel.cdm.groups.estimator import estimator_from


@pytest.fixture(scope="module")
def groups():
    test = Test.draw(1, 12, 3)
    group = np.repeat(["b", "a", "c"], [300, 200, 150])
    answers = test.answers(test.people(650, 0.5 * (group == "a")), missing=0.1)
    return answers, test.qmatrix, group, test.rng.uniform(0.5, 2, 650)


def plain_em(answers, q, profiles, group, weights):
    able, (names, codes) = dina_table(q, profiles, 0, 0), np.unique(group, return_inverse=True)
    guess, slip = np.full((2, len(q)), 0.2)
    shares, weights = (
        np.full((len(names), len(profiles)), 1 / len(profiles)),
        weights / weights.mean(),
    )
    for _ in range(400):
        table = dina_table(q, profiles, guess, slip)
        posterior, logliks = posterior_and_logliks(answers, table, shares[codes])
        posterior = posterior * weights[:, None]
        right, wrong = (answers == 1).T @ posterior, (answers == 0).T @ posterior
        guess = (right * (1 - able)).sum(1) / ((right + wrong) * (1 - able)).sum(1)
        slip = (wrong * able).sum(1) / ((right + wrong) * able).sum(1)
        shares = np.eye(len(names))[codes].T @ posterior
        shares /= shares.sum(1, keepdims=True)
    return guess, shares, weights @ logliks


def test_groups_reach_the_maximum_of_plain_em(groups):
    answers, q, group, weights = groups
    fit = cdarel.fit(answers, q, group=group, weights=weights)
    profiles = bits(fit.group_probabilities.index)
    guess, shares, loglik = plain_em(answers.to_numpy(), q, profiles, group, weights)
    assert fit.loglik == pytest.approx(loglik, abs=1e-3)
    assert fit.n_parameters == 2 * 12 + 3 * 7
    np.testing.assert_allclose(fit.items["guess"], guess, atol=1e-4)
    np.testing.assert_allclose(fit.group_probabilities[["a", "b", "c"]].T, shares, atol=1e-4)
    sizes = pd.Series(weights).groupby(group).sum() / weights.sum()
    np.testing.assert_allclose(fit.class_probabilities, fit.group_probabilities @ sizes, atol=1e-8)


@pytest.mark.parametrize(
    "options",
    [
        *({"model": rule} for rule in ("dino", "gdina", "acdm", "llm", "rrum")),
        {"structure": "higher_order"},
        {"structure": "independent"},
        {"hierarchy": [("A1", "A2")]},
    ],
    ids=str,
)
def test_two_copies_of_a_sample_fit_as_it_does(groups, options):
    answers, q = groups[:2]
    one = cdarel.fit(answers, q, **options)
    twice = pd.concat([answers, answers], ignore_index=True)
    two = cdarel.fit(twice, q, group=twice.index < len(answers), **options)
    assert two.loglik == pytest.approx(2 * one.loglik, abs=0.01)
    for name in two.group_probabilities:
        np.testing.assert_allclose(
            two.group_probabilities[name], one.class_probabilities, atol=2e-3
        )
    assert not cdarel.dif(two)["flagged"].any()


def test_groups_save_and_load_whole(groups, tmp_path):
    answers, q, group, weights = groups
    fit = cdarel.fit(answers, q, group=group, weights=weights)
    fit.save(tmp_path / "model.json")
    model = cdarel.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(model.group_probabilities, fit.group_probabilities)
    pd.testing.assert_frame_equal(model.classify(answers).mastery, fit.mastery)
    answered = weights[answers["i1"].notna()]
    kish = answered.sum() ** 2 / (answered**2).sum()
    assert model.calibration.answer_counts["i1"] == pytest.approx(kish, abs=0.1)


def test_no_order_changes_the_tests(groups):
    answers, q, group, weights = groups
    rows = np.random.default_rng(0).permutation(len(answers))
    cluster = np.arange(len(answers)) % 25
    first = cdarel.dif(cdarel.fit(answers, q, weights=weights), group, cluster=cluster)
    other = cdarel.fit(answers.iloc[rows], q.iloc[::-1, ::-1], weights=weights[rows] * 7)
    second = cdarel.dif(other, group[rows], cluster=cluster[rows])
    pd.testing.assert_frame_equal(first, second.loc[first.index], atol=1e-6)


@pytest.mark.parametrize("model", ["acdm", "llm"])
def test_groups_set_out_from_the_pooled_main_effects(model):
    answers, q, _ = random_test(400, 200, 5, seed=1, quality=(0.005, 0.015))
    pooled = cdarel.fit(answers, q, model, starts=1).calibration
    estimator, start = estimator_from(pooled, np.zeros(200, bool))
    items = slice(estimator.item_parameters)
    fitted = pooled.estimation.maximum.estimate.parameters[items]
    np.testing.assert_allclose(
        start[items], fitted, rtol=0.02, atol=0.1 if model == "llm" else 0.01
    )
    grouped = cdarel.fit(answers, q, model, starts=1, group=np.arange(400) % 2)
    assert grouped.loglik >= pooled.estimation.loglik

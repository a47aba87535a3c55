import itertools

import numpy as np
import pytest
from irt import r_values
from irt.simulated import answers, chances, jacobian
from numpy.testing import assert_allclose
from scipy.special import logsumexp, ndtr

from cdarel import CdarelError, datasets, irt

ECPE = datasets.ecpe().responses
METHODS = ["conditional", "joint"]


def test_conditional_matches_erm():
    fit = irt.fit_rasch(ECPE)
    assert fit.loglik == pytest.approx(r_values.CONDITIONAL["loglik"], abs=1e-3)
    assert_allclose(fit.items.difficulty, r_values.CONDITIONAL["difficulty"], atol=0.002)


def test_joint_matches_tam():
    fit = irt.fit_rasch(ECPE, "joint")
    assert fit.n_examinees == r_values.JOINT["examinees"]
    for column in ("difficulty", "infit", "outfit"):
        assert_allclose(fit.items[column], r_values.JOINT[column], atol=2e-4)
    assert "78 all right" in fit.summary()


def by_enumeration(x, difficulty):
    """Each examinee's conditional log-likelihood, from every pattern with the same score."""
    result = []
    for row in x:
        own, b = row[~np.isnan(row)], difficulty[~np.isnan(row)]
        others = [-sum(chosen) for chosen in itertools.combinations(b, int(own.sum()))]
        result.append(-own @ b - np.log(np.exp(others).sum()))
    return np.array(result)


@pytest.mark.parametrize("items", [2, 3, 6])
@pytest.mark.parametrize("weighted", [False, True])
def test_conditional_with_missing_answers_agrees_with_enumeration(items, weighted):
    x = answers(items, 120, items, missing=0.2)
    x = x[~np.isnan(x).all(axis=1)]
    weights = np.random.default_rng(0).uniform(0.5, 2, len(x)) if weighted else np.ones(len(x))
    fit = irt.fit_rasch(x, weights=weights if weighted else None)

    def each(rest):
        return by_enumeration(x, np.append(0, rest)) * weights / weights.mean()

    at = fit.items.difficulty.to_numpy()[1:]
    assert fit.converged and fit.loglik == pytest.approx(each(at).sum())
    scores = jacobian(each, at)
    assert_allclose(scores.sum(axis=0), 0, atol=1e-5)
    covariance = np.linalg.inv(-jacobian(lambda v: jacobian(each, v).sum(axis=0), at))
    if weighted:
        covariance = covariance @ scores.T @ scores @ covariance
    assert_allclose(fit.items.se, np.sqrt([0, *covariance.diagonal()]), atol=1e-5)


def test_conditional_likelihood_of_a_test_too_long_for_plain_symmetric_functions():
    x = answers(1, 100, 1200, a=1.0)
    fit = irt.fit_rasch(x)
    difficulty, log_sums = fit.items.difficulty.to_numpy(), np.append(0, np.full(1200, -np.inf))
    for b in difficulty:
        log_sums[1:] = logsumexp([log_sums[1:], log_sums[:-1] - b], axis=0)
    assert fit.converged
    assert fit.loglik == pytest.approx(-(x @ difficulty + log_sums[x.sum(axis=1, dtype=int)]).sum())


def test_joint_estimates_reproduce_every_total_and_give_odds():
    x = answers(2, 200, 10, missing=0.2)
    fit = irt.fit_rasch(x, "joint", standard="item4")
    people = fit.abilities.dropna()
    p = chances(people.ability, 1, fit.items.difficulty.to_numpy())
    for axis in (0, 1):
        assert_allclose(np.nansum(x[people.index] - p, axis), 0, atol=1e-6)
    odds = p / (1 - p)
    assert_allclose(people.odds, odds[:, 3])
    assert_allclose(fit.items.odds_ratio, odds[0, 3] / odds[0])
    assert irt.fit_rasch(x, standard="mean").items.difficulty.mean() == pytest.approx(0)


@pytest.mark.parametrize("method", METHODS)
def test_extremes_are_marked_and_change_nothing(method):
    inner = answers(3, 100, 5)
    inner = inner[np.isin(inner.sum(axis=1), [1, 2, 3, 4])]
    x = np.column_stack([np.ones(len(inner)), inner, np.full(len(inner), np.nan)])
    x = np.vstack([x, [1, 0, 0, 0, 0, 0, np.nan], [0] * 6 + [np.nan], [1] * 6 + [np.nan]])
    fit = irt.fit_rasch(np.vstack([x, [np.nan] * 7]), method)
    assert list(fit.items.status) == ["all right", *["estimated"] * 5, "no answers"]
    assert list(fit.abilities.status[-4:]) == ["all wrong", "all wrong", "all right", "no answers"]
    assert fit.abilities.ability.isna().equals(fit.abilities.status != "estimated")
    assert fit.standard == "item2"
    assert_allclose(fit.items.iloc[1:6, :5], irt.fit_rasch(inner, method).items.iloc[:, :5])
    with pytest.raises(CdarelError, match="cannot be the standard"):
        irt.fit_rasch(x, method, standard="item1")


def test_answers_without_a_common_scale_are_refused():
    x = answers(4, 100, 8)
    x[:50, :4] = x[50:, 4:] = np.nan
    with pytest.raises(CdarelError, match="2 sets"):
        irt.fit_rasch(x)
    with pytest.raises(CdarelError, match="strict order"):
        irt.fit_rasch(np.tri(5))


def test_the_normal_ogive_recovers_its_parameters():
    rng, difficulty = np.random.default_rng(5), np.linspace(-1.5, 1.5, 8)
    p = ndtr(rng.normal(0, 1.3, (40000, 1)) - difficulty)
    x = np.where(rng.random(p.shape) < 0.1, np.nan, rng.random(p.shape) < p)
    fit = irt.normal_ogive(np.column_stack([x, np.ones(len(x))]))
    assert fit.ability_sd == pytest.approx(1.3, abs=0.03)
    assert_allclose(fit.items.difficulty, [*difficulty, np.nan], atol=0.04)
    assert "item9" in repr(fit)


def test_the_normal_ogive_of_two_even_items_has_a_closed_form():
    cells = np.array([[1, 1], [0, 0], [1, 0], [0, 1]])
    # With both rates at one half, P(1, 1) = 1/4 + arcsin(ρ) / 2π, so 1/3 means ρ = 1/2.
    fit = irt.normal_ogive(cells, frequencies=[20, 20, 10, 10])
    assert (fit.correlation, fit.ability_sd) == pytest.approx((0.5, 1))
    assert irt.normal_ogive(cells, frequencies=[10, 10, 20, 20]).ability_sd == 0
    assert np.isfinite(irt.normal_ogive(cells, frequencies=[20, 20, 0, 0]).ability_sd)
    with pytest.raises(CdarelError, match="no correlation"):
        irt.normal_ogive(np.ones((5, 3)))

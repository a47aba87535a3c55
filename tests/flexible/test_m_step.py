"""The flexible model's M-step, against sums over grids and against maximum likelihood."""

import numba
import numpy as np
import pytest
from obvious import all_profiles, random_test
from scipy import special, stats

import cdarel
from cdarel.engine.gamma import log_rising
from cdarel.estimation import rule_kernels

MIXED = ("dina", "dino", "additive")


def test_a_ratio_of_gamma_functions_is_scipys():
    ratio = numba.njit(lambda start, count: log_rising(start, count))
    for start in (1e-6, 0.03, 1, 7.5, 4e4):
        for count in (0, 1e-3, 0.5, 12, 3e5):
            exact = special.gammaln(start + count) - special.gammaln(start)
            assert ratio(start, count) == pytest.approx(exact, rel=1e-9, abs=1e-6)


def exact_item(right, wrong, commands, concentration, hyperparameters):
    """The log evidence and the posterior mean table, over a grid of the level and the gap."""
    mean_level, mean_gap, level_sd, gap_sd = hyperparameters
    first, second = (grid.ravel() for grid in np.meshgrid(*[np.linspace(-5, 5, 161)] * 2))
    level, gap = mean_level + level_sd * first, mean_gap + gap_sd * second
    low, high = special.expit(level - gap / 2), special.expit(level + gap / 2)
    logs, tables = -(first**2 + second**2) / 2, []
    for r, w, command in zip(right, wrong, commands, strict=True):
        mean = low + (high - low) * command
        if 0 < command < 1:
            a, b = concentration * mean, concentration * (1 - mean)
            logs += special.betaln(a + r, b + w) - special.betaln(a, b)
            tables.append((a + r) / (concentration + r + w))
        else:
            logs += r * np.log(mean) + w * np.log(1 - mean)
            tables.append(mean)
    return special.logsumexp(logs), np.array(tables) @ special.softmax(logs)


@pytest.mark.parametrize("seed", range(5))
def test_each_rules_table_and_evidence_are_near_the_exact_posteriors(seed):
    rng, progress = np.random.default_rng(seed), np.array([0, 0.5, 0.5, 1])
    answers = rng.uniform(5, 40, 4)
    right = answers * np.sort(rng.uniform(0.15, 0.85, 4))
    hyperparameters = np.array([0.2, 2.2, 0.5, 0.5])
    cells = rule_kernels.Cells(right, answers - right, progress)
    fit_rule = numba.njit(lambda *arguments: rule_kernels._fit_rule(*arguments))
    offsets = []
    for rule, commands in enumerate([progress == 1, progress > 0, progress, progress]):
        table = np.array([0.2, 0.5, 0.5, 0.8])
        for _ in range(10):
            fit = fit_rule(rule, cells, hyperparameters, table[0], table[-1], table)
        concentration = rule_kernels.CONCENTRATIONS[rule]
        evidence, mean = exact_item(*cells[:2], commands, concentration, hyperparameters)
        np.testing.assert_allclose(table, mean, atol=0.01)
        offsets.append(fit.log_evidence - evidence)
    # Only ratios of evidence matter.
    assert np.ptp(offsets) < 0.1


def test_the_class_probabilities_are_a_dirichlets_posterior_mean_around_the_probit():
    answers, q, _ = random_test(120, 15, 3)
    fit = cdarel.fit(answers, q, "flexible", tol=1e-10)
    calibration = fit.calibration
    parameters = calibration.estimation.solution.parameters
    loadings = np.tanh(parameters.zs)
    correlations = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    probit = np.array(
        [
            stats.multivariate_normal.cdf(
                signs * parameters.centres, cov=correlations * np.outer(signs, signs)
            )
            for signs in 2.0 * all_profiles(3)[:, ::-1] - 1
        ]
    )
    labels = calibration.layout.space.labels(np.arange(8))
    members = fit.posterior[labels].sum().to_numpy()
    deviates = np.arange(-3, 2.1, 0.5)
    priors = 8 * np.exp(2.3 + 2 * deviates)[:, None] * probit
    evidence = (special.gammaln(priors + members) - special.gammaln(priors)).sum(axis=1)
    evidence -= special.gammaln(priors.sum(axis=1) + 120) - special.gammaln(priors.sum(axis=1))
    means = (priors + members) / (priors + members).sum(axis=1, keepdims=True)
    expected = special.softmax(evidence - deviates**2 / 2) @ means
    np.testing.assert_allclose(fit.class_probabilities[labels], expected, atol=2e-3)


def test_with_ample_answers_the_priors_give_way_to_maximum_likelihood(world):
    truth = world(15, 3, MIXED)
    answers = truth.answers(100_000)
    flexible, general = (cdarel.fit(answers, truth.q, model) for model in ("flexible", "gdina"))
    differences = flexible.success_probabilities - general.success_probabilities
    assert differences.abs().mean(axis=None) < 0.002
    np.testing.assert_allclose(flexible.class_probabilities, general.class_probabilities, atol=2e-3)


@pytest.mark.parametrize("size", [30, 500])
@pytest.mark.parametrize("data", [cdarel.datasets.ecpe, cdarel.datasets.fraction])
def test_acceleration_ends_where_plain_em_does(data, size):
    responses, q = data()
    sample = responses.sample(size, random_state=4)
    quick, plain = (cdarel.fit(sample, q, "flexible", accelerate=way) for way in (True, False))
    assert quick.converged and quick.iterations < plain.iterations / 3
    np.testing.assert_allclose(quick.mastery, plain.mastery, atol=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_every_table_is_monotone_even_where_the_answers_are_not(seed):
    answers, q, _ = random_test(60, 16, 7, seed)
    q.iloc[-1] = 1
    answers.iloc[:, -3:] = 1 - answers.iloc[:, -3:]
    table = cdarel.fit(answers, q, "flexible").success_probabilities.sort_index(axis=1)
    by_attribute = table.to_numpy().reshape(16, *[2] * 7)
    assert min(np.diff(by_attribute, axis=k).min() for k in range(1, 8)) > -1e-12

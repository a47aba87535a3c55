import itertools

import numpy as np
import obvious
import pytest
from scipy import optimize

from cdarel.cdm.isotonic_kernels import find_neighbours, make_monotone
from cdarel.engine.draw import draw_answers
from cdarel.engine.likelihood import expected_counts, make_table, posterior
from cdarel.engine.normal import tetrachoric
from cdarel.engine.patterns import pack


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize(
    ("examinees", "items", "classes"),
    [
        (1, 1, 2),
        (50, 3, 8),
        (400, 17, 9),
        (200, 70, 17),
        (3000, 29, 32),
        (90, 41, 100),
        (20, 2500, 5),
        (9, 2500, 70),
    ],
)
def test_the_e_step_equals_the_obvious_one(examinees, items, classes, missing):
    rng = np.random.default_rng(items)
    answers = np.where(
        rng.random((examinees, items)) < missing, -1, rng.integers(2, size=(examinees, items))
    )
    success, shares = rng.uniform(0.02, 0.98, (items, classes)), rng.dirichlet(np.ones(classes))
    weights, order = rng.uniform(0.5, 2, examinees), rng.permutation(items)
    patterns, row_of = pack(answers.astype(np.int8), weights, order)
    table, answers = make_table(success, shares), answers[:, order]
    expected, logliks = obvious.posterior_and_logliks(answers, success, shares)
    counts, loglik = expected_counts(patterns, table)

    assert (patterns.answers()[row_of] == answers).all()
    assert len(patterns.codes) == len(np.unique(answers, axis=0))
    assert loglik == pytest.approx(weights @ logliks, rel=1e-12)
    np.testing.assert_allclose(posterior(patterns, table)[row_of, :classes], expected, atol=1e-10)
    weighted = expected * weights[:, None]
    np.testing.assert_allclose(counts.right[:, :classes], (answers == 1).T @ weighted, atol=1e-9)
    np.testing.assert_allclose(counts.wrong[:, :classes], (answers == 0).T @ weighted, atol=1e-9)
    np.testing.assert_allclose(counts.classes[:classes], weighted.sum(axis=0), atol=1e-9)


def test_tetrachoric_equals_scipys_solution():
    for table in np.random.default_rng(0).dirichlet(np.full(4, 0.8), 25).reshape(-1, 2, 2):
        found = tetrachoric(table[1, 1], table[1].sum(), table[:, 1].sum())
        assert found == pytest.approx(obvious.tetrachoric(table), abs=1e-6)


def test_tetrachoric_at_the_median_has_a_closed_form():
    rho = np.array([-1, -0.7, 0, 0.3, 0.9999, 1])
    np.testing.assert_allclose(
        tetrachoric(0.25 + np.arcsin(rho) / (2 * np.pi), 0.5, 0.5), rho, atol=1e-9
    )
    assert np.isnan(tetrachoric(0.4, 1.0, 0.4))


def test_isotonic_regression_equals_a_quadratic_programme():
    from numba import njit

    solve, rng = njit(lambda *arrays: make_monotone(*arrays)), np.random.default_rng(1)
    for attributes in [2, 3, 3, 4, 4, 5] * 4:
        masks = np.arange(2**attributes)
        if attributes > 2 and rng.random() < 0.5:  # the first attribute is needed for the second
            masks = masks[masks & 3 != 2]
        neighbours = np.full((len(masks), attributes), -1, np.int32)
        find_neighbours(np.array([0, len(masks)]), masks, neighbours)
        values, weights = rng.random(len(masks)), rng.uniform(0.05, 3, len(masks))
        steps = np.array(
            [
                np.eye(len(masks))[b] - np.eye(len(masks))[a]
                for a, b in itertools.combinations(range(len(masks)), 2)
                if masks[a] & ~masks[b] == 0
            ]
        )
        # The dual of the projection is a non-negative least squares problem.
        scaled = steps.T / np.sqrt(weights)[:, None]
        multipliers = optimize.nnls(scaled, -values * np.sqrt(weights))[0]
        best = values + steps.T @ multipliers / weights
        solve(values, weights, neighbours)
        np.testing.assert_allclose(values, best, atol=1e-9)


def test_drawn_answers_follow_the_table_and_keep_gaps():
    success, classes = np.array([[0.1, 0.9], [0.5, 0.3], [1e-9, 1 - 1e-9]]), np.arange(200_001) % 2
    answers = draw_answers(success, classes, np.random.default_rng(0))
    np.testing.assert_allclose([answers[c::2].mean(axis=0) for c in (0, 1)], success.T, atol=0.006)

import itertools

import numpy as np
import obvious
import pandas as pd
import pytest

from cdarel import CdarelError, simulation
from cdarel.cdm.assumed import assumed_cells, normal_shares
from cdarel.cdm.layout import Layout
from cdarel.cdm.settings import read_settings
from cdarel.reliability.formulas.moment_kernels import pairwise_agreement
from cdarel.simulation.qmatrices import built_in


def test_profiles_are_cut_normals():
    people = simulation.profiles(200_000, 3, rho=0.6, seed=0)
    assert (people["A1"] & people["A3"]).mean() == pytest.approx(
        0.25 + np.arcsin(0.6) / (2 * np.pi), abs=0.004
    )
    rare = simulation.profiles(200_000, 3, 0.6, mastery_rate=0.2, seed=0)
    q = built_in("paper", 3, 5)
    shares = normal_shares(Layout(q, read_settings(q)), 0.6, 0.2)
    np.testing.assert_allclose(np.bincount(rare @ [1, 2, 4]) / len(rare), shares, atol=0.004)
    np.testing.assert_allclose(rare.mean(), 0.2, atol=0.004)


def test_a_hierarchy_keeps_the_permitted_profiles_relative_shares():
    free = simulation.profiles(100_000, 3, 0.4, seed=0).query("A1 >= A2")
    ordered = simulation.profiles(100_000, 3, 0.4, hierarchy=[("A1", "A2")], seed=1)
    shares = [people.value_counts(normalize=True).sort_index() for people in (free, ordered)]
    pd.testing.assert_series_equal(*shares, atol=0.007)


def test_responses_follow_the_item_parameters():
    q = obvious.random_qmatrix(8, 3, np.random.default_rng(0))
    items, people = (
        simulation.item_parameters(q, (0.1, 0.3), 0.05, seed=0),
        simulation.profiles(80_000, q.columns, seed=0),
    )
    assert items["guess"].between(0.1, 0.3).all()
    assert (items["slip"] == 0.05).all()
    answers = simulation.responses(people[q.columns[::-1]], q, items[::-1], seed=0)
    means = answers.groupby([people[name] for name in q.columns]).mean()
    np.testing.assert_allclose(
        means.T,
        obvious.dina_table(q, obvious.all_profiles(3), items["guess"], items["slip"]),
        atol=0.017,
    )


def test_responses_to_thirty_attributes_need_no_list_of_profiles():
    q, people = built_in("identified", 30, 120).values, simulation.profiles(20_000, 30, seed=0)
    answers = simulation.responses(people, q, {"guess": 0, "slip": 0}, seed=0)
    np.testing.assert_array_equal(answers, people.to_numpy() @ q.T == q.sum(axis=1))


@pytest.mark.parametrize("model", ["gdina", "acdm", "llm", "rrum"])
def test_random_items_are_monotone_between_guess_and_slip(model):
    q = built_in("identified", 4, 30)
    layout = Layout(q, read_settings(q, model))
    table = assumed_cells(layout, np.full(30, 0.1), np.full(30, 0.2), np.random.default_rng(0))[
        layout.cell_by_class
    ]
    np.testing.assert_allclose(table[:, [0, -1]], [[0.1, 0.8]] * 30)
    assert all(
        (table[:, a] <= table[:, b] + 1e-12).all()
        for a in range(16)
        for b in range(16)
        if a & ~b == 0
    )


def test_agreement_from_counts_equals_a_loop_over_pairs():
    rng = np.random.default_rng(0)
    decisions, weights = list(rng.integers(8, size=(7, 50))), rng.random(50)
    differences = np.array([a ^ b for a, b in itertools.combinations(decisions, 2)])
    expected = [
        np.average((differences & bits == 0).mean(axis=0), weights=weights) for bits in (1, 2, 4, 7)
    ]
    found = pairwise_agreement(np.sort(np.stack(decisions, axis=1)), weights, 1 << np.arange(3))
    np.testing.assert_allclose(found, expected)


def test_with_many_examinees_both_truths_are_the_model_implied_one():
    q, people = (
        obvious.random_qmatrix(10, 3, np.random.default_rng(1)),
        simulation.profiles(30_000, 3, 0.5, seed=1),
    )
    truth = simulation.retest_truth(
        people, q, {"guess": 0.1, "slip": 0.25}, administrations=6, seed=1
    )
    profiles, shares = (
        obvious.all_profiles(3),
        people.value_counts(normalize=True).sort_index().to_numpy(),
    )
    accuracy, retest = obvious.implied_performance(
        obvious.dina_table(q, profiles, 0.1, 0.25), shares, profiles
    )
    np.testing.assert_allclose(truth, np.column_stack([retest, retest, accuracy]), atol=0.015)
    assert truth.attrs["unconverged"] == 0


def test_the_model_that_is_fitted_may_differ_from_the_one_that_generates():
    people, q = simulation.profiles(2000, 2, seed=0), [[1, 0], [0, 1]] + [[1, 1]] * 6
    right, wrong = (
        simulation.retest_truth(
            people, q, {"guess": 0.1, "slip": 0.1}, fit_model=rule, administrations=2, seed=0
        ).loc["pattern", "accuracy"]
        for rule in (None, "dino")
    )
    assert wrong < right - 0.1


def test_mismatched_profiles_are_refused():
    q = obvious.random_qmatrix(6, 2, np.random.default_rng(0))
    with pytest.raises(CdarelError, match="x and y"):
        simulation.responses(simulation.profiles(5, ["x", "y"]), q, simulation.item_parameters(q))


def test_gdina_answers_have_interactions_that_no_seed_changes():
    people = np.repeat(obvious.all_profiles(2), 20_000, axis=0)
    q, items = [[1, 1], [1, 0], [0, 1]], {"guess": 0.1, "slip": 0.1}
    for model, seed, between in (("acdm", 0, 0.5), ("gdina", 0, 0.3), ("lcdm", 1, 0.3)):
        answers = simulation.responses(people, q, items, model, seed=seed).to_numpy()[:, 0]
        means = answers.reshape(4, -1).mean(axis=1)
        np.testing.assert_allclose(means, [0.1, between, between, 0.9], atol=0.012)


def test_levels_and_steps_reach_the_answers():
    q = pd.DataFrame({"item": ["a", "a", "b"], "step": [1, 2, 1], "x": [1, 2, 1], "y": [0, 0, 1]})
    items = simulation.item_parameters(q, 0, 0, levels=True)[::-1]
    answers = simulation.responses([[0, 1], [1, 1], [2, 0]], q, items, levels=True, seed=0)
    assert answers.to_numpy().tolist() == [[0, 0], [1, 1], [2, 0]]
    people = simulation.profiles(30_000, 2, levels=3, seed=0)
    np.testing.assert_allclose(people["A2"].value_counts(normalize=True), 1 / 3, atol=0.01)


@pytest.mark.parametrize(
    "call",
    [
        lambda: simulation.profiles(10**10, 3),
        lambda: simulation.profiles(5, 10**10),
        lambda: simulation.profiles(5, None),
        lambda: simulation.profiles(5, 3, seed="x"),
        lambda: simulation.responses(None, [[1]], {"guess": 0.1, "slip": 0.1}),
        lambda: simulation.responses([[1]], [[1]], 0.1),
        lambda: simulation.retest_truth([[1]], [[1]], {"guess": 0, "slip": 0}, priors="weak"),
        lambda: simulation.load_study(3),
    ],
)
def test_an_absurd_argument_is_refused(call):
    with pytest.raises(CdarelError):
        call()

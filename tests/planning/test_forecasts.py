import numpy as np
import obvious
import pandas as pd
import pytest
from obvious import random_test

import cdarel
from cdarel import CdarelError, simulation
from cdarel.planning import forecast

BOTH = ["accuracy", "retest"]


def implied(fit, without=()):
    table = fit.success_probabilities.drop(list(without))
    return obvious.implied_performance(
        table.to_numpy(), fit.class_probabilities.to_numpy(), obvious.bits(table)
    ).T


@pytest.mark.parametrize("options", [{}, {"model": "gdina", "hierarchy": [("a1", "a0")]}])
def test_an_exact_forecast_and_removal_costs_equal_enumeration(options):
    fit = cdarel.fit(*random_test(600, 10, 3)[:2], **options)
    plan = cdarel.plan(fit.model)
    assert plan.exact
    np.testing.assert_allclose(plan.forecast[BOTH], implied(fit), atol=1e-9)
    costs = implied(fit) - implied(fit, ["i2"])
    for column, index in enumerate(BOTH):
        np.testing.assert_allclose(plan.removal_costs(index).loc["i2"], costs[:, column], atol=1e-9)


def test_ties_are_split_evenly_whether_listed_or_simulated(fraction_fit, monkeypatch):
    expected = implied(fraction_fit)
    np.testing.assert_allclose(cdarel.plan(fraction_fit.model).forecast[BOTH], expected, atol=1e-8)
    monkeypatch.setattr(forecast, "_MOST_EXACT_CELLS", 0)
    simulated = cdarel.plan(fraction_fit.model).forecast
    assert (
        abs(simulated[BOTH] - expected) < 4 * simulated[["accuracy_se", "retest_se"]].to_numpy()
    ).all(axis=None)
    assert simulated["retest_se"].max() <= 0.001


def test_the_baseline_is_labelled_as_model_implied(ecpe_fit):
    plan = cdarel.plan(ecpe_fit.model)
    assert plan.forecast.loc["whole profile", "retest"] == pytest.approx(0.774, abs=0.003)
    assert repr(plan).startswith("Model-implied forecast (simulated")


@pytest.mark.parametrize(
    ("index", "level", "target"), [("accuracy", "attribute", 0.93), ("retest", "pattern", 0.75)]
)
def test_the_advised_items_reach_the_target_in_a_simulation(index, level, target):
    q, quality = random_test(1, 8, 3)[1], {"guess": 0.2, "slip": 0.15}
    plan = cdarel.plan(
        q, target=target, index=index, level=level, correlation=0.4, mastery_rate=0.6, **quality
    )
    longer = pd.concat([q, plan.added_items])
    people = simulation.profiles(150_000, q.columns, 0.4, mastery_rate=0.6, seed=0)
    truth = simulation.retest_truth(people, longer, quality, administrations=2, seed=0)[
        ["accuracy", "fixed"]
    ]
    np.testing.assert_allclose(plan.forecast_after[BOTH], truth, atol=0.005)
    rows, column = slice(-1) if level == "attribute" else slice(-1, None), BOTH.index(index)
    assert plan.reached
    assert truth.iloc[rows, column].min() > target - 0.003
    shorter = cdarel.plan(longer[:-1], correlation=0.4, mastery_rate=0.6, **quality).forecast
    assert (shorter[index] - 2 * shorter[f"{index}_se"]).iloc[rows].min() < target


def test_a_target_out_of_reach_or_met_says_so():
    plan = cdarel.plan(np.eye(2), target=0.99, guess=0.45, slip=0.45, max_added=6)
    assert not plan.reached
    assert "out of reach" in plan.advice
    assert "already reached" in cdarel.plan(np.eye(2), target=0.7).advice


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": 90}, "target must be"),
        ({"guess": 0.6, "slip": 0.6}, "masters would do worse"),
        ({"guess": [0.1] * 3}, "each of the 2 items"),
        ({"correlation": 1}, "correlation"),
        ({"max_added": 10**9}, "the limit is 500"),
        ({"index": None}, "Unknown index"),
        ({"model": "flexible"}, "learned from answers"),
        ({"levels": "yes"}, "true or false"),
    ],
)
def test_bad_assumptions_are_named(options, message):
    with pytest.raises(CdarelError, match=message):
        cdarel.plan(np.eye(2), **options)


def ladders():
    rows = [[1, 1, 0], [2, 0, 1], [1, 0, 1], [2, 1, 1], [3, 1, 0], [1, 1, 0], [1, 0, 1]]
    return pd.DataFrame(rows, [*"aabbbcd"], ["step", "A", "B"])


@pytest.mark.parametrize(
    ("q", "options"),
    [(ladders(), {}), ([[1, 0], [2, 0], [0, 1], [2, 1], [1, 0], [2, 0]], {"levels": True})],
    ids=["graded", "levels"],
)
def test_listing_and_simulating_agree(q, options, monkeypatch):
    listed = cdarel.plan(q, target=0.9, correlation=0.3, **options)
    costs = listed.removal_costs()
    monkeypatch.setattr(forecast, "_MOST_EXACT_CELLS", 0)
    simulated = cdarel.plan(q, correlation=0.3, **options)
    assert listed.exact and listed.reached and not simulated.exact
    np.testing.assert_allclose(simulated.forecast[BOTH], listed.forecast[BOTH], atol=0.004)
    np.testing.assert_allclose(simulated.removal_costs(), costs, atol=0.005)


def test_a_later_step_tells_only_of_those_who_reach_it():
    q = pd.DataFrame([[1, 1, 0], [2, 0, 1]], ["a", "a"], ["step", "A", "B"])
    # Half clear the first step, and B is a coin toss for the rest.
    assert cdarel.plan(q).forecast["accuracy"].tolist()[:2] == pytest.approx([0.8, 0.65])


def test_removing_an_item_removes_all_its_steps():
    whole, shorter = cdarel.plan(ladders()), cdarel.plan(ladders().drop("b"))
    costs = whole.removal_costs()
    assert costs.index.tolist() == [*"abcd"]
    np.testing.assert_allclose(costs.loc["b"], (whole.forecast - shorter.forecast)["accuracy"])


def test_advice_speaks_of_levels():
    plan = cdarel.plan([[1], [1], [1], [1], [1], [2]], target=0.85, levels=True)
    assert "on A1 level 2" in plan.advice and plan.added_items.max(axis=None) == 2


def test_the_order_of_items_and_attributes_changes_no_advice():
    q = random_test(1, 24, 4)[1]
    one, other = (cdarel.plan(rows, target=0.95) for rows in (q, q.iloc[::-1, ::-1]))
    pd.testing.assert_frame_equal(one.added_items, other.added_items[q.columns])
    pd.testing.assert_frame_equal(one.forecast_after, other.forecast_after.loc[one.forecast.index])

"""A model from published parameters."""

import numpy as np
import pandas as pd
import pytest
from obvious import bits, dina_table, posterior_and_logliks

import cdarel

Q = pd.DataFrame([[1, 0], [0, 1], [1, 1]], ["a", "b", "c"], ["X", "Y"])
ITEMS = pd.DataFrame({"Guessing": [0.3, 0.2, 0.1], "slip": [0.05, 0.1, 0.2]}, ["c", "b", "a"])
SHARES = {"00": 0.33, "10": 0.2, "01": 0.13, "11": 0.33}


def test_guess_and_slip_give_bayes_rule(tmp_path):
    cdarel.from_parameters(Q, ITEMS, SHARES, examinees=500).save(tmp_path / "model.json")
    model, answers = cdarel.load(tmp_path / "model.json"), [[1, 0, 1], [0, 1, np.nan]]
    table = dina_table(Q, bits(SHARES), *ITEMS.loc[Q.index].to_numpy().T)
    expected, _ = posterior_and_logliks(answers, table, list(SHARES.values()))
    np.testing.assert_allclose(model.classify(np.array(answers)).posterior[list(SHARES)], expected)


@pytest.mark.parametrize("rule", ["dina", "dino", "gdina", "lcdm", "acdm", "llm", "rrum"])
def test_a_fits_own_tables_give_it_back(rule):
    responses, q = cdarel.datasets.ecpe()
    fit = cdarel.fit(responses[:600], q, rule, starts=1, prior="weak")
    for items in (fit.success_probabilities, fit.effects()):
        model = cdarel.from_parameters(q, items, fit.class_probabilities.to_numpy(), rule)
        assert model.classify(responses[:600]).loglik == pytest.approx(fit.loglik, abs=1e-4)


def test_chances_by_the_items_own_attributes_as_r_prints_them():
    chances = {"P(00)": 0.1, "P(10)": 0.5, "P(01)": 0.3, "P(11)": 1.0}
    items = {"a": {"0": 0.2, "1": 0.9}, "b": {"0": 0.1, "1": 0.8}, "c": chances}
    found = cdarel.from_parameters(Q, items).success_probabilities
    np.testing.assert_allclose(found.loc["c"], list(chances.values()), atol=1e-8)
    np.testing.assert_allclose(found.loc["b"], [0.1, 0.1, 0.8, 0.8])


def test_steps_and_levels():
    q = pd.DataFrame({"item": ["a", "a", "b"], "step": [1, 2, 1], "X": [1, 2, 0], "Y": [0, 0, 1]})
    items = q[["item", "step"]].assign(guess=[0.1, 0.2, 0.3], slip=0.1)
    model = cdarel.from_parameters(q, items, levels=True)
    assert model.classify({"a": 2, "b": 0}).profiles().iloc[0].tolist() == [2, 0]
    assert model.items.loc[("a", 2), "guess"] == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((ITEMS[1:],), "No parameters are given for c"),
        ((ITEMS.rename({"a": "z"}),), "Unknown item 'z'"),
        ((ITEMS * 10,), "from 0 to 1"),
        ((ITEMS.assign(slip=0.9),), "masters would do worse"),
        ((ITEMS[["slip"]],), "needs a guess and a slip"),
        ((ITEMS, {"00": 0.5}), "sum to 0.500"),
        ((ITEMS, {"002": 1}), "Unknown profile"),
        ((ITEMS, [0.5, 0.5]), "2 class probabilities for 4"),
        ((ITEMS, SHARES, "gdina"), "only under DINA or DINO"),
        ((ITEMS, SHARES, "auto"), "need an item rule"),
        ((pd.DataFrame([[0.1, 0.2, 0.8, 0.9]] * 3, Q.index, list(SHARES)),), "treat alike"),
        ((7,), "items must be a table"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(cdarel.CdarelError, match=message):
        cdarel.from_parameters(Q, *arguments)


def test_too_many_attributes_get_a_remedy_that_published_values_can_follow():
    with pytest.raises(cdarel.CdarelError, match="at most 16 attributes, not 25"):
        cdarel.from_parameters(np.eye(25, dtype=int), {"guess": [0.1] * 25, "slip": [0.1] * 25})

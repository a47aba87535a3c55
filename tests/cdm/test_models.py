import itertools

import numpy as np
import obvious
import pandas as pd
import pytest
from obvious import random_qmatrix, random_test
from scipy import optimize, special

import cdarel
from cdarel import simulation

LINKS = {
    "acdm": (lambda p: p, lambda z: z),
    "llm": (special.logit, special.expit),
    "rrum": (np.log, np.exp),
}


def true_table(model, q, profiles, rng):
    rows = []
    for needs in q.to_numpy():
        low, high = rng.uniform(0.1, 0.25), rng.uniform(0.75, 0.9)
        steps = rng.uniform(0.5, 1, len(needs)) * needs
        share = profiles @ steps / steps.sum()
        link, inverse = LINKS.get(model, LINKS["acdm"])
        share = {"dina": share > 0.999, "dino": share > 0, "gdina": share**2}.get(model, share)
        rows.append(inverse(link(low) + (link(high) - link(low)) * share))
    return np.array(rows)


@pytest.mark.parametrize("model", ["dina", "dino", "gdina", "acdm", "llm", "rrum", "mixed"])
def test_each_model_recovers_its_parameters(model):
    rng, profiles = np.random.default_rng(5), obvious.all_profiles(3)
    q = random_qmatrix(15, 3, rng)
    rules = ["dino", "gdina", "acdm", "llm", "rrum"] * 3 if model == "mixed" else [model] * 15
    table = np.vstack(
        [true_table(rule, q.iloc[[j]], profiles, rng) for j, rule in enumerate(rules)]
    )
    shares = rng.dirichlet(np.full(8, 20))
    answers = rng.random((60_000, 15)) < table.T[rng.choice(8, 60_000, p=shares)]
    fit = cdarel.fit(answers, q.to_numpy(), rules)
    assert fit.name == model
    np.testing.assert_allclose(fit.success_probabilities.sort_index(axis=1), table, atol=0.035)
    np.testing.assert_allclose(fit.class_probabilities.sort_index(), shares, atol=0.01)


@pytest.mark.parametrize("monotone", [True, False])
@pytest.mark.parametrize("model", ["gdina", "acdm", "llm", "rrum"])
def test_no_item_can_be_improved_within_its_constraints(model, monotone):
    answers, q, _ = random_test(250, 10, 3, seed=2)
    fit = cdarel.fit(answers, q, model, monotone=monotone, tol=1e-8)
    profiles = obvious.bits(fit.posterior.columns)
    order = np.array(
        [
            np.eye(8)[b] - np.eye(8)[a]
            for a, b in itertools.permutations(range(8), 2)
            if (profiles[a] <= profiles[b]).all()
        ]
    )
    link, inverse = LINKS.get(model, LINKS["acdm"])
    for item, needs in q.iterrows():
        right, wrong = ((answers[item] == value) @ fit.posterior for value in (1, 0))
        own = profiles[:, needs == 1]
        cells = np.unique(own, axis=0, return_inverse=True)[1]
        terms = (
            np.eye(cells.max() + 1)[cells]
            if model == "gdina"
            else np.column_stack([np.ones(8), own])
        )

        def chances(beta, terms=terms):
            return inverse((terms @ beta).clip(-30, 30))

        def loss(p, right=right, wrong=wrong):
            return -right @ np.log(p.clip(1e-12)) - wrong @ np.log((1 - p).clip(1e-12))

        limits = [lambda b: chances(b), lambda b: 1 - chances(b)] + [
            lambda b: order @ chances(b)
        ] * monotone
        start = np.linalg.lstsq(terms, link(0.3 + 0.4 * own.mean(axis=1)))[0]
        best = optimize.minimize(
            lambda b: loss(chances(b)),
            start,
            constraints=[{"type": "ineq", "fun": f} for f in limits],
        )
        found = fit.success_probabilities.loc[item].to_numpy()
        assert loss(found) < best.fun + 1e-3
        assert not monotone or (order @ found > -1e-12).all()


def test_lcdm_effects_add_up_to_the_logits():
    fit = cdarel.fit(*cdarel.datasets.ecpe(), "lcdm")
    effects, logits = fit.effects().loc["E1"], special.logit(fit.success_probabilities.loc["E1"])
    assert list(effects.index) == [
        "intercept",
        "cohesive",
        "morphosyntactic",
        "morphosyntactic × cohesive",
    ]
    assert effects["intercept"] + effects["cohesive"] == pytest.approx(logits["010"])
    assert effects.sum() == pytest.approx(logits["110"])
    assert fit.effects("identity").loc["E1"].sum() == pytest.approx(1 - fit.items.loc["E1", "slip"])


@pytest.mark.parametrize("structure", ["independent", "higher_order"])
def test_a_structure_recovers_its_population(structure):
    rng, profiles = np.random.default_rng(1), obvious.all_profiles(4)
    slopes = rng.uniform(1, 2, 4) * (structure == "higher_order")
    chances = special.expit(rng.uniform(-1, 1, 4) + rng.normal(size=(40_000, 1)) * slopes)
    truth, q = (rng.random(chances.shape) < chances) * 1, random_qmatrix(16, 4, rng)
    answers = simulation.responses(truth, q, {"guess": 0.15, "slip": 0.15}, seed=rng)
    fit = cdarel.fit(answers, q, structure=structure)
    shares = (truth[:, None] == profiles).all(axis=2).mean(axis=0)
    np.testing.assert_allclose(fit.class_probabilities.sort_index(), shares, atol=0.008)
    assert fit.n_parameters == 32 + (8 if structure == "higher_order" else 4)


def test_a_structure_splits_indistinguishable_profiles_by_itself():
    fit = cdarel.fit(*cdarel.datasets.fraction(), structure="independent")
    profiles, shares = (
        obvious.bits(fit.class_probabilities.index),
        fit.class_probabilities.to_numpy(),
    )
    rates = shares @ profiles
    np.testing.assert_allclose(
        shares, np.where(profiles, rates, 1 - rates).prod(axis=1), atol=1e-12
    )
    np.testing.assert_allclose(fit.mastery.mean(), rates, atol=1e-5)


def test_a_chain_of_25_attributes_has_26_profiles():
    names = [f"step {k}" for k in range(25)]
    chain = list(itertools.pairwise(names))
    truth = simulation.profiles(1500, names, hierarchy=chain, seed=0)
    q = pd.DataFrame(np.tile(np.eye(25, dtype=int), (3, 1)), columns=names)
    answers = simulation.responses(truth, q, {"guess": 0.05, "slip": 0.05}, seed=0)
    fit = cdarel.fit(answers, q, hierarchy=chain)
    assert list(fit.class_probabilities.index) == ["1" * k + "0" * (25 - k) for k in range(26)]
    real = (fit.profiles() == truth).all(axis=1).mean()
    assert cdarel.assess(fit, replicates=4).pattern["accuracy_adjusted"] == pytest.approx(
        real, abs=0.02
    )


def test_cells_that_hold_nobody_do_not_stall_a_monotone_fit():
    q = random_qmatrix(60, 20, np.random.default_rng(0))
    chain = list(itertools.pairwise(q.columns))
    truth = simulation.profiles(3000, q.columns, 0.5, hierarchy=chain, seed=0)
    answers = simulation.responses(truth, q, {"guess": 0.2, "slip": 0.2}, seed=0)
    assert cdarel.fit(answers, q, "gdina", hierarchy=chain, max_iter=500).converged

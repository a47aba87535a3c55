import json

import numpy as np
import pandas as pd
import pytest
from obvious import random_test

import cdarel
from cdarel import CdarelError

MIXED = ("dina", "dino", "additive")
QUICK = {"max_iter": 150}


def test_each_items_rule_is_found(world):
    truth = world(24, 3, MIXED)
    rules = cdarel.fit(truth.answers(1500), truth.q, "flexible", **QUICK).rules
    several = (truth.q.sum(axis=1) > 1).to_numpy()
    assert (rules["rule"][~several] == "single").all()
    assert (rules["rule"] == truth.rules)[several].mean() > 0.8


def test_auto_keeps_dina_where_it_is_true_and_gains_where_it_is_not(world):
    truth = world(18, 3)
    answers = truth.answers(1500)
    kept = cdarel.fit(answers, truth.q, "auto", **QUICK)
    assert kept.items.equals(cdarel.fit(answers, truth.q).items)
    assert "DINA was chosen" in kept.notices[0]

    truth = world(24, 4, MIXED)
    answers = truth.answers(600)
    chosen = cdarel.fit(answers, truth.q, "auto", **QUICK)
    gain = truth.accuracy(chosen) - truth.accuracy(cdarel.fit(answers, truth.q))
    assert chosen.name == "flexible"
    assert gain > 0.15
    assert chosen.calibration.estimation.choice.gain == pytest.approx(gain, abs=0.04)


def test_a_class_of_thirty_gets_honest_probabilities(world):
    sure, wrong = np.zeros((2, 2))
    for seed in range(10):
        truth = world(20, 4, MIXED, seed=seed)
        profiles, answers, _ = truth.examinees(30)
        for place, model in enumerate(("flexible", "dina")):
            mastery = cdarel.fit(answers, truth.q, model, starts=1, max_iter=300).mastery.to_numpy()
            beyond = abs(mastery - 0.5) > 0.49
            sure[place] += beyond.sum()
            wrong[place] += ((mastery > 0.5) != profiles)[beyond].sum()
    assert sure[0] > 200
    assert wrong[0] / sure[0] < 0.02 < 0.05 < wrong[1] / sure[1]


def test_neither_order_nor_cores_change_a_flexible_fit():
    answers, q, _ = random_test(150, 12, 3, missing=0.1)
    weights = answers.sum(axis=1) % 3 + 0.7
    fit = cdarel.fit(answers, q, "flexible", weights=weights, **QUICK)
    turned = cdarel.fit(
        answers.iloc[::-1, ::-1], q.iloc[::-1, ::-1], "flexible", weights=weights, **QUICK
    )
    np.testing.assert_allclose(turned.mastery.iloc[::-1, ::-1], fit.mastery, atol=1e-12)
    for threads in (1, 3):
        assert (
            fit.recipe.calibrate(fit.data, threads=threads).cells == fit.calibration.cells
        ).all()
    other = cdarel.fit(answers, q, "flexible", weights=weights, seed=1, **QUICK)
    assert 0 < abs(other.items - fit.items).max().max() < 0.08


def test_a_saved_flexible_model_opens_whole(world, tmp_path):
    truth = world(12, 3, MIXED, residual=1)
    answers = truth.answers(300)
    fit = cdarel.fit(answers, truth.q, "flexible", **QUICK)
    fit.save(path := tmp_path / "model.json")
    model = cdarel.load(path)
    np.testing.assert_allclose(model.classify(answers).mastery, fit.mastery, atol=1e-12)
    assert model.classify(answers).loglik == pytest.approx(fit.loglik)
    assert model.rules.equals(fit.rules)

    document = json.loads(path.read_text())
    document["flexible"]["ability_weights"][0] += 0.1
    path.write_text(json.dumps(document))
    with pytest.raises(CdarelError, match="is damaged"):
        cdarel.load(path)


@pytest.mark.parametrize("case", ["one examinee", "all right", "unanswered", "one attribute"])
@pytest.mark.filterwarnings("ignore::cdarel.CdarelWarning")
def test_degenerate_answers_get_a_finite_verdict(case):
    answers, q, _ = random_test(20, 6, 1 if case == "one attribute" else 2)
    answers = {
        "one examinee": answers[:1],
        "all right": answers * 0 + 1,
        "unanswered": answers.assign(i5=np.nan),
    }.get(case, answers)
    result = cdarel.assess(cdarel.fit(answers, q, "flexible", **QUICK), 4)
    for verdict in result.verdicts:
        assert 0 <= verdict.lower <= verdict.accuracy <= verdict.upper <= 1
    assert result.halves.notna().all().all()


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (["flexible"] + ["dina"] * 5, {}, "for a whole test"),
        ("flexible", {"monotone": False}, "always monotone"),
        ("flexible", {"prior": "weak"}, "its own structure and priors"),
    ],
)
def test_options_that_do_not_apply_are_refused(model, options, message):
    with pytest.raises(CdarelError, match=message):
        cdarel.fit(*random_test(20, 6, 2)[:2], model, **options)


@pytest.mark.parametrize("seed", range(3))
def test_on_a_pretest_the_few_masters_are_not_taken_for_everyone(seed):
    """Masters who mostly fail would fit these answers as well."""
    rng, q = np.random.default_rng(seed), random_test(5, 15, 5)[1]
    held = pd.DataFrame(
        (rng.normal(size=(600, 1)) + rng.normal(size=(600, 5)) > 2) * 1, columns=q.columns
    )
    answers = cdarel.simulation.responses(held, q, {"guess": 0.25, "slip": 0.25}, seed=rng)
    fit = cdarel.fit(answers, q, "auto", max_iter=200)
    assert (fit.profiles() == held).to_numpy().mean() > 0.85

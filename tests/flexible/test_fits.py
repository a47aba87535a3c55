import json

import numpy as np
import pandas as pd
import pytest
from obvious import graded_test, levels_test, random_test

import cdarel
from cdarel import CdarelError

MIXED = ("dina", "dino", "additive")


def test_each_items_rule_is_found(world):
    truth = world(24, 3, MIXED)
    rules = cdarel.fit(truth.answers(1500), truth.q, "flexible").rules
    several = (truth.q.sum(axis=1) > 1).to_numpy()
    assert (rules["rule"][~several] == "single").all()
    assert (rules["rule"] == truth.rules)[several].mean() > 0.8


def test_auto_keeps_dina_where_it_is_true_and_gains_where_it_is_not(world):
    truth = world(18, 3)
    answers = truth.answers(1500)
    kept = cdarel.fit(answers, truth.q, "auto")
    assert kept.items.equals(cdarel.fit(answers, truth.q).items)
    assert "DINA was chosen" in kept.notices[0]

    truth = world(24, 4, MIXED)
    answers = truth.answers(600)
    chosen = cdarel.fit(answers, truth.q, "auto")
    gain = truth.accuracy(chosen) - truth.accuracy(cdarel.fit(answers, truth.q))
    assert chosen.name == "flexible"
    assert gain > 0.15


def test_a_class_of_thirty_gets_honest_probabilities(world):
    sure, wrong = np.zeros((2, 2))
    for seed in range(10):
        truth = world(20, 4, MIXED, seed=seed)
        profiles, answers, _ = truth.examinees(30)
        for place, model in enumerate(("flexible", "dina")):
            mastery = cdarel.fit(answers, truth.q, model, starts=1).mastery.to_numpy()
            beyond = abs(mastery - 0.5) > 0.49
            sure[place] += beyond.sum()
            wrong[place] += ((mastery > 0.5) != profiles)[beyond].sum()
    assert sure[0] > 200
    assert wrong[0] / sure[0] < 0.02 < 0.05 < wrong[1] / sure[1]


def test_neither_order_cores_nor_seed_change_a_flexible_fit():
    answers, q, _ = random_test(150, 12, 3, missing=0.1)
    weights = answers.sum(axis=1) % 3 + 0.7
    fit = cdarel.fit(answers, q, "flexible", weights=weights)
    turned = cdarel.fit(answers.iloc[::-1, ::-1], q.iloc[::-1, ::-1], "flexible", weights=weights)
    np.testing.assert_allclose(turned.mastery.iloc[::-1, ::-1], fit.mastery, atol=1e-12)
    for threads in (1, 3):
        assert (
            fit.recipe.calibrate(fit.data, threads=threads).cells == fit.calibration.cells
        ).all()
    other = cdarel.fit(answers, q, "flexible", weights=weights, seed=1)
    assert other.mastery.equals(fit.mastery)


def test_a_saved_flexible_model_opens_whole(world, tmp_path):
    truth = world(12, 3, MIXED, residual=1)
    answers = truth.answers(300)
    fit = cdarel.fit(answers, truth.q, "flexible")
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
    result = cdarel.assess(cdarel.fit(answers, q, "flexible"), 4)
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
    fit = cdarel.fit(answers, q, "auto")
    assert (fit.profiles() == held).to_numpy().mean() > 0.85


def test_equal_weights_change_nothing_and_frequencies_are_copies():
    answers, q, _ = random_test(80, 12, 3)
    plain = cdarel.fit(answers, q, "flexible")
    weighted = cdarel.fit(answers, q, "flexible", weights=np.full(80, 250.0))
    np.testing.assert_allclose(weighted.mastery, plain.mastery, atol=1e-9)
    copies = cdarel.fit(pd.concat([answers] * 3, ignore_index=True), q, "flexible")
    counted = cdarel.fit(answers, q, "flexible", frequencies=np.full(80, 3))
    np.testing.assert_allclose(counted.items, copies.items, atol=1e-9)


def test_graded_items_levels_and_hierarchies_agree_with_their_true_model():
    for (answers, q, *_), options in (
        (graded_test(20_000), {}),
        (levels_test(20_000), {"levels": True}),
    ):
        flexible, true = (cdarel.fit(answers, q, m, **options) for m in ("flexible", "gdina"))
        np.testing.assert_allclose(flexible.mastery_rates, true.mastery_rates, atol=0.02)
    chain = [("lexical", "cohesive"), ("cohesive", "morphosyntactic")]
    ecpe = cdarel.datasets.ecpe()
    flexible, general = (cdarel.fit(*ecpe, m, hierarchy=chain) for m in ("flexible", "gdina"))
    np.testing.assert_allclose(flexible.class_probabilities, general.class_probabilities, atol=0.01)


def test_standard_errors_are_the_spread_of_estimates_in_ample_samples(world):
    truth = world(15, 3, MIXED)
    fits = [cdarel.fit(truth.answers(4000), truth.q, "flexible") for _ in range(100)]
    errors = cdarel.standard_errors(fits[0])
    for claimed, estimates in (
        (errors.items[["guess_se", "slip_se"]], [fit.items for fit in fits]),
        (errors.class_probabilities["se"], [fit.class_probabilities for fit in fits]),
    ):
        logs = np.log(claimed.to_numpy() / np.std(estimates, axis=0))
        assert abs(logs.mean()) < 0.1 and logs.std() < 0.15


def test_replicate_weights_of_random_zones_give_the_bootstraps_interval(world):
    truth = world(15, 3, MIXED)
    fit = cdarel.fit(truth.answers(1200), truth.q, "flexible")
    zones, halves = np.arange(1200) % 100, np.arange(1200) // 600
    widths = []
    for design in ({}, {"jackknife": (zones, halves)}):
        rows = cdarel.assess(fit, 100, **design).tidy().query("index == 'accuracy'")
        widths.append(rows["upper"] - rows["lower"])
    np.testing.assert_allclose(*widths, rtol=0.3)


def test_two_sittings_agree_with_maximum_likelihood_in_an_ample_sample(world):
    truth = world(15, 3, MIXED)
    sittings = truth.answers(8000), truth.answers(8000)
    flexible, general = (
        cdarel.transitions(*sittings, truth.q, model, replicates=0)
        for model in ("flexible", "gdina")
    )
    np.testing.assert_allclose(flexible.model.items, general.model.items, atol=0.01)
    np.testing.assert_allclose(flexible.attributes, general.attributes, atol=0.01)

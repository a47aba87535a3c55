import pickle
from itertools import combinations

import numpy as np
import obvious
import pandas as pd
import pytest
from obvious import random_test

import cdarel
from cdarel import CdarelError, simulation
from cdarel.cdm.classifier import Rule
from cdarel.reliability.estimating import Request, estimate_indices


def row(tidy, index):
    return tidy[(tidy["index"] == index) & (tidy["level"] == "pattern")].iloc[0]


def test_the_default_leads_with_adjusted_indices_and_gives_intervals():
    result = cdarel.assess(cdarel.fit(*random_test(1000, 15, 3)[:2]))
    tidy = result.tidy()
    assert list(tidy.columns) == ["level", "attribute", "index", "estimate", "lower", "upper"]
    assert list(result.attributes.columns[:2]) == ["accuracy_adjusted", "retest_adjusted"]
    bounded = tidy[tidy["index"] != "retest_refit"]
    assert bounded["estimate"].between(bounded["lower"], bounded["upper"]).all()
    assert (result.monte_carlo_error.between(1e-5, 0.01)).all()
    assert result.verdicts[0].accuracy == result.attributes["accuracy_adjusted"].iloc[0]
    assert len(repr(result).splitlines()) < 45
    assert "accuracy_kappa" in result.summary()


def test_workers_change_nothing_and_the_seed_does(ecpe_fit):
    one, two = (cdarel.assess(ecpe_fit, 4, jobs=jobs).tidy() for jobs in (1, 2))
    assert one.equals(two)
    assert not one.equals(cdarel.assess(ecpe_fit, 4, seed=1).tidy())


def test_a_result_can_cross_between_processes(ecpe_fit):
    result = cdarel.assess(ecpe_fit, 4)
    assert pickle.loads(pickle.dumps(result)).confusion.equals(result.confusion)


def test_intervals_and_kreitchmann_agree_with_an_obvious_bootstrap():
    answers, q, _ = random_test(400, 12, 3, missing=0.1)
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 2, 400)
    fit, own, kept = cdarel.fit(answers, q, weights=weights), [], []
    given = fit.posterior.columns.get_indexer(fit.examinees()["profile"])
    for rows in rng.integers(400, size=(300, 400)):
        refit = cdarel.fit(answers.to_numpy()[rows], q.to_numpy(), weights=weights[rows])
        own.append(np.average(refit.posterior.max(axis=1), weights=weights[rows]))
        posterior = refit.classify(answers.to_numpy()).posterior.to_numpy()
        kept.append(np.average(posterior[np.arange(400), given], weights=weights))
    tidy = cdarel.assess(fit, 400).tidy()
    accuracy = row(tidy, "accuracy")
    assert accuracy["upper"] - accuracy["lower"] == pytest.approx(3.92 * np.std(own), rel=0.15)
    assert row(tidy, "accuracy_kreitchmann")["estimate"] == pytest.approx(np.mean(kept), abs=0.005)


def test_adjusting_removes_the_optimism_of_a_small_sample():
    errors = []
    for seed in range(16):
        answers, q, truth = random_test(6120, 9, 3, seed, quality=(0.15, 0.25))
        fit = cdarel.fit(answers[:120], q, starts=1)
        real = (fit.classify(answers[120:]).profiles().to_numpy() == truth[120:]).all(axis=1).mean()
        errors.append(
            cdarel.assess(fit, 8, jobs=1).pattern[["accuracy", "accuracy_adjusted"]] - real
        )
    plain, adjusted = np.mean(errors, axis=0)
    assert plain > 0.1
    assert abs(adjusted) < 0.04


@pytest.mark.parametrize("missing", [0, 0.4])
def test_retest_refit_estimates_the_refit_truth(missing):
    answers, q, truth = random_test(3000, 15, 3, missing=missing)
    decisions, estimates = [], []
    for seed in range(12):
        again = simulation.responses(truth, q, {"guess": 0.2, "slip": 0.2}, seed=seed)
        fit = cdarel.fit(again.where(answers.notna()), q)
        decisions.append(fit.profiles().to_numpy())
        request = Request(Rule(), 16, seed, wanted=["retest_refit"], intervals=False)
        estimates.append(estimate_indices(fit, request).values.pattern["retest_refit"])
    real = np.mean([(a == b).all(axis=1).mean() for a, b in combinations(decisions, 2)])
    # With so few answers the index runs about 0.01 high; ignoring the gaps would add 0.15.
    assert np.mean(estimates) == pytest.approx(real, abs=0.03 if missing else 0.015)


def test_clusters_of_copies_widen_the_intervals():
    answers, q, _ = random_test(400, 15, 3)
    fit = cdarel.fit(answers.loc[answers.index.repeat(9)], q)
    independent, clustered = (
        cdarel.assess(fit, 120, cluster=c).tidy() for c in (None, np.arange(3600) // 9)
    )
    for index, least in (("accuracy", 2.3), ("accuracy_adjusted", 1.8)):
        narrow, wide = (
            row(t, index)["upper"] - row(t, index)["lower"] for t in (independent, clustered)
        )
        assert least < wide / narrow < 3.8


def test_groups_share_the_items_and_have_their_own_shares():
    answers, q, truth = random_test(1500, 12, 3)
    group = np.where((truth.sum(axis=1) == 3) & (np.arange(1500) % 4 > 0), "strong", "rest")
    fit = cdarel.fit(answers.assign(track=group), q)
    result = cdarel.assess(fit, 60, group="track")
    given, expected = fit.posterior.columns.get_indexer(fit.examinees()["profile"]), {}
    for name in ("rest", "strong"):
        own, shares = group == name, np.full(8, 1 / 8)
        for _ in range(2000):
            posterior = obvious.posterior_and_logliks(
                answers[own], fit.success_probabilities, shares + 1e-200
            )[0]
            shares = posterior.mean(axis=0)
        expected[name] = posterior[np.arange(own.sum()), given[own]].mean()
        found = row(result.groups[result.groups["group"] == name], "accuracy")
        assert (found["estimate"], found["examinees"]) == (
            pytest.approx(expected[name], abs=1e-3),
            own.sum(),
        )
    difference = row(result.group_differences, "accuracy")
    assert (difference["group"], difference["versus"]) == ("rest", "strong")
    assert difference["estimate"] == pytest.approx(expected["rest"] - expected["strong"], abs=2e-3)
    assert difference["lower"] < difference["estimate"] < difference["upper"] < 0


def test_a_users_index_gets_intervals_from_the_same_refits():
    answers, q, _ = random_test(300, 12, 3)
    fit = cdarel.fit(answers, q)
    indices = {
        "mine": lambda fit, rng: {
            "attribute": fit.mastery.mean()[::-1],
            "pattern": fit.posterior.max(axis=1).mean(),
        },
        "noise": lambda fit, rng: rng.normal(),
    }
    tidy = cdarel.assess(fit, 20, indices=indices).tidy()
    ends = ["estimate", "lower", "upper"]
    np.testing.assert_allclose(
        row(tidy, "mine")[ends].astype(float), row(tidy, "accuracy")[ends].astype(float)
    )
    by_attribute = tidy[tidy["level"] == "attribute"].set_index("index")[ends]
    np.testing.assert_allclose(by_attribute.loc["mine"], by_attribute.loc["mastery_rate"])
    assert row(tidy, "noise")["upper"] - row(tidy, "noise")["lower"] > 2


def test_unconverged_refits_are_counted():
    with pytest.warns(cdarel.CdarelWarning):
        fit = cdarel.fit(*random_test(300, 9, 3)[:2], max_iter=2)
    assert "12 of 12 refits did not converge" in repr(cdarel.assess(fit, 6))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replicates": 1}, "One replicate"),
        ({"replicates": -2}, "replicates must be"),
        ({"rule": "best"}, "Unknown decision rule"),
        ({"group": np.zeros(2922)}, "at least 2"),
        ({"group": np.arange(2922)}, "at most 30"),
        ({"cluster": np.arange(2922) % 2}, "at least 5"),
        ({"indices": {"arc": len}}, "built-in"),
        ({"indices": {"mine": lambda fit, rng: [1, 2]}}, "3 numbers"),
    ],
)
def test_bad_options_are_named(ecpe_fit, options, message):
    with pytest.raises(CdarelError, match=message):
        cdarel.assess(ecpe_fit, **options)


def test_refits_past_the_limit_are_refused_at_once():
    answers, q, _ = random_test(50, 9, 3)
    fit = cdarel.fit(answers, q, frequencies=pd.Series(10**9, answers.index))
    with pytest.raises(CdarelError, match="Set replicates to 0"):
        cdarel.assess(fit)
    assert cdarel.assess(fit, 0).pattern["prm"] == cdarel.assess(fit, 0).pattern["consistency"]

import numpy as np
import pytest
from obvious import random_test

import cdarel
from cdarel.cdm.flexible.trials import Trials
from cdarel.reliability.refits.halves import first_half
from cdarel.reliability.verdicts import percent

MIXED = ("dina", "dino", "additive")


def headline(result):
    tidy = result.tidy().query("level == 'pattern' and index == 'accuracy_adjusted'")
    return tidy[["estimate", "lower", "upper"]].iloc[0]


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({"rules": MIXED}, {}),
        ({"residual": 0.8}, {"rule": "eap", "threshold": 0.8}),
        ({"slope": 3}, {}),
    ],
)
def test_the_judge_finds_the_real_figures_where_dina_is_wrong(world, options, rule):
    truth = world(20, 4, **options)
    fit = cdarel.fit(truth.answers(1000), truth.q)
    result, (profiles, first, second) = cdarel.assess(fit, 12, **rule), truth.real(fit, **rule)
    real = (profiles == first).all(axis=1).mean()
    assert result.pattern["accuracy"] > real + 0.04
    assert result.pattern["accuracy_adjusted"] == pytest.approx(real, abs=0.05)
    expected = {
        "accuracy_adjusted": (profiles == first).mean(axis=0),
        "retest_adjusted": (first == second).mean(axis=0),
        "sensitivity_adjusted": (profiles & first).sum(axis=0) / profiles.sum(axis=0),
        "specificity_adjusted": 1 - (first > profiles).sum(axis=0) / (1 - profiles).sum(axis=0),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(result.attributes[name], values, atol=0.06, err_msg=name)
    by_profile = result.by_profile
    assert by_profile["share"] @ by_profile["accuracy"] == pytest.approx(
        headline(result)["estimate"]
    )


def test_the_halves_show_what_dina_misses(world):
    truth = world(24, 4, MIXED, residual=0.6)
    answers = truth.answers(1500)
    fit = cdarel.fit(answers, truth.q)
    halves = cdarel.assess(fit, 8).halves
    in_first = first_half(fit.calibration.layout)[fit.data.items.positions]
    assert abs(truth.q[in_first].sum() - truth.q[~in_first].sum()).max() <= 2
    one, other = (fit.classify(answers.loc[:, own]).profiles() for own in (in_first, ~in_first))
    same = one == other
    np.testing.assert_allclose(halves["observed"], [*same.mean(), same.all(axis=1).mean()])
    errors = halves.sub(halves["observed"], axis=0).mean()
    assert abs(errors["expected"]) < 0.02 < errors["model"]


def test_wrong_rows_are_named_and_allowed_for(world):
    truth = world(20, 4)
    given = truth.q.copy()
    given.loc["i0"], given.loc["i5"] = [0, 0, 0, 1], [0, 0, 1, 0]
    fit = cdarel.fit(truth.answers(800), given)
    result = cdarel.assess(fit, 8)
    assert "row for i0 (perhaps a0) and i5 (perhaps a1)." in " ".join(result.notices)
    assert headline(result)["lower"] < truth.accuracy(fit) < headline(result)["upper"]


def test_a_class_gets_a_range_of_grades_and_hears_of_a_better_model(world):
    truth = world(20, 4, MIXED)
    result = cdarel.assess(cdarel.fit(truth.answers(25), truth.q, starts=1), 8)
    assert result.shortfall is None
    assert headline(result)["upper"] - headline(result)["lower"] > 0.15
    assert all(" to " in verdict.grade for verdict in result.verdicts)
    assert not any("weak items" in verdict.limit for verdict in result.verdicts)
    assert any("flexible model would get the whole profile" in text for text in result.notices)


def test_grades_follow_the_unrounded_interval(world):
    truth, order = world(14, 3, seed=3), ["weak", "fair", "dependable"]
    for verdict in cdarel.assess(cdarel.fit(truth.answers(500), truth.q), 8).verdicts:
        ends = (order[np.searchsorted([0.8, 0.9], end)] for end in (verdict.lower, verdict.upper))
        assert verdict.grade == " to ".join(dict.fromkeys(ends))
        assert not ("dependable" in verdict.grade and "Limited" in verdict.sentence)
    assert [percent(share) for share in (0.897, 0.8999, 0.9, 0.894, 0.999)] == [
        "89.7%", "89.9%", "90%", "89%", "over 99%",
    ]  # fmt: skip


def test_a_booklets_verdict_counts_the_items_that_an_examinee_gets():
    answers, q, _ = random_test(600, 60, 2, missing=0.8)
    verdict = cdarel.assess(cdarel.fit(answers, q), 0).verdicts[0]
    count = (answers.notna() @ q["a0"]).mean()
    assert f"{count:.0f} items for the average examinee" in verdict.limit


def test_an_interval_holds_the_worlds_spread_and_not_the_trials_noise():
    rng = np.random.default_rng(0)
    accuracies = rng.normal(0.7, 0.02, (640, 1))
    first = (rng.random((640, 400)) > accuracies) * 1
    trials = Trials(first * 0, first, first, freedom=1000)
    estimate, lower, upper = trials.judge(lambda truth, first, _: (truth == first).mean(axis=1))
    assert estimate == pytest.approx(0.7, abs=0.003)
    assert upper - lower == pytest.approx(2 * 1.96 * 0.02, rel=0.12)


def test_in_a_large_sample_partial_skills_do_not_pass_for_a_residual_ability(world):
    """There the softness climbs so slowly that short chains look settled."""
    truth = world(30, 4, MIXED, slope=3, seed=3)
    fit = cdarel.fit(truth.answers(12_000), truth.q, "flexible")
    found = cdarel.assess(fit).pattern["accuracy_adjusted"]
    assert found == pytest.approx(truth.accuracy(fit), abs=0.03)

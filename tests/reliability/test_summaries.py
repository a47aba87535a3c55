from dataclasses import replace

import numpy as np
import obvious
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cdarel
from cdarel.cdm.classifier import Classifier, Rule
from cdarel.cdm.cohort import Roster
from cdarel.engine.likelihood import make_table

POINTS = {"points": lambda profile: 3 * profile["a0"] + profile["a1"]}


def figures(table, summary, index, column="estimate"):
    return table.loc[(table["summary"] == summary) & (table["index"] == index), column].to_numpy()


def weighted_kappa(first, second):
    chance = first.var() + second.var() + (first.mean() - second.mean()) ** 2
    return 1 - ((first - second) ** 2).mean() / chance


def sit(fit, profiles, rng):
    """Diagnoses of simulated examinees, by a loop over the items and their steps."""
    chances, scores = fit.success_probabilities, {}
    for item in fit.responses.items:
        steps = np.atleast_2d(chances.loc[item])[:, profiles]
        scores[item] = (rng.random(steps.shape) < steps).cumprod(axis=0).sum(axis=0)
    return fit.classify(pd.DataFrame(scores)).profiles()


@pytest.mark.parametrize(
    ("test", "options"),
    [
        (obvious.random_test(20_000, 14, 4), {}),
        (obvious.graded_test(20_000), {}),
        (obvious.levels_test(20_000), {"levels": True}),
    ],
    ids=["binary", "graded", "levels"],
)
def test_the_indices_agree_with_brute_force(test, options):
    fit, rng = cdarel.fit(*test[:2], **options), np.random.default_rng(1)
    result = cdarel.assess(fit, 0, bands=[2], summaries=POINTS)
    drawn = rng.choice(len(fit.class_probabilities), 100_000, p=fit.class_probabilities)
    truth = pd.DataFrame(obvious.bits(fit.class_probabilities.index)[drawn], None, fit.attributes)
    profiles = truth, sit(fit, drawn, rng), sit(fit, drawn, rng)
    total = "sum of levels" if options else "attributes mastered"
    functions = {total: lambda p: p.sum(axis=1), "band": lambda p: (p.sum(axis=1) >= 2) * 1}
    functions |= POINTS | ({"a1": lambda p: p["a1"]} if options else {})
    for name, function in functions.items():
        true, first, second = map(function, profiles)
        rank = np.unique(true).searchsorted
        for table, one, other in (("accuracy", true, first), ("retest", first, second)):
            expected = {
                table: (one == other).mean(),
                f"{table}_within_one": (abs(rank(one) - rank(other)) <= 1).mean(),
                f"{table}_weighted_kappa": weighted_kappa(one, other),
            }
            for index, value in expected.items():
                assert_allclose(figures(result.summaries, name, index), [value], atol=0.01)
        by_value = {
            "accuracy": (first == true).groupby(true).mean(),
            "standard_error": ((first - true) ** 2).groupby(true).mean() ** 0.5,
            "share": true.value_counts(normalize=True).sort_index(),
        }
        for index, values in by_value.items():
            assert_allclose(figures(result.by_value, name, index), values, atol=0.02, rtol=0.03)


def test_an_attribute_is_the_case_of_two_values(fraction_fit):
    result = cdarel.assess(fraction_fit, 0, summaries={"own": lambda p: p["A5"] == 1})
    for index, name in (
        ("accuracy",) * 2,
        ("retest",) * 2,
        ("retest_weighted_kappa", "retest_kappa"),
    ):
        assert_allclose(figures(result.summaries, "own", index), result.attributes.loc["A5", name])
    rates = result.attributes.loc["A5", ["accuracy_tnr", "accuracy_tpr"]]
    assert_allclose(figures(result.by_value, "own", "accuracy"), rates)


def test_labels_are_ordered_by_how_much_their_profiles_master(ecpe_fit):
    names = ["low", "basic", "basic", "advanced"]
    result = cdarel.assess(ecpe_fit, 0, bands=[1, 3], summaries={"own": lambda p: names[p.sum()]})
    assert figures(result.by_value, "own", "share", "value").tolist() == [
        "low",
        "basic",
        "advanced",
    ]
    assert figures(result.by_value, "band", "share", "value").tolist() == ["0", "1 to 2", "3"]
    own, band = (figures(result.summaries, n, "retest_weighted_kappa") for n in ("own", "band"))
    assert own == pytest.approx(band)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bands": [3, 2]}, "rising"),
        ({"bands": [4]}, "limit is 3"),
        ({"bands": "2"}, "whole number"),
        ({"summaries": [sum]}, "by name"),
        ({"summaries": {"attributes mastered": sum}}, "already"),
        ({"summaries": {"x": lambda p: 1}}, "2 to 100 values"),
        ({"summaries": {"x": lambda p: p}}, "for the profile 000"),
        ({"summaries": {"x": lambda p: "pass" if p.all() else 0}}, "for the profile 111"),
    ],
)
def test_mistakes_are_named(ecpe_fit, options, message):
    with pytest.raises(cdarel.CdarelError, match=message):
        cdarel.assess(ecpe_fit, 0, **options)


def test_a_retest_keeps_each_examinees_residual_ability():
    answers, q, _ = obvious.random_test(300, 12, 3)
    plain = cdarel.fit(answers, q, starts=1).calibration
    count, rng = plain.layout.classes, np.random.default_rng(0)
    success = np.hstack([plain.success * 0.6, plain.success * 0.6 + 0.4])
    table = make_table(success, np.tile(plain.shares, 2) / 2)
    calibration = replace(plain, classifier=Classifier(plain.classifier.classes, table, 2))
    like = cdarel.fit(answers, q, starts=1)
    cohort = calibration.cohort(Roster.drawn(like.data, 100_000, rng), rng)
    sittings = cohort.administer(rng), cohort.administer(rng)
    first, second = (calibration.classifier.diagnose(each, Rule()) for each in sittings)
    result = cdarel.assess(cdarel.Fit(like.recipe, sittings[0], calibration), 0)
    assert cohort.columns.max() >= count
    assert result.pattern["retest"] == pytest.approx((first == second).mean(), abs=0.006)
    same_count = (np.bitwise_count(first) == np.bitwise_count(second)).mean()
    assert_allclose(
        figures(result.summaries, "attributes mastered", "retest"), same_count, atol=0.006
    )

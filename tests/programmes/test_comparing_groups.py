"""Groups in an assessment: the items are tested first, and the intervals follow the design."""

import numpy as np
import pandas as pd
import pytest
from made_up_test import Test
from scipy import stats
from scipy.linalg import hadamard

import cdarel


def rates(result, group):
    table = result.groups.query("group == @group and index == 'mastery_rate'")
    return table[["estimate", "lower", "upper"]].to_numpy()


@pytest.mark.parametrize("model", ["dina", "flexible"])
def test_unfair_items_make_no_gap_between_equal_groups(model):
    test, group = Test.draw(21), np.repeat(["a", "b"], 700)
    unfair, people = np.flatnonzero(test.qmatrix["A1"])[:4], test.people(700)
    both = [test.answers(people), test.answers(people, chance=test.on(unfair, -0.25))]
    fit = cdarel.fit(pd.concat(both, ignore_index=True), test.qmatrix, model, max_iter=300)
    result = cdarel.assess(fit, 16, group=group)
    assert result.dif["flagged"].to_numpy().nonzero()[0].tolist() == unfair.tolist()
    assert (result.gaps["lower"] < 0).all() and result.gaps["gap"].max() < 0.05
    assert "harder for b" in str(result) and "above" in str(result)
    newcomers = test.people(20_000)
    for name, shift in (("a", 0), ("b", -0.25)):
        diagnoses = fit.classify(test.answers(newcomers, chance=test.on(unfair, shift))).profiles()
        judged = result.groups.query(f"group == '{name}' and index == 'accuracy_adjusted'")
        real = (diagnoses == newcomers[0]).mean()
        np.testing.assert_allclose(judged["estimate"][:4], real, atol=0.035)


def test_a_real_gap_has_its_direction_and_a_group_of_three_proves_nothing():
    test, group = Test.draw(22, 12, 3), np.repeat(["a", "b", "c"], [500, 500, 3])
    shift = np.select([group == "b", group == "c"], [0.5, 5], 0)
    fit = cdarel.fit(test.answers(test.people(1003, shift)), test.qmatrix, group=group)
    result = cdarel.assess(fit, 30)
    clear = result.gaps[result.gaps["clear"]]
    assert clear[["higher", "than"]].to_numpy().tolist() == [["b", "a"]] * 3
    assert (rates(result, "c")[:, 1] < 0.5).all()
    three = result.groups.query("group == 'c' and level == 'pattern'").set_index("index")
    assert np.isnan(three.loc["accuracy", "estimate"])
    assert three.loc["accuracy_adjusted", "estimate"] < 0.95


@pytest.fixture(scope="module")
def survey():
    """Twelve zones of two schools, with the columns of TIMSS and of PISA."""
    test, school = Test.draw(23, 12, 3), np.arange(960) // 40
    answers = test.answers(test.people(960, 0.6 * test.rng.normal(size=24)[school]))
    weights, signs = test.rng.uniform(20, 60, 24)[school], 2 * (school % 2) - 1
    fay = weights * (1 + 0.5 * hadamard(16)[:, 1 + school // 2] * signs)
    columns = {f"W_R{number + 1}": own for number, own in enumerate(fay)}
    design = {"W": weights, "ZONE": school // 2, "REP": school % 2, "sex": answers.index % 2}
    return answers.assign(**design, **columns), test.qmatrix


def test_replicate_weights_give_the_variance_of_their_formula(survey):
    table, q = survey
    fit = cdarel.fit(table, q, weights="W")

    def rate(weights):
        return (
            cdarel.fit(table[q.index], q, weights=weights.to_numpy()).mastery.T
            @ weights
            / weights.sum()
        )

    zones = [
        table["W"] * np.where(table["ZONE"] == zone, 2 * (table["REP"] == half), 1)
        for zone in range(12)
        for half in (0, 1)
    ]
    for options, sets, scale, freedom in [
        ({"jackknife": ("ZONE", "REP")}, zones, 1 / 2, 12),
        ({"replicate_weights": np.transpose(zones)}, zones, 1 / 2, 12),
        ({"replicate_weights": "W_R"}, [table[f"W_R{n + 1}"] for n in range(16)], 1 / 4, 15),
    ]:
        variance = scale * sum((rate(weights) - rate(table["W"])) ** 2 for weights in sets)
        found = cdarel.assess(fit, 4, **options).tidy().query("index == 'mastery_rate'")
        expected = stats.t.ppf(0.975, freedom) * np.sqrt(variance)
        np.testing.assert_allclose(found["upper"] - found["estimate"], expected, rtol=0.02)


def test_a_samplers_noise_does_not_pass_for_the_surveys(survey):
    table, q = survey
    widths = []
    for model in ("dina", "flexible"):
        fit = cdarel.fit(table, q, model, weights="W", group="sex", max_iter=150)
        result = cdarel.assess(fit, 4, jackknife=("ZONE", "REP"))
        widths.append(np.diff(rates(result, "0")[:, 1:]))
    np.testing.assert_allclose(*widths, rtol=0.25)
    assert "12 paired zones" in str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"jackknife": "ZONE"}, "two columns"),
        ({"jackknife": ("REP", "ZONE")}, "zone first"),
        ({"jackknife": ("ZONE", "REP"), "cluster": "ZONE"}, "already allow"),
        ({"jackknife": ("ZONE", "REP"), "replicate_weights": "W_R"}, "not both"),
        ({"replicate_weights": "X"}, "no columns X1"),
        ({"replicate_weights": ["W_R1", "W_R2"]}, "at least 4"),
        ({"replicate_weights": "W_R", "fay": 0}, "do not vary as"),
        ({"replicate_weights": np.ones((960, 8))}, "not factors"),
        ({"replicate_weights": 80}, "must be what"),
        ({"fay": 0.5}, "none are given"),
    ],
)
def test_a_mistaken_design_is_named(survey, options, message):
    with pytest.raises(cdarel.CdarelError, match=message):
        cdarel.assess(cdarel.fit(*survey, weights="W"), 0, **options)

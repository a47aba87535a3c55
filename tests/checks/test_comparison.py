import numpy as np
import obvious
import pandas as pd
import pytest
from checks.made_up import CHAIN, fit, in_booklets, simulate
from scipy.stats import chi2

import cdarel
from cdarel import CdarelError, irt
from cdarel.comparison import compare

RESPONSES, Q = simulate(0, 600, rule="gdina")
WIDER = Q.copy()
WIDER.loc["q1", "B"] = 1
FEWER = Q[["A", "B"]].assign(A=Q["A"] | Q["C"])
MORE = FEWER.assign(D=Q["C"])
FREE = {"monotone": False}


def model(rule="dina", q=Q, **options):
    if rule in ("rasch", "1pl", "2pl", "3pl"):
        return irt.fit(RESPONSES, rule, **options)
    return fit(RESPONSES, q, rule, **options)


@pytest.mark.parametrize(
    ("smaller", "larger", "method"),
    [
        (FREE, {"rule": "gdina", **FREE}, "chi-squared"),
        ({}, {"rule": "gdina", **FREE}, "chi-squared"),
        ({}, {"rule": "gdina"}, "bootstrap"),
        ({"rule": "dino"}, {"rule": "lcdm"}, "bootstrap"),
        ({"rule": "llm"}, {"rule": "gdina"}, "chi-squared"),
        ({}, FREE, "bootstrap"),
        ({"hierarchy": CHAIN}, {}, "bootstrap"),
        ({"hierarchy": CHAIN}, {"hierarchy": CHAIN[:1]}, "bootstrap"),
        ({"hierarchy": CHAIN}, {"rule": "acdm", "hierarchy": CHAIN, **FREE}, "chi-squared"),
        ({"structure": "independent"}, {}, "chi-squared"),
        ({"structure": "independent"}, {"structure": "higher_order"}, "bootstrap"),
        ({"structure": "higher_order"}, {}, "chi-squared"),
        ({"rule": "acdm", **FREE}, {"rule": "acdm", "q": WIDER, **FREE}, "chi-squared"),
        ({"rule": "acdm"}, {"rule": "acdm", "q": WIDER}, "bootstrap"),
        ({"q": FEWER}, {"q": MORE}, "bootstrap"),
        ({"rule": "acdm", "prior": "weak"}, {"rule": "gdina", "prior": "weak"}, "bootstrap"),
        ({"rule": "rasch"}, {"rule": "2pl"}, "chi-squared"),
        ({"rule": "2pl"}, {"rule": "3pl", "prior": None}, "bootstrap"),
        ({"rule": "2pl"}, {"rule": "3pl"}, "bootstrap"),
        ({}, {"rule": "dino"}, None),
        ({}, {"rule": "acdm"}, None),
        ({"rule": "llm"}, {"rule": "rrum"}, None),
        ({}, {"q": WIDER}, None),
        (FREE, {"rule": "gdina"}, None),
        ({"hierarchy": CHAIN}, {"structure": "independent"}, None),
        ({"hierarchy": CHAIN[:1]}, {"hierarchy": CHAIN[1:]}, None),
        ({}, {"rule": "2pl"}, None),
    ],
)
def test_nesting_is_detected(smaller, larger, method):
    tests = compare({"large": model(**larger), "small": model(**smaller)}, replicates=2).tests
    assert tests["method"].to_dict() == ({("small", "large"): method} if method else {})


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"rule": "gdina"}, {"rule": "lcdm"}),
        ({"rule": "rasch"}, {"rule": "1pl"}),
        ({"rule": "acdm", "hierarchy": CHAIN}, {"rule": "gdina", "hierarchy": CHAIN}),
    ],
)
def test_equivalent_models_get_no_test(one, other):
    found = compare(model(**one), model(**other))
    assert found.tests.empty and "same distributions" in found.summary()
    assert np.ptp(found.models["loglik"]) < 0.01


def test_criteria_and_the_chi_squared_test():
    small, large = model("acdm"), model("gdina")
    found = compare(small, large)
    assert found.models.loc["G-DINA"].tolist()[:4] == [large.loglik, 49, large.aic, large.bic]
    statistic, df, p = found.tests.loc[("A-CDM", "G-DINA")].iloc[:3]
    assert (statistic, df) == (2 * (large.loglik - small.loglik), 6)
    assert p == pytest.approx(chi2.sf(statistic, 6))
    assert "Lowest BIC: A-CDM" in repr(found) and found._repr_html_()


def test_the_bootstrap_holds_its_level_and_has_power():
    def p_value(seed, chain):
        responses, q = simulate(seed, 300, items=12, chain=chain)
        fits = fit(responses, q, hierarchy=CHAIN), fit(responses, q)
        return compare(*fits, replicates=19, seed=seed, jobs=1).tests["p"].item()

    under_null = np.array([p_value(seed, True) for seed in range(60)])
    assert (under_null <= 0.1).sum() <= 12 and 0.4 < under_null.mean() < 0.65
    assert p_value(0, False) == 1 / 20


def test_workers_order_and_frequencies_change_nothing():
    responses, q = simulate(0, 300, chain=True)
    responses = in_booklets(responses)
    twice = pd.concat([responses] * 2, ignore_index=True).iloc[::-1, ::-1]
    counts = np.full(300, 2)
    plain = fit(responses, q, hierarchy=CHAIN, frequencies=counts), fit(twice, q)
    turned = fit(twice, q.iloc[::-1, ::-1], hierarchy=CHAIN), fit(responses, q, frequencies=counts)
    one, other = compare(*plain, replicates=40, jobs=1), compare(*turned, replicates=40, jobs=3)
    pd.testing.assert_frame_equal(one.tests, other.tests)
    assert 1 / 41 < one.tests["p"].item() < 1


def test_arrays_are_matched_by_their_content():
    order = np.random.default_rng(0).permutation(15)
    unnamed = fit(RESPONSES.to_numpy()[:, order], Q.iloc[order].reset_index(drop=True), "acdm")
    assert compare(unnamed, model("gdina")).tests["method"].tolist() == ["chi-squared"]


def test_different_data_are_refused():
    changed = RESPONSES.copy()
    changed.iloc[0, 0] = 1 - changed.iloc[0, 0]
    for other in (fit(changed, Q), fit(RESPONSES[1:], Q), model(weights=np.arange(600) + 1)):
        with pytest.raises(CdarelError, match="different data"):
            compare(model(), other)


def test_tests_that_are_not_valid_say_why():
    weights = np.arange(600) + 100
    cases = {
        "sampling weights": (model("acdm", weights=weights), model("gdina", weights=2 * weights)),
        "missed its maximum": (model("acdm"), model("gdina", max_iter=1)),
        "pass replicates": (model(), model("gdina")),
    }
    for reason, fits in cases.items():
        found = compare(*fits, replicates=0)
        assert found.tests["p"].isna().all() and reason in repr(found)


def test_bad_arguments_and_repeated_titles():
    one = model()
    assert compare([one, one]).models.index.tolist() == ["DINA #1", "DINA #2"]
    for arguments, options in [((one,), {}), ((one, Q), {}), ((one, one), {"replicates": -1})]:
        with pytest.raises(CdarelError):
            compare(*arguments, **options)


def test_common_shares_are_nested_in_each_groups_own():
    answers, q, truth = obvious.random_test(800, 12, 3)
    pooled, apart = (
        cdarel.fit(answers, q),
        cdarel.fit(answers, q, group=truth[:, 0] * (np.arange(800) % 3 > 0)),
    )
    (test,) = cdarel.compare(apart, pooled, replicates=0).tests.itertuples()
    assert (test.Index, test.df) == (("DINA", "DINA in 2 groups"), 7)
    assert test.p < 0.001

"""The indices that need no refit, against their definitions."""

import numpy as np
import obvious
import pandas as pd
import pytest
from obvious import random_test
from scipy import special

import cdarel
from cdarel import CdarelError, CdarelWarning, reliability
from cdarel.reliability.formulas import moments


def table_statistics(table):
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    tnr, tpr = table.diagonal() / rows
    return {
        "": table.trace(),
        "_kappa": (table.trace() - rows @ columns) / (1 - rows @ columns),
        "_youden": tpr + tnr - 1,
        "_lambda": (table.max(axis=0).sum() - rows.max()) / (1 - rows.max()),
        "_tetrachoric": obvious.tetrachoric(table),
        "_tpr": tpr,
        "_tnr": tnr,
    }


def by_definition(posterior, profiles, decisions, weights):
    w = weights / weights.sum()
    shares, mastery = w @ posterior, posterior @ profiles
    given = (posterior * w[:, None] / shares).T  # profile × examinee
    attributes = []
    for m, said in zip(mastery.T, decisions.T, strict=True):
        p, truth, says = w @ m, np.array([1 - m, m]), np.array([1 - said, said])
        variance, by_profile = w @ (m - p) ** 2, says @ given.T
        entropy = w @ special.entr(truth).sum(axis=0)
        row = {
            "tetrachoric": obvious.tetrachoric(truth * w @ truth.T),
            "consistency": w @ (truth**2).sum(axis=0),
            "squared_biserial": variance / (p * (1 - p)),
            "parallel_forms": (shares @ (given @ m) ** 2 - p**2) / variance,
            "information": 1 - np.exp(-2 * (special.entr([p, 1 - p]).sum() - entropy)),
        }
        for name, table in {
            "accuracy": truth * w @ says.T,
            "retest": by_profile * shares @ by_profile.T,
        }.items():
            row |= {name + suffix: value for suffix, value in table_statistics(table).items()}
        attributes.append(row)
    confusion = given @ (decisions[:, None] == profiles).all(axis=2)
    pattern = {
        "consistency": w @ (posterior**2).sum(axis=1),
        "accuracy": shares @ confusion.diagonal(),
        "retest": shares @ (confusion**2).sum(axis=1),
    }
    return pd.DataFrame(attributes), pd.Series(pattern), confusion


@pytest.mark.parametrize(("rule", "threshold"), [("map", 0.5), ("mle", 0.5), ("eap", 0.7)])
@pytest.mark.parametrize("case", ["gaps", "ties", "hierarchy"])
def test_every_index_follows_its_definition(case, rule, threshold):
    answers, q = (
        cdarel.datasets.fraction() if case == "ties" else random_test(500, 14, 4, missing=0.2)[:2]
    )
    options = {"model": "gdina", "hierarchy": [("a2", "a0")]} if case == "hierarchy" else {}
    weights = np.random.default_rng(0).uniform(0.3, 3, len(answers))
    fit = cdarel.fit(answers, q, weights=weights, prior="weak", **options)
    result = cdarel.assess(fit, replicates=0, rule=rule, threshold=threshold)
    decisions = fit.profiles(rule, threshold)
    attributes, pattern, confusion = by_definition(
        fit.posterior.to_numpy(), obvious.bits(fit.posterior), decisions.to_numpy(), weights
    )
    on_arrays = reliability.indices(fit.posterior, decisions=decisions, weights=weights)
    for found in (result.attributes, on_arrays.iloc[:-1]):
        np.testing.assert_allclose(found[attributes.columns], attributes, atol=1e-6)
    for found in (result.pattern, on_arrays.loc["pattern"]):
        np.testing.assert_allclose(found[pattern.index], pattern, atol=1e-8)
    np.testing.assert_allclose(result.confusion, confusion, atol=1e-8)
    np.testing.assert_allclose(result.by_profile["accuracy"], confusion.diagonal(), atol=1e-8)
    in_doubt = weights @ fit.undetermined(rule, threshold) / weights.sum()
    np.testing.assert_allclose(result.attributes["undetermined"], in_doubt, atol=1e-8)
    assert rule.upper() in repr(result)


def test_working_in_pieces_changes_nothing(monkeypatch):
    fit = cdarel.fit(*random_test(900, 20, 6)[:2])
    whole = cdarel.assess(fit, replicates=0)
    expected = whole.tidy(), whole.confusion
    monkeypatch.setattr("cdarel.engine.likelihood._CELLS_PER_CHUNK", 1)
    monkeypatch.setattr(moments, "_MOST_JOINT_CELLS", 64 * 7)
    pieces = cdarel.assess(fit, replicates=0)
    for found, value in zip((pieces.tidy(), pieces.confusion), expected, strict=True):
        pd.testing.assert_frame_equal(found, value, atol=1e-12)


def test_counts_agree_with_a_literal_bootstrap():
    fit, draws, rng = cdarel.fit(*random_test(150, 9, 3)[:2]), 3000, np.random.default_rng(0)
    posterior, mastery = fit.posterior.to_numpy(), fit.mastery.to_numpy()
    drawn = np.array([rng.choice(8, draws, p=row) for row in posterior])
    for k in range(3):
        a, m = obvious.bits(fit.posterior)[drawn, k].ravel(), mastery[:, k].repeat(draws)
        assert reliability.arc(mastery, draws)[k] == pytest.approx(
            np.corrcoef(m, a)[0, 1], abs=0.003
        )
        assert reliability.arm(mastery, draws)[k] == pytest.approx(
            np.mean(m * a + (1 - m) * (1 - a)), abs=0.002
        )
    first, second = np.eye(8)[drawn].ravel(), np.eye(8)[np.roll(drawn, 1, axis=1)].ravel()
    assert reliability.prc(posterior, draws) == pytest.approx(
        np.corrcoef(first, second)[0, 1], abs=0.004
    )
    assert reliability.prm(posterior, draws) == pytest.approx(
        np.take_along_axis(posterior, drawn, 1).mean(), abs=0.002
    )


def test_the_functions_on_arrays_give_what_assess_gives(fraction_fit):
    fit = fraction_fit
    for draws in (None, 500):
        result = cdarel.assess(fit, replicates=0, draws=draws, seed=2)
        for name in ("arc", "arm"):
            np.testing.assert_allclose(
                getattr(reliability, name)(fit.mastery, draws, 2), result.attributes[name]
            )
        for name in ("prc", "prm"):
            assert getattr(reliability, name)(fit.posterior, draws, 2) == pytest.approx(
                result.pattern[name]
            )
    for name in ("tetrachoric", "attribute_consistency", "squared_biserial", "information"):
        expected = result.attributes[name.removeprefix("attribute_")]
        pd.testing.assert_series_equal(getattr(reliability, name)(fit.mastery), expected)
    np.testing.assert_allclose(
        reliability.parallel_forms(fit.posterior), result.attributes["parallel_forms"]
    )
    shuffled = fit.posterior.sample(frac=1, axis=1, random_state=0)
    for name in ("accuracy", "retest"):
        found = getattr(reliability, name)(shuffled.to_numpy(), profiles=obvious.bits(shuffled))
        np.testing.assert_allclose(found, [*result.attributes[name], result.pattern[name]])


def test_the_limits_have_closed_forms(ecpe_fit):
    mastery, posterior = ecpe_fit.mastery.to_numpy(), ecpe_fit.posterior.to_numpy()
    p, gamma = mastery.mean(axis=0), (posterior**2).sum(axis=1).mean()
    np.testing.assert_allclose(
        reliability.arc(mastery, None), mastery.std(axis=0) / np.sqrt(p * (1 - p))
    )
    assert reliability.pattern_consistency(posterior) == pytest.approx(gamma)
    assert reliability.prc(posterior, None) == pytest.approx((gamma - 1 / 8) / (7 / 8))
    assert 0 < abs(reliability.prm(posterior) - gamma) < 3e-4


def test_seeded_values_ignore_the_order_of_rows_and_columns(ecpe_fit):
    mastery, posterior = ecpe_fit.mastery.to_numpy(), ecpe_fit.posterior.to_numpy()
    np.testing.assert_allclose(
        reliability.arc(mastery[::-1, ::-1], 10)[::-1], reliability.arc(mastery, 10)
    )
    assert reliability.prc(posterior[::-1, ::-1], 10) == pytest.approx(
        reliability.prc(posterior, 10)
    )
    assert reliability.prc(posterior, 10, seed=1) != reliability.prc(posterior, 10)


def test_an_attribute_that_does_not_vary_says_why():
    mastery = np.array([[1, 0.2], [1, 0.9]])
    with pytest.warns(CdarelWarning, match="column 0: everyone or nobody"):
        assert list(np.isnan(reliability.tetrachoric(mastery))) == [True, False]
    assert reliability.attribute_consistency(mastery)[0] == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: reliability.arc([[0.2, 1.3]]), "row 1, column 2: found 1.3"),
        (lambda: reliability.tetrachoric([[np.nan]]), "found nan"),
        (lambda: reliability.prc([[0.9, 0.8]]), "sums to 1.700"),
        (lambda: reliability.accuracy([[0.5, 0.5]]), "no order is assumed"),
        (lambda: reliability.accuracy([[0.5, 0.5]], ["1", "1"]), "twice"),
        (lambda: reliability.accuracy([[0.5, 0.5]], ["0", "1"], rule="mle"), "decisions="),
        (lambda: reliability.arm([[0.5]], weights=[1, 2]), "weights"),
        (lambda: reliability.arm([[0.5]], draws=0), "draws"),
    ],
)
def test_bad_arrays_are_refused(call, message):
    with pytest.raises(CdarelError, match=message):
        call()

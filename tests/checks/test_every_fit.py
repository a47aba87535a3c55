"""The checks and errors of any fit are whole, and ignore how its input was arranged."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from checks.made_up import CHAIN, answers, fit, in_booklets, simulate
from numpy.testing import assert_allclose

import cdarel
from cdarel.cdm import checks

MIXED = ["dina", "dino", "gdina", "acdm", "llm", "rrum"] * 2


def exercise(result):
    found, errors = checks.check(result), checks.standard_errors(result)
    for name in ("m2", "srmsr", "pairs", "suggestions", "pvaf"):
        assert (getattr(found, name) is None) == (name in found.skipped)
    assert found.m2 is None or np.isfinite(found.m2).all()
    assert found.pairs is None or np.isfinite(found.pairs).all(axis=None)
    for table in (errors.cells, errors.class_probabilities, *map(errors.effects, (None, "logit"))):
        assert (table["se"] > 0).equals(table["status"] == "ok")
    for shown in (found, errors, found.identifiability):
        assert shown.summary() and repr(shown) and shown._repr_html_()
    return found


@pytest.mark.parametrize("rule", [*MIXED[:6], "lcdm", MIXED], ids=[*MIXED[:6], "lcdm", "mixed"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"hierarchy": CHAIN},
        {"structure": "independent"},
        {"structure": "higher_order"},
        {"prior": "weak", "monotone": False},
    ],
    ids=lambda options: next(iter(options), "free"),
)
def test_every_model_with_awkward_data(rule, options):
    responses, q = simulate(0, 600, items=12, chain=True)
    responses["q10"], responses["q11"], responses["q12"] = np.nan, 1.0, responses["q3"]
    responses = in_booklets(responses, 3)
    responses.iloc[0], rng = np.nan, np.random.default_rng(0)
    weights, frequencies = rng.gamma(4, size=600), rng.integers(3, size=600)
    found = exercise(fit(responses, q, rule, weights=weights, frequencies=frequencies, **options))
    assert found.items.loc["q10"].iloc[:4].isna().all()


@pytest.mark.parametrize("rule", ["dina", "gdina", "acdm", "llm", "rrum"])
@pytest.mark.parametrize(
    "case", ["one item", "one examinee", "one attribute", "all right", "no noise", "inseparable"]
)
def test_degenerate_data(rule, case):
    responses, q = simulate(0, 200)
    if case in ("one item", "one attribute"):
        responses, q = simulate(0, 200, 1, 1 if case == "one item" else 6)
    elif case == "one examinee":
        responses = responses.head(1)
    elif case == "all right":
        responses[:] = 1.0
    elif case == "no noise":
        responses = answers(np.random.default_rng(0), q, responses.values[:, :3], "dina", 0, 1)
    else:
        q["B"] = q["A"] = q["A"] | q["B"]
    exercise(fit(responses, q, rule))


def test_a_long_chain_of_attributes():
    rng, names = np.random.default_rng(0), [f"step{n}" for n in range(25)]
    q = pd.DataFrame(np.tile(np.eye(25, dtype=int), (2, 1)), columns=names)
    able = rng.integers(26, size=(2000, 1)) > q.to_numpy().argmax(axis=1)
    responses = (rng.random(able.shape) < np.where(able, 0.9, 0.1)).astype(int)
    found = exercise(fit(responses, q, hierarchy=list(pairwise(names))))
    assert set(found.skipped) == {"pvaf"}


def test_order_frequencies_and_the_scale_of_weights_change_nothing():
    responses, q = simulate(0, 500, rule="gdina")
    responses, rng = in_booklets(responses, 3), np.random.default_rng(0)
    weights, counts = rng.gamma(4, size=500), rng.integers(1, 4, 500)
    rows = rng.permutation(np.arange(500).repeat(counts))
    one = fit(responses, q, "gdina", weights=weights, frequencies=counts)
    shuffled = responses.iloc[rows, ::-1].reset_index(drop=True)
    other = fit(shuffled, q.iloc[::-1, ::-1], "gdina", weights=7 * weights[rows])
    assert_allclose(checks.check(one).overall, checks.check(other).overall, rtol=1e-6)
    for table in (checks.item_fit, lambda result: checks.standard_errors(result).items):
        pd.testing.assert_frame_equal(table(one), table(other).iloc[::-1])


def test_costly_checks_are_skipped_until_the_effort_allows_them():
    result = fit(*simulate(0))
    found = checks.check(result, effort=1e-9)
    assert set(found.skipped) == {"m2", "srmsr", "pairs", "suggestions", "pvaf"}
    assert "Pass effort=1" in found.skipped["m2"] and len(found.items) == 15
    assert checks.srmsr(result) == checks.check(result).srmsr


@pytest.mark.parametrize("function", [checks.check, checks.standard_errors, checks.m2, checks.pvaf])
def test_bad_arguments(function, tmp_path):
    result = fit(*simulate(0))
    result.save(tmp_path / "model.json")
    with pytest.raises(cdarel.CdarelError, match="saved model"):
        function(cdarel.load(tmp_path / "model.json"))
    with pytest.raises(cdarel.CdarelError, match="effort"):
        function(result, effort=0)
    with pytest.raises(cdarel.CdarelError, match="the limit is 100"):
        function(result, effort=1e9)
    with pytest.raises(cdarel.CdarelError, match="not str"):
        function("responses.csv")


def test_an_overfitted_free_structure_gets_no_m2_and_no_errors():
    responses, q = simulate(0, 200, attributes=8, items=24)
    free, smooth = fit(responses, q), fit(responses, q, structure="higher_order")
    assert "too small for 256" in checks.check(free).skipped["m2"]
    assert "too small for 256" in checks.standard_errors(free).skipped
    assert checks.m2(smooth).df and not checks.standard_errors(smooth).skipped

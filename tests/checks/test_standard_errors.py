import numpy as np
import pandas as pd
import pytest
from checks.made_up import CHAIN, answers, fit, in_booklets, profiles, qmatrix, simulate
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from cdarel.cdm.checks import standard_errors

LINKS = {"llm": (logit, expit), "lcdm": (logit, expit), "rrum": (np.log, np.exp)}


def slow_errors(result, responses, weights):
    """Differentiate each examinee's log-likelihood by the effects and the shares but the last."""
    effects, shares = result.effects(), result.class_probabilities
    has = pd.DataFrame([[c == "1" for c in p] for p in shares.index], None, result.attributes)
    design = np.zeros((result.n_items, len(shares), len(effects)))
    for n, (item, term) in enumerate(effects.index):
        applies = True
        if term != "intercept":
            names = term.replace(" or ", " × ").split(" × ")
            applies = has[names].any(axis=1) if " or " in term else has[names].all(axis=1)
        design[result.items.index.get_loc(item), :, n] = applies
    inverse = LINKS[result.name][1] if result.name in LINKS else np.asarray
    x = responses.to_numpy()[:, :, None]

    def outputs(at):
        success, rest = inverse(design @ at[: len(effects)]), at[len(effects) :]
        every = np.append(rest, 1 - rest.sum())
        chances = np.where(np.isnan(x), 1, np.where(x == 1, success, 1 - success))
        return np.r_[np.log(chances.prod(axis=1) @ every), success[:, 0], success[:, -1], every]

    at = np.r_[effects, shares.iloc[:-1]]
    steps = 1e-6 * np.eye(len(at))
    slopes = np.transpose([(outputs(at + step) - outputs(at - step)) / 2e-6 for step in steps])
    scores, others = slopes[: len(x)], slopes[len(x) :]
    weights = weights[:, None] / weights.mean()
    bread = np.linalg.inv(scores.T @ (weights * scores))
    covariance = bread @ (scores.T @ (weights**2 * scores)) @ bread
    return np.sqrt(covariance.diagonal()[: len(effects)]), np.diag(others @ covariance @ others.T)


@pytest.mark.parametrize("rule", ["dina", "dino", "gdina", "lcdm", "acdm", "llm", "rrum"])
@pytest.mark.parametrize("case", ["plain", "hierarchy", "weighted booklets"])
def test_errors_match_numerical_derivatives(rule, case):
    responses, q = simulate(1, 3000, rule=rule, chain=case == "hierarchy")
    weights = np.ones(len(responses))
    if case == "weighted booklets":
        responses, weights = in_booklets(responses), np.random.default_rng(0).gamma(5, size=3000)
    result = fit(
        responses, q, rule, weights=weights, hierarchy=CHAIN if case == "hierarchy" else None
    )
    errors = standard_errors(result)
    effects, variances = slow_errors(result, responses, weights)
    found = np.r_[errors.items["guess_se"], errors.items["slip_se"], errors.class_probabilities.se]
    assert errors.effects().index.equals(result.effects().index)
    assert_allclose(errors.effects()["se"], effects, rtol=1e-3)
    assert_allclose(found, np.sqrt(variances), rtol=1e-3)


@pytest.mark.parametrize("structure", ["independent", "higher_order"])
def test_errors_match_the_spread_of_estimates_under_a_structure(structure):
    q, estimates, errors = qmatrix(), [], []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        mastered = profiles(rng, 1000, 3, correlation=0.4 * (structure == "higher_order"))
        result = fit(answers(rng, q, mastered), q, structure=structure)
        table = standard_errors(result).class_probabilities
        estimates.append(table["estimate"])
        errors.append(table["se"])
    assert_allclose(np.mean(errors, axis=0), np.std(estimates, axis=0), rtol=0.25)


def test_many_parameters_per_examinee_do_not_inflate_the_errors():
    errors = standard_errors(fit(*simulate(0, 400, attributes=1, items=100))).items
    # A hundred items reveal mastery, which leaves binomial errors.
    assert errors["guess_se"].mean() == pytest.approx(np.sqrt(0.2 * 0.8 / 200), rel=0.1)


def test_each_kind_of_missing_error_is_named():
    responses, q = simulate(2)
    responses["q1"], responses["q2"], responses["q3"] = 1.0, np.nan, 1 - responses["q3"]
    errors = standard_errors(fit(responses, q))
    expected = ["boundary", "not identified", "monotonicity", "ok"]
    assert errors.items["guess_status"].tolist()[:4] == expected
    assert errors.effects()["status"].tolist()[1:8:2] == expected
    for table in (errors.cells, errors.effects("logit"), errors.class_probabilities):
        assert table["se"].isna().equals(table["status"] != "ok")


def test_empty_profiles_and_their_cells():
    rng, q = np.random.default_rng(0), qmatrix(2, 30)
    responses = answers(rng, q, profiles(rng, 500, 2, chain=True), "gdina", 0.02, 0.98)
    errors = standard_errors(fit(responses, q, "gdina"))
    assert errors.class_probabilities["status"].tolist() == ["ok", "ok", "boundary", "ok"]
    assert errors.cells.loc[("q5", "B"), "status"] == "not identified"
    assert errors.effects().loc[("q5", "A × B"), "status"] == "not identified"


def test_an_attribute_with_two_items_is_not_identified():
    errors = standard_errors(fit(*simulate(0, attributes=1, items=2)))
    assert set(errors.items["slip_status"]) == {"not identified"}
    assert set(errors.class_probabilities["status"]) == {"not identified"}


def test_cells_are_labelled_by_the_rule():
    responses, q = simulate(0, items=9)
    cells = standard_errors(fit(responses, q, ["dina"] * 7 + ["dino", "gdina"])).cells
    assert [sorted(cells.loc[item].index) for item in ("q1", "q7", "q8", "q9")] == [
        ["A", "none"],
        ["A + B", "not all"],
        ["A or C", "none"],
        ["B", "B + C", "C", "none"],
    ]


@pytest.mark.parametrize(
    ("examinees", "effort", "reason"), [(30, 1, "too few"), (500, 1e-9, "too much time")]
)
def test_skipping_gives_a_reason_and_whole_tables(examinees, effort, reason):
    errors = standard_errors(fit(*simulate(0, examinees, items=40)), effort=effort)
    assert reason in errors.skipped and reason in errors.summary()
    for table in (errors.cells, errors.effects(), errors.class_probabilities):
        assert set(table["status"]) == {"skipped"}

import itertools

import numpy as np
import pytest
from checks.made_up import CHAIN, answers, fit, in_booklets, profiles, qmatrix, simulate
from numpy.testing import assert_allclose
from scipy.linalg import null_space

from cdarel.cdm import checks


@pytest.mark.parametrize("hierarchy", [None, CHAIN])
def test_m2_matches_a_sum_over_all_patterns(hierarchy):
    responses, q = simulate(0, items=9, chain=bool(hierarchy))
    result = fit(responses, q, hierarchy=hierarchy)
    success, shares = result.success_probabilities.to_numpy(), result.class_probabilities.to_numpy()
    every = np.array(list(itertools.product([0, 1], repeat=9)))
    first, second = np.triu_indices(9)
    moments = every[:, first] * every[:, second]

    def chances(table):
        return np.where(every[:, :, None], table, 1 - table).prod(axis=1)

    # Each probability is linear in each parameter, so differences are exact derivatives.
    slopes = list((chances(success)[:, 1:] - chances(success)[:, :1]).T)
    for item, end in itertools.product(range(9), (0, -1)):
        moved = success.copy()
        moved[item] += success[item] == success[item, end]
        slopes.append((chances(moved) - chances(success)) @ shares)
    p, x = chances(success) @ shares, responses.to_numpy()
    rest = null_space(np.array(slopes) @ moments)
    residual = ((x[:, first] * x[:, second]).mean(axis=0) - p @ moments) @ rest
    covariance = rest.T @ np.cov(moments.T, aweights=p, ddof=0) @ rest
    found = checks.m2(result)
    assert found.df == rest.shape[1]
    assert found.statistic == pytest.approx(1000 * residual @ np.linalg.solve(covariance, residual))


@pytest.mark.parametrize("case", ["booklets", "gaps", "weights", "selection", "hierarchy"])
def test_m2_holds_its_level_and_alarms_are_rare(case):
    found = []
    for seed in range(100):
        responses, q = simulate(seed, 1500, chain=case == "hierarchy")
        rng, options = np.random.default_rng([seed, 1]), {}
        if case == "booklets":
            responses = in_booklets(responses)
        elif case == "gaps":
            responses = responses.where(rng.random(responses.shape) > 0.3)
        elif case == "weights":
            options["weights"] = rng.lognormal(0, 0.8, 1500)
        elif case == "selection":
            chance = np.where(responses.mean(axis=1) > 0.5, 1, 0.25)
            options["weights"] = (rng.random(1500) < chance) / chance
        else:
            options["hierarchy"] = CHAIN
        found.append(checks.check(fit(responses, q, starts=1, **options)))
    assert np.mean([c.m2.statistic / c.m2.df for c in found]) == pytest.approx(1, abs=0.07)
    assert sum(c.m2.p < 0.05 for c in found) <= 12
    assert sum(bool(c.problems) for c in found) <= 5


def test_m2_rejects_too_few_attributes_in_booklets():
    responses, q = simulate(0, 2000, items=20)
    found = checks.check(fit(in_booklets(responses), q[["A"]].assign(A=1)))
    assert found.m2.p < 1e-6 and "does not reproduce" in found.problems[0]


def test_pairs_match_plain_correlations():
    responses, q = simulate(0)
    responses = in_booklets(responses)
    result = fit(responses, q)
    pairs, plain = checks.item_pairs(result), responses.corr()
    success = result.success_probabilities
    covariance = np.cov(success, aweights=result.class_probabilities, ddof=0)
    means = success @ result.class_probabilities
    spread = np.sqrt(means * (1 - means))
    implied = (0 * plain + covariance).div(spread, axis=0) / spread
    assert len(pairs) == (plain.notna().sum().sum() - 15) / 2 < 15 * 14 / 2
    assert_allclose(pairs["observed"], [plain.loc[pair] for pair in pairs.index])
    assert_allclose(pairs["implied"], [implied.loc[pair] for pair in pairs.index])
    assert pairs["p_adjusted"].iloc[0] == min(len(pairs) * pairs["p"].iloc[0], 1)
    assert pairs["p_adjusted"].is_monotonic_increasing
    assert (np.sign(pairs["z"]) == np.sign(pairs["residual"])).mean() > 0.9


def test_a_giveaway_is_found():
    responses, q = simulate(0, items=30)
    responses.loc[:300, "q9"] = responses["q2"]
    found = checks.check(fit(responses, q))
    assert found.pairs.index[0] == ("q2", "q9")
    assert any("q2 with q9" in problem for problem in found.problems)


def test_booklets_given_by_ability_are_skipped():
    rng, q = np.random.default_rng(0), qmatrix(items=24)
    responses = answers(rng, q, profiles(rng, 2000, 3))
    strong = responses.iloc[:, :12].sum(axis=1) > 5
    responses.iloc[strong, 12:18] = responses.iloc[~strong, 18:] = np.nan
    found = checks.check(fit(responses, q))
    assert set(found.skipped) == {"m2", "srmsr", "pairs"}
    assert "differ in ability" in found.skipped["m2"]
    assert found.overall.isna().all() and not found.problems


def test_a_saturated_model_has_no_m2():
    with pytest.raises(checks.Unavailable, match="nothing to test"):
        checks.m2(fit(*simulate(0, items=3)))


def test_a_rejected_model_is_never_called_free_of_problems(ecpe_fit):
    found = checks.check(ecpe_fit)
    assert found.m2.p < 0.001 and not found.problems and "no problem" not in found.summary()
    dependent = (found.pairs["p_adjusted"] < 0.05).sum()
    assert "M2 rejects" in found.remarks[0] and f"In {dependent} of 378 pairs" in found.remarks[1]
    assert "The 10 of 378 pairs that fit worst" in found.summary()
    assert checks.check(fit(*simulate(1))).conclusion == "The checks found no problem."


def test_factoring_in_blocks_leaves_out_what_depends_on_earlier_blocks(monkeypatch):
    monkeypatch.setattr(checks.margins, "_BLOCK", 4)
    vectors = np.random.default_rng(0).normal(size=(14, 30))
    vectors[4:9] = vectors[:5] + vectors[3]
    correlations = np.corrcoef(vectors)
    kept, factor = checks.margins._independent_factor(correlations)
    assert len(kept) == np.linalg.matrix_rank(correlations) < 14
    assert_allclose(
        np.tril(factor) @ np.tril(factor).T, correlations[np.ix_(kept, kept)], atol=1e-9
    )

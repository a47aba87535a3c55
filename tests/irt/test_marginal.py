import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from irt import r_values
from irt.simulated import answers, chances, jacobian, log_likelihoods, marginals
from numpy.testing import assert_allclose

from cdarel import CdarelError, CdarelWarning, datasets, irt

ECPE = datasets.ecpe().responses
MODELS = ["rasch", "1pl", "2pl", "3pl"]
COARSE = np.linspace(-6, 6, 41)


@pytest.mark.parametrize(("model", "r"), [("rasch", r_values.RASCH), ("2pl", r_values.TWO_PL)])
def test_ecpe_matches_mirt(model, r):
    fit = irt.fit(ECPE, model)
    assert fit.converged and not fit.notices
    assert fit.loglik == pytest.approx(r["loglik"], abs=1e-3)
    assert fit.n_parameters == r["parameters"]
    assert_allclose(fit.items.discrimination, r.get("discrimination", 1), atol=1e-4)
    assert_allclose(fit.items.difficulty, r["difficulty"], atol=1e-4)
    assert_allclose(fit.abilities.ability.iloc[:10], r["eap_first_ten"], atol=1e-4)
    assert fit.ability_sd**2 == pytest.approx(r.get("ability_variance", 1), abs=1e-4)
    assert fit.marginal_reliability == pytest.approx(r["eap_reliability"], abs=1e-4)


def test_ecpe_3pl_without_a_prior_is_no_worse_than_mirt():
    fit = irt.fit(ECPE, "3pl", prior=None)
    assert fit.converged and fit.n_parameters == r_values.THREE_PL["parameters"]
    assert fit.loglik > r_values.THREE_PL["loglik"] - 0.05
    assert fit.standard_errors.guessing.isna().equals(fit.items.guessing < 1e-6)


def test_errors_and_item_fit_match_mirt_and_tam():
    rasch, two, shown = irt.fit(ECPE, "rasch"), irt.fit(ECPE), ["E1", "E2", "E12"]
    assert_allclose(two.standard_errors.loc[shown].iloc[:, :2], r_values.TWO_PL_SE, atol=1e-5)
    errors = rasch.standard_errors.difficulty[shown]
    assert_allclose(errors, r_values.RASCH_DIFFICULTY_SE, atol=1e-5)
    of_variance = 2 * rasch.ability_sd * rasch.ability_sd_se
    assert of_variance == pytest.approx(r_values.RASCH_VARIANCE_SE, abs=1e-5)
    assert_allclose(rasch.item_fit.iloc[:3], r_values.RASCH_ITEM_FIT, atol=1e-5)


@pytest.mark.parametrize("method", ["map", "ml", "wle"])
def test_abilities_match_mirt(method):
    found = irt.fit(ECPE).estimate_abilities(method)
    some = found.iloc[[0, 2, 4, 7, 9]]
    assert_allclose(some.ability, r_values.TWO_PL_ABILITIES[method], atol=1e-3)
    if method != "wle":
        assert_allclose(some.se, r_values.TWO_PL_ABILITY_SE[method], atol=1e-3)
    assert found.ability.isna().equals((ECPE.sum(axis=1) == 28) & (method == "ml"))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("prior", [None, "weak"])
@pytest.mark.parametrize("weighted", [False, True])
def test_estimates_and_errors_agree_with_the_plain_likelihood(model, prior, weighted):
    x = answers(1, 4000 if model == "3pl" else 400, 6, a=1.6, c=0.25, missing=0.1)
    weights = np.random.default_rng(2).uniform(0.5, 2, len(x)) if weighted else np.ones(len(x))
    fit = irt.fit(x, model, prior=prior, weights=weights if weighted else None)
    weights /= weights.mean()
    a, b, c = fit.items.to_numpy().T
    slopes = {"rasch": [fit.ability_sd], "1pl": a[:1]}.get(model, a)
    free, end = c > 1e-6, 6 + len(slopes)
    distinct, row_of = np.unique(np.nan_to_num(x, nan=-1), axis=0, return_inverse=True)

    def unpack(v):
        guess = np.zeros(6)
        guess[free] = v[end:]
        return (1, v[:6], guess, v[6]) if model == "rasch" else (v[6:end], v[:6], guess, 1)

    def each(v):
        return marginals(distinct, *unpack(v), grid=COARSE)[0][row_of]

    def objective(v):
        a, b, c, _ = unpack(v)
        belief = -np.sum((a * b / 4) ** 2) / 2 - np.sum(((v[6:end] - 1) / 1.5) ** 2) / 2
        belief += np.sum(2 * np.log(c[free]) + 8 * np.log1p(-c[free]))
        return weights @ each(v) + bool(prior) * belief

    at = np.concatenate([b, slopes, c[free]])
    assert fit.loglik == pytest.approx(weights @ each(at), abs=0.01)
    assert abs(jacobian(objective, at)).max() < 0.05
    covariance = np.linalg.inv(-jacobian(lambda v: jacobian(objective, v), at))
    if weighted:
        scores = jacobian(each, at) * weights[:, None]
        covariance = covariance @ scores.T @ scores @ covariance
    errors = fit.standard_errors
    of_slopes = [fit.ability_sd_se] if model == "rasch" else errors.discrimination[: len(slopes)]
    found = np.concatenate([errors.difficulty, of_slopes, errors.guessing[free]])
    assert_allclose(found, np.sqrt(covariance.diagonal()), rtol=0.01)


@pytest.mark.parametrize(
    ("model", "items", "slope", "missing"),
    [("2pl", 1000, 1.5, 0), ("rasch", 200, 3.0, 0), ("2pl", 12, 4.0, 0), ("1pl", 300, 1.2, 0.9)],
)
def test_informative_tests_get_enough_nodes(model, items, slope, missing):
    x = answers(3, 1000, items, a=slope, missing=missing)
    fit = irt.fit(x, model)
    logliks, eap = marginals(x, *fit.items.to_numpy().T, fit.ability_sd)
    assert fit.converged
    assert fit.loglik == pytest.approx(logliks.sum(), abs=0.02)
    assert_allclose(fit.abilities.ability, eap, atol=0.002)
    assert fit.items.discrimination.mean() * fit.ability_sd == pytest.approx(slope, rel=0.1)


@pytest.mark.parametrize("model", MODELS)
def test_empty_and_constant_items_and_silent_examinees_change_nothing(model):
    x = answers(4, 300, 8)
    padded = np.column_stack([x, np.ones(300), np.zeros(300), np.full(300, np.nan)])
    plain, fit = irt.fit(x, model), irt.fit(np.vstack([padded, np.full(11, np.nan)]), model)
    assert fit.n_examinees == 300 and fit.loglik == pytest.approx(plain.loglik, abs=1e-4)
    for table in ("items", "standard_errors", "item_fit"):
        assert_allclose(getattr(fit, table).iloc[:8], getattr(plain, table), atol=1e-4)
        assert getattr(fit, table).iloc[8:].isna().all(axis=None)
    for method in ("eap", "map", "ml", "wle"):
        found = fit.estimate_abilities(method)
        assert_allclose(found.iloc[:300], plain.estimate_abilities(method), rtol=1e-3, atol=1e-4)
        silent = [0, fit.ability_sd] if method in ("eap", "map") else [np.nan] * 2
        assert_allclose(found.iloc[300], silent, atol=1e-5)
    assert_allclose(fit.success_at(0)[8:, 0], [1, 0, np.nan], atol=1e-8)
    assert len(fit.notices) == len(plain.notices) + 3 and "item9 and item10" in fit.summary()


@pytest.mark.parametrize("model", ["2pl", "3pl"])
@pytest.mark.parametrize("reversed_items", [1, 4])
def test_reversed_items_get_negative_slopes(model, reversed_items):
    x = answers(5, 1500, 12)
    x[:, :reversed_items] = 1 - x[:, :reversed_items]
    fit = irt.fit(x, model)
    assert list(fit.items.discrimination < 0) == [item < reversed_items for item in range(12)]
    assert "scoring key" in fit.notices[0]
    if model == "2pl":
        assert fit.loglik == pytest.approx(irt.fit(answers(5, 1500, 12)).loglik, abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_the_default_3pl_is_stable_on_a_small_sample(seed):
    fit = irt.fit(answers(seed, 60, 20, c=0.2), "3pl")
    assert fit.converged and fit.prior == "weak"
    assert fit.items.discrimination.abs().max() < 5 and fit.items.guessing.between(0.05, 0.5).all()


def test_3pl_abilities_are_the_highest_peaks():
    x = answers(6, 400, 10, c=0.2, missing=0.1)
    fit, grid = irt.fit(x, "3pl"), np.linspace(-12, 12, 12001)
    heights = log_likelihoods(x, grid, *fit.items.to_numpy().T)
    modes = grid[(heights - grid**2 / 2).argmax(axis=1)]
    assert_allclose(fit.estimate_abilities("map").ability, modes, atol=0.002)
    peaks, found = grid[heights.argmax(axis=1)], fit.estimate_abilities("ml").ability.to_numpy()
    assert_allclose(found, np.where(abs(peaks) < 12, peaks, np.nan), atol=0.002)
    assert fit.estimate_abilities("wle").notna().all(axis=None)


@pytest.mark.parametrize("model", MODELS)
def test_scaling_order_weights_and_frequencies(model):
    x, rng = pd.DataFrame(answers(7, 300, 9, missing=0.1)).add_prefix("q"), np.random.default_rng(7)
    fit, counts = irt.fit(x, model), rng.integers(0, 4, 300)
    shuffled = irt.fit(x.iloc[rng.permutation(300), rng.permutation(9)], model)
    assert_allclose(shuffled.items.loc[x.columns], fit.items, atol=1e-6)
    scaled = irt.fit(x, model, D=1.702)
    theta = np.array([-1.0, 0.5])
    a, b, c = scaled.items.to_numpy().T
    assert scaled.loglik == fit.loglik
    assert_allclose(scaled.success_at(theta), chances(theta, 1.702 * a, b, c).T)
    assert_allclose(scaled.abilities / scaled.ability_sd, fit.abilities / fit.ability_sd)
    counted = irt.fit(x, model, frequencies=counts)
    repeated = irt.fit(x.to_numpy().repeat(counts, axis=0), model)
    assert_allclose(counted.standard_errors, repeated.standard_errors)
    assert (counted.bic, counted.cronbach_alpha) == (repeated.bic, repeated.cronbach_alpha)
    light, heavy = (irt.fit(x, model, weights=counts * scale) for scale in (1, 500))
    assert_allclose(light.standard_errors, heavy.standard_errors)


def test_scores_alpha_and_proportions():
    fit, total = irt.fit(ECPE), ECPE.sum(axis=1)
    assert fit.cronbach_alpha == pytest.approx(28 / 27 * (1 - ECPE.var().sum() / total.var()))
    z = (total - total.mean()) / total.std()
    expected = np.column_stack([total, ECPE @ fit.items.discrimination, z])
    assert_allclose(fit.scores[["sum", "weighted", "z"]], expected)
    points = fit.proportions_by_score().query("item == 'E3'")
    assert_allclose(points.proportion, ECPE.E3.groupby(total).mean())
    assert_allclose(points[["z", "examinees"]], z.groupby(total).agg(["mean", "size"]))
    assert_allclose(fit.estimate_abilities(responses=ECPE.iloc[:5, ::-1]), fit.abilities.iloc[:5])


def test_information_is_the_squared_slope_over_the_variance():
    fit = irt.fit(ECPE, "3pl", D=1.702)
    slope = jacobian(fit.success_at, np.array([0.3]))[:, :, 0]
    p = fit.success_at(0.3)
    assert_allclose(fit.information(0.3).information, (slope**2 / p / (1 - p)).sum(), rtol=1e-6)


def test_empirical_points_follow_a_true_curve_and_leave_a_false_one():
    x = answers(8, 20000, 10, a=np.array([3.0, *[1.0] * 9]))
    gaps = {}
    for model in ("rasch", "2pl"):
        points = irt.fit(x, model).empirical_curves().query("item == 'item1' and examinees > 200")
        gaps[model] = (points.proportion - points.fitted).abs().max()
    assert gaps["2pl"] < 0.01 and gaps["rasch"] > 0.05


def test_unrelated_answers_give_rasch_no_spread():
    x = np.indices([2] * 4).reshape(4, -1).T[1:-1].repeat(10, axis=0)
    fit = irt.fit(x, "rasch")
    assert fit.converged and fit.ability_sd < 0.001 and "flat" in fit.notices[0]
    assert_allclose(fit.items.difficulty, 0, atol=1e-6)
    assert irt.fit(x, "1pl").items.difficulty.isna().all()


def test_doubts_about_the_maximum_are_warned_of():
    with pytest.warns(CdarelWarning, match="did not converge"):
        assert not irt.fit(ECPE, "3pl", max_iter=2).converged
    x = answers(9, 300, 6)
    with pytest.warns(CdarelWarning, match="item1 and item7 reached the limit"):
        fit = irt.fit(np.column_stack([x, x[:, 0]]))
    assert fit.converged and np.isnan(fit.standard_errors.discrimination.iloc[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: irt.fit(ECPE, "4pl"), "Unknown model"),
        (lambda: irt.fit(ECPE, prior="strong"), "Unknown prior"),
        (lambda: irt.fit(ECPE, D=0), "usually 1 or 1.702"),
        (lambda: irt.fit(ECPE.iloc[:, :2]), "at least 3 items"),
        (lambda: irt.fit(np.ones((9, 5)), "rasch"), "found 0"),
        (lambda: irt.fit(np.kron(np.where(np.eye(3), 1, np.nan), [[0], [1]])), "more than one"),
        (lambda: irt.fit(ECPE).estimate_abilities("mean"), "Unknown method"),
        (lambda: irt.fit(ECPE).success_at([0, np.nan]), "finite numbers"),
        (lambda: irt.fit(answers(0, 200, 2001), "rasch").standard_errors, "limited to 2,000"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(CdarelError, match=message):
        call()


def test_a_plain_fit_leaves_scipys_slow_modules_alone():
    program = (
        "import sys, cdarel; cdarel.irt.fit(cdarel.datasets.ecpe().responses).abilities;"
        "assert not {'scipy.stats', 'scipy.optimize'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)

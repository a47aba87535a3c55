import numpy as np
import pytest
from irt.simulated import chances, jacobian
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from cdarel import CdarelError, irt

# The example of "[Basic of IRT using R] 3. Estimating Item Parameters": 21 examinees a group.
ABILITY = np.linspace(-3, 3, 33)
CORRECT = np.array([
    1, 1, 0, 1, 3, 3, 4, 5, 3, 7, 3, 7, 8, 9, 12, 12, 11, 13, 16, 12, 16, 20, 17, 18, 21, 18, 20,
    21, 21, 20, 21, 20, 21,
])  # fmt: skip


def draw(seed, total, *curve):
    return np.random.default_rng(seed).binomial(total, chances(ABILITY, *curve)[:, 0])


def test_the_published_example():
    curve = irt.fit_curve(ABILITY, CORRECT, 21)
    assert (curve.discrimination, curve.difficulty) == pytest.approx((1.22414, -0.36016), abs=1e-5)
    assert curve.chi_squared == pytest.approx(23.18, abs=0.005) and curve.df == 31
    assert "χ² = 23.18" in curve.summary()


def test_the_scale_and_order_of_abilities_do_not_matter():
    curve = irt.fit_curve(ABILITY, CORRECT, 21)
    other = irt.fit_curve(500 + 100 * ABILITY[::-1], CORRECT[::-1], 21, D=1.702)
    assert other.discrimination == pytest.approx(curve.discrimination / 170.2)
    assert other.difficulty == pytest.approx(500 + 100 * curve.difficulty)
    assert_allclose(other.standard_errors, curve.standard_errors * [1 / 170.2, 100, 1])


@pytest.mark.parametrize(("model", "free"), [("rasch", [1]), ("2pl", [0, 1]), ("3pl", [0, 1, 2])])
@pytest.mark.parametrize("seed", range(3))
def test_curves_agree_with_a_general_optimiser(model, free, seed):
    correct = draw(seed, 200, 1.5, 0.4, 0.2)

    def success(values):
        curve = np.array([1.0, 0, 0])
        curve[free] = values
        return chances(ABILITY, *curve)[:, 0].clip(1e-12, 1 - 1e-12)

    def loss(values):
        return -correct @ np.log(success(values)) - (200 - correct) @ np.log1p(-success(values))

    start, options = np.array([1, 0, 0.1])[free], {"xatol": 1e-7}
    best = minimize(loss, start, method="Nelder-Mead", options=options)
    curve = irt.fit_curve(ABILITY, correct, 200, model)
    found = np.array([curve.discrimination, curve.difficulty, curve.guessing])
    assert_allclose(found[free], best.x, atol=1e-5)
    assert curve.loglik == pytest.approx(-best.fun)
    p, slopes = success(best.x), jacobian(success, best.x)
    covariance = np.linalg.inv((slopes.T * 200 / p / (1 - p)) @ slopes)
    assert_allclose(curve.standard_errors.dropna(), np.sqrt(covariance.diagonal()), rtol=1e-4)


def test_invariance_holds_at_its_nominal_rate_and_fails_for_different_curves():
    groups = np.select([ABILITY <= -1, ABILITY >= 1], ["low", "high"], None)
    checks = [irt.check_invariance(ABILITY, draw(n, 100, 1, 0), 100, groups) for n in range(200)]
    assert 0.01 < np.mean([check.p_value < 0.05 for check in checks]) < 0.1
    correct = np.where(ABILITY < 0, draw(0, 100, 1, -1), draw(0, 100, 2, 1))
    check = irt.check_invariance(ABILITY, correct, 100, groups)
    assert check.p_value < 1e-4 and check.df == 2
    assert list(check.table.index) == ["low", "high", "pooled"] and "2 groups" in repr(check)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((ABILITY, CORRECT / 21, 21), "not proportions"),
        ((ABILITY, CORRECT, 20), "21 correct out of 20"),
        ((ABILITY, CORRECT[1:], 21), "32 counts"),
        (([0, 1, 2], [5, 5, 5], 5), "both right and wrong"),
        (([0, 1, 2], [0, 2, 5], 5), "infinite"),
        (([0, 1], [1, 3], 5, "3pl"), "3 different abilities"),
        (([0, 1, 2, 3], [2, 2, 10, 10], 10, "3pl"), "no peak"),
        ((["low", "high"], [1, 2], 5), "ability must be a number"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(CdarelError, match=message):
        irt.fit_curve(*arguments)


def test_invariance_needs_two_usable_groups():
    with pytest.raises(CdarelError, match="at least 2 groups"):
        irt.check_invariance(ABILITY, CORRECT, 21, ["all"] * 33)
    with pytest.raises(CdarelError, match="Group True"):
        irt.check_invariance(ABILITY, CORRECT, 21, ABILITY == 0)

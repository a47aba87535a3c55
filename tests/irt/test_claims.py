"""What a fit says of its own reliability and of its items, where the sample is thin."""

import numpy as np
import pytest
from irt.simulated import answers, chances
from numpy.testing import assert_allclose

import cdarel
from cdarel import CdarelError, irt

pytestmark = pytest.mark.filterwarnings("ignore::cdarel.CdarelWarning")
ECPE = cdarel.datasets.ecpe().responses


def test_booklets_are_judged_by_the_items_that_each_examinee_took():
    whole = answers(1, 3000, 120, a=1.0)
    own = np.arange(3000)[:, None] % 6 == np.arange(120) // 20
    booklets = np.where(own | np.roll(own, 20, axis=1), whole, np.nan)
    fit, alone = irt.fit(booklets), irt.fit(whole[:, :40])
    assert fit.cronbach_alpha == pytest.approx(alone.cronbach_alpha, abs=0.01)
    assert fit.marginal_reliability == pytest.approx(alone.marginal_reliability, abs=0.01)
    assert_allclose(fit.information([-1, 0, 1]), alone.information([-1, 0, 1]), rtol=0.1)


def test_z_scores_do_not_reward_a_longer_booklet():
    x = answers(2, 2000, 30)
    x[:1000, 10:] = np.nan
    z = irt.fit(x).scores.z
    assert abs(z[:1000].mean() - z[1000:].mean()) < 0.15


@pytest.mark.parametrize("model", ["rasch", "2pl", "3pl"])
def test_thirty_rows_of_ecpe_get_no_claim_and_no_accusation(model):
    for seed in range(20):
        fit = irt.fit(ECPE.sample(30, random_state=seed), model, tol=1e-3)
        assert np.isnan(fit.marginal_reliability) and "withheld" in fit.notices[-1]
        assert not any("key" in notice or "duplicated" in notice for notice in fit.notices)
    assert cdarel.pass_fail(fit, 0).isna().tolist() == [False, *[True] * 6]
    assert fit.alpha_interval[0] < fit.cronbach_alpha < fit.alpha_interval[1]


def test_few_answers_for_each_item_get_no_claim():
    fit = irt.fit(answers(3, 300, 150, missing=0.93), tol=1e-3)
    assert np.isnan([fit.marginal_reliability, *fit.reliability_interval]).all()
    assert "about 21 answers for each item" in " ".join(fit.notices)


def test_a_thin_design_is_corrected_to_what_new_examinees_get():
    rng = np.random.default_rng(4)
    ability, difficulty = rng.normal(size=12_000), rng.normal(size=200)
    p = chances(ability, 1.1, difficulty)
    x = np.where(rng.random(p.shape) < 0.1, rng.random(p.shape) < p, np.nan)
    fit = irt.fit(x[:900], tol=1e-3)
    found, truth = fit.estimate_abilities("eap", x[900:]).ability, ability[900:]
    real = np.corrcoef(found, truth)[0, 1] ** 2
    usual = fit.abilities.ability.var() / (
        fit.abilities.ability.var() + (fit.abilities.se**2).mean()
    )
    assert abs(fit.marginal_reliability - real) < 0.02 < usual - real
    right = ((found >= 0) == (truth >= 0)).mean()
    assert cdarel.pass_fail(fit, 0).accuracy == pytest.approx(right, abs=0.02)


def test_a_wrong_key_is_still_found_in_a_modest_sample():
    rows = ECPE.sample(200, random_state=0)
    fit = irt.fit(rows.assign(E12=1 - rows.E12))
    assert fit.notices[0].startswith("Negative discrimination for E12:")


@pytest.mark.parametrize("call", [irt.fit, irt.fit_rasch, irt.normal_ogive])
def test_what_the_reader_left_out_is_a_notice_and_partial_credit_is_refused(call):
    rows = ECPE.head(300)
    assert any("school" in notice for notice in call(rows.assign(school="north")).notices)
    for options in ({}, {"graded": True}):
        with pytest.raises(CdarelError, match="pass_mark="):
            call(rows.assign(E1=rows.E1 + rows.E2), **options)


@pytest.mark.parametrize(
    "call",
    [
        lambda: irt.fit(ECPE, max_iter=10**30),
        lambda: irt.fit(ECPE, max_iter="9"),
        lambda: irt.fit(ECPE, tol=None),
        lambda: irt.fit(ECPE, prior=[]),
        lambda: irt.fit(None),
        lambda: irt.fit(ECPE).information({}),
        lambda: irt.fit_rasch(ECPE, standard=3),
        lambda: irt.fit_sparse((["a", "b"], ["x", "x"], [0, 1]), max_iter=10**9),
        lambda: irt.fit_sparse((["a", "b"], ["x", "x"], [0, 1])).predict([["a"], "b"], "x"),
        lambda: irt.fit_curve([], [], 3),
        lambda: irt.check_invariance([0, 1], [1, 2], 3, [{}, {}]),
        lambda: cdarel.pass_fail(ECPE, 0),
        lambda: cdarel.pass_fail(irt.fit(ECPE), "0"),
    ],
)
def test_absurd_counts_and_wrong_types_are_refused(call):
    with pytest.raises(CdarelError):
        call()

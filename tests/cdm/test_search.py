import warnings

import numpy as np
import pandas as pd
import pytest
from obvious import random_test

import cdarel
from cdarel import CdarelError
from cdarel.cdm import starts
from cdarel.cdm.estimator import Estimator
from cdarel.engine import splitting
from cdarel.reliability.refits.resampled import resample

pytestmark = pytest.mark.filterwarnings("ignore::cdarel.CdarelWarning")
ECPE, FRACTION = cdarel.datasets.ecpe(), cdarel.datasets.fraction()


def ecpe_rows(count, seed):
    return ECPE.responses.sample(count, random_state=seed), ECPE.qmatrix


@pytest.fixture(scope="module")
def additive():
    with warnings.catch_warnings(action="ignore"):
        return cdarel.fit(*FRACTION, "acdm")


def test_the_default_climbs_past_the_first_maximum(additive):
    one = cdarel.fit(*FRACTION, "acdm", starts=1)
    assert one.start_logliks == [pytest.approx(-3351.05, abs=0.01)]
    assert additive.loglik > -3346.61 and additive.converged
    assert additive.start_logliks[0] == additive.loglik >= max(additive.start_logliks) - 1e-4


def test_the_default_matches_thirty_starts_of_another_seed():
    gaps = []
    for seed, (model, examinees) in enumerate([("gdina", 300), ("dina", 100)] * 20):
        sample = ecpe_rows(examinees, seed)
        best = cdarel.fit(*sample, model, starts=30, seed=9).loglik
        gaps.append([best - cdarel.fit(*sample, model, starts=n).loglik for n in (1, None)])
    lost_by_one_start, lost_by_default = (np.array(gaps) > 0.05).sum(axis=0)
    assert lost_by_default <= 2 < lost_by_one_start


@pytest.mark.parametrize(
    ("data", "options", "runs"),
    [
        (ECPE, {}, 1),
        (ECPE, {"model": "gdina"}, 1),
        (FRACTION, {}, 1),
        (FRACTION, {"model": "acdm", "starts": 4}, 4),
        (ecpe_rows(50, 0), {"accelerate": False, "tol": 1e-3, "monotone": False}, 1),
        (ecpe_rows(50, 0), {"max_iter": 3}, 1),
    ],
)
def test_no_search_where_none_is_needed_or_wanted(data, options, runs):
    assert len(cdarel.fit(*data, **options).start_logliks) == runs


def test_a_close_maximum_is_reported_with_the_diagnoses_that_it_changes():
    checked = 0
    for seed in range(40):
        one, two = (cdarel.fit(*ecpe_rows(100, seed), "gdina", starts=n) for n in (1, 2))
        gap, differing = two.loglik - one.loglik, (one.profiles() != two.profiles()).any(axis=1)
        if 0.05 < gap < starts.CLOSE and differing.sum() > 1:
            (notice,) = two.search_notices()
            assert f"only {gap:.2f} lower" in notice and f" {differing.sum()} of 100" in notice
            checked += 1
    assert checked


def test_a_start_that_lost_by_far_is_no_cause_for_a_warning():
    fit = cdarel.fit(*FRACTION, "acdm", starts=2)
    assert fit.loglik - min(fit.start_logliks) > starts.CLOSE and not fit.search_notices()


def test_an_unordered_fit_neither_reverses_an_attribute_nor_takes_that_for_a_rival():
    for seed in range(4):
        fit = cdarel.fit(*ecpe_rows(600, seed), "gdina", monotone=False)
        assert len(fit.start_logliks) > 1 and "only 0.00 lower" not in "".join(fit.notices)
        assert (fit.mastery.corrwith(ecpe_rows(600, seed)[0].sum(axis=1)) > 0).all()


def test_a_search_that_its_budget_ends_says_so(monkeypatch):
    monkeypatch.setattr(starts, "_MOST_WORK", 1)
    (notice,) = cdarel.fit(*FRACTION, "acdm").search_notices()
    assert "ended after 1 start." in notice


def test_the_search_depends_on_no_order(additive):
    answers = FRACTION.responses.sample(frac=1, random_state=0).iloc[:, ::-1]
    other = cdarel.fit(answers, FRACTION.qmatrix.iloc[::-1, ::-1], "acdm")
    assert other.start_logliks == additive.start_logliks
    pd.testing.assert_frame_equal(other.profiles(), additive.profiles(), check_like=True)


def test_the_seed_decides_the_random_starts():
    first, again, other = (cdarel.fit(*FRACTION, "acdm", starts=4, seed=s) for s in (4, 4, 5))
    assert first.start_logliks == again.start_logliks != other.start_logliks


def test_a_refit_takes_two_runs_and_keeps_its_parents_hill(additive):
    rng, gains = np.random.default_rng(0), []
    one_start = cdarel.fit(*FRACTION, "acdm", starts=1).recipe
    for _ in range(5):
        data = resample(additive.data, rng)
        refit = additive.recipe.calibrate(data, additive.calibration).estimation
        assert len(refit.start_logliks) == 2
        gains.append(refit.loglik - one_start.calibrate(data).estimation.loglik)
    assert min(gains) >= 0 and np.mean(gains) > 1


@pytest.mark.parametrize("model", ["dina", "gdina", "acdm", "llm", "rrum"])
@pytest.mark.parametrize("structure", ["free", "higher_order"])
def test_a_perturbed_start_obeys_the_model(model, structure):
    answers, q, _ = random_test(60, 10, 3, missing=0.2)
    answers.iloc[:, 4] = np.nan
    fit = cdarel.fit(answers, q, model, structure=structure)
    assert len(fit.start_logliks) > 1 and fit.items.iloc[4].tolist() == pytest.approx([0.5, 0.5])
    chances = fit.success_probabilities
    assert (chances["000"] <= chances["110"] + 1e-12).all()
    assert (chances["110"] <= chances["111"] + 1e-12).all()


def test_slices_and_threads_change_no_result(monkeypatch):
    answers, q, _ = random_test(3000, 40, 8)
    whole = cdarel.fit(answers, q, max_iter=8)
    monkeypatch.setattr(splitting, "WORK_WORTH_SPLITTING", 10**5)
    monkeypatch.setattr(splitting, "_WORK_PER_SLICE", 10**5)
    alone, shared = (whole.recipe.calibrate(whole.data, threads=n) for n in (1, 2))
    assert alone.estimation.loglik == shared.estimation.loglik == pytest.approx(whole.loglik)
    np.testing.assert_allclose(alone.shares, whole.calibration.shares, atol=1e-9)


def test_items_with_too_many_cells_are_refused_before_the_work(monkeypatch):
    q = np.vstack([np.eye(16), np.ones((2, 16))])
    monkeypatch.delattr(Estimator, "begin")
    with pytest.raises(CdarelError, match="131,104 combinations"):
        cdarel.fit(np.random.default_rng(0).integers(2, size=(30, 18)), q, "gdina")


def test_runs_that_head_for_a_known_end_are_left_early(monkeypatch):
    def iterations():
        fit = cdarel.fit(*ECPE, "gdina", monotone=False, starts=1)
        search = starts.Search(fit.calibration.estimation.maximum.estimator, fit.data.patterns, 1)
        search.try_until_settled()
        return search._iterations, search.best.loglik

    few, loglik = iterations()
    monkeypatch.setattr(starts.Landmarks, "lie_ahead", lambda *_: False)
    many, same = iterations()
    assert few < 0.8 * many and loglik == pytest.approx(same, abs=0.01)


def test_runs_abreast_give_one_result_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(starts, "_LIGHT_WORK", 0)
    fit = cdarel.fit(*ecpe_rows(100, 3))
    alone, shared = (fit.recipe.calibrate(fit.data, threads=n).estimation for n in (1, 3))
    assert len(fit.start_logliks) > 20 and alone.start_logliks == shared.start_logliks


@pytest.mark.parametrize("seed", [1, 6, 34])
def test_a_level_stretch_among_many_classes_is_not_taken_for_the_maximum(seed, monkeypatch):
    test = random_test(100, 24, 8, seed)[:2]
    usual = cdarel.fit(*test, starts=1)
    monkeypatch.setattr("cdarel.cdm.estimator._LEAST_PATTERNS_PER_CLASS", 0)
    assert usual.converged and usual.loglik > cdarel.fit(*test, starts=1).loglik + 1


def test_stopping_on_level_ground_costs_little_on_ample_data():
    for seed in range(5):
        test = random_test(1000, 20, 5, seed)[:2]
        usual, exact = (cdarel.fit(*test, starts=1, tol=tol) for tol in (1e-6, 1e-9))
        assert usual.loglik == pytest.approx(exact.loglik, abs=0.02)

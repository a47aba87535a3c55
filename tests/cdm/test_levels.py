import itertools

import numpy as np
import obvious
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from obvious import levels_test

import cdarel


@pytest.fixture(scope="module")
def fitted():
    answers, q, truth = levels_test(600)
    return cdarel.fit(answers, q, levels=True), answers, q, truth


def test_an_item_sees_only_whether_its_level_is_reached(fitted):
    fit, answers, q, _ = fitted
    profiles = obvious.bits(fit.class_probabilities.index)
    assert sorted(map(tuple, profiles)) == list(itertools.product(range(3), range(4), range(2)))
    able = (profiles[None] >= q.to_numpy()[:, None]).all(axis=2)
    table = np.where(able, 1 - fit.items[["slip"]], fit.items[["guess"]])
    posterior, logliks = obvious.posterior_and_logliks(answers, table, fit.class_probabilities)
    assert fit.loglik == pytest.approx(logliks.sum())
    assert fit.n_parameters == 2 * len(q) + 23
    assert_allclose(fit.posterior, posterior, atol=1e-9)
    assert_allclose(fit.mastery["a1"], posterior @ np.eye(4)[profiles[:, 1]], atol=1e-9)
    assert (fit.profiles() == profiles[posterior.argmax(axis=1)]).all(axis=None)
    assert (fit.qmatrix == q).all(axis=None)


def test_eap_gives_the_highest_level_that_is_likely_enough(fitted):
    fit = fitted[0]
    at_least = fit.mastery["a1"].iloc[:, ::-1].cumsum(axis=1)
    diagnosed = fit.profiles("eap", {"a1": 0.8})
    assert (diagnosed["a1"] == (at_least > 0.8).sum(axis=1) - 1).all()
    assert (diagnosed["a0"] == fit.profiles("eap")["a0"]).all()


def test_the_profiles_grow_with_the_levels_and_a_hierarchy_binds_level_one():
    answers, q, _ = levels_test(200, tops=(2,) * 5)
    assert len(cdarel.fit(answers, q, levels=True, starts=1).class_probabilities) == 243
    ordered = cdarel.fit(answers, q, levels=True, hierarchy=[("a0", "a1")], starts=1)
    assert {label[:2] for label in ordered.class_probabilities.index} == {
        "00", "10", "11", "12", "20", "21", "22",
    }  # fmt: skip


def test_results_speak_of_levels(fitted):
    fit, answers, q, _ = fitted
    terms = cdarel.fit(answers, q, "gdina", levels=True, starts=1).effects().loc[q.index[-1]]
    assert terms.index.tolist() == ["intercept", "a1 level 3", "a2", "a1 level 3 × a2"]
    table = cdarel.assess(fit, 0).attributes
    right = [(fit.mastery[a].to_numpy()[range(600), fit.profiles()[a]]).mean() for a in q]
    assert_allclose(table["accuracy"], right)
    assert table["mean_level"]["a1"] == pytest.approx(fit.mastery["a1"].mean() @ np.arange(4))


def test_order_changes_nothing(fitted):
    fit, answers, q, _ = fitted
    other = cdarel.fit(answers[::-1], q.iloc[::-1, ::-1], levels=True)
    first, second = (cdarel.assess(each, 4, progress=False).attributes for each in (fit, other))
    assert_allclose(first, second[::-1], atol=1e-6)


def test_a_saved_model_classifies_as_the_fit_does(fitted, tmp_path):
    fit, answers, *_ = fitted
    fit.save(tmp_path / "model.json")
    cohort = cdarel.load(tmp_path / "model.json").classify(answers)
    pd.testing.assert_frame_equal(cohort.mastery, fit.mastery)
    assert cohort.loglik == pytest.approx(fit.loglik)


def test_levels_must_be_declared_and_need_the_free_structure(fitted):
    _, answers, q, _ = fitted
    with pytest.raises(cdarel.CdarelError, match="levels"):
        cdarel.fit(answers, q)
    with pytest.raises(cdarel.CdarelError, match="free structure"):
        cdarel.fit(answers, q, levels=True, structure="higher_order")

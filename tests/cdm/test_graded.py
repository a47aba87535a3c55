import numpy as np
import obvious
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from obvious import graded_test

import cdarel


def score_chances(fit, item):
    """Scores × profiles: clear each step below the score, and fail the next."""
    steps = fit.success_probabilities.loc[item].to_numpy()
    reached = np.vstack([np.ones(steps.shape[1]), steps.cumprod(axis=0)])
    return reached * np.vstack([1 - steps, np.ones(steps.shape[1])])


def sequential_loglik(fit, scores):
    joint = np.tile(fit.class_probabilities, (len(scores), 1))
    for item, given in scores.items():
        seen = given.notna().to_numpy()
        joint[seen] *= score_chances(fit, item)[given[seen].astype(int)]
    return np.log(joint.sum(axis=1)).sum()


@pytest.mark.parametrize("model", ["dina", "dino", "gdina", "acdm", "llm", "rrum"])
def test_the_likelihood_is_the_sequential_models(model):
    scores, q, _ = graded_test(400, missing=0.1)
    fit = cdarel.fit(scores, q, model, starts=1)
    assert fit.loglik == pytest.approx(sequential_loglik(fit, scores))
    assert fit.n_items == 8
    assert fit.items.index[:3].tolist() == [("item0", 1), ("item0", 2), ("item1", 1)]
    assert (fit.answered == scores.notna().sum(axis=1)).all()


def test_the_maximum_is_that_of_plain_em_on_the_steps():
    scores, q, _ = graded_test(500, seed=1)
    steps = np.transpose(
        [(scores[item] - step + 1).clip(upper=1) for item, step in q["step"].items()]
    )
    guess, slip, _, loglik = obvious.dina_em(
        np.where(steps < 0, np.nan, steps), q.drop(columns="step")
    )
    fit = cdarel.fit(scores, q, monotone=False)
    assert fit.loglik == pytest.approx(loglik, abs=1e-3)
    assert_allclose(fit.items, np.transpose([guess, slip]), atol=1e-3)
    assert fit.n_parameters == 2 * 15 + 7


def test_a_row_for_each_item_serves_all_its_steps():
    scores, q, _ = graded_test(300, seed=2)
    by_item = q.drop(columns="step").groupby("item").max()
    spelled_out = by_item.loc[q.index].assign(step=q["step"].to_numpy())
    fit = cdarel.fit(scores / 2, by_item, graded=True, starts=1)
    assert fit.loglik == pytest.approx(cdarel.fit(scores, spelled_out, starts=1).loglik)


def test_simulated_answers_climb_the_ladder_and_keep_only_the_items_gaps():
    scores, q, _ = graded_test(400, seed=3)
    scores.loc[:99, "item1"] = np.nan
    fit = cdarel.fit(scores, q)
    data, _ = fit.calibration.simulate(fit.data, np.random.default_rng(0), 100_000)
    for item, drawn in zip(scores, data.responses.values.T, strict=True):
        assert (drawn < 0).mean() == pytest.approx(0.25 * (item == "item1"), abs=0.005)
        expected = score_chances(fit, item) @ fit.class_probabilities
        assert_allclose(np.bincount(drawn[drawn >= 0]) / (drawn >= 0).sum(), expected, atol=0.007)
    assert not cdarel.fit(scores.dropna(), q).data.has_missing


def test_order_changes_nothing():
    scores, q, _ = graded_test(300, seed=4, missing=0.05)
    shuffled = q.loc[q.index.unique()[::-1], ::-1]
    first, second = (
        cdarel.assess(cdarel.fit(*test), 4, progress=False)
        for test in ((scores, q), (scores[::-1], shuffled))
    )
    assert_allclose(first.attributes, second.attributes[::-1], atol=1e-6)


def test_a_saved_model_reads_the_same_points(tmp_path):
    scores, q, _ = graded_test(300, seed=5)
    fit = cdarel.fit(scores * 2.5, q.drop(columns="step").groupby("item").max(), graded=True)
    fit.save(tmp_path / "model.json")
    model = cdarel.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(model.items, fit.items)
    assert_allclose(model.classify(scores[:2] * 2.5).mastery, fit.mastery[:2])
    with pytest.raises(cdarel.CdarelError, match="item0"):
        model.classify(scores.assign(item0=3) * 2.5)


def test_nested_graded_models_are_compared_by_simulating_ladders():
    tests = []
    for seed in range(8):
        scores, q, _ = graded_test(300, seed)
        reordered = q.loc[q.index.unique()[::-1]]
        fits = cdarel.fit(scores, q, starts=1), cdarel.fit(scores, reordered, "gdina", starts=1)
        tests += cdarel.compare(*fits, replicates=19).tests.itertuples()
    assert {test.method for test in tests} == {"bootstrap"}
    # DINA is true, so p is uniform, and the mean of eight has a standard deviation of 0.1.
    assert np.mean([test.p for test in tests]) == pytest.approx(0.5, abs=0.3)

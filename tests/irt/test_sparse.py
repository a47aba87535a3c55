import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from irt.simulated import answers
from numpy.testing import assert_allclose
from scipy.special import expit

from cdarel import CdarelError, CdarelWarning, irt


def random_log(seed, size=3000):
    """Uneven use of learners and items, with repeated attempts."""
    rng = np.random.default_rng(seed)
    learners, items = rng.geometric(0.01, size), rng.geometric(0.1, size)
    p = expit(rng.normal(size=9999)[learners] - rng.normal(-1, 1, 9999)[items])
    answer = (rng.random(size) < p).astype(int)
    return pd.DataFrame({"learner": learners, "item": items, "answer": answer})


@pytest.mark.parametrize(("l1", "l2"), [(0, 1), (0, 0.01), (0.6, 0), (0.4, 2), (1e4, 0)])
@pytest.mark.parametrize("seed", range(3))
def test_the_estimates_meet_the_conditions_for_the_penalised_maximum(l1, l2, seed):
    log = random_log(seed)
    fit = irt.fit_sparse(log, l1=l1, l2=l2, tol=1e-8)
    p = fit.predict(log.learner, log["item"])
    residual = log.answer - p
    assert fit.converged and residual.sum() == pytest.approx(0, abs=1e-4)
    assert fit.loglik == pytest.approx(np.log(np.where(log.answer, p, 1 - p)).sum())
    easiness = fit.typical_difficulty - fit.items.difficulty
    for side, values in [("learner", fit.abilities.ability), ("item", easiness)]:
        pull = residual.groupby(log[side]).sum()[values.index] - l2 * values
        assert_allclose(pull[values != 0], l1 * np.sign(values[values != 0]), atol=1e-4)
        assert (pull[values == 0].abs() <= l1 + 1e-4).all()
    assert (fit.abilities.ability == 0).any() == (l1 > 0)


def test_without_a_penalty_it_is_the_joint_rasch_model():
    x = answers(0, 150, 8, missing=0.2)
    x[:, 7] = 1
    learners, items = (~np.isnan(x)).nonzero()
    fit = irt.fit_sparse((learners, items, x[learners, items]), l2=0)
    joint, origin = irt.fit_rasch(x, "joint"), fit.items.difficulty[0]
    assert fit.loglik == pytest.approx(joint.loglik)
    assert_allclose(fit.items.difficulty.sort_index() - origin, joint.items.difficulty, atol=1e-5)
    assert_allclose(fit.abilities.ability - origin, joint.abilities.ability, atol=1e-5)
    assert_allclose(fit.abilities.se, joint.abilities.se, atol=1e-5)
    assert list(fit.abilities.status) == list(joint.abilities.status)
    assert "1 all right" in repr(fit)


def test_prediction_by_name_from_a_file(tmp_path):
    random_log(0).rename(columns={"learner": "who"}).to_csv(tmp_path / "log.csv", index=False)
    fit = irt.fit_sparse(tmp_path / "log.csv", learner="who")
    known = irt.fit_sparse(random_log(0)).predict(1, [2, 3])
    for name in (1, "1"):
        assert_allclose(fit.predict(name, [2, 3]), known)
    assert_allclose(fit.predict("new", "unseen"), expit(-fit.typical_difficulty))
    with pytest.raises(CdarelError, match="2 learners and 3 items"):
        fit.predict([1, 2], [1, 2, 3])


def test_mistakes_are_named():
    log = random_log(0)
    with pytest.raises(CdarelError, match="l1 must be"):
        irt.fit_sparse(log, l1=-1)
    with pytest.raises(CdarelError, match="is the same"):
        irt.fit_sparse(log.assign(answer=1))
    with pytest.raises(CdarelError, match="share no scale"):
        irt.fit_sparse(pd.concat([log, log + np.array([9999, 9999, 0])]), l2=0)
    with pytest.warns(CdarelWarning, match="did not converge"):
        irt.fit_sparse(log, max_iter=1)


@pytest.mark.parametrize(
    ("attempts", "expected"), [(1, [0.931, 0.973, 0.963]), (6, [0.987, 0.995, 0.993])]
)
def test_recovery_is_what_sampling_error_allows(attempts, expected):
    study = runpy.run_path(Path(__file__).parents[2] / "experiments" / "embibe_recovery.py")
    runs = [study["correlations"](attempts, replication) for replication in range(20)]
    assert_allclose(np.mean(runs, axis=0), expected, atol=0.01)

"""A new form on an old calibration."""

import numpy as np
import pandas as pd
import pytest
from made_up_test import Test
from obvious import bits, dina_table, posterior_and_logliks

import cdarel

OLD, NEW = slice(0, 16), slice(8, 24)
SHARED = [f"i{j}" for j in range(9, 17)]


@pytest.fixture(scope="module")
def forms():
    test = Test.draw(8, 24, 3)
    old = cdarel.fit(test.answers(test.people(1000)).iloc[:, OLD], test.qmatrix[OLD])
    return test, old, test.answers(test.people(1000, 0.6)).iloc[:, NEW]


def test_anchors_stay_and_the_rest_is_at_its_maximum(forms):
    test, old, answers = forms
    q = test.qmatrix[NEW].iloc[:, ::-1]
    fit = cdarel.fit(answers, q, anchors=old.model)
    pd.testing.assert_frame_equal(fit.items.loc[SHARED], old.items.loc[SHARED])
    assert list(fit.anchors) == SHARED and fit.n_parameters == 2 * 8 + 7
    profiles = bits(fit.class_probabilities.index)
    table = dina_table(q, profiles, fit.items["guess"], fit.items["slip"])
    posterior, logliks = posterior_and_logliks(answers, table, fit.class_probabilities)
    assert fit.loglik == pytest.approx(logliks.sum())
    unable = posterior @ (1 - dina_table(q, profiles, 0, 0)).T
    guess = (unable * answers).sum() / unable.sum(axis=0)
    np.testing.assert_allclose(fit.items["guess"][8:], guess[8:], atol=1e-5)


def test_anchors_keep_their_rule_under_another_and_with_groups(forms, tmp_path):
    test, old, answers = forms
    old.save(tmp_path / "old.json")
    fit = cdarel.fit(
        answers, test.qmatrix[NEW], "llm", anchors=tmp_path / "old.json", group=answers.index % 2,
        free="i9",
    )  # fmt: skip
    fit.save(tmp_path / "new.json")
    model = cdarel.load(tmp_path / "new.json")
    assert list(model.anchors) == SHARED[1:]
    kept = (each.success_probabilities.loc[SHARED[1:]] for each in (model, old))
    pd.testing.assert_frame_equal(*kept)
    pd.testing.assert_frame_equal(model.group_probabilities, fit.group_probabilities)


def test_an_anchor_that_nobody_answered_is_kept(forms):
    test, old, answers = forms
    fit = cdarel.fit(answers.assign(i9=np.nan), test.qmatrix[NEW], anchors=old)
    pd.testing.assert_series_equal(fit.items.loc["i9"], old.items.loc["i9"])


def test_a_drifted_anchor_is_flagged(forms):
    test, old, _ = forms
    answers = test.answers(test.people(1000), guess=test.on([9], 0.4)).iloc[:, NEW]
    table = cdarel.dif(cdarel.fit(answers, test.qmatrix[NEW], anchors=old))
    assert table.index[table["flagged"]].tolist() == ["i10"]
    assert table.index[table["df"] > 0].tolist() == SHARED


def test_mismatches_are_named(forms):
    test, old, answers = forms
    q = test.qmatrix[NEW]
    changed = q.copy()
    changed.loc["i9"] = 1
    for qmatrix, options, message in [
        (q.rename(columns={"A1": "B"}), {}, "need the same ones"),
        (changed, {}, "attributes or scores of i9"),
        (q[8:], {}, "No item is left"),
        (q, {"free": "i99"}, "Unknown item in free"),
        (q, {"anchors": 3}, "anchors must be a model"),
        (q, {"anchors": None, "free": "i9"}, "no anchors"),
    ]:
        with pytest.raises(cdarel.CdarelError, match=message):
            cdarel.fit(answers[qmatrix.index], qmatrix, **{"anchors": old, **options})

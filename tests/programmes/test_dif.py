"""The tests of items between groups, and of drift from a calibration."""

import numpy as np
import pandas as pd
import pytest
from made_up_test import Test

import cdarel

GROUP = np.repeat(["a", "b"], 700)
IN_B = (GROUP == "b")[:, None]


def flagged(table):
    return table.index[table["flagged"]].tolist()


def test_unfair_items_are_found_with_their_size_and_direction():
    test = Test.draw(2)
    people = test.people(1400, 0.4 * IN_B)
    answers = test.answers(people, guess=IN_B * test.on([1, 6, 15], 0.3))
    table = cdarel.dif(cdarel.fit(answers, test.qmatrix, group=GROUP))
    assert flagged(table) == ["i2", "i7", "i16"]
    assert set(table["df"]) == {2} and set(table["harder_for"]) == {"", "a"}
    assert table.loc["i2", "size"] == pytest.approx(0.3 * (1 - people[0][:, 1].mean()), abs=0.05)


def test_the_statistic_is_near_the_likelihood_ratio_of_freeing_the_item():
    test = Test.draw(3, 24, 3)
    group = np.repeat(["a", "b"], 4000)
    in_b = (group == "b")[:, None]
    answers = test.answers(test.people(8000, 0.4 * in_b), guess=in_b * test.on([4], 0.08))
    fit = cdarel.fit(answers, test.qmatrix, group=group)
    split = answers.assign(i5=answers["i5"].mask(in_b[:, 0]), own=answers["i5"].where(in_b[:, 0]))
    q = pd.concat([test.qmatrix, test.qmatrix.loc[["i5"]].rename({"i5": "own"})])
    ratio = 2 * (cdarel.fit(split, q, group=group).loglik - fit.loglik)
    assert cdarel.dif(fit).loc["i5", "statistic"] == pytest.approx(ratio, rel=0.2)


@pytest.mark.parametrize("world", [{}, {"mixed": True}, {"residual": 0.6}], ids=str)
def test_a_stronger_group_is_no_dif_even_under_the_wrong_model(world):
    p = []
    for seed in range(20):
        test = Test.draw([4, seed], **world)
        answers = test.answers(test.people(1400, 0.8 * IN_B))
        p.append(cdarel.dif(cdarel.fit(answers, test.qmatrix, starts=1), GROUP)["p"])
    assert 0.01 < np.mean(np.array(p) < 0.05) < 0.08


def test_what_schools_teach_is_no_dif_once_the_design_is_given():
    school, counts = np.arange(1400) // 35, np.zeros(3)
    for seed in range(8):
        test = Test.draw([5, seed])
        taught = 0.7 * test.rng.normal(size=(40, 24))[school]
        fit = cdarel.fit(test.answers(test.people(1400), logits=taught), test.qmatrix, group=GROUP)
        designs = {}, {"cluster": school}, {"jackknife": (school // 2, school % 2)}
        counts += [len(flagged(cdarel.dif(fit, **design))) for design in designs]
    assert counts[0] > 15 and counts[1:].max() <= 2


def test_an_item_that_one_group_never_saw_has_no_test():
    test = Test.draw(6)
    answers = test.answers(test.people(1400))
    answers.loc[GROUP == "b", "i3"] = np.nan
    row = cdarel.dif(cdarel.fit(answers, test.qmatrix), GROUP).loc["i3"]
    assert row["df"] == 0 and np.isnan(row["p"]) and not row["flagged"]


def test_drift_is_told_from_a_small_calibrations_noise(tmp_path):
    test = Test.draw(7)
    fit = cdarel.fit(test.answers(test.people(300)), test.qmatrix)
    fit.save(tmp_path / "model.json")
    new = test.answers(test.people(5000, 0.5), guess=test.on([2], 0.45))
    table = cdarel.dif(fit.classify(new))
    assert flagged(table) == ["i3"]
    assert table.loc["i3", "harder_for"] == "the calibration"
    loaded = cdarel.dif(cdarel.load(tmp_path / "model.json").classify(new))
    pd.testing.assert_frame_equal(loaded, table, atol=0.02, rtol=0.01)


def test_mistakes_are_named(ecpe_fit):
    with pytest.raises(cdarel.CdarelError, match="no groups"):
        cdarel.dif(ecpe_fit)
    with pytest.raises(cdarel.CdarelError, match="must be the result"):
        cdarel.dif(ecpe_fit.model)
    with pytest.raises(cdarel.CdarelError, match="level"):
        cdarel.dif(ecpe_fit, np.arange(2922) % 2, level=5)

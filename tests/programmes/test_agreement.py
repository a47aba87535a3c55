"""The observed agreement of two real sittings."""

import numpy as np
import pandas as pd
import pytest
from made_up_test import Test
from scipy import stats

import cdarel


def test_a_known_table_gives_its_agreement_kappa_and_intervals():
    counts = [40, 10, 20, 30]
    first, second = (
        pd.DataFrame({"A": np.repeat(own, counts)}) for own in ([0, 0, 1, 1], [0, 1, 0, 1])
    )
    ids = pd.Index(range(100), name="id")
    result = cdarel.agreement(first.set_axis(ids), second.set_axis(ids.astype(str))[::-1])
    row = result.table.loc["A"]
    assert result.cross_table.to_numpy().ravel().tolist() == counts
    assert row[["observed", "kappa"]].tolist() == pytest.approx([0.7, 0.4])
    wilson = stats.binomtest(70, 100).proportion_ci(method="wilson")
    np.testing.assert_allclose(row[["lower", "upper"]], wilson, atol=0.003)
    rng = np.random.default_rng(0)
    tables = rng.multinomial(100, np.divide(counts, 100), 4000).reshape(-1, 2, 2) / 100
    chance = (tables.sum(axis=1) * tables.sum(axis=2)).sum(axis=1)
    spread = np.std((tables.trace(axis1=1, axis2=2) - chance) / (1 - chance))
    assert row["kappa_upper"] - row["kappa"] == pytest.approx(1.98 * spread, rel=0.05)
    assert np.isnan(row["predicted"]) and "No prediction" in str(result)


def test_the_judge_predicts_a_real_retest_and_learning_is_told_apart():
    test = Test.draw(51, 15, 3, mixed=True)
    people = test.people(2000)
    fit = cdarel.fit(test.answers(people), test.qmatrix)
    assessed = cdarel.assess(fit, 8)
    same = cdarel.agreement(assessed, fit.classify(test.answers(people)))
    assert same.table["predicted"].iloc[-1] == assessed.pattern["retest_adjusted"]
    np.testing.assert_allclose(same.table["observed"], same.table["predicted"], atol=0.04)
    later = cdarel.agreement(fit, fit.classify(test.answers(test.later(people))), replicates=8)
    assert "less than predicted" in later.conclusion and "rates moved" in str(later)


def test_weights_clusters_and_absent_examinees_count_as_they_should():
    test, school = Test.draw(52, 8, 2), np.arange(600) // 20
    people = test.people(600)
    first, second = (
        test.answers(people).assign(w=1 + school % 3, school=school),
        test.answers(people),
    )
    second.loc[school % 2 == 0] = 1 - second
    second.iloc[:10] = np.nan
    fit = cdarel.fit(first, test.qmatrix, weights="w")
    plain, clustered = (
        cdarel.agreement(fit, fit.classify(second), replicates=0, **design)
        for design in ({}, {"cluster": "school"})
    )
    same = (fit.profiles() == fit.classify(second).profiles()).all(axis=1)[10:]
    assert plain.table["observed"].iloc[-1] == pytest.approx(
        np.average(same, None, first["w"][10:])
    )
    assert plain.n_examinees == 590 and plain.by_profile.sum() == pytest.approx(590)
    widths = [(own.table["upper"] - own.table["lower"]).iloc[-1] for own in (plain, clustered)]
    assert widths[1] > 2 * widths[0]


def test_mismatches_are_named(ecpe_fit, fraction_fit):
    for second, message in [
        (fraction_fit, "same attributes"),
        (ecpe_fit.mastery, "0 and 1"),
        (ecpe_fit.model, "must be a fit"),
        (ecpe_fit.profiles().rename(index="x{}".format), "No id is in both"),
    ]:
        with pytest.raises(cdarel.CdarelError, match=message):
            cdarel.agreement(ecpe_fit, second)

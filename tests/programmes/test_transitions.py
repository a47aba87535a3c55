"""Two sittings, against plain EM over every pair of profiles."""

import numpy as np
import pandas as pd
import pytest
from made_up_test import Test
from obvious import all_profiles, dina_table, posterior_and_logliks

import cdarel


def sit(test, count, **options):
    before = test.people(count, -0.3)
    after, ids = test.later(before), pd.Index([f"p{n}" for n in range(count)], name="id")
    answers = (test.answers(people, **options).set_axis(ids) for people in (before, after))
    return *answers, before[0], after[0]


@pytest.fixture(scope="module")
def sittings():
    """Two forms that share six items, with some examinees absent and the rows shuffled."""
    test = Test.draw(41, 14, 2)
    first, second, *_ = sit(test, 700, missing=0.05)
    weights = pd.Series(test.rng.uniform(0.5, 2, 700), first.index)
    return (
        first.iloc[:650, :10],
        second.iloc[80:, 4:].sample(frac=1, random_state=0),
        test.qmatrix,
        weights,
    )


def stacked_em(first, second, q, weights, forgetting):
    pairs = all_profiles(4)
    pairs = pairs[forgetting | (pairs[:, 2:] >= pairs[:, :2]).all(axis=1)]
    answers = np.hstack(
        [own.reindex(index=weights.index, columns=q.index) for own in (first, second)]
    )
    wide = np.kron(np.eye(2, dtype=int), q)
    able, weights = dina_table(wide, pairs, 0, 0), weights.to_numpy() / weights.mean()
    guess, slip, shares = np.full(len(q), 0.2), np.full(len(q), 0.2), np.ones(len(pairs))

    def tied(counts):
        return counts.sum(axis=1).reshape(2, -1).sum(axis=0)

    for _ in range(700):
        table = dina_table(wide, pairs, np.tile(guess, 2), np.tile(slip, 2))
        posterior, logliks = posterior_and_logliks(answers, table, shares)
        right, wrong = ((answers == x).T @ (posterior * weights[:, None]) for x in (1, 0))
        guess = tied(right * (1 - able)) / tied((right + wrong) * (1 - able))
        slip = tied(wrong * able) / tied((right + wrong) * able)
        shares = np.average(posterior, 0, weights) + 1e-300
    return pairs, shares, posterior, weights @ logliks, guess


@pytest.mark.parametrize("forgetting", [True, False])
def test_the_fit_is_that_of_plain_em_on_the_stacked_design(sittings, forgetting):
    first, second, q, weights = sittings
    result = cdarel.transitions(
        first, second, q, weights=weights, forgetting=forgetting, replicates=0
    )
    pairs, shares, posterior, loglik, guess = stacked_em(first, second, q, weights, forgetting)
    assert result.loglik == pytest.approx(loglik, abs=0.005)
    assert result.n_parameters == 2 * 14 + len(pairs) - 1
    np.testing.assert_allclose(result.model.items["guess"], guess, atol=1e-3)
    moves = (2 * pairs[:, :2] + pairs[:, 2:])[:, 0, None] == np.arange(4)
    row, expected = result.attributes.loc["A1"], shares @ moves
    np.testing.assert_allclose(row[["00", "01", "10", "11"]], expected, atol=1e-3)
    assert row["learning"] == pytest.approx(expected[1] / expected[:2].sum(), abs=2e-3)
    assert row["gain"] == pytest.approx(expected[1] - expected[2], abs=1e-3)
    chances = posterior @ moves
    np.testing.assert_allclose(result.probabilities.loc[weights.index, "A1"], chances, atol=0.02)

    both, own = slice(80, 650), result.reliability.loc["A1"]
    mean = np.average(chances[both].max(axis=1), weights=weights[both])
    assert own["accuracy"] == pytest.approx(mean, abs=2e-3)
    gains = np.cov(chances[both] @ [0, 1, -1, 0], aweights=weights[both], ddof=0)
    up, down = np.average(chances[both], 0, weights[both])[1:3]
    assert own["gain_reliability"] == pytest.approx(
        gains / (up + down - (up - down) ** 2), abs=5e-3
    )
    assert result.examinees["sat"].value_counts().to_dict() == {
        "both": 570,
        "first": 80,
        "second": 50,
    }


def test_no_order_or_spelling_of_the_input_matters(sittings):
    first, second, q, _ = sittings
    tidy = cdarel.transitions(first, second, q, replicates=4).tidy()
    forms = q.loc[first.columns].iloc[::-1], q.loc[second.columns].iloc[:, ::-1]
    other = cdarel.transitions(
        first[::-1].reset_index(), second.reset_index(), forms, replicates=4, jobs=1
    )
    pd.testing.assert_frame_equal(tidy, other.tidy(), atol=1e-5)


@pytest.mark.parametrize("model", ["dina", "flexible"])
def test_the_judge_knows_how_often_transitions_are_right_under_mixed_rules(model):
    test = Test.draw(42, 15, 3, mixed=True)
    first, second, before, after = sit(test, 2000)
    result = cdarel.transitions(first, second, test.qmatrix, model, replicates=8, max_iter=300)
    labels = [["".join(map(str, row)) for row in own] for own in (before, after)]
    real = (result.examinees[["before", "after"]] == np.transpose(labels)).all(axis=1).mean()
    assert result.reliability.loc["whole profile", "accuracy_adjusted"] == pytest.approx(
        real, abs=0.04
    )
    gain = result.tidy().query("index == 'gain' and level == 'pattern'").iloc[0]
    assert gain["estimate"] == pytest.approx((after - before).sum(axis=1).mean(), abs=0.1)
    assert 0.05 < gain["upper"] - gain["lower"] < 0.3


def test_a_remembered_item_is_named_and_can_be_freed():
    test = Test.draw(43, 12, 3)
    people = test.people(1500)
    first, second = test.answers(people), test.answers(people, guess=test.on([0], 0.5))
    tied = cdarel.transitions(first, second, test.qmatrix, replicates=0)
    assert "i1 (easier the second time, large)" in str(tied) and "matched in order" in str(tied)
    freed = cdarel.transitions(first, second, test.qmatrix, free="i1", replicates=0)
    assert abs(freed.attributes.loc["A1", "gain"]) < 0.03 < tied.attributes.loc["A1", "gain"]
    assert freed.n_parameters == tied.n_parameters + 2


def test_levels_and_partial_credit_rise_by_what_was_learned():
    rng = np.random.default_rng(44)
    before = rng.integers(3, size=(1200, 2))
    after = np.minimum(before + (rng.random((1200, 2)) < [0.6, 0]), 2)
    needs = np.tile([[1, 0], [2, 0], [0, 1], [0, 2]], (3, 1))

    def scores(levels, top):
        chances = np.where((levels[:, None] >= needs).all(axis=2), 0.9, 0.2)
        return (rng.random((2, *chances.shape)) < chances).cumprod(axis=0).sum(axis=0).clip(0, top)

    first, second = scores(before, 2), scores(after, 2)
    result = cdarel.transitions(first, second, needs, levels=True, graded=True, replicates=4)
    np.testing.assert_allclose(result.attributes["gain"], (after - before).mean(axis=0), atol=0.04)
    assert result.attributes["learning"].iloc[0] == pytest.approx(0.6, abs=0.06)
    assert result.probabilities.shape[1] == 18 and "Mean levels" in result.summary()


def test_more_pairs_of_profiles_than_examinees_still_give_the_gains():
    test = Test.draw(45, 30, 5)
    first, second, before, after = sit(test, 300)
    result = cdarel.transitions(first, second[20:], test.qmatrix, replicates=0)
    notices = " ".join(result.notices)
    assert "1,024 pairs of profiles are too many" in notices and "20 examinees sat only" in notices
    np.testing.assert_allclose(result.attributes["gain"], (after - before).mean(axis=0), atol=0.08)


def test_clusters_widen_the_intervals_of_gains():
    test, school = Test.draw(45, 8, 2), np.arange(900) // 30
    before = test.people(900, -0.5)
    after = test.later(before, learning=(school % 2)[:, None] * 0.9)
    answers = test.answers(before).assign(school=school), test.answers(after)
    widths = []
    for design in ({}, {"cluster": "school"}, {"jackknife": (school // 2, school % 2)}):
        tidy = cdarel.transitions(*answers, test.qmatrix, replicates=24, **design).tidy()
        widths.append(np.ptp(tidy.query("index == 'gain'").iloc[0][["lower", "upper"]]))
    assert min(widths[1:]) > 2 * widths[0]


def test_mismatches_are_named(sittings):
    first, second, q, _ = sittings
    changed = q.loc[second.columns].copy()
    changed.loc["i5"] = 1
    for arguments, message in [
        ((first, second.rename(index=str.upper), q), "is written P"),
        ((first, second.rename(index="x{}".format), q), "No id is in both"),
        ((first, pd.concat([second, second[:1]]), q), "several rows"),
        (
            (first.reset_index(drop=True), second.reset_index(drop=True), q),
            "Neither sitting has ids",
        ),
        ((first, second.reset_index(drop=True), q), "second has no ids"),
        ((first, second, (q.loc[first.columns], changed)), "i5 needs other attributes"),
        ((first, second, (q[:10], q[4:].rename(columns={"A2": "B"}))), "needs B"),
        ((first[["i1", "i3"]], second, q), "first sitting needs A2"),
        ((first, second.rename(columns={"i14": "last"}), q), "column last"),
    ]:
        with pytest.raises(cdarel.CdarelError, match=message):
            cdarel.transitions(*arguments)
    with pytest.raises(cdarel.CdarelError, match="limit for two"):
        cdarel.transitions(*[np.eye(11, dtype=int)] * 3)

"""Partial credit, pass marks, and attributes with levels."""

import numpy as np
import pandas as pd
import pytest

from cdarel.inputs import MISSING, read_qmatrix, read_responses, read_test
from cdarel.support.errors import CdarelError

STEPS = (2, 1, 3, 1)
NEEDS = [[1, 0], [0, 1], [0, 1], [1, 0], [1, 1], [0, 1], [1, 1]]


@pytest.fixture
def scores():
    values = np.random.default_rng(1).integers(0, np.add(STEPS, 1), (40, 4))
    return pd.DataFrame(values, columns=["sums", "area", "proof", "graph"])


@pytest.fixture
def by_step(scores):
    frame = pd.DataFrame(NEEDS, columns=["A", "B"])
    frame.insert(0, "step", [1, 2, 1, 1, 2, 3, 1])
    frame.insert(0, "item", np.repeat(scores.columns, STEPS))
    return frame


@pytest.fixture
def by_item(by_step):
    return by_step[by_step["step"] == 1].drop(columns="step").set_index("item")


def test_forms_of_a_qmatrix_with_steps(scores, by_step, write):
    in_r = by_step.assign(item=np.repeat([1, 2, 3, 4], STEPS))
    in_r = in_r.rename(columns={"item": "Item", "step": "Cat"})
    for source in (
        by_step,
        by_step.set_index("item"),
        by_step.set_index("item").rename_axis(None),
        by_step.set_index(["item", "step"]),
        by_step.sort_values("step", kind="stable"),
        by_step.iloc[[1, 0, 2, 5, 3, 4, 6]],
        by_step.assign(item=by_step["item"].where(by_step["step"] == 1)),
        by_step[["item", "step"]].assign(skills=["A", "B", "B", "A", "A;B", "B", "A;B"]),
        in_r,
        in_r.to_numpy(),
        write(in_r.set_axis(range(1, 8)).to_csv(), "r.csv"),
        write(by_step.to_csv(index=False), "q.csv"),
        write(by_step.to_csv(index=False) + "Total,11,4,5\n", "total.csv"),
        read_qmatrix(by_step),
    ):
        read, q = read_test(scores, source)
        assert (q.items, q.steps, q.values.tolist()) == (tuple(scores), STEPS, NEEDS)
        assert q.scores == ((0, 1, 2), (0, 1), (0, 1, 2, 3), (0, 1))
        np.testing.assert_array_equal(read.values, scores)


def test_graded_repeats_each_row_and_orders_points(scores, by_item, by_step):
    points = scores * [0.5, 5, 3, 1]
    points.iloc[0, 0] = np.nan
    expected = scores.to_numpy().copy()
    expected[0, 0] = MISSING
    read, q = read_test(points, by_item, graded=True)
    assert q.scores == ((0, 0.5, 1), (0, 5), (0, 3, 6, 9), (0, 1))
    np.testing.assert_array_equal(q.values, by_item.to_numpy().repeat(STEPS, axis=0))
    assert "sums (0, 0.5, 1)" in read.notes[0]
    for again in (read, read_test(points, by_step)[0], read_test(points, q)[0]):
        np.testing.assert_array_equal(again.values, expected)
    new = read_responses(
        {"sums": 1, "area": 0, "proof": 6, "graph": None}, q.items, scores=q.scores
    )
    assert new.values.tolist() == [[2, 0, 2, MISSING]]
    with pytest.raises(CdarelError, match=r"found 1, but the model knows only the scores 0 and 5"):
        read_responses([1, 1, 0, 0], q.items, scores=q.scores)


def test_a_binary_test_has_no_steps(scores, by_item):
    assert read_test(scores.clip(0, 1), by_item, graded=True, omitted="missing")[1].steps == ()


def test_scores_counted_from_one(scores, by_item, by_step):
    for qmatrix in (by_item, by_step):
        np.testing.assert_array_equal(read_test(scores + 1, qmatrix, graded=True)[0].values, scores)


@pytest.mark.parametrize("code", [9, 99, -9, "-", 8])
@pytest.mark.parametrize("how", [{"graded": True}, {"pass_mark": 1}])
def test_a_code_never_becomes_a_score(code, how, scores, by_item):
    coded = scores.astype(object)
    coded.iloc[:5, 0] = code
    with pytest.raises(CdarelError, match=f"row 0, column sums: found {code}.*missing="):
        read_test(coded, by_item, **how)
    assert (read_test(coded, by_item, missing=code, **how)[0].values[:5, 0] == MISSING).all()


def test_faults_of_steps(scores, by_step, by_item):
    with pytest.raises(CdarelError, match=r"expected 0 or 1.*graded=True"):
        read_test(scores, by_item)
    with pytest.raises(CdarelError, match="found 3, but the Q-matrix gives the item 2 steps"):
        read_test(scores, by_step.drop(5))
    with pytest.raises(CdarelError, match="proof has the steps 1 and 3"):
        read_test(scores, by_step.drop(4))
    with pytest.raises(CdarelError, match="marked for item sums, step 2"):
        read_test(scores, by_step.assign(B=[0, 0, 1, 0, 1, 1, 1]))
    assert "Nobody scored 3 on proof" in read_test(scores.clip(0, 2), by_step)[0].notes[0]


def test_pass_marks(scores, by_item):
    for mark, lowest in [
        (2, [2, 1, 2, 1]),
        ("100%", STEPS),
        ("50 %", [1, 1, 2, 1]),
        ({"sums": 1, "proof": "100%"}, [1, 1, 3, 1]),
    ]:
        read, q = read_test(scores, by_item, pass_mark=mark)
        np.testing.assert_array_equal(read.values, scores >= list(lowest))
        assert q.steps == ()
    for mark in (0, "half", [1], {"sums": 1}, {"essay": 1}, "150%"):
        with pytest.raises(CdarelError, match="pass_mark"):
            read_test(scores, by_item, pass_mark=mark)


def test_levels(by_item, write):
    needs = by_item.assign(A=[2, 0, 1, 3])
    for source in (needs, needs.to_numpy(), write(needs.assign(total=needs.sum(axis=1)).to_csv())):
        np.testing.assert_array_equal(read_qmatrix(source, levels=True).values, needs)
    with pytest.raises(CdarelError, match=r"found 2, expected 0 or 1.*levels=True"):
        read_qmatrix(needs)
    with pytest.raises(CdarelError, match="no item asks for level 2 of A"):
        read_qmatrix(needs.replace(2, 1), levels=True)


def test_short_form(scores):
    items = [*scores.columns, "essay"]
    read = read_responses(scores.clip(0, 1), items, short_form=True)
    assert (read.values[:, -1] == MISSING).all()
    assert "essay" in read.notes[0]
    qmatrix = pd.DataFrame({"A": 1}, items)
    assert read_test(scores, qmatrix, graded=True, short_form=True)[1].steps == (*STEPS, 1)
    with pytest.raises(CdarelError, match="no column for item"):
        read_responses(scores, ["a", "b"], short_form=True)


@pytest.mark.parametrize(
    "written",
    [
        ["0", "½", "1½"],
        ["0%", "50%", "100%"],
        [0, 0.33, 1, 0, 0.333333, 1],
        [0, 0.3, 1, 0, 0.1 * 3, 1],
    ],
)
def test_ways_to_write_a_score(written, quiz):
    frame = quiz.responses.assign(item2=written * (30 // len(written)))
    assert read_test(frame, quiz.qmatrix, graded=True)[0].values[:, 1].tolist() == [0, 1, 2] * 10
    with pytest.raises(CdarelError, match="graded=True") as raised:
        read_test(frame, quiz.qmatrix)
    assert "missing" not in str(raised.value)


def test_ratings_of_items_are_not_levels(quiz):
    qmatrix = quiz.qmatrix.assign(add=[1, 0, 0, 2, 0, 1])
    rated = qmatrix.assign(difficulty=[1, 2, 3] * 2)
    np.testing.assert_array_equal(read_test(quiz.responses, rated, levels=True)[1].values, qmatrix)


@pytest.mark.parametrize("seed", range(12))
def test_clean_frames_read_as_their_files_do(seed, quiz, write):
    rng = np.random.default_rng(seed)
    steps = rng.integers(1, 4, 6)
    scores = pd.DataFrame(rng.integers(0, steps + 1, (12, 6)), columns=quiz.items)
    scores = scores.mask(rng.random(scores.shape) < 0.1 * (seed % 2))
    qmatrix = quiz.qmatrix.assign(add=[1, 0, 0, 2, 0, 1]).reset_index()
    if seed % 3:
        qmatrix = qmatrix.loc[qmatrix.index.repeat(steps)].reset_index(drop=True)
        qmatrix.insert(
            1, "step" if seed % 3 == 1 else "Schritt", qmatrix.groupby("item").cumcount() + 1
        )
    files = write(scores.to_csv(index=False)), write(qmatrix.to_csv(index=False), "q.csv")
    (read, q), (slow, slow_q) = (
        read_test(*pair, graded=True, levels=True) for pair in ((scores, qmatrix), files)
    )
    np.testing.assert_array_equal(read.values, slow.values)
    np.testing.assert_array_equal(q.values, slow_q.values)
    assert (q.scores, q.attributes, read.notes) == (slow_q.scores, tuple(quiz.qmatrix), slow.notes)

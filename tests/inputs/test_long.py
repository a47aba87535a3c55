"""One row for each answer: complete tests and sparse logs."""

import numpy as np
import pandas as pd
import pytest

from cdarel.inputs import MISSING, read_log, read_responses, read_test
from cdarel.support.errors import CdarelError


@pytest.fixture
def long(quiz):
    return quiz.responses.reset_index().melt("id", var_name="item", value_name="resp")


def test_long_tables(quiz, long, write, same):
    for source in (
        long,
        long.set_index(["id", "item"]),
        long.set_axis(["who", "what", "how"], axis=1).rename(columns={"who": "Student"}),
        long.assign(answer="B").rename(columns={"resp": "correct"}),
        write(long.to_csv(index=False)),
        write(long.to_csv(), "with_row_numbers.csv"),
        write(long.to_csv(index=False, header=False), "bare.csv"),
    ):
        assert same(source)[0].examinees.tolist() == quiz.ids
    assert read_responses(long, exclude="item6").items == quiz.items[:5]


def test_ids_of_a_long_file_keep_their_zeros(quiz, long, write, same):
    path = write(long.sort_values(["id", "item"]).to_csv(index=False))
    assert same(path)[0].examinees.tolist() == quiz.ids


def test_columns_of_examinees_survive(long, same):
    long = long.assign(room=["a", "b"] * 90, w=[1, 2] * 90, seconds=range(180))
    read, _ = same(long, weights="w")
    assert read.weights.tolist() == [1, 2] * 15
    assert read.labels("room", "group").tolist() == ["a", "b"] * 15
    assert "seconds" not in read.extra


def test_weights_of_long_rows_are_not_taken_for_ids(long, same):
    long = long.assign(id=long["id"].astype(int), w=range(180))
    with pytest.raises(CdarelError, match="one for each examinee"):
        same(long, weights=long["w"])


def test_absent_rows_are_missing(quiz, long):
    read, _ = read_test(long[:-1], quiz.qmatrix)
    assert np.argwhere(read.values == MISSING).tolist() == [[29, 5]]


def test_ambiguous_long_tables(quiz, long, same):
    with pytest.raises(CdarelError, match="0001 answers item1 again"):
        same(pd.concat([long, long[:1]], ignore_index=True))
    with pytest.raises(CdarelError, match="which column holds the answers"):
        same(long.assign(score=1 - long["resp"]))
    with pytest.raises(CdarelError, match="must name its items"):
        same(long, quiz.marks)


def test_log_keeps_attempts_and_drops_gaps(write):
    arrays = (["c", "b", "a", "b"], ["z", "x", "y", "x"], [np.nan, 0, 1, 1])
    frame = pd.DataFrame(dict(zip("uvw", arrays, strict=True)))
    headed = frame.set_axis(["user_id", "problem_id", "correct"], axis=1).assign(time=range(4))
    for log in (
        read_log(arrays),
        read_log(frame, learner="u", item="v", answer="w"),
        read_log(write(headed.to_csv(index=False))),
        read_log(
            (*arrays[:2], ["9", "a", "C", "B"]), key={"x": "B", "y": "C", "z": "A"}, missing=9
        ),
    ):
        assert log.learners[log.learner_codes].tolist() == ["b", "a", "b"]
        assert log.items[log.item_codes].tolist() == ["x", "y", "x"]
        assert (log.answers.tolist(), len(log.learners), len(log.items)) == ([0, 1, 1], 2, 2)
        assert log.learner_codes.dtype == log.item_codes.dtype == np.int32
        assert log.answers.dtype == np.int8


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (([1, 2], [1], [0, 1]), "one length"),
        (([1, None], [1, 1], [0, 1]), "row 1, column learner: the cell is empty"),
        (([1, 2, 3], [1, 1, 1], [0, 1, 7]), "found 7"),
        (([1], [1], [None]), "every answer is missing"),
        (pd.DataFrame({"a": [1], "b": [1], "c": [1]}), "unclear which column"),
    ],
)
def test_bad_logs(source, message):
    with pytest.raises(CdarelError, match=message):
        read_log(source)


def test_columns_under_any_heading(long, write, same):
    log = long.set_axis(["Wer", "Was", "Richtig"], axis=1).assign(Hilfen=0, Zeit=range(180))
    path = write(log.to_csv(index=False))
    with pytest.raises(CdarelError, match="--id COLUMN, --item COLUMN and --answer COLUMN"):
        same(path)
    same(path, id="Wer", item="Was", answer="Richtig")


def test_an_error_gives_the_line_of_the_log(long, write, same):
    long.loc[100, "resp"] = 9
    with pytest.raises(CdarelError, match=r"row 102, column resp \(item item4\): found 9"):
        same(write(long.to_csv(index=False)))


def test_attempts_in_a_log(quiz, long):
    again = long[:40].assign(resp=1 - long["resp"], order_id=2)
    log = pd.concat([again, long.assign(order_id=1)], ignore_index=True)
    letters = log.assign(resp=log["resp"].map("BA".__getitem__))
    is_repeated = (np.arange(180) < 40).reshape(6, 30).T
    for rule, repeated in [("first", quiz.values), ("last", 1 - quiz.values), ("best", 1)]:
        expected = np.where(is_repeated, repeated, quiz.values)
        for source, key in ((log, None), (letters, dict.fromkeys(quiz.items, "A"))):
            read, _ = read_test(source, quiz.qmatrix, attempt=rule, key=key)
            np.testing.assert_array_equal(read.values, expected)
            sparse = read_log(source, attempt=rule, key=key)
            rows = sparse.learners[sparse.learner_codes].astype(int) - 1
            columns = [quiz.items.index(item) for item in sparse.items[sparse.item_codes]]
            np.testing.assert_array_equal(sparse.answers, expected[rows, columns])
            assert len(sparse.answers) == 180


def test_a_score_is_preferred_to_a_true_or_false_answer(long, same):
    same(long.rename(columns={"resp": "score"}).assign(answer=["True", "False"] * 90))


def test_other_items_of_a_log_are_left_out(long, same):
    read, _ = same(pd.concat([long, *[long[:5].assign(item="warm-up")] * 2]))
    assert read.notes == ("Left out the answers to other items: warm-up.",)


def test_a_log_gives_points_beside_true_and_false(quiz, same):
    log = quiz.responses.reset_index().melt("id", var_name="item", value_name="points")
    same(log.assign(response=["True", "False", "False"] * 60))
    same(log.assign(response=log["points"].map({0: "wrong", 1: "right"}), points=1))


def test_a_log_with_names_and_lettered_attributes(quiz, write):
    log = quiz.responses.reset_index(names="student_id").melt("student_id", None, "item", "correct")
    log = log.assign(student="Ann Lee").join(quiz.qmatrix.set_axis(list("ABC"), axis=1), on="item")
    read, q = read_test(write(log.to_csv(index=False)))
    np.testing.assert_array_equal(read.values, quiz.values)
    np.testing.assert_array_equal(q.values, quiz.marks)

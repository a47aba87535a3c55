"""DataFrames, arrays and lists, with their weights and labels."""

import numpy as np
import pandas as pd
import pytest

from cdarel.inputs import MISSING, read_responses, read_test, read_weights
from cdarel.support.errors import CdarelError

FORMS = {
    **{
        kind: lambda f, kind=kind: f.astype(kind)
        for kind in ("bool", "uint8", "float32", "Int64", "boolean", "category", "object", "string")
    },
    "mixed types": lambda f: f.astype({"item1": bool, "item2": float, "item3": str}),
    "id column": lambda f: f.reset_index(),
    "reversed": lambda f: f.iloc[:, ::-1],
    "pivoted": lambda f: pd.concat({"score": f}, axis=1),
    "totals row": lambda f: pd.concat([f, f.sum().to_frame("Total").T]),
    "unnamed": lambda f: pd.DataFrame(f.to_numpy()),
    "array": lambda f: f.to_numpy(),
    "big-endian": lambda f: f.to_numpy().astype(">i4"),
    "records": lambda f: f.to_records(),
    "lists": lambda f: f.to_numpy().tolist(),
    "dict of lists": lambda f: f.to_dict("list"),
    "list of dicts": lambda f: f.to_dict("records"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(form, quiz, same):
    assert same(FORMS[form](quiz.responses))[0].items == quiz.items


@pytest.mark.parametrize("form", ["float", "masked", "Int64", "category", "None"])
def test_gaps(form, quiz):
    gaps = np.eye(30, 6, dtype=bool)
    frame = quiz.responses.mask(gaps)
    source = {
        "masked": lambda: np.ma.array(quiz.values, mask=gaps),
        "None": lambda: np.where(gaps, None, quiz.values).tolist(),
    }.get(form, lambda: frame.astype(form))()
    read, _ = read_test(source, quiz.qmatrix)
    np.testing.assert_array_equal(read.values, np.where(gaps, MISSING, quiz.values))
    assert "6 answers (3.3%)" in read.describe()[1]
    read, _ = read_test(source, quiz.qmatrix, omitted="wrong")
    np.testing.assert_array_equal(read.values, np.where(gaps, 0, quiz.values))


@pytest.mark.parametrize("rows", [30, 30_000])
@pytest.mark.parametrize("bad", [2, -1, 256, 257, 0.5, np.inf])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, pd.DataFrame])
def test_one_bad_value_is_found(rows, bad, form, quiz):
    values = np.resize(quiz.values, (rows, 6)).astype(type(bad))
    np.testing.assert_array_equal(read_test(form(values), quiz.marks)[0].values, values)
    values[-1, 4] = bad
    with pytest.raises(CdarelError, match=f"row {rows - 1}, column 4: found {bad},"):
        read_test(form(values), quiz.marks)


@pytest.mark.parametrize("responses", ["responses", "values"])
@pytest.mark.parametrize("qmatrix", ["qmatrix", "marks"])
def test_shortcut_agrees_with_the_full_reader(responses, qmatrix, quiz, same):
    pair = getattr(quiz, responses), getattr(quiz, qmatrix)
    (quick, quick_q), (full, full_q) = same(*pair), same(*pair, omitted="missing")
    assert (quick.items, quick.notes, quick.extra) == (full.items, full.notes, full.extra)
    assert quick.examinees.equals(full.examinees)
    assert quick_q.attributes == full_q.attributes


def test_nothing_is_shared_with_the_caller(quiz):
    values, weights = quiz.values.astype(np.int8), np.ones(30)
    read, _ = read_test(values, quiz.marks, weights=weights)
    assert not np.shares_memory(read.values, values)
    assert not np.shares_memory(read.weights, weights)


def test_an_index_may_repeat_but_an_id_column_may_not(quiz):
    frame = quiz.responses.assign(w=np.arange(30.0)).sample(frac=2, replace=True, random_state=0)
    for weights in ("w", frame["w"], pd.Series(np.arange(30.0), quiz.ids)):
        read, _ = read_test(frame, quiz.qmatrix, weights=weights)
        assert read.weights.tolist() == frame["w"].tolist()
    with pytest.raises(CdarelError, match="duplicate id"):
        read_test(frame.reset_index(), quiz.qmatrix)
    read_test(frame.reset_index(), quiz.qmatrix, exclude="id")


def test_series_are_aligned_by_label(quiz, same):
    weights = pd.Series(np.arange(30.0), quiz.ids)
    with_ids = quiz.responses.reset_index()
    for source, series in [
        (quiz.responses, weights[::-1]),
        (with_ids, weights[::-1]),
        (with_ids, weights.reset_index(drop=True)[::-1]),
    ]:
        read, _ = same(source, weights=series)
        assert read.weights.tolist() == read.labels(series, "group").tolist() == weights.tolist()
    for series in (weights.reset_index(drop=True), weights[1:]):
        with pytest.raises(CdarelError, match="one for each examinee"):
            same(weights=series)


def test_labels(quiz, same):
    read, _ = same(quiz.responses.assign(room=["a", "b"] * 15, gap=[1, None] * 15))
    assert read.labels("Room", "group").tolist() == ["a", "b"] * 15
    assert read.labels("id", "cluster").tolist() == quiz.ids
    for spec, message in [("gap", "examinee 0002"), ("school", "no column"), ([1], "Expected 30")]:
        with pytest.raises(CdarelError, match=message):
            read.labels(spec, "group")


@pytest.mark.parametrize(
    "values", [[1, -1], [1, np.nan], [1, np.inf], [0, 0], [1], [1, "a"], 3, None, ["1,234", "2"]]
)
def test_bad_weights(values):
    with pytest.raises(CdarelError, match="weights"):
        read_weights(values, 2)


def test_frequencies(same):
    assert same(frequencies=[2] * 30)[0].describe()[0].startswith("Read 60 examinees in 30 rows")
    with pytest.raises(CdarelError, match="whole number"):
        same(frequencies=[1.5] * 30)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "found NoneType"),
        ([0, 1, 0, 1, 0, 1], "shape"),
        ([[0, 1], [1]], "same number of cells"),
        (np.zeros((0, 6)), "no rows"),
        (np.eye(5), "5 columns.*6 items"),
        (np.eye(7), "7 columns.*6 items"),
        (pd.DataFrame(np.eye(6), columns=list("abcdef")), "no column for item item1"),
    ],
)
def test_wrong_shapes(source, message, quiz):
    with pytest.raises(CdarelError, match=message):
        read_test(source, quiz.qmatrix)


def test_unknown_options(same):
    with pytest.raises(CdarelError, match="Did you mean 'missing'"):
        same(mising=9)
    with pytest.raises(CdarelError, match="Unknown omitted"):
        same(omitted="zero")


def test_one_examinee(quiz):
    row = quiz.responses.iloc[3]
    for source in (row[::-1], row[::-1].to_dict(), row.to_numpy(), row.tolist()):
        assert read_responses(source, quiz.items).values.tolist() == [row.tolist()]
    assert read_responses(row, quiz.items).examinees.tolist() == ["0004"]


def test_items_without_a_qmatrix(quiz):
    frame = quiz.responses.reset_index().assign(room="3a", total=quiz.values.sum(1))
    read = read_responses(frame)
    assert read.items == quiz.items
    assert read.details[0].startswith("Took as items: item1")
    for name, column in [("retook", [0, 1] * 15), ("essay", [0, 1, 2] * 10)]:
        doubtful = frame.assign(**{name: column})
        with pytest.raises(CdarelError, match=f"exclude='{name}'"):
            read_responses(doubtful)
        assert read_responses(doubtful, exclude=name).items == quiz.items
    assert read_responses(frame.assign(bonus=1), ["bonus", "item2"]).items == ("bonus", "item2")

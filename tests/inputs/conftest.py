"""One small test, and ways to write it down."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from cdarel.inputs import read_test


@pytest.fixture
def quiz():
    """30 examinees, 6 items and 3 attributes."""
    values = np.random.default_rng(0).integers(0, 2, (30, 6))
    marks = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [0, 1, 1], [1, 0, 1]])
    ids = pd.Index([f"{n:04}" for n in range(1, 31)], name="id")
    items = pd.Index([f"item{n}" for n in range(1, 7)], name="item")
    return SimpleNamespace(
        values=values,
        marks=marks,
        ids=ids.tolist(),
        items=tuple(items),
        responses=pd.DataFrame(values, ids, items.rename(None)),
        qmatrix=pd.DataFrame(marks, items, ["add", "borrow", "place value"]),
    )


@pytest.fixture
def write(tmp_path):
    def write(text, name="responses.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.replace("\r\n", "\n").replace("¶", "\r\n").encode(encoding))
        return path

    return write


@pytest.fixture
def same(quiz):
    """Read a pair that must give the quiz's numbers."""

    def same(responses=None, qmatrix=None, **options):
        read, q = read_test(
            quiz.responses if responses is None else responses,
            quiz.qmatrix if qmatrix is None else qmatrix,
            **options,
        )
        assert read.values.dtype == q.values.dtype == np.int8
        assert read.items == q.items
        np.testing.assert_array_equal(read.values, quiz.values)
        np.testing.assert_array_equal(q.values, quiz.marks)
        return read, q

    return same

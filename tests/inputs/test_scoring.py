"""Raw answers with a key, and other codes for right and wrong."""

import numpy as np
import pandas as pd
import pytest

from cdarel.inputs import MISSING, read_responses
from cdarel.support.errors import CdarelError


@pytest.fixture
def key(quiz):
    return pd.Series(list("ABCDAB"), quiz.qmatrix.index, name="key")


@pytest.fixture
def letters(quiz, key):
    wrong = np.resize(list("BCDABCcdabcd"), quiz.values.shape)
    return pd.DataFrame(np.where(quiz.values, key, wrong), quiz.responses.index, quiz.items)


def test_forms_of_key(letters, key, write, same):
    for source in (
        key[::-1],
        key.str.lower().to_dict(),
        key.tolist(),
        key.reset_index(),
        write(key.to_csv(), "tall.csv"),
        write(key.to_csv(header=False), "bare.csv"),
        write(key.to_frame().T.to_csv(index=False), "wide.csv"),
    ):
        same(write(letters.to_csv()), key=source)


def test_key_in_a_row_of_the_responses(letters, key, write, same):
    path = write(pd.concat([key.to_frame("Answer key").T, letters]).to_csv())
    same(path, key=path)


def test_key_is_asked_for_and_must_fit(quiz, letters, key, write, same):
    with pytest.raises(CdarelError, match="--key"):
        same(write(letters.to_csv()))
    with pytest.raises(CdarelError, match="no right answer for item1"):
        same(letters, key=key[1:])
    for other in (key, [1, 2, 3, 4, 1, 2]):
        with pytest.raises(CdarelError, match="already scored"):
            same(quiz.responses, key=other)


def test_odd_raw_answers_are_reported(quiz, letters, key):
    letters.iloc[0, :2] = ["9", None]
    read = read_responses(letters, key=key)
    assert read.values[0, :2].tolist() == [0, MISSING]
    assert "no item's key: 9" in " ".join(read.notes)
    assert read_responses(letters, key=key, missing=9).values[0, 0] == MISSING


@pytest.mark.parametrize(("right", "wrong"), [(2, 1), (1, 2), (0, 1), ("+", "-"), ("Yes", "no")])
def test_correct(right, wrong, quiz, same):
    same(np.where(quiz.values, right, wrong), correct=right)


def test_correct_allows_only_one_other_value(quiz, same):
    values = quiz.values + 1
    values[4, 2] = 9
    with pytest.raises(
        CdarelError, match=r"found 9, expected 2 for right or 1 for wrong.*missing=9"
    ):
        same(values, correct=2)
    with pytest.raises(CdarelError, match="both a right and a missing"):
        same(values, correct=2, missing=2)


def test_blank_for_wrong(quiz, same):
    same(quiz.responses.where(quiz.responses == 1), omitted="wrong")

"""Retakes, twins and namesakes."""

import numpy as np
import pandas as pd
import pytest

from cdarel.inputs import read_test
from cdarel.support.errors import CdarelError

PEOPLE = {
    "address": lambda n, row: {"Email": f"p{n}@example.test"},
    "address in any language": lambda n, row: {"Nr": row, "Posti": f"P{n}@example.test"},
    "numbered attempts": lambda n, row: {"ID": row, "Email": f"p{n}@example.test", "Name": "A"},
    "numbered names": lambda n, row: {"ID": row, "Name": f"Pupil {n}"},
    "capitals": lambda n, row: {"Username": f"{'pP'[row > 30]}{n}@example.test"},
    "two names": lambda n, row: {"Surname": f"S{'abcde'[n % 5]}", "First name": f"F{n // 5}"},
    "name in any language": lambda n, row: {"Nimi": f"Person {n}"},
    "id": lambda n, row: {"Student ID": 100 + n},
}


@pytest.mark.parametrize("kind", PEOPLE)
def test_retakes(kind, quiz, write, same):
    people = pd.DataFrame([PEOPLE[kind](n % 30, n + 1) for n in range(42)])
    values = np.vstack([quiz.values, 1 - quiz.values[:12]])
    frame = people.join(pd.DataFrame(values, columns=quiz.items))
    for source in (frame, write(frame.to_csv(index=False))):
        with pytest.raises(CdarelError, match="attempt"):
            same(source)
        assert same(source, attempt="first")[0].examinees.is_unique
        last = read_test(source, quiz.qmatrix, attempt="last", weights=np.arange(1, 43))[0]
        np.testing.assert_array_equal(last.values, values[12:])
        assert last.weights.tolist() == list(range(13, 43))
        best = read_test(source, quiz.qmatrix, attempt="best")[0]
        totals = quiz.values.sum(1)
        assert best.values.sum() == np.maximum(totals, 6 - totals)[:12].sum() + totals[12:].sum()


@pytest.mark.parametrize(
    "order",
    [
        {"attempt": (2, 1)},
        {"Started on": ("10 April 2031 9:00 AM", "9 March 2031 10:00 PM")},
        {"Timestamp": ("2031/03/04 1:00:10 PM GMT+1", "2031/03/04 9:00:10 AM GMT+1")},
        {"Datum": ("02.04.2031 09:00", "13.03.2031 09:00")},
        {"date": ("4/2/31", "3/13/31")},
    ],
)
def test_attempts_go_by_their_number_or_date(order, quiz, write, same):
    late, early = ({name: both[n] for name, both in order.items()} for n in (0, 1))
    frame = pd.concat([(1 - quiz.responses[:5]).assign(**late), quiz.responses.assign(**early)])
    same(write(frame.to_csv()), attempt="first")
    same(frame, attempt="first")


def test_dates_that_could_be_either_way_are_refused(quiz, write, same):
    frame = pd.concat([quiz.responses.assign(day="3/4/31"), quiz.responses.assign(day="4/3/31")])
    with pytest.raises(CdarelError, match="day or the month"):
        same(write(frame.to_csv()), attempt="last")


def test_an_attempt_without_answers_is_passed_over(quiz, write, same):
    same(write(quiz.responses.to_csv() + "0001,,,,,,\n"), attempt="last")


def test_different_people_are_not_retakes(quiz, write, same):
    names = [f"Pupil {n // 2}" for n in range(30)]
    for others in (
        {"name": names},
        {"teacher email": [f"t{n // 3}@example.test" for n in range(30)]},
        {"Email": "anonymous"},
        {"participant": [0, 1] * 15, "user": "Ms Lee"},
        {"Email": ["", "", "", *(f"p{n}@example.test" for n in range(27))]},
    ):
        assert (
            same(write(quiz.responses.assign(**others).to_csv()))[0].examinees.tolist() == quiz.ids
        )
    namesakes = ["Ann Lee", "Ann Lee", *(f"Pupil {n}" for n in range(28))]
    numbered = quiz.responses.set_axis(pd.RangeIndex(1, 31, name="id")).assign(name=namesakes)
    assert "Some names repeat" in " ".join(same(write(numbered.to_csv()))[0].notes)
    times = [f"2031-03-04 9:{n // 2 + n // 3:02}" for n in range(30)]
    same(write(quiz.responses.set_axis(pd.Index(times, name="Aika")).to_csv()))


def test_rounded_ids_are_not_retakes(quiz, write, same):
    path = write(quiz.responses.set_axis(["2.02401E+09"] * 30).rename_axis("id").to_csv())
    with pytest.raises(CdarelError, match="rounded the ids"):
        same(path, attempt="first")


NAMES = [f"{first} {last}" for last in ("Fox", "Lee", "Ng") for first in "ABCDEFGHIJ"]
TWICE = [*NAMES[:29], NAMES[0]]
ADDRESSES = [f"p{n % 29}@example.test" for n in range(30)]
DIFFERENT = {
    "twins": {"name": NAMES, "email": ADDRESSES},
    "twins with ids": {"ID": range(30), "name": NAMES, "email": ADDRESSES},
    "one surname": {"Surname": [n[2:] for n in NAMES], "Forename": [n[0] * 2 for n in NAMES]},
    "namesakes": {"No": range(1, 31), "Name": TWICE},
    "birthdays": {"Roll": range(1, 31), "Name": TWICE, "Date of birth": "2020-03-04"},
    "schools": {"id": range(1, 31), "name": ["North High", "South High"] * 15},
    "numbered by class": {"Student no": [*range(15)] * 2, "Name": [f"N{n}" for n in range(30)]},
    "one day": {"id": range(1, 31), "Name": TWICE, "Date": "2031-03-04"},
    "anonymous": {"id": range(1, 31), "Name": NAMES[:20] + ["Anonymous User"] * 10},
}
TIMES = [f"2031-03-{day:02} 10:00" for day in range(1, 31)]
SAME = {
    "name shortened": {"name": [*NAMES[:29], "a"], "email": ADDRESSES},
    "a question": {"Timestamp": TIMES, "What is your name?": TWICE},
    "any language": {"Aika": TIMES, "Koko nimi": TWICE},
    "counted attempts": {"ID": range(1, 31), "Start": TIMES, "Name": TWICE},
    "capitals": {"Name": [*NAMES[:29], " a  FOX"]},
    "after the class": {"Luokka": "7a", "Oppilas": TWICE},
    "no address": {"Name": TWICE, "Email": [*ADDRESSES[:29], ""]},
    "submissions": {"submission_id": range(500, 530), "Name": TWICE},
}


@pytest.mark.parametrize("kind", [*DIFFERENT, *SAME])
def test_who_is_one_person(kind, quiz, write, same):
    frame = pd.DataFrame((DIFFERENT | SAME)[kind]).join(quiz.responses.reset_index(drop=True))
    path = write(frame.to_csv(index=False))
    if kind in DIFFERENT:
        assert same(path)[0].examinees.is_unique
    else:
        with pytest.raises(CdarelError, match="attempt"):
            same(path)
        read, _ = read_test(path, quiz.qmatrix, attempt="first")
        np.testing.assert_array_equal(read.values, quiz.values[:29])

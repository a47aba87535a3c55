"""Exports of learning platforms: decorated headings, several columns an item, full points."""

import numpy as np
import pandas as pd
import pytest

from cdarel.inputs import read_responses, read_test
from cdarel.support.errors import CdarelError

POINTS = (1, 2, 1, 0.5, 3, 1)
STEMS = [f"Is the {word} correct" for word in ("sum", "time", "area", "max", "key", "score")]


def export(quiz, *columns, names=None, before=None, worth=POINTS):
    """A text file with the given (heading, cell) patterns for each item."""
    chosen = np.random.default_rng(2).random(quiz.values.shape) < 0.5
    rows = [list(before or {"id": 0})]
    rows += [list(cells) for cells in zip(*(before or {"id": quiz.ids}).values(), strict=True)]
    for j, full in enumerate(worth):
        fields = {"n": j + 1, "name": (names or quiz.items)[j], "full": full}
        for heading, cell in columns:
            rows[0].append(heading.format(**fields))
            for i, right in enumerate(quiz.values[:, j]):
                answers = {"said": chosen[i, j], "bit": int(chosen[i, j]), "letter": "BA"[right]}
                rows[i + 1].append(cell.format(right=right, got=right * full, **answers, **fields))
    return pd.DataFrame(rows).to_csv(index=False, header=False)


NUMBERED = {
    "slash": [("Q. {n} /{full:.2f}", "{got:.2f}")],
    "German": [("F {n} /{full:.2f}", "{got:.2f}")],
    "label and points": [("{n}: Part ({full:.1f} pts)", "{got:.1f}")],
    "marks": [("Question {n} [{full} marks]", "{got}")],
    "bare points": [("item{n} ({full})", "{got}")],
    "Chinese": [("第{n}题（{full}分）", "{got}")],
    "text after": [("item{n}. What is 1 + 2?", "{right}")],
    "padded": [("item_0{n}", "{right}")],
    "only scores": [("{name}_score", "{right}")],
    "already scored": [("{name} ({full} points)", "{right}")],
    "answer and score": [("{name}", "{bit}"), ("{name}_correct", "{right}")],
    "score first": [("Score {n}", "{right}"), ("Question {n}", "{said}")],
    "four columns": [
        ("Stu{n}", "{letter}"),
        ("PriKey{n}", "A"),
        ("Points{n}", "{right}"),
        ("Mark{n}", "C"),
    ],
    "points beside": [
        ("Question ID {n}", "Question ID {n}"),
        ("Question {n}", "Why?"),
        ("Answer {n}", "{said}"),
        ("Possible Points {n}", "{full}"),
        ("Auto Score {n}", "{got}"),
        ("Manual Score {n}", ""),
    ],
}
PAIRED = {
    "bracket": [
        ("{name}", "{said}"),
        ("{name} [Score]", "{got:.2f} / {full}"),
        ("{name} [Feedback]", ""),
    ],
    "prefix": [("{name}", "{said}"), ("Points - {name}", "{right}"), ("Feedback - {name}", "")],
    "points follow": [("88{n}: {name}", "{said}"), ("{full:.1f}", "{got:.1f}")],
    "whole points follow": [("{name}", "{bit}"), ("{full}", "{got}")],
    "word follows": [("{name}", "{said}"), ("Score", "{right}")],
    "blank follows": [("{name}", "{said}"), ("", "{right}")],
    "question follows": [("{name}", "{said}"), ("Correct?", "{right}")],
    "Spanish": [("{name}", "{said}"), ("Puntos: {name}", "{right}")],
}


@pytest.mark.parametrize("kind", NUMBERED)
def test_numbered_headings(kind, quiz, write, same):
    assert same(write(export(quiz, *NUMBERED[kind])))[0].examinees.tolist() == quiz.ids


@pytest.mark.parametrize("names", [None, STEMS])
@pytest.mark.parametrize("kind", PAIRED)
def test_scores_are_taken_and_not_answers(kind, names, quiz, write, same):
    path = write(export(quiz, *PAIRED[kind], names=names))
    qmatrix = quiz.qmatrix.set_axis(names or quiz.items)
    for source in (path, pd.read_csv(path)):
        assert "item" in same(source, qmatrix)[0].notes[0]
        same(source, quiz.marks)
        np.testing.assert_array_equal(read_responses(source).values, quiz.values)


def test_scores_under_an_unknown_word(quiz, write, same):
    same(write(export(quiz, ("{name}", "{said}"), ("{name} [Pisteet]", "{got} / {full}"))))
    pair = ("{name}", "{said}"), ("Pisteet - {name}", "{right}")
    same(write(export(quiz, *pair, before={"id": quiz.ids, "Yhteensä": quiz.values.sum(1)})))
    with pytest.raises(CdarelError, match="could be column 'item1' or 'Pisteet - item1'"):
        same(write(export(quiz, *pair)))


def test_answers_are_not_items_without_a_qmatrix(quiz, write):
    for answer, score in [("Response {n}", "Q. {n} /1.00"), ("Q{n}_resp", "Q{n}")]:
        path = write(export(quiz, (answer, "{said}"), (score, "{right}")))
        np.testing.assert_array_equal(read_responses(path).values, quiz.values)
    with pytest.raises(CdarelError, match="List the columns of scores"):
        read_responses(write(export(quiz, ("Q{n}", "{said}"), ("Q{n}_s", "{right}"))))


def test_a_key_takes_the_answers(quiz, write, same):
    path = write(export(quiz, ("Points{n}", "{bit}"), ("Stu{n}", "{letter}"), ("Key{n}", "B")))
    same(path, key=["A"] * 6)


@pytest.mark.parametrize(
    "other",
    ["{name}_time", "{name}_post", "Q{n}", "Q{n} score", "{name} max points", "{name}0", "pre{n}"],
)
def test_plain_items_are_not_displaced(other, quiz, write, same):
    same(write(export(quiz, ("{name}", "{right}"), (other, "{bit}"))))
    same(write(export(quiz, ("{name}", "{right}"), ("{name} points", "{full}"))))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ([("{name} pre", "{right}"), ("{name} post", "{bit}")], "could be column"),
        ([("B{n}", "{right}")], "no column for item"),
        ([("{name}_time", "{right}")], "no column for item"),
    ],
)
def test_doubtful_headings_are_refused(columns, message, quiz, write, same):
    with pytest.raises(CdarelError, match=message):
        same(write(export(quiz, *columns)))


@pytest.mark.parametrize("stand_in", ["Q3", "item3 retest", "3", "item3_time"])
def test_an_absent_item_has_no_stand_in(stand_in, quiz, same):
    with pytest.raises(CdarelError, match="no column for item item3"):
        same(quiz.responses.rename(columns={"item3": stand_in}))


def test_items_numbered_with_decimals(write):
    items = [f"1.{n}" for n in range(1, 13)]
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (20, 12)), columns=items)
    qmatrix = write(pd.DataFrame({"item": items, "A": 1}).to_csv(index=False), "q.csv")
    long = frame.reset_index(names="id").melt("id", var_name="item")
    for text in (frame.to_csv(index=False), frame.to_csv(), long.to_csv(index=False)):
        for read in (read_test(write(text), qmatrix)[0], read_responses(write(text))):
            assert read.items == tuple(items)
            np.testing.assert_array_equal(read.values, frame)


def test_points_that_the_file_shows(quiz, write, same):
    frame = quiz.responses * list(POINTS)
    row = "Points possible," + ",".join(map(str, POINTS)) + "\n"
    header, body = frame.to_csv().split("\n", 1)
    for text in (f"{header}\n{row}{body}", f"{row}{header}\n{body}", f"{header}\n{body}{row}"):
        same(write(text))
    same(frame, quiz.qmatrix.assign(points=POINTS))
    same(frame.assign(total=frame.sum(axis=1)))
    long = frame.reset_index().melt("id", var_name="item", value_name="score")
    same(long.assign(max_score=np.repeat(POINTS, 30)))
    nines = quiz.responses.assign(item2=quiz.responses["item2"] * 9)
    same(nines.rename(columns={"item2": "item2 (9 pts)"}), missing=9)
    with pytest.raises(CdarelError, match=r"found 9.*full points.*missing=9"):
        same(nines.assign(total=nines.sum(axis=1)))


@pytest.mark.parametrize("scores", [[0, 2], [0, 1, 2], [0, 0.5, 1], [0, 7], [7, 0, 1, 2, 8]])
def test_scores_are_never_offered_as_missing(scores, quiz, same):
    with pytest.raises(CdarelError, match="graded=True") as raised:
        same(quiz.responses.assign(item2=np.resize(scores, 30)))
    assert "missing" not in str(raised.value)


def test_partial_credit_under_a_heading_with_points(quiz, write):
    frame = quiz.responses.assign(item2=[0, 1, 9] * 10).rename(columns={"item2": "item2 /9.00"})
    with pytest.raises(CdarelError, match=r"found 1, expected 0 or 9.*graded"):
        read_test(frame, quiz.qmatrix)
    assert read_test(frame, quiz.qmatrix, graded=True)[1].scores[1] == (0, 1, 9)


def test_excluding_an_item_of_the_qmatrix(quiz, write):
    long = quiz.responses.reset_index().melt("id", var_name="item")
    decorated = export(quiz, *NUMBERED["slash"])
    for source, name in [
        (quiz.responses, "Item 4"),
        (quiz.responses.drop(columns="item4"), "item4"),
        (long, "item4"),
        (write(decorated), "item4"),
        (write(decorated), "Q. 4 /0.50"),
    ]:
        read, q = read_test(source, quiz.qmatrix, exclude=name)
        np.testing.assert_array_equal(read.values, np.delete(quiz.values, 3, axis=1))
        np.testing.assert_array_equal(q.values, np.delete(quiz.marks, 3, axis=0))
    assert "item4" not in read_test(quiz.responses, quiz.marks, exclude="item4")[1].items
    with pytest.raises(CdarelError, match="only the excluded items need attribute add"):
        read_test(quiz.responses, quiz.qmatrix, exclude=["item1", "item4", "item6"])


def test_a_few_items_numbered_like_sections(quiz, write):
    items = ["1.1", "1.2", "1.3", "1.10", "2.1", "2.10"]
    read = read_responses(write(quiz.responses.set_axis(items, axis=1).to_csv()))
    assert read.items == tuple(items)

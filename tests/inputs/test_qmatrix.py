"""Q-matrices as people write them."""

import numpy as np
import pandas as pd
import pytest

from cdarel.inputs import read_qmatrix, read_test
from cdarel.support.errors import CdarelError

KINDS = {
    "clean": lambda q: q.to_csv(),
    "transposed": lambda q: q.T.to_csv(),
    "blank for zero": lambda q: q.where(q == 1).to_csv(),
    "crosses": lambda q: q.map(lambda mark: "X" * mark).to_csv(),
    "sum column": lambda q: q.assign(needs=q.sum(axis=1)).to_csv(),
    "sums both ways": lambda q: q.assign(Total=q.sum(axis=1)).to_csv() + "Total,3,3,3,9\n",
    "descriptions": lambda q: q.assign(
        text="Take 7 from 12, then add 3", key="B", points=1
    ).to_csv(),
    "running numbers": lambda q: q.reset_index().set_axis(range(1, 7)).to_csv(),
    "title and remark": lambda q: f"Skills,,,\n\n{q.to_csv()}\nChecked in May,,,\n",
    "R write.table": lambda q: q.to_csv(sep=" ", index_label=False),
}


@pytest.mark.parametrize("kind", KINDS)
def test_files(kind, quiz, write, same):
    path = write(KINDS[kind](quiz.qmatrix), "q.csv")
    for q in (same(qmatrix=path)[1], read_qmatrix(path)):
        assert (q.items, q.attributes) == (quiz.items, ("add", "borrow", "place value"))
        np.testing.assert_array_equal(q.values, quiz.marks)


def test_without_item_names(quiz, write, same):
    responses = quiz.responses.rename(columns=lambda name: name.replace("item", "T0"))
    counted = quiz.qmatrix.set_axis(range(1, 7))
    for source in (
        quiz.marks,
        quiz.marks.T,
        quiz.marks.tolist(),
        quiz.qmatrix.reset_index(drop=True),
        counted,
        write(counted.to_csv(), "r.csv"),
        write(quiz.qmatrix.to_csv(index=False), "header.csv"),
        write(quiz.qmatrix.to_csv(index=False, header=False, sep=" "), "bare.txt"),
    ):
        assert same(responses, source)[1].items == tuple(responses.columns)


@pytest.mark.parametrize("names", ["ABCDEF", "123456"])
def test_attributes_named_like_items(names, quiz, write, same):
    responses = quiz.responses.set_axis(list(names), axis=1)
    long = responses.reset_index().melt("id", var_name="item")
    qmatrix = quiz.qmatrix.set_axis(list(names)).set_axis(list(names[:3]), axis=1)
    same(responses, write(qmatrix.to_csv(index=False)))
    for source in (responses, long):
        same(source, qmatrix)
        same(source, qmatrix.T)


def test_default_names(quiz):
    q = read_qmatrix(quiz.marks)
    assert (q.items, q.attributes) == (quiz.items, ("A1", "A2", "A3"))
    assert read_qmatrix(q) is q


def test_its_order_and_spelling_win(quiz):
    read, _ = read_test(quiz.responses.rename(columns=str.upper), quiz.qmatrix[::-1].reset_index())
    assert read.items == quiz.items[::-1]
    np.testing.assert_array_equal(read.values, quiz.values[:, ::-1])


def test_attributes_and_items_may_be_called_sum_or_mean(quiz):
    frame = quiz.qmatrix.rename(columns={"add": "sum"}, index={"item6": "mean"})
    np.testing.assert_array_equal(read_qmatrix(frame).values, quiz.marks)


def test_total_of_ones_is_not_an_attribute(quiz):
    simple = quiz.qmatrix[:3].assign(total=1)
    assert read_test(quiz.responses, simple)[1].attributes == tuple(quiz.qmatrix.columns)


def test_one_attribute(quiz, write):
    assert read_qmatrix(write("item,all\na,1\nb,1\n")).values.tolist() == [[1], [1]]
    assert read_test(quiz.values, np.ones((6, 1)))[1].attributes == ("A1",)


REFUSED = {
    "no attribute is marked for item item2": lambda q: q.mul([1, 0, 1, 1, 1, 1], axis=0),
    "no item needs attribute guess": lambda q: q.assign(guess=0),
    "item item1 appears twice": lambda q: q.rename(index={"item2": "item1"}),
    "attribute add appears twice": lambda q: q.rename(columns={"borrow": "add"}),
    "row item4, column add: found 2": lambda q: q.assign(add=[1, 0, 0, 2, 0, 1]),
    "column add: found an empty cell": lambda q: q.assign(add=[1, 0, 0, None, 0, 1]),
    "no columns of 0 and 1": lambda q: q.map(lambda mark: "needed"),
    "a column headed skills": lambda q: q.map(["nej", "ja"].__getitem__).set_axis(
        ["skill1", "skill2", "skill3"], axis=1
    ),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message, quiz):
    with pytest.raises(CdarelError, match=message):
        read_test(quiz.responses, REFUSED[message](quiz.qmatrix))


def needs(q):
    return {item: list(q.columns[row == 1]) for item, row in q.iterrows()}


def lists(q, join, header="item,skills\n"):
    return header + "".join(f"{item},{join(skills)}\n" for item, skills in needs(q).items())


def pairs(q):
    melted = q.reset_index().melt("item", var_name="skill")
    return melted.sort_values("item", kind="stable")


LISTS = {
    "semicolons": lambda q: lists(q, ";".join),
    "tildes": lambda q: lists(q, "~~".join),
    "plus": lambda q: lists(q, " + ".join),
    "commas": lambda q: lists(q, lambda skills: '"' + ", ".join(skills) + '"'),
    "unquoted commas": lambda q: lists(q, ",".join),
    "brackets": lambda q: lists(q, lambda skills: f'"{skills}"'),
    "commas among semicolons": lambda q: lists(q, "|".join).replace(",", ";").replace("|", ","),
    "other headings": lambda q: lists(q, "|".join, "Tehtävä,Taito\n"),
    "no headings": lambda q: lists(q, "|".join, ""),
    "beside other columns": lambda q: lists(
        q, lambda skills: f"Add 2 and 3,{';'.join(skills)},1", "item,text,KC (Default),weight\n"
    ),
    "several columns": lambda q: lists(
        q, lambda skills: ",".join([*skills, ""][:2]), "item,Skill 1,Skill 2\n"
    ),
    "ranked columns": lambda q: lists(
        q, lambda skills: ",".join([*skills, "-"][:2]), "item,Primary skill,Secondary skill\n"
    ),
    "pairs": lambda q: pairs(q).query("value == 1").drop(columns="value").to_csv(index=False),
    "melted": lambda q: pairs(q).to_csv(index=False),
    "items by skill": lambda q: lists(q.T, ";".join, "skill,items\n"),
}


@pytest.mark.parametrize("kind", LISTS)
def test_lists_of_skills(kind, quiz, write):
    path = write(LISTS[kind](quiz.qmatrix), "q.csv")
    for q in (read_qmatrix(path), read_test(quiz.responses, path)[1]):
        found = pd.DataFrame(q.values, q.items, q.attributes)
        assert needs(found[quiz.qmatrix.columns]) == needs(quiz.qmatrix)
        assert len(q.attributes) == 3


def test_lists_in_python(quiz, same):
    named = needs(quiz.qmatrix)
    coded = needs(quiz.qmatrix.set_axis([1, 2, 3], axis=1))
    for source in (
        named,
        pd.Series(named),
        pd.Series(coded).to_frame("skills"),
        pd.DataFrame([[*own, None][:2] for own in coded.values()], coded, ["skill1", "skill2"]),
        quiz.qmatrix.to_dict(),
    ):
        same(qmatrix=source)


def test_a_comma_inside_a_skill(write):
    text = 'item,skill\na,"Ratios, rates"\nb,Area and volume\nc,"Ratios, rates"\nd,Area\n'
    assert read_qmatrix(write(text)).attributes == ("Ratios, rates", "Area and volume", "Area")


def test_a_matrix_beside_a_column_of_topics(quiz, same):
    same(qmatrix=quiz.qmatrix.assign(skill=["sums", "sums", "tens", "tens", "tens", "tens"]))


def test_inside_the_log(quiz, write, same):
    long = quiz.responses.reset_index().melt("id", var_name="item", value_name="correct")
    each_skill = long.merge(pairs(quiz.qmatrix).query("value == 1")[["item", "skill"]])
    for log in (
        long.join(quiz.qmatrix, on="item").assign(female=[0, 1] * 90, original=1),
        long.assign(skill_name=long["item"].map(needs(quiz.qmatrix)).str.join("~~")),
        each_skill,
    ):
        path = write(log.to_csv(index=False))
        same(path, path)
        np.testing.assert_array_equal(read_test(log)[1].values, quiz.marks)
    with pytest.raises(CdarelError, match="Give a Q-matrix"):
        read_test(long)

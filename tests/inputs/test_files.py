"""Response files as people save them."""

import csv
import subprocess
import sys
from argparse import ArgumentParser

import numpy as np
import pandas as pd
import pytest

from cdarel.cli.arguments.reading import add_reading_arguments, reading_options
from cdarel.inputs import MISSING, read_responses, read_test
from cdarel.support.errors import CdarelError


def lines(frame, **options):
    return frame.to_csv(lineterminator="\n", **options)


def under_header(text, row):
    return text.replace("\n", f"\n{row}\n", 1)


WITH_IDS = {
    "clean": lines,
    "semicolons, BOM, CRLF": lambda f: "\ufeff" + lines(f, sep=";").replace("\n", "¶"),
    "old Mac line ends": lambda f: lines(f).replace("\n", "\r"),
    "old Mac title": lambda f: f"Title,,,,,,\n\n{lines(f)}".replace("\n", "\r"),
    "tabs": lambda f: lines(f, sep="\t"),
    "bars": lambda f: lines(f, sep="|"),
    "quoted": lambda f: lines(f, quoting=csv.QUOTE_ALL),
    "padded": lambda f: lines(f).replace(",", " , "),
    "decimal comma": lambda f: lines(f * 1.0, sep=";", decimal=",", float_format="%.2f"),
    "true and false": lambda f: lines(f == 1).upper(),
    "title": lambda f: f"Grade 3,,,,,,\nForm,1,,,,,\n,,,,,,\n{lines(f)},,,,,,\n",
    "separator line": lambda f: "sep=;\n" + lines(f, sep=";"),
    "trailing separator": lambda f: lines(f).replace("\n", ",\n"),
    "trailing separator in data": lambda f: lines(f).replace("\n", ",\n").replace(",\n", "\n", 1),
    "empty row": lambda f: lines(f).replace("\n0007", "\n\n0007"),
    "R row names": lambda f: lines(f, index_label=""),
    "R write.table": lambda f: lines(f, sep=" ", index_label=False),
    "reversed upper case": lambda f: lines(f.reset_index().iloc[:, ::-1], index=False).upper(),
    "names as words": lambda f: lines(f).replace("item", "Item "),
    "no header": lambda f: lines(f, header=False),
    "packed": lambda f: "".join(f"{i} {''.join(map(str, r))}\n" for i, r in f.iterrows()),
    "totals": lambda f: lines(f) + "Total,15,14,13,12,11,10\nClass average,.5,.5,.4,.4,.4,.3\n",
    "per cent": lambda f: lines(f) + "% correct,50%,47%,43%,40%,37%,33%\n",
    "points row": lambda f: under_header(lines(f), "Max points,1,1,1,1,1,1"),
    "key above scores": lambda f: under_header(lines(f), "Key,A,B,C,D,A,B"),
    "remarks": lambda f: (
        lines(f) + "Sum,15,14,13,12,11,10\n,,,,,,\nMs Lee,,,,,,\nNote: 1 = right\n"
    ),
}


@pytest.mark.parametrize("kind", WITH_IDS)
def test_text_files_keep_answers_and_ids(kind, quiz, write, same):
    path = write(WITH_IDS[kind](quiz.responses))
    assert same(path)[0].examinees.tolist() == quiz.ids
    assert read_responses(path).values.shape == quiz.values.shape


@pytest.mark.parametrize("separator", ["", "  ", ",", "\t"])
def test_first_row_of_a_bare_file_is_data(separator, quiz, write, same):
    read, _ = same(write("".join(f" {separator.join(map(str, row))}\n" for row in quiz.values)))
    assert read.examinees.tolist() == list(range(1, 31))


@pytest.mark.parametrize("names", [range(1, 7), [6, 1, 4, 3, 2, 5], [1.1, 1.2, 2.1, 2.2, 11, 21]])
def test_numeric_item_names(names, quiz, write, same):
    names = [str(name) for name in names]
    responses = write(lines(quiz.responses.set_axis(names, axis=1).iloc[:, ::-1], index=False))
    qmatrix = write(lines(quiz.qmatrix.set_axis(names)), "q.csv")
    assert same(responses, qmatrix)[1].items == tuple(names)


@pytest.mark.parametrize(("encoding", "given"), [("utf-16", None), ("utf-8", None), ("gbk", "gbk")])
def test_encodings(encoding, given, quiz, write, same):
    responses = write(lines(quiz.responses).replace("item", "题"), encoding=encoding)
    qmatrix = write(lines(quiz.qmatrix).replace("\nitem", "\n题"), "q.csv", encoding)
    assert same(responses, qmatrix, encoding=given)[0].items[0] == "题1"


def test_a_file_of_hundreds_of_items(write):
    values = np.random.default_rng(0).integers(-1, 2, (12, 300))
    frame = pd.DataFrame(values).add_prefix("item").astype("Int8").mask(values == MISSING)
    np.testing.assert_array_equal(read_responses(write(lines(frame))).values, values)


def test_other_columns_are_kept_aside(quiz, write, same):
    frame = quiz.responses.assign(room=["3a", "3b"] * 15, total=quiz.values.sum(1), w=0.5)
    frame.insert(0, "female", [0, 1] * 15)
    read, _ = same(write(lines(frame, sep=";", decimal=",")), weights="W")
    assert read.weights.tolist() == [0.5] * 30
    assert read.labels("room", "group").tolist() == ["3a", "3b"] * 15
    assert read.describe() == [
        "Read 30 examinees and 6 items, with sampling weights.",
        "No answer is missing.",
        "Columns not read as items: female, room and total.",
    ]


def test_binary_first_column_is_an_item_not_an_id(quiz, write, same):
    same(write(lines(quiz.responses, index=False)), quiz.marks)


def test_people_named_like_summaries_or_gaps_are_kept(quiz, write, same):
    ids = ["Max", "NA", *quiz.ids[2:-1], "Sum"]
    assert same(write(lines(quiz.responses.set_axis(ids))))[0].examinees.tolist() == ids


def test_absent_examinee_in_the_last_row_is_kept(quiz, write):
    read, _ = read_test(write(lines(quiz.responses) + "0031,,,,,,\n"), quiz.qmatrix)
    assert read.values[-1].tolist() == [MISSING] * 6


@pytest.mark.parametrize("mark", ["", ".", "NA", "n/a", "9", "-"])
def test_missing_marks(mark, quiz, write):
    frame = quiz.responses.astype(object)
    frame.iloc[2, 5] = mark
    path = write(lines(frame))
    if mark in ("9", "-"):
        with pytest.raises(
            CdarelError, match=f"row 4, column item6: found {mark}.*--missing {mark}"
        ):
            read_test(path, quiz.qmatrix)
    read, _ = read_test(path, quiz.qmatrix, missing=[9, "-"])
    assert np.argwhere(read.values == MISSING).tolist() == [[2, 5]]


REFUSED = {
    "duplicate id 0001, first seen in row 2": lambda f: lines(f).replace("0009", "0001"),
    "row 10, column id: no id": lambda f: lines(f).replace("0009", ""),
    "item4 appears 2 times": lambda f: lines(f).replace("item5", "item4"),
    "no column for item item3": lambda f: lines(f.drop(columns="item3")),
    "values are 1 and 2, not 0 and 1.*--correct 2": lambda f: lines(f + 1),
    "--omitted wrong": lambda f: lines(f.where(f == 1)),
    "row 32: this row has more or fewer": lambda f: lines(f) + "0031,1,0,1,1,0\n",
    "row 2: this row has more or fewer": lambda f: under_header(lines(f), "0,1,0,1,1,0,1,1"),
    "row 31: this row has more or fewer": lambda f: lines(f, sep=" ")[:-3],
    "unclosed quote": lambda f: lines(f).replace("0009", '"0009'),
    "found 5 answers": lambda f: "010101\n" * 70 + "01010\n",
    "key of a true/false test": lambda f: under_header(lines(f), "Key,1,0,1,1,0,0"),
    "a row for each item": lambda f: lines(f.T),
    "no rows of data": lambda f: lines(f[:0]),
    "is empty": lambda f: "",
    "is empty, or": lambda f: "\n \n",
    "not a text file": lambda f: "%PDF-1.4\n" + "\0\0\0\1\2\3\xff" * 40,
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_cause(message, quiz, write):
    with pytest.raises(CdarelError, match=message):
        read_test(write(REFUSED[message](quiz.responses)), quiz.qmatrix)


def test_unreadable_paths(quiz, write, tmp_path):
    for path, options, message in [
        (tmp_path, {}, "is a folder"),
        (tmp_path / "absent.csv", {}, "no such file"),
        (write("text", "a.xlsx"), {}, "as a workbook"),
        (write("text", "a.sav"), {}, "SPSS"),
        (write("é,1\n", "b.csv", "cp1252"), {"encoding": "ascii"}, "cannot be read as"),
        (write("é", "a.csv"), {"encoding": "klingon"}, "unknown encoding"),
        (write("é", "a.csv"), {"sheet": 2}, "not a workbook"),
    ]:
        with pytest.raises(CdarelError, match=message):
            read_test(path, quiz.qmatrix, **options)


def test_swapped_files(quiz, write):
    with pytest.raises(CdarelError, match="responses first"):
        read_test(write(lines(quiz.qmatrix), "q.csv"), write(lines(quiz.responses)))


def test_shuffled_names_are_not_matched_by_position(quiz, write):
    with pytest.raises(CdarelError, match="out of order"):
        read_test(write(lines(quiz.responses.iloc[:, ::-1])), quiz.marks)


def test_command_options_reach_the_reader(quiz, write, same):
    parser = ArgumentParser()
    add_reading_arguments(parser)
    args = parser.parse_args(["--correct", "2", "--missing", "-9", "--missing", "8", "--id", "id"])
    same(write(lines(quiz.responses + 1)), **reading_options(args))


def test_optional_readers_are_imported_only_when_needed():
    code = (
        "import sys, cdarel.cli.arguments.reading; assert 'numpy' not in sys.modules;"
        "import cdarel.inputs;"
        "assert not {'chardet', 'rdata', 'python_calamine', 'pyreadstat'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

"""Rows that are not examinees: totals, full points, subtotals between classes, headings."""

import numpy as np
import pandas as pd
import pytest

from cdarel.inputs import MISSING, read_test
from cdarel.inputs.margins.subtotals import statistics
from cdarel.support.errors import CdarelError

NAMES = [f"{first} {last}" for last in ("Fox", "Lee", "Ng") for first in "ABCDEFGHIJ"]
STEMS = [f"Is the {word} correct" for word in ("sum", "time", "area", "max", "key", "score")]
FIGURES = {
    "sums": lambda group: [group.sum()],
    "means": lambda group: [group.mean().round(2)],
    "block": lambda group: [group.sum(), group.mean().round(3), group.std().round(2)],
    "per cent": lambda group: [(100 * group.mean() / group.max()).round()],
    "header": lambda group: [group.columns.to_series()],
}


@pytest.fixture(params=[{}, {"graded": True}, {"pass_mark": 2}], ids=str)
def marked(request, quiz):
    """Scores, the options that read them, and the right result."""
    scores = quiz.responses + quiz.responses[::-1].to_numpy() * bool(request.param)
    right = scores >= 2 if "pass_mark" in request.param else scores
    return scores, request.param, right.to_numpy(int)


@pytest.mark.parametrize("kind", FIGURES)
@pytest.mark.parametrize("side", [1, -1], ids=["below", "above"])
def test_rows_between_classes(kind, side, marked, quiz, write):
    scores, options, right = marked
    parts = []
    for group in (scores[:8], scores[8:19], scores[19:]):
        figures = pd.DataFrame(FIGURES[kind](group))
        parts += [group, figures.set_axis(["Klasse"] * len(figures))][::side]
    read, _ = read_test(write(pd.concat(parts).to_csv()), quiz.qmatrix, **options)
    np.testing.assert_array_equal(read.values, right)
    assert read.notes[0].startswith("Left out rows")


@pytest.mark.parametrize("side", [1, -1], ids=["top", "bottom"])
def test_max_with_full_marks_is_a_pupil_only_if_written_as_the_others(side, marked, quiz, write):
    scores, options, right = marked
    first_names = [f"Al{letter}" for letter in "abcdefghijklmnopqrstuvwxyzäöüé"]

    def read(names, **more):
        rows = [scores.max().to_frame("Max").T, scores.set_axis(names)][::side]
        frame = pd.concat(rows).rename_axis("name").assign(**more)
        return read_test(write(frame.to_csv()), quiz.qmatrix, **options)[0]

    for names in (quiz.ids, NAMES):
        np.testing.assert_array_equal(read(names).values, right)
    np.testing.assert_array_equal(read(first_names, room=["", *"ab" * 15][::side]).values, right)
    assert len(read(first_names, room="7a").values) == 31
    with pytest.raises(CdarelError, match="may be a pupil or the full points"):
        read(first_names)


@pytest.mark.parametrize("label", ["Max. Punkte", "Barème", "Perfect score", ""])
def test_full_points_are_no_examinee(label, marked, quiz, write):
    scores, options, right = marked
    full = scores.max().to_frame(label).T
    read, _ = read_test(write(pd.concat([full, scores]).to_csv()), quiz.qmatrix, **options)
    np.testing.assert_array_equal(read.values, right)


def test_labelled_rows_between_small_groups(marked, quiz, write):
    scores, options, right = marked
    rows = scores[:3].agg(["sum", "max"]).set_axis(["Subtotal 7a", "Class maximum"])
    path = write(pd.concat([scores[:3], rows, scores[3:]]).to_csv())
    np.testing.assert_array_equal(read_test(path, quiz.qmatrix, **options)[0].values, right)


def test_a_total_is_not_the_full_points(quiz, write):
    text = (2 * quiz.responses).to_csv() + "Points," + ",".join(map(str, 2 * quiz.values.sum(0)))
    read, _ = read_test(write(text), quiz.qmatrix, pass_mark="50%")
    np.testing.assert_array_equal(read.values, quiz.values)


def test_item_statistics_that_are_no_scores(marked, quiz, write):
    scores, options, right = marked
    text = scores.to_csv() + "Trennschärfe,.31,.42,.18,.55,.27,.36\n"
    np.testing.assert_array_equal(read_test(write(text), quiz.qmatrix, **options)[0].values, right)
    with pytest.raises(CdarelError, match=r"not an examinee, delete it\.$"):
        read_test(write(scores.to_csv() + "Seconds,99,31,45,62,28,77\n"), quiz.qmatrix, **options)


@pytest.mark.parametrize(("top", "unit"), [(2, 1), (2, 0.5), (5, 1), (4, 0.25), (10, 0.1)])
def test_no_examinee_is_taken_for_a_subtotal(top, unit):
    rng = np.random.default_rng(top)
    for size in [8, 12, 25] * 20:
        chances = 1 / (1 + np.exp(rng.normal(0, 2, (size, 1)) + rng.normal(size=6)))
        scores = rng.binomial(top, chances) * float(unit)
        assert not statistics(scores[scores.sum(1).argsort()]).any()


def test_pupils_beside_words_for_summaries_stay(quiz, write):
    scores = pd.DataFrame(np.eye(8, 6, dtype=int), columns=quiz.items)
    scores.iloc[0], scores.iloc[1:3, 0], scores.iloc[7] = [1, 2, 2, 2, 2, 2], [2, 1], 0
    for people in (
        {"name": ["Max", *NAMES[:6], "Al"]},
        {"level": ["low", "high"] * 3 + ["low", "average"]},
        {"group": ["low", "high"] * 3 + ["low", "average"], "student": NAMES[:8]},
    ):
        path = write(pd.DataFrame(people).join(scores).to_csv(index=False))
        np.testing.assert_array_equal(read_test(path, quiz.qmatrix, graded=True)[0].values, scores)


def test_a_first_pupil_with_spoilt_answers_is_no_heading(quiz, write):
    frame = quiz.responses.map("BA".__getitem__)
    frame.iloc[0] = ["E", "AB", "*", "E", "?", "BC"]
    read, _ = read_test(write(frame.to_csv()), quiz.qmatrix, key=["A"] * 6)
    assert read.values.tolist() == [[0] * 6, *quiz.values[1:].tolist()]


@pytest.mark.parametrize("label", ["SD", "Max", "N", "avg", "Total", "Mean", "Median", "Points"])
@pytest.mark.parametrize("row", [0, 29])
def test_an_examinee_is_not_a_summary(label, row, quiz, write, same):
    frame = quiz.responses.rename(index={quiz.ids[row]: label})
    for source in (frame, frame.reset_index(), write(frame.to_csv())):
        assert same(source)[0].examinees[row] == label
    graded = frame * 2.0
    graded.iloc[row] = [2, 1, 0.5, 2, 0, 1]
    assert len(read_test(graded, quiz.qmatrix, graded=True)[0].values) == 30


@pytest.mark.parametrize("labels", [["Sum", "Mean", "SD"], ["Somme", "Moyenne", "Écart"], [""] * 3])
@pytest.mark.parametrize("graded", [False, True])
def test_summaries_are_known_by_their_values(labels, graded, quiz, write):
    frame = quiz.responses * (1 + 11 * graded)
    figures = frame.agg(["sum", "mean", "std"]).round(2).set_axis(labels)
    for parts in ([frame, figures], [figures, frame]):
        read, _ = read_test(write(pd.concat(parts).to_csv()), quiz.qmatrix, graded=graded)
        np.testing.assert_array_equal(read.values, quiz.values)
        assert "as a summary" in read.notes[0]


def test_means_with_their_counts(quiz, write, same):
    means = ",".join(f"{mean:.2f} (30)" for mean in quiz.values.mean(0))
    same(write(quiz.responses.to_csv() + f"Keskiarvo,{means}\n"))


def test_a_block_of_descriptives(quiz, same):
    same(pd.concat([quiz.responses, quiz.responses.agg(["min", "max", "median", "mean"])]))


@pytest.mark.parametrize("answers", [("1", "2"), ("A", "B"), ("the moon", "the sun")])
@pytest.mark.parametrize(
    "rows",
    [
        ["ID," + ",".join(STEMS), '{"a": "id"},' + ",".join(f"{{q{n}}}" for n in range(6))],
        [",Response,Response,Response,Response,Response,Response"],
        ["Skill,adding,adding,borrowing,place,place,adding"],
    ],
)
def test_further_headings(answers, rows, quiz, write, same):
    header, body = quiz.responses.map(answers.__getitem__).to_csv().split("\n", 1)
    read, _ = same(write("\n".join([header, *rows, body])), key=[answers[1]] * 6)
    assert "further heading" in read.notes[0]
    header, body = quiz.responses.to_csv().split("\n", 1)
    same(write("\n".join([header, *rows, body])))


def test_counts_under_raw_answers(quiz, write, same):
    counts = ",".join(map(str, quiz.values.sum(0)))
    for options in ("BA", "21"):
        text = quiz.responses.map(options.__getitem__).to_csv() + f"Oikein,{counts}\n"
        same(write(text), key=[options[1]] * 6)


def test_an_absent_pupil_at_the_top_is_no_heading(quiz, write):
    frame = quiz.responses.map("BA".__getitem__)
    frame.iloc[0] = "absent"
    with pytest.raises(CdarelError, match="absent under every item"):
        read_test(write(frame.to_csv()), quiz.qmatrix, key=["A"] * 6)
    read, _ = read_test(write(frame.to_csv()), quiz.qmatrix, key=["A"] * 6, missing="absent")
    assert read.values[0].tolist() == [MISSING] * 6

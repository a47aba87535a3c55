"""Teachers' own lists: subtotals between classes, twins and namesakes."""

import numpy as np
import pandas as pd
import pytest

from cdarel.inputs import read_responses, read_test
from cdarel.inputs.subtotals import statistics
from cdarel.support.errors import CdarelError

NAMES = [f"{first} {last}" for last in ("Fox", "Lee", "Ng") for first in "ABCDEFGHIJ"]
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


def test_a_few_items_numbered_like_sections(quiz, write):
    items = ["1.1", "1.2", "1.3", "1.10", "2.1", "2.10"]
    read = read_responses(write(quiz.responses.set_axis(items, axis=1).to_csv()))
    assert read.items == tuple(items)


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

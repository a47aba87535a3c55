import re

import numpy as np
import pandas as pd
import pytest
from obvious import random_test
from report.awkward import graded_fit_with_levels, text_of

import cdarel
from cdarel import CdarelError
from cdarel.report.standing import standings
from cdarel.report.tables import examinee_table
from cdarel.support.spreadsheet import csv_text

NAMES = ["../../escape", "<script>alert(1)</script>", "C:\\con", "王小明", "=1+1", "Twin", "Twin"]


def page(folder, name):
    return text_of((folder / name).read_text(encoding="utf-8"))


def test_each_pupil_gets_a_page_that_shows_nobody_else(tmp_path, ecpe_fit):
    answers = cdarel.datasets.ecpe().responses.iloc[7:14].set_axis(NAMES)
    cohort, folder = ecpe_fit.classify(answers), tmp_path / "a" / "b"
    overview = cdarel.write_feedback(cohort, folder)
    written = {path.relative_to(folder).as_posix() for path in tmp_path.rglob("*.*")}
    assert written == {
        "class.html",
        "all_pupils.html",
        *(f"pupils/000{n}.html" for n in range(1, 8)),
    }
    assert all(name in page(folder, overview.name) for name in NAMES)
    assert not any("<script" in path.read_text("utf-8") for path in folder.rglob("*.html"))
    for row, name in enumerate(NAMES):
        text = page(folder, f"pupils/000{row + 1}.html")
        assert {other for other in NAMES if other in text} == {name}
        own = answers.iloc[row][ecpe_fit.qmatrix["cohesive"] > 0]
        p = cohort.mastery["cohesive"].iloc[row]
        word = "mastered" if p >= 0.8 else "not yet" if p <= 0.2 else "uncertain"
        again = f" Look again at: {', '.join(own.index[own == 0])}." * bool((own == 0).any())
        assert f"cohesive {word} {own.sum()} of 6 right.{again}" in text


def test_a_probability_of_one_half_is_uncertain_and_no_figure_has_an_exponent(fraction_fit):
    table = examinee_table(fraction_fit.classification, "map", 0.5)
    halves = np.isclose(table["probability_A5"], 0.5)
    assert halves.any() and set(table["feedback_A5"][halves]) == {"uncertain"}
    sure = cdarel.fit(*random_test(300, 40, 1)[:2]).classification
    assert sure.mastery.min(axis=None) < 1e-9
    assert "e-" not in csv_text(examinee_table(sure, "map", 0.5))


def test_no_word_contradicts_the_diagnosis(ecpe_fit):
    table = examinee_table(ecpe_fit.classification, "eap", 0.95)
    doubted = table["probability_lexical"].between(0.8, 0.95)
    assert doubted.any() and set(table["feedback_lexical"][doubted]) == {"uncertain"}


def test_maximum_likelihood_on_one_class_does_not_make_the_pages_sure(tmp_path):
    wrong = {"pages": [], "table": []}
    for seed in range(4):
        answers, q, truth = random_test(25, 20, 4, seed, quality=(0.15, 0.3))
        fit = cdarel.fit(answers, q, starts=1)
        overview = cdarel.write_feedback(fit, tmp_path / str(seed)).read_text("utf-8")
        words = {
            "pages": re.findall('<span class="grade [^"]*">([^<]*)', overview),
            "table": examinee_table(fit.classification, "map", 0.5).filter(like="feedback"),
        }
        for source, own in words.items():
            own = np.reshape(own, truth.shape)
            wrong[source] += list(((own == "mastered") != truth)[own != "uncertain"])
    assert len(wrong["pages"]) > 150
    assert np.mean(wrong["pages"]) < min(0.15, np.mean(wrong["table"]) - 0.05)


def test_a_skill_without_answers_is_not_judged(tmp_path, ecpe_fit):
    answers = cdarel.datasets.ecpe().responses.head(2).astype(float)
    answers.iloc[0, (ecpe_fit.qmatrix["cohesive"] > 0).to_numpy()] = answers.iloc[1] = np.nan
    cdarel.write_feedback(ecpe_fit.classify(answers), tmp_path)
    assert "cohesive not tested" in page(tmp_path, "pupils/0001.html")
    assert "no answers from you" in page(tmp_path, "pupils/0002.html")


def test_a_prerequisite_is_taught_first(tmp_path):
    answers, q, _ = random_test(500, 30, 3, quality=(0.05, 0.1))
    fit = cdarel.fit(answers, q, hierarchy=[("a2", "a1"), ("a1", "a0")])
    cdarel.write_feedback(fit.classify(0 * answers.head(3)), tmp_path)
    assert "Work on next: a2." in page(tmp_path, "pupils/0001.html")
    assert "What to teach next a2 : 3 of 3" in page(tmp_path, "class.html")


def test_levels_are_told_as_the_range_that_is_sure(tmp_path):
    fit = graded_fit_with_levels()
    found, chances = standings(fit.classification, "map", 0.5)[0], fit.mastery["A"].to_numpy()
    inside = (np.arange(4) >= found.lowest[:, None]) & (np.arange(4) <= found.highest[:, None])
    assert ((chances * inside).sum(axis=1) >= 0.8).all()
    assert ((found.lowest == found.highest) == (chances.max(axis=1) >= 0.8)).all()
    assert {"level 2 of 3", "uncertain: level 1 or 2"} <= set(found.words)
    table = examinee_table(fit.classification, "map", 0.5)
    assert {"level_A", "probability_A_level_3", "mastered_B", "probability_B"} <= set(table)
    cdarel.write_feedback(fit, tmp_path)
    assert f"A {found.words[0]}" in page(tmp_path, "pupils/0001.html")


def test_earlier_feedback_is_replaced_whole_and_only_on_request(tmp_path, ecpe_fit):
    answers = cdarel.datasets.ecpe().responses
    cdarel.write_feedback(ecpe_fit.classify(answers.head(4)), tmp_path)
    (tmp_path / "pupils" / "2024.html").write_text("the teacher's own")
    with pytest.raises(CdarelError, match="exists already"):
        cdarel.write_feedback(ecpe_fit.classify(answers.head(2)), tmp_path)
    cdarel.write_feedback(ecpe_fit.classify(answers.head(2)), tmp_path, overwrite=True)
    assert {path.stem for path in tmp_path.glob("pupils/*")} == {"0001", "0002", "2024"}


def test_what_is_no_class_is_refused(tmp_path, ecpe_fit):
    answers, q = cdarel.datasets.ecpe()
    cases = {
        "limit is 9,999": ecpe_fit.classify(pd.concat([answers] * 4, ignore_index=True)),
        "a row for each pupil": cdarel.fit(answers, q, frequencies=np.full(len(answers), 2)),
        "not Model": ecpe_fit.model,
    }
    for message, diagnosed in cases.items():
        with pytest.raises(CdarelError, match=message):
            cdarel.write_feedback(diagnosed, tmp_path)
    assert not list(tmp_path.iterdir())

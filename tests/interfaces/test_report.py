import csv
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from obvious import random_test
from report.awkward import graded_fit_with_levels, text_of, two_sittings

import cdarel
from cdarel import CdarelError
from cdarel.report import gathering, methods, pages
from cdarel.report.references import references
from cdarel.support.display import text_table
from cdarel.support.files import write_files

NAMES = ["<script>alert(1)</script>", "=1+1", "$x^$", "退位减法 é"]


def report(result, folder, **options):
    return cdarel.write_report(result, folder, **options).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def odd_names():
    answers, q, _ = random_test(400, 12, 4)
    q.columns, q.index = NAMES, [*NAMES, *q.index[4:]]
    answers.columns, answers.index = q.index, ["@cmd", "-2+3", "-5", *(f"p{i}" for i in range(397))]
    return cdarel.assess(cdarel.fit(answers, q), 4, group=NAMES * 100)


@pytest.fixture(scope="module")
def ecpe(ecpe_fit, tmp_path_factory):
    result, folder = cdarel.assess(ecpe_fit, 16), tmp_path_factory.mktemp("ecpe")
    return result, report(result, folder), folder


def test_the_report_opens_with_the_verdict_and_its_tables_match(ecpe):
    result, page, folder = ecpe
    headings = re.findall("<h2[^>]*>(.*?)</h2>", page)
    leading = ["Verdict", "Sensitivity and specificity", "The indices of the literature"]
    assert [heading for heading in headings if heading in leading] == leading
    opening, verdict = text_of(page).split(leading[1])[0], result.verdicts[1]
    assert f"cohesive {verdict.grade} {verdict.accuracy:.0%}" in opening
    assert "A single ability fits these answers better" in opening
    assert all(link.startswith("#") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    pd.testing.assert_frame_equal(pd.read_csv(folder / "indices.csv"), result.tidy())
    summaries = pd.read_csv(folder / "summaries.csv")
    np.testing.assert_allclose(
        summaries["estimate"],
        [*result.summaries["estimate"], *result.by_value["estimate"]],
        atol=1e-8,
    )


def test_every_column_is_explained_beside_its_table(ecpe, odd_names, tmp_path):
    ability = cdarel.irt.fit(cdarel.datasets.ecpe().responses, "3pl")
    for page in ecpe[1], report(odd_names, tmp_path / "a"), report(ability, tmp_path / "b", cut=0):
        blocks = re.findall(r'<div class="(?:short)?">(.*?</table>.*?)\n</div>', page, re.S)
        assert len(blocks) == page.count("<table") > 1
        for block in blocks:
            headings = re.findall(
                r'<th class="(?:number|text|chart)"[^>]*>(.*?)(?:<div|</th)', block
            )
            explained = ", ".join(re.findall("<span><b>(.*?):</b> [^<]", block))
            assert headings and all(h.replace("<wbr>", "") in explained for h in headings)


def test_rendering_fits_and_plans_nothing(ecpe):
    evidence = gathering.gather(ecpe[0], 0.9, None)
    called = set()
    sys.setprofile(
        lambda frame, event, _: called.add((frame.f_globals.get("__name__"), frame.f_code.co_name))
    )
    try:
        page = pages.diagnostic_page(evidence, "Reliability of the diagnoses")
    finally:
        sys.setprofile(None)
    assert page == ecpe[1]
    ours = {name for module, name in called if str(module).startswith("cdarel")}
    assert "render" in ours and not ours & {"estimate", "calibrate", "plan", "check"}


def test_inseparable_attributes_come_before_the_verdicts(tmp_path, fraction_fit):
    text = text_of(report(cdarel.assess(fraction_fit, 0), tmp_path))
    assert text.index("cannot separate A2, A4 and A5") < text.index("dependable")
    assert "undetermined: The share" in text and "not adjusted" in text
    assert "the 16 commonest of 32 profiles" in text
    assert not any(re.search(r"\de-\d", path.read_text()) for path in tmp_path.glob("*.csv"))


@pytest.mark.parametrize(
    ("size", "options"),
    [
        ((30, 9, 3), {}),
        ((60, 30, 9), {}),
        ((200, 2, 1), {}),
        ((1200, 110, 4), {"model": "rrum", "hierarchy": [("a0", "a3")]}),
    ],
)
def test_unusual_fits_get_a_report(tmp_path, size, options):
    fit = cdarel.fit(*random_test(*size, missing=0.1)[:2], starts=1, **options)
    result = cdarel.assess(fit, 4)
    page = report(result, tmp_path)
    assert not re.search(r"\bnan\b|\bNone\b|\binf\b", page)


@pytest.mark.parametrize(
    ("model", "cited"),
    [
        ("dina", "Junker, B. W."),
        ("dino", "Templin, J. L., & Henson"),
        ("lcdm", "Henson, R. A., Templin"),
        ("llm", "Maris, E."),
        ("rrum", "Hartz, S. M."),
        (["acdm", "dino"] * 5, "The generalized DINA"),
    ],
)
def test_each_model_cites_its_own_source_and_every_citation_is_listed(model, cited):
    fit = cdarel.fit(*random_test(300, 10, 3)[:2], model, starts=1)
    paragraphs = methods.of_diagnoses(gathering.gather(cdarel.assess(fit, 0), 0.9, None))
    entries = references(paragraphs)
    assert any(cited in entry for entry in entries)
    assert any("Haertel" in entry for entry in entries) == (model == "dina")
    assert len(entries) == len(set(re.findall(r"[\w.]+, [12]\d{3}\b", " ".join(paragraphs))))


@pytest.mark.parametrize("kind", ["diagnostic", "irt"])
def test_the_report_names_nobody(tmp_path, kind):
    answers, q, _ = random_test(200, 10, 2)
    answers.index = [f"Zoë: kept {row}" for row in range(200)]
    answers.iloc[:2] = np.nan
    result = cdarel.irt.fit(answers) if kind == "irt" else cdarel.assess(cdarel.fit(answers, q), 0)
    text = text_of(report(result, tmp_path))
    assert "Zoë" not in text and "No answers from 2 examinees" in text


def test_two_sittings_get_reports_that_name_nobody(tmp_path):
    results = two_sittings()
    change, retest = (text_of(report(result, tmp_path / name)) for name, result in results.items())
    assert "PFinding" not in change + retest
    assert "PFinding" in (tmp_path / "change" / "examinees.csv").read_text("utf-8")
    first = results["change"].attributes.iloc[0]
    assert f"{first.name} {first['before']:.3f}" in change and "Madison, M. J." in change
    assert results["retest"].conclusion in retest and "predicted:" in retest


def test_groups_and_a_new_cohort_show_the_items_that_differ(tmp_path):
    answers, q, _ = random_test(1400, 20, 3)
    south = np.arange(1400) % 2 == 1
    answers.loc[south & (np.arange(1400) % 3 == 0), "i1"] = 0
    fit, saved = cdarel.fit(answers, q), cdarel.fit(answers[~south], q)
    text = text_of(report(cdarel.assess(fit, 0, group=np.where(south, "S", "N")), tmp_path))
    assert text.index("problem to act on") < text.index("By group") < text.index("i1 S 0.")
    assert pd.read_csv(tmp_path / "dif.csv").query("flagged")["item"].tolist() == ["i1"]
    cohort = cdarel.assess(saved.classify(answers[south]), 0)
    text = text_of(report(cohort, tmp_path, overwrite=True))
    assert "i1 this cohort 0." in text and "fixed, earlier calibration" in text
    assert (tmp_path / "drift.csv").exists() and not (tmp_path / "dif.csv").exists()
    stored = cdarel.load(tmp_path / "model.json")
    pd.testing.assert_series_equal(stored.class_probabilities, saved.class_probabilities)


def test_levels_and_steps_are_reported_as_such(tmp_path):
    text = text_of(report(cdarel.assess(graded_fit_with_levels(), 0), tmp_path))
    assert "i17 step 2 A level 2, B" in text and "The digit is the level reached" in text
    assert "Sensitivity" not in text and "sequential cognitive diagnosis model" in text


@pytest.mark.filterwarnings("ignore::cdarel.CdarelWarning")
def test_auto_shows_its_reason_the_rules_and_dinas_own_indices(tmp_path):
    answers, q = cdarel.datasets.fraction()
    fit = cdarel.fit(answers, q, "auto", max_iter=150)
    result = cdarel.assess(fit, 4)
    text = text_of(report(result, tmp_path))
    assert fit.name == "flexible" and "The flexible model was chosen" in text
    assert f"A1 {result.halves.loc['A1', 'observed']:.1%}" in text
    assert (
        f"A1 {result.dina.attributes.loc['A1', 'accuracy']:.3f}" in text.split("same for DINA")[1]
    )
    assert "rule: For an item of several" in text and "posterior means in each M-step" in text


def test_a_thin_sample_gets_no_irt_reliability(tmp_path):
    fit = cdarel.irt.fit(cdarel.datasets.ecpe().responses.head(30), prior="weak")
    text = text_of(report(fit, tmp_path, cut=0))
    assert "are withheld" in text and "information curve is left out" in text
    assert "The marginal reliability is" not in text and "sensitivity" not in text


def test_a_report_needs_no_matplotlib_so_no_setting_of_it_can_interfere(tmp_path):
    program = (
        "import sys, cdarel; fit = cdarel.fit(*cdarel.datasets.fraction());"
        "cdarel.write_report(cdarel.assess(fit, 0), 'out'); assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path)


@pytest.mark.parametrize(
    "options", [{"folder": 3}, {"title": 3}, {"target": "high"}, {"checks": []}, {"result": None}]
)
def test_arguments_of_the_wrong_type_are_refused(tmp_path, odd_names, options):
    with pytest.raises(CdarelError):
        cdarel.write_report(**{"result": odd_names, "folder": tmp_path, **options})
    assert not list(tmp_path.iterdir())


def test_names_stay_text_in_the_page(tmp_path, odd_names):
    page = report(odd_names, tmp_path, title=NAMES[0])
    assert "<script" not in page
    assert "<script" not in odd_names._repr_html_()
    assert all(name in text_of(page) for name in NAMES)


def test_names_stay_text_in_the_tables(tmp_path, odd_names):
    report(odd_names, tmp_path)
    cells = {
        cell
        for path in tmp_path.glob("*.csv")
        for row in csv.reader(path.read_text("utf-8-sig").splitlines())
        for cell in row
    }
    assert {"'=1+1", "'@cmd", "'-2+3", "-5", "退位减法 é"} <= cells
    assert not any(cell.startswith(("=", "@", "+")) for cell in cells)
    assert (tmp_path / "items.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_text_tables_align_wide_characters():
    table = pd.DataFrame({"x": [0.5, float("nan")]}, ["加法", "a\nb"])
    assert text_table(table).splitlines() == ["          x", "加法  0.500", "a b       -"]


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_everything_as_it_was(tmp_path, monkeypatch, failure):
    (tmp_path / "a").write_text("old")
    write = Path.write_bytes

    def fail_on_the_second(path, content):
        write(path, content)
        if content == b"second":
            raise failure

    monkeypatch.setattr(Path, "write_bytes", fail_on_the_second)
    with pytest.raises((CdarelError, KeyboardInterrupt)):
        write_files({tmp_path / "a": "first", tmp_path / "b": "second"}, overwrite=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}

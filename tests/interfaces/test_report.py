import base64
import csv
import re
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from obvious import random_test

import cdarel
from cdarel import CdarelError
from cdarel.support.display import text_table
from cdarel.support.files import write_files

NAMES = ["<script>alert(1)</script>", "=1+1", "$x^$", "退位减法 é"]


def text_of(page):
    return " ".join(unescape(re.sub(r"<style.*?</style>|<[^>]*>", " ", page, flags=re.S)).split())


def report(result, folder):
    return cdarel.write_report(result, folder).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def odd_names():
    answers, q, _ = random_test(400, 12, 4)
    q.columns, q.index = NAMES, [*NAMES, *q.index[4:]]
    answers.columns, answers.index = q.index, ["@cmd", "-2+3", "-5", *(f"p{i}" for i in range(397))]
    return cdarel.assess(cdarel.fit(answers, q), 4, group=NAMES * 100)


def test_the_ecpe_report_opens_with_the_adjusted_verdict(tmp_path, ecpe_fit):
    result = cdarel.assess(ecpe_fit, 16)
    page = report(result, tmp_path)
    opening = text_of(page).split("Reliability indices")[0]
    assert f"cohesive fair {result.attributes.loc['cohesive', 'accuracy_adjusted']:.0%}" in opening
    assert "A single ability fits these answers better" in opening
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page)
    )
    assert "Templin, J., & Bradshaw" in text_of(page)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "indices.csv"), result.tidy())


def test_inseparable_attributes_come_before_the_verdicts(tmp_path, fraction_fit):
    text = text_of(report(cdarel.assess(fraction_fit, 0), tmp_path))
    assert text.index("cannot separate A2, A4 and A5") < text.index("dependable")
    assert "51% undetermined" in text
    assert "not adjusted" in text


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
    result = cdarel.assess(cdarel.fit(*random_test(*size, missing=0.1)[:2], **options), 4)
    text = text_of(report(result, tmp_path))
    assert ("No verdict" in text) == (size[0] < 100) == ("Diagnosis is right" not in text)
    assert not re.search(r"\bnan\b|\bNone\b", text)


def test_names_stay_text_in_the_page_and_the_plots(tmp_path, odd_names):
    page = report(odd_names, tmp_path)
    assert "<script" not in page
    assert "<script" not in odd_names._repr_html_()
    pictures = [
        ElementTree.fromstring(base64.b64decode(data))
        for data in re.findall(r'base64,([^"]*)', page)
    ]
    assert len(pictures) == 4
    assert set(NAMES) <= set(pictures[0].itertext()) & set(pictures[3].itertext())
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


@pytest.mark.filterwarnings("ignore:Glyph")
def test_plots_are_figures_of_the_results(odd_names):
    figure = cdarel.plots.reliability(odd_names)
    expected = [*odd_names.attributes["accuracy_adjusted"], odd_names.pattern["accuracy_adjusted"]]
    assert list(figure.axes[0].lines[0].get_xdata()) == expected
    assert figure._repr_png_().startswith(b"\x89PNG")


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

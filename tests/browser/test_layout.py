"""The pages as Chromium lays them out: on a phone, on a desktop and on A4."""

import io
import re
from itertools import pairwise

import pytest
from obvious import random_test
from pypdf import PdfReader
from report.awkward import graded_fit_with_levels, long_named_test, long_names, two_sittings

import cdarel

PAGES = ["ecpe", "long", "levels", "irt", "class", "pupil", "short class", "change", "retest"]
PAGES += ["wide", "wide class"]
# A4 less the page's margins of 15 mm, in CSS pixels.
WIDTHS = {"phone": 390, "desktop": 1280, "print": 680}
# Every line of text that leaves the page, is too small to read, or lies on another.
FAULTS = """() => {
  const faults = [], boxes = [], width = document.documentElement.clientWidth;
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, text = node.data.trim(), range = document.createRange();
    range.selectNodeContents(node);
    for (const box of text ? range.getClientRects() : []) {
      if (box.left < -1 || box.right > width + 1) faults.push(`off the page: ${text}`);
      const size = parseFloat(getComputedStyle(node.parentElement).fontSize);
      if (size < 8) faults.push(`tiny: ${text}`);
      boxes.push({node, text, left: box.left, right: box.right,
                  top: box.top + box.height / 4, bottom: box.bottom - box.height / 4});
    }
  }
  boxes.sort((a, b) => a.top - b.top);
  boxes.forEach((a, i) => {
    for (let j = i + 1; j < boxes.length && boxes[j].top < a.bottom; j++) {
      const b = boxes[j], shared = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      if (a.node !== b.node && shared > 1) faults.push(`overprinted: ${a.text} | ${b.text}`);
    }
  });
  if (document.documentElement.scrollWidth > width) faults.push("scrolls sideways");
  return faults;
}"""


@pytest.fixture(scope="module")
def files(tmp_path_factory, ecpe_fit):
    folder = tmp_path_factory.mktemp("pages")
    answers, q = long_named_test(400, 36, 12)
    chain = list(pairwise(q.columns[:8]))
    many = cdarel.fit(answers, q, hierarchy=chain, starts=1)
    wide = cdarel.fit(*long_named_test(40, 70, 30), "flexible", max_iter=30)
    results = {
        "wide": cdarel.assess(wide, 2),
        "ecpe": cdarel.assess(ecpe_fit, 8, bands=[2]),
        "long": cdarel.assess(many, 4, group=long_names(2) * 200),
        "levels": cdarel.assess(graded_fit_with_levels(), 4),
        "irt": cdarel.irt.fit(answers, "3pl"),
        **two_sittings(),
    }
    paths = {name: cdarel.write_report(r, folder / name, cut=0) for name, r in results.items()}
    paths["class"] = cdarel.write_feedback(many.classify(answers.head(6)), folder / "class")
    paths["wide class"] = cdarel.write_feedback(wide, folder / "wide class")
    paths["pupil"] = folder / "class" / "pupils" / "0001.html"
    few = cdarel.fit(*cdarel.datasets.fraction()).classify(cdarel.datasets.fraction()[0].head(9))
    paths["short class"] = cdarel.write_feedback(few, folder / "short")
    return {name: path.as_uri() for name, path in paths.items()}


def printed(page):
    pages = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True))).pages
    assert round(float(pages[0].mediabox.width)) == 595  # A4, in points
    return [re.sub(r"\s", "", each.extract_text()) for each in pages]


@pytest.mark.parametrize("medium", WIDTHS)
@pytest.mark.parametrize("name", PAGES)
def test_no_text_is_cut_off_tiny_or_overprinted(page, files, name, medium):
    page.set_viewport_size({"width": WIDTHS[medium], "height": 800})
    page.emulate_media(media="print" if medium == "print" else "screen")
    page.goto(files[name])
    assert page.evaluate(FAULTS) == []


def test_the_check_itself_sees_cut_and_overprinted_text(page):
    page.set_content(
        '<div style="position: absolute">one</div><pre style="margin: 0">' + "two " * 400
    )
    assert {fault.split()[0] for fault in page.evaluate(FAULTS)} == {
        "off",
        "overprinted:",
        "scrolls",
    }


def test_a_phone_shows_the_first_verdict_on_its_first_screen(page, files):
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(files["ecpe"])
    box = page.locator(".verdicts tbody tr").first.bounding_box()
    assert box["y"] + box["height"] < 844


def test_every_figure_of_every_table_reaches_the_paper(page, files):
    page.goto(files["long"])
    figures = page.locator("td.number").all_inner_texts()
    paper = "".join(printed(page))
    assert len(figures) > 500
    assert [text for text in figures if re.sub(r"\s", "", text) not in paper] == []


@pytest.mark.parametrize(
    ("items", "skills", "long"),
    [(36, 12, True), (40, 6, True), (400, 3, False), (90, 40, False), (72, 24, False)],
)
def test_each_pupil_prints_on_one_page_alone(page, tmp_path, items, skills, long):
    answers, q = (long_named_test if long else random_test)(60, items, skills)[:2]
    chain = list(pairwise(q.columns))
    fit = cdarel.fit(answers, q, hierarchy=chain, starts=1)
    cdarel.write_feedback(fit.classify(answers.head(6)), tmp_path)
    page.goto((tmp_path / "all_pupils.html").as_uri())
    pages = printed(page)
    assert len(pages) == 6
    assert all(text.count("Testfeedback") == 1 and "surprisesyou" in text for text in pages)


def test_a_name_in_the_overview_opens_that_pupils_page(page, files):
    page.goto(files["short class"])
    name = page.locator(".register tbody a").nth(2)
    expected = name.inner_text()
    name.click()
    assert page.locator("h1").inner_text() == expected

"""Runs each page's examples in order, in an empty folder, and follows its links.

What an example prints is compared with the `output` blocks that follow it. Prose may stand between
them. A paragraph `...` stands for one that is not shown, or at the end for all the rest. A block
that holds sampled figures states their error, as in `output tolerance=0.03`.

`python tests/test_docs.py` rewrites those blocks from the code.
"""

import io
import re
import shlex
import tempfile
import textwrap
from contextlib import chdir, redirect_stdout
from pathlib import Path

import pytest

from cdarel.cli import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r'^```(?P<language>\w*)(?: title="(?P<name>.*?)")?(?: tolerance=(?P<tolerance>[\d.]+))?\n'
    r"(?P<text>.*?)^```$",
    re.M | re.S,
)
# A decimal, or a percentage. Any other number is a count, and is compared as a word.
FIGURE = re.compile(r"(-?\d[\d,]*\.\d+|\d+(?=%| more in every 100))")
SKIPPED = "..."


def commands(block):
    lines = block["text"].splitlines() if block["language"] == "sh" else []
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("cdarel ")]


def examples(page):
    """Each block that can be run, with its output blocks."""
    found = []
    for block in BLOCK.finditer(page.read_text(encoding="utf-8")):
        if block["language"] == "output":
            found[-1][1].append(block)
        elif block["name"] or block["language"] == "python" or commands(block):
            found.append((block, []))
    return found


def run(page):
    """What each example printed, with its output blocks. Files go to the current folder."""
    namespace = {"__name__": "example"}
    for block, outputs in examples(page):
        printed = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True)
        with redirect_stdout(printed):
            if block["name"]:
                Path(block["name"]).write_text(block["text"], encoding="utf-8")
            elif block["language"] == "python":
                exec(compile(block["text"], str(page), "exec"), namespace)
            else:
                for arguments in commands(block):
                    assert main(arguments) == 0, arguments
        yield printed.buffer.getvalue().decode(), outputs


def paragraphs(text):
    return re.sub(r"[ \r]+$", "", text, flags=re.M).strip("\n").split("\n\n")


def deal(printed, outputs):
    """Each output block with its part of what was printed: as many paragraphs as it has now."""
    left = paragraphs(printed)
    for block in outputs:
        shown = paragraphs(block["text"])
        part, left = left[: len(shown)], left[len(shown) :]
        part = [old if old == SKIPPED else new for old, new in zip(shown, part, strict=False)]
        if block is outputs[-1] and shown[-1] != SKIPPED:
            part += left
        yield block, "\n\n".join(part) + "\n"


def agree(shown, printed, tolerance=0.0):
    """Words must be the same, and figures within the tolerance and a unit of their last digit."""
    old, new = (FIGURE.split(" ".join(text.split())) for text in (shown, printed))
    if old[::2] != new[::2]:
        return False
    for first, second, words in zip(old[1::2], new[1::2], old[2::2], strict=True):
        unit = 10.0 ** -len(first.partition(".")[2])
        scale = 100 if words.startswith(("%", " more in every 100")) else 1
        gap = abs(float(first.replace(",", "")) - float(second.replace(",", "")))
        if gap > scale * tolerance + 1.001 * unit:
            return False
    return True


def rewrite(page):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        parts = [part for example in run(page) for part in deal(*example)]
    text = page.read_text(encoding="utf-8")
    for block, printed in reversed(parts):
        wrapped = re.sub(
            r"^(\S+ ){12,}\S+$", lambda m: textwrap.fill(m[0], 96), printed, flags=re.M
        )
        text = text[: block.start("text")] + wrapped + text[block.end("text") :]
    page.write_text(text, encoding="utf-8")


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda p: p.name)
def test_the_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = list(run(page))
    assert any(printed for printed, _ in results)
    for printed, outputs in results:
        if page.name in ("README.md", "tutorial.md"):
            assert bool(printed) == bool(outputs), printed
        for block, part in deal(printed, outputs):
            if not agree(block["text"], part, float(block["tolerance"] or 0)):
                assert part == block["text"], "python tests/test_docs.py rewrites the output"


@pytest.mark.parametrize(
    ("printed", "tolerance", "expected"),
    [
        ("Fair:   0.851 (85%), 6 items", 0, True),
        ("Fair: 0.853 (85%), 6 items", 0, False),
        ("Fair: 0.870 (87%), 6 items", 0.02, True),
        ("Fair: 0.880 (85%), 6 items", 0.02, False),
        ("Fair: 0.850 (89%), 6 items", 0.02, False),
        ("Fair: 0.850 (85%), 7 items", 0.02, False),
        ("Weak: 0.850 (85%), 6 items", 0.02, False),
    ],
)
def test_only_figures_may_differ_and_only_so_far(printed, tolerance, expected):
    assert agree("Fair: 0.850 (85%), 6 items", printed, tolerance) == expected


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda p: p.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


if __name__ == "__main__":
    for page in PAGES:
        if any(outputs for _, outputs in examples(page)):
            rewrite(page)

"""Runs each page's examples in order, in an empty folder, and follows its links."""

import re
import shlex
from pathlib import Path

import pytest

from cdarel.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.*?)")?\n(.*?)^```$', re.M | re.S)


def examples(page):
    """(language, file name, text); of a shell block, only the calls of cdarel."""
    for language, name, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if name or language == "python":
            yield language, name, text
        elif language == "sh":
            yield from (
                ("sh", "", line) for line in text.splitlines() if line.startswith("cdarel ")
            )


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for language, name, text in examples(page):
        if name:
            Path(name).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, str(page), "exec"), namespace)
        else:
            assert main(shlex.split(text, comments=True)[1:]) == 0, text
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]

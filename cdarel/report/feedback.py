"""Feedback on request: an overview for the teacher, and a page for each pupil."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from cdarel.cdm.checks import person_fit
from cdarel.cdm.classification import Classification
from cdarel.cdm.classifier import Rule
from cdarel.cdm.result import Fit
from cdarel.estimation.flexible import as_flexible
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.verdicts import sample_shortfall
from cdarel.report.rendering import render
from cdarel.report.standing import SURE, standings
from cdarel.report.views.pupils import Register
from cdarel.support.errors import CdarelError, check_count, check_flag, check_type
from cdarel.support.files import PathLike, as_path, check_free, write_files
from cdarel.support.parallel import with_progress

# A pupil's file is named by its row, in four digits, and never by the pupil.
MOST_PUPILS = 9999
_OWN_PAGE = re.compile(rb'<meta name="generator" content="cdarel ')


def write_feedback(
    diagnosed: Assessment | Fit | Classification,
    folder: PathLike,
    *,
    title: str | None = None,
    rule: str | None = None,
    threshold: Any = None,
    overwrite: bool = False,
) -> Path:
    """Write a class overview, and a printable page for each pupil that shows no other pupil.

    The folder gets class.html, pupils/0001.html and so on in the order of the rows, and
    all_pupils.html, which prints all of those pages in one go.

    Args:
        diagnosed: a fit; its assessment, which adds each skill's reliability to the overview; or
            new examinees from `classify`. At most 9,999 pupils.
        folder: where the files go; it is made if need be.
        title: the test's name, for the top of each page.
        rule: the decision rule, by default the assessment's, or else "map".
        threshold: what the rule "eap" asks of a probability, as for `profiles`.
        overwrite: whether earlier feedback there may be replaced, every pupil's page included.

    Returns:
        The path of class.html.

    Example:
        >>> import cdarel, tempfile
        >>> responses, qmatrix = cdarel.datasets.ecpe()
        >>> pupils = cdarel.fit(responses, qmatrix).classify(responses.head(25))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     overview = cdarel.write_feedback(pupils, folder, title="Grammar test")
        ...     len(list(overview.parent.glob("pupils/*.html")))
        25
    """
    expected = "the result of cdarel.fit, of cdarel.assess or of classify"
    check_type("What is diagnosed", diagnosed, Assessment | Fit | Classification, expected)
    check_type("title", title, str | None, "text")
    folder, decision, verdicts = as_path(folder), Rule(), []
    if isinstance(diagnosed, Assessment):
        own = rule is None and threshold is None
        decision, verdicts = diagnosed.estimates.request.rule, diagnosed.verdicts * own
        diagnosed = diagnosed.fit
    cohort = diagnosed.classification if isinstance(diagnosed, Fit) else diagnosed
    earlier = check_place(folder, check_flag("overwrite", overwrite))
    check_class(cohort)
    sober = _sober_mastery(diagnosed) if isinstance(diagnosed, Fit) else None
    rule = decision.name if rule is None else rule
    found = standings(cohort, rule, decision.threshold if threshold is None else threshold, sober)
    misfits = person_fit(diagnosed)["misfit"].to_numpy()
    register = Register(cohort, found, misfits)
    context = {"title": title or "Test feedback", "register": register, "sure": SURE}
    pupils = with_progress(register.pupils(), "Pupils", len(register.names), True)
    sheets = [render("sheet.html", pupil=pupil, **context) for pupil in pupils]
    contents = {
        folder / "class.html": render(
            "class.html", verdicts=verdicts, sober=sober is not None, **context
        ),
        folder / "all_pupils.html": render("pupils.html", sheets=sheets, **context),
    }
    for name, sheet in zip(register.paths, sheets, strict=True):
        contents[folder / name] = render("pupils.html", sheets=[sheet], **context)
    write_files(contents, overwrite)
    for path in set(earlier) - set(contents):
        if _OWN_PAGE.search(path.read_bytes()):
            path.unlink()  # or a pupil of a larger, earlier class would stay among this one's
    return folder / "class.html"


def _sober_mastery(fit: Fit) -> pd.DataFrame | None:
    """The flexible model's probabilities, where maximum likelihood would be too sure."""
    if fit.name == "flexible" or fit._is_fixed or not sample_shortfall(fit):
        return None
    return Classification(as_flexible(fit.calibration, fit.data), fit.responses).mastery


def check_place(folder: Path, overwrite: bool) -> list[Path]:
    """The pupils' pages that are there already."""
    earlier = sorted(folder.glob("pupils/[0-9][0-9][0-9][0-9].html"))
    first = folder / "pupils" / "0001.html"
    check_free([folder / "class.html", folder / "all_pupils.html", first, *earlier], overwrite)
    return earlier


def check_class(cohort: Classification) -> None:
    responses = cohort.responses
    check_count("The number of pupils for feedback", len(responses.values), 1, MOST_PUPILS)
    if responses.frequencies is not None and (responses.frequencies != 1).any():
        raise CdarelError(
            "Feedback needs a row for each pupil, and with frequencies a row stands for several. "
            "Classify the pupils' own answers with this model, and ask for feedback on those."
        )

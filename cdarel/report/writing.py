"""A result's folder: the report, its tables and the model."""

import re
from pathlib import Path

import pandas as pd

from cdarel.cdm import storage
from cdarel.cdm.checks import Checks
from cdarel.irt.result import IrtFit
from cdarel.programmes.result import Transitions
from cdarel.programmes.retest import Agreement
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.cut_score import pass_fail
from cdarel.report import pages, tables
from cdarel.report.gathering import Evidence, gather
from cdarel.report.tables import plain_csv, rounded, with_labels
from cdarel.support.errors import check_between, check_flag, check_type
from cdarel.support.files import PathLike, as_path, check_free, write_files
from cdarel.support.spreadsheet import csv_text

Reported = Assessment | IrtFit | Transitions | Agreement

DIAGNOSTIC_FILES = (
    "report.html",
    "indices.csv",
    "summaries.csv",
    "items.csv",
    "profiles.csv",
    "examinees.csv",
    "person_fit.csv",
    "model.json",
    "dif.csv",
    "gaps.csv",
    "drift.csv",
)
IRT_FILES = ("report.html", "items.csv", "examinees.csv")
_OPTIONAL_HEADINGS = re.compile(b"size,flagged,harder_for|higher,than,gap")


def write_report(
    result: Reported,
    folder: PathLike,
    *,
    title: str | None = None,
    target: float = 0.9,
    cut: float | None = None,
    checks: Checks | None = None,
    overwrite: bool = False,
) -> Path:
    """Write report.html, which names no examinee, and its CSV tables.

    Args:
        result: from `cdarel.assess`, which also gives model.json, or from `cdarel.irt.fit`,
            `cdarel.transitions` or `cdarel.agreement`.
        folder: where the files go; it is made if need be.
        title: the report's heading.
        target: the accuracy that the report's advice aims at.
        cut: for an IRT fit, the ability at which to judge pass/fail decisions.
        checks: the result of `cdarel.check`, if it is at hand.
        overwrite: whether files that exist may be replaced.

    Returns:
        The path of report.html.

    Example:
        >>> import cdarel, tempfile
        >>> result = cdarel.assess(cdarel.fit(*cdarel.datasets.ecpe()), replicates=0)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     cdarel.write_report(result, folder).name
        'report.html'
    """
    expected = "the result of cdarel.assess(fit), irt.fit, transitions or agreement"
    check_type("What is reported", result, Reported, expected)
    check_type("title", title, str | None, "text")
    check_type("checks", checks, Checks | None, "the result of cdarel.check")
    check_between("target", target, 0, 1)
    folder, overwrite = as_path(folder), check_flag("overwrite", overwrite)
    # Gathering takes time, so its files are asked for first.
    names = DIAGNOSTIC_FILES if isinstance(result, Assessment) else ("report.html",)
    check_free([folder / name for name in names], overwrite)
    if isinstance(result, Assessment):
        evidence = gather(result, target, checks)
        contents = _diagnostic_contents(evidence, title or "Reliability of the diagnoses")
    elif isinstance(result, IrtFit):
        contents = _irt_contents(result, title or "Item response analysis", cut)
    else:
        contents = _sittings_contents(result, title)
    write_files({folder / name: text for name, text in contents.items()}, overwrite)
    for name in set(names) - set(contents):
        _remove_if_ours(folder / name)
    return folder / "report.html"


def _remove_if_ours(path: Path) -> None:
    """A table of the report that was replaced would otherwise pass for one of this report."""
    if path.exists() and _OPTIONAL_HEADINGS.search(path.read_bytes().partition(b"\n")[0]):
        path.unlink()


def _diagnostic_contents(evidence: Evidence, title: str) -> dict[str, str]:
    result, errors, fit = evidence.result, evidence.errors, evidence.result.fit
    rules = fit.rules.rename(columns={"probability": "rule_probability"})
    items = [errors.items, evidence.checks.items, fit.qmatrix.add_prefix("needs_"), rules]
    profiles = result.by_profile[["diagnosed", "accuracy", "share"]]
    if fit.calibration.layout.space.is_listed:
        shares = errors.class_probabilities.rename(columns={"estimate": "probability"})
        profiles = shares.join(profiles)
    figures = {
        "indices.csv": tables.index_table(result),
        "summaries.csv": tables.summary_table(result),
        "items.csv": with_labels(pd.concat(items, axis=1)),
        "profiles.csv": with_labels(profiles),
    }
    if result.estimates.groups:
        figures |= {"dif.csv": with_labels(result.dif), "gaps.csv": result.gaps}
    if result.estimates.drift:
        figures["drift.csv"] = with_labels(result.drift)
    examinees = tables.examinee_table(fit.classification, *result.estimates.request.rule)
    return {
        "report.html": pages.diagnostic_page(evidence, title),
        **{name: plain_csv(table) for name, table in figures.items()},
        "examinees.csv": csv_text(examinees),
        "person_fit.csv": csv_text(with_labels(rounded(evidence.checks.persons))),
        "model.json": storage.dumps(fit.model.calibration),
    }


def _irt_contents(fit: IrtFit, title: str, cut: float | None) -> dict[str, str]:
    examinees, decisions = pd.concat([fit.abilities, fit.scores], axis=1), None
    if cut is not None:
        decisions = pass_fail(fit, cut)
        passed = (examinees["ability"] >= cut).astype("Int64")
        examinees["passed"] = passed.where(examinees["answered"].to_numpy() > 0)
    items = tables.irt_item_table(fit)
    return {
        "report.html": pages.irt_page(fit, items, decisions, title),
        "items.csv": plain_csv(with_labels(items)),
        "examinees.csv": csv_text(with_labels(rounded(examinees))),
    }


def _sittings_contents(result: Transitions | Agreement, title: str | None) -> dict[str, str]:
    subject = "Change between" if isinstance(result, Transitions) else "Agreement of"
    contents = {"report.html": pages.sittings_page(result, title or f"{subject} two sittings")}
    for name, table in result.tables().items():
        contents[f"{name}.csv"] = (
            csv_text(with_labels(rounded(table)))
            if name == "examinees"
            else plain_csv(with_labels(table))
        )
    return contents

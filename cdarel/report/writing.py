"""A result's folder: the report, its tables and the model."""

from pathlib import Path

import pandas as pd

from cdarel.cdm import storage
from cdarel.cdm.checks import Checks, check, standard_errors
from cdarel.irt.result import IrtFit
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.cut_score import pass_fail
from cdarel.report import pages, tables
from cdarel.support.errors import CdarelError
from cdarel.support.files import PathLike, check_free, write_files
from cdarel.support.spreadsheet import csv_text

DIAGNOSTIC_FILES = (
    "report.html",
    "indices.csv",
    "items.csv",
    "profiles.csv",
    "examinees.csv",
    "model.json",
)
IRT_FILES = ("report.html", "items.csv", "examinees.csv")


def write_report(
    result: Assessment | IrtFit,
    folder: PathLike,
    *,
    title: str | None = None,
    target: float = pages.DEFAULT_TARGET,
    cut: float | None = None,
    checks: Checks | None = None,
    overwrite: bool = False,
) -> Path:
    """Write report.html and its CSV tables into `folder`, and return the report's path.

    result: from `cdarel.assess`, which also gives model.json, or from `cdarel.irt.fit`.
    target: the accuracy that the report's advice aims at.
    cut: for an IRT fit, the ability at which to judge pass/fail decisions.
    checks: the result of `cdarel.check`, if it is at hand.
    """
    if not isinstance(result, Assessment | IrtFit):
        raise CdarelError(
            "A report needs the result of cdarel.assess(fit) or of cdarel.irt.fit, not "
            f"{type(result).__name__}."
        )
    paths = [
        Path(folder, name)
        for name in (IRT_FILES if isinstance(result, IrtFit) else DIAGNOSTIC_FILES)
    ]
    check_free(paths, overwrite)
    if isinstance(result, IrtFit):
        contents = _irt_contents(result, title or "Item response analysis", cut)
    else:
        heading = title or "Reliability of the diagnoses"
        contents = _diagnostic_contents(result, heading, target, checks or check(result.fit))
    write_files(dict(zip(paths, contents, strict=True)), overwrite)
    return paths[0]


def _diagnostic_contents(
    result: Assessment, title: str, target: float, checks: Checks
) -> list[str]:
    fit, errors = result.fit, standard_errors(result.fit)
    items = pd.concat([errors.items, checks.items, fit.qmatrix.add_prefix("needs_")], axis=1)
    shares = errors.class_probabilities.rename(columns={"estimate": "probability"})
    return [
        pages.diagnostic_page(result, checks, errors, title, target),
        csv_text(tables.index_table(result)),
        csv_text(tables.with_labels(items)),
        csv_text(tables.with_labels(shares.join(result.by_profile[["diagnosed", "accuracy"]]))),
        csv_text(tables.examinee_table(fit.classification, *result.estimates.request.rule)),
        storage.dumps(fit.calibration),
    ]


def _irt_contents(fit: IrtFit, title: str, cut: float | None) -> list[str]:
    examinees, decisions = pd.concat([fit.abilities, fit.scores], axis=1), None
    if cut is not None:
        decisions = pass_fail(fit, cut)
        passed = (examinees["ability"] >= cut).astype("Int64")
        examinees["passed"] = passed.where(examinees["answered"].to_numpy() > 0)
    return [
        pages.irt_page(fit, decisions, title),
        csv_text(tables.with_labels(tables.irt_item_table(fit))),
        csv_text(tables.with_labels(examinees)),
    ]

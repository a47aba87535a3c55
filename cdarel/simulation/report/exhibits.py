"""What the report shows: each result as plots by factor and as a table by condition."""

import json
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import pandas as pd

from cdarel.simulation.factors import FACTORS
from cdarel.simulation.recovery import PARAMETERS
from cdarel.simulation.report.plots import Plot, plot_of
from cdarel.simulation.results import StudyResults
from cdarel.simulation.summaries.pooled import poolings
from cdarel.simulation.truth import NEW_TRUTHS, OWN_TRUTHS
from cdarel.support.display import cell_text, printable

MOST_ROWS = 200
_MOST_OUTCOMES = 40
_TRUTHS = {
    "sample_accuracy": "accuracy in the calibration sample",
    "new_accuracy": "accuracy on new examinees",
    "new_retest": "retest agreement on new examinees",
    "accuracy": "accuracy over further administrations",
    "fixed": "retest agreement under one calibration",
    "refit": "retest agreement when each administration is refitted",
}
_DIF = {
    "dif.power": "Share of the items with DIF that are flagged",
    "dif.false_alarms": "Share of the items without DIF that are flagged",
    "dif.any_false_alarm": "Share of tests in which an item without DIF is flagged",
}
_LEVELS = {"pattern": "whole profile", "attribute": "mean over attributes"}
# Each measure's title, and the value that it should have.
_MEASURES = {"bias": ("Bias", 0.0), "rmse": ("RMSE", 0.0), "coverage": ("Coverage", 0.95)}
_ALWAYS_LISTED = ("K", "J", "N", "qmatrix", "rho", "mastery_rate", "guess", "slip", "true_model")

Rows = list[tuple[Any, ...]]


class Table(NamedTuple):
    factors: list[str]
    columns: list[str]
    rows: list[list[str]]


class Exhibit(NamedTuple):
    title: str
    plots: dict[str, Plot]  # by fitted model, where the lines stand for something else
    table: Table


class Section(NamedTuple):
    title: str
    text: str
    exhibits: list[Exhibit]


def design_of(results: StudyResults) -> dict[str, str]:
    """The main factors, any other that is not at its default, and the settings."""
    design, listing = results.manifest["design"], {}
    for factor, default in FACTORS.items():
        levels = list(dict.fromkeys(_text(levels[factor]) for levels in design["conditions"]))
        usual = factor in _ALWAYS_LISTED and (
            factor in ("K", "J", "N") or not design["populations"]
        )
        if usual or factor == "model" or levels != [_text(default)]:
            listing[factor] = "; ".join(levels)
    used = {
        "replications": True,
        "seed": True,
        "administrations": set(OWN_TRUTHS) & set(results.truths),
        "newcomers": set(NEW_TRUTHS) & set(results.truths),
        "refits": design["indices"],
    }
    return listing | {name: str(design[name]) for name in used if used[name]}


def sections_of(results: StudyResults) -> list[Section]:
    sections = [
        Section(
            "How the diagnoses did, and other outcomes",
            "Means over the replications. Each is summarised as itself, against no truth.",
            list(_outcomes(results)),
        ),
        Section(
            "Parameter recovery",
            "Estimates against the values that generated the answers. Coverage is that of 95% "
            "intervals, among the estimates that have a standard error. The profiles' shares sum "
            "to 1, so their mean bias is always 0.",
            list(_measures(results, cache(results.recovery), "parameter", "of the parameters")),
        ),
    ]
    for truth in results.truths:
        title, table = _TRUTHS[truth], cache(partial(results.table, truth))
        exhibits = [
            exhibit
            for level, words in _LEVELS.items()
            for exhibit in _measures(
                results, _where(table, "level", level), "index", f"against {title}: {words}"
            )
        ]
        text = f"Each index as an estimate of the truth “{truth}”."
        sections.append(Section(f"Indices against {title}", text, exhibits))
    return [section for section in sections if section.exhibits]


def _where(table: Callable[..., pd.DataFrame], column: str, value: str) -> Callable[..., Any]:
    return cache(lambda by: table(by)[table(by)[column] == value])


def _outcomes(results: StudyResults) -> Iterator[Exhibit]:
    outcomes = cache(results.outcomes)
    titles = {
        f"{truth}.{level}": f"{title.capitalize()}: {words}"
        for level, words in _LEVELS.items()
        for truth, title in _TRUTHS.items()
    }
    titles |= _DIF
    found = outcomes(None).dropna(subset="mean")["outcome"].unique().tolist()
    own = [name for name in found if name not in titles][:_MOST_OUTCOMES]
    built_in = [name for name in titles if name in found]
    for name in (*built_in[:2], *own, *built_in[2:]):
        table = _where(outcomes, "outcome", name)
        yield _exhibit(results, titles.get(name, name), table, "model", "mean", None)


def _measures(
    results: StudyResults, table: Callable[..., pd.DataFrame], series: str, subject: str
) -> Iterator[Exhibit]:
    for measure, (title, target) in _MEASURES.items():
        if measure in table(None) and table(None)[measure].notna().any():
            yield _exhibit(results, f"{title} {subject}", table, series, measure, target)


def _exhibit(
    results: StudyResults,
    title: str,
    table: Callable[..., pd.DataFrame],
    series: str,
    measure: str,
    target: float | None,
) -> Exhibit:
    def rows(by: tuple[str, ...] | None, *names: str) -> Rows:
        """The named columns, the series, the value and its error, wherever there is a value."""
        own = table(by)
        columns = [own[n].tolist() if n in own else [""] * len(own) for n in (*names, series)]
        figures = own[measure].tolist(), own[f"{measure}_se"].tolist()
        return [row for row in zip(*columns, *figures, strict=True) if row[-2] == row[-2]]

    pooled = {factor: rows(by, "model", factor) for factor, by in poolings(results.conditions)}
    by_model: dict[str, dict[str, Rows]] = {}
    for factor, points in pooled.items():
        for model, *point in points:
            key = "" if series == "model" else str(model)
            by_model.setdefault(key, {}).setdefault(factor, []).append(tuple(point))
    names = _series_names(results, series)
    plots = {model: plot_of(panels, target, names) for model, panels in by_model.items()}
    varying = [f for f, own in results.conditions.items() if f != series and own.nunique() > 1]
    factors = varying or ["N"]
    if len(results.conditions) > MOST_ROWS:
        margins = [
            (f, level, *rest) for f in pooled for level, *rest in _with_model(pooled[f], series)
        ]
        return Exhibit(title, plots, _table(["factor", "level"], margins, measure))
    return Exhibit(title, plots, _table(factors, rows(None, *factors), measure))


def _series_names(results: StudyResults, series: str) -> list[Any]:
    if series == "model":
        return list(dict.fromkeys(results.conditions.get("model", [""])))
    design = results.manifest["design"]
    return (
        [*design["indices"], *design["custom_indices"]] if series == "index" else list(PARAMETERS)
    )


def _with_model(points: Rows, series: str) -> Rows:
    """Pooled rows with the fitted model in the series' name."""
    return [
        (level, name if series == "model" else f"{name} {model}".strip(), *figures)
        for model, level, name, *figures in points
    ]


def _table(factors: list[str], rows: Rows, measure: str) -> Table:
    cells: dict[tuple[str, ...], dict[str, str]] = {}
    for *levels, series, value, error in rows:
        text = cell_text(value) + (f" ({cell_text(error)})" if error == error else "")
        cells.setdefault(tuple(map(_text, levels)), {})[_text(series) or measure] = text
    columns = list(dict.fromkeys(name for row in cells.values() for name in row))
    body = [[*levels, *(row.get(name, "") for name in columns)] for levels, row in cells.items()]
    return Table(factors, columns, body)


def _text(level: Any) -> str:
    return printable(level if isinstance(level, str) else json.dumps(level, ensure_ascii=False))

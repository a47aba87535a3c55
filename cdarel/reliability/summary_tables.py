"""The reliability of each summary of the profile, as tables under the user's labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdarel.cdm.flexible.trials import Trials
from cdarel.reliability.formulas import agreement
from cdarel.reliability.formulas.moments import Tally, agreement_tables
from cdarel.reliability.formulas.posteriors import Posteriors
from cdarel.reliability.formulas.summaries import Summary, Unlisted
from cdarel.reliability.tables import interval_text
from cdarel.support.display import Block
from cdarel.support.typing import Floats, Integers

SUMMARY_MEANINGS = {
    "accuracy": "How often the reported value is the true one.",
    "retest": "How often two sittings give the same value.",
    "accuracy_within_one": "How often the reported value is the true one or next to it.",
    "retest_within_one": "How often two sittings give the same value or neighbouring ones.",
    "accuracy_weighted_kappa": "Cohen's κ between the true and the reported value, with "
    "disagreements weighted by their squared distance.",
    "retest_weighted_kappa": "The same weighted κ between two sittings.",
    "share": "The share of examinees who truly have this value.",
    "standard_error": "The root mean square distance of the reported value from this true one.",
}
# A user's function is called on the profiles of so many examinees, where none is listed.
_CALLED_PLAIN, _CALLED_JUDGED = 4000, 12_800
_FIGURES = ["estimate", "lower", "upper"]
_HEADINGS = {
    "accuracy": "right",
    "accuracy_within_one": "within one",
    "retest": "retest agrees",
    "retest_weighted_kappa": "retest weighted κ",
}


class SummaryEstimate(NamedTuple):
    """Tables are (truth × report, report × report)."""

    summary: Summary
    plain: Floats
    trials: Trials | None


def estimate_summaries(
    summaries: Sequence[Summary | Unlisted], tally: Tally, trials: Trials | None
) -> list[SummaryEstimate]:
    if isinstance(tally.posteriors, Posteriors):
        known = [summary for summary in summaries if isinstance(summary, Summary)]
        plain = agreement_tables(tally.posteriors, tally.decisions, known)
        return [SummaryEstimate(*pair, trials) for pair in zip(known, plain, strict=True)]
    found = []
    for summary in summaries:
        own, judged = tally.posteriors.rehearsal.trials, trials
        if isinstance(summary, Unlisted):
            own, judged = _first(own, _CALLED_PLAIN), trials and _first(trials, _CALLED_JUDGED)
            masks = [np.ravel(_masks(each)) for each in (own, judged) if each]
            summary = summary.on(np.concatenate(masks))
        found.append(SummaryEstimate(summary, _count(summary, *_masks(own))[0], judged))
    return found


def _masks(trials: Trials) -> list[Integers]:
    return [trials.truth, trials.first, trials.second]


def _first(trials: Trials, count: int) -> Trials:
    """About so many examinees in all, the first of each world."""
    truth, first, second = (own[:, : count // len(own)] for own in _masks(trials))
    return replace(trials, truth=truth, first=first, second=second)


def overall_table(estimates: list[SummaryEstimate]) -> pd.DataFrame:
    rows = [
        (each.summary.name, index, *figures)
        for each in estimates
        for index, figures in _figures(each, _overall_statistics(each.summary))
    ]
    return pd.DataFrame(rows, columns=["summary", "index", *_FIGURES])


def by_value_table(estimates: list[SummaryEstimate]) -> pd.DataFrame:
    rows = [
        (each.summary.name, value, index, *own)
        for each in estimates
        for index, figures in _figures(each, _statistics_by_value(each.summary))
        for value, own in zip(each.summary.values, figures.T, strict=True)
    ]
    columns = ["summary", "value", "index", *_FIGURES]
    return pd.DataFrame(rows, None, columns, object).astype(dict.fromkeys(_FIGURES, float))


def _overall_statistics(summary: Summary) -> dict[str, Callable[[Floats], Floats]]:
    statistics: dict[str, Callable[[Floats], Floats]] = {
        "": agreement.within,
        "_within_one": lambda tables: agreement.within(tables, 1),
        "_weighted_kappa": lambda tables: agreement.kappa(tables, summary.scale),
    }
    return {
        table + ending: _of_table(place, statistic)
        for ending, statistic in statistics.items()
        for place, table in enumerate(("accuracy", "retest"))
    }


def _statistics_by_value(summary: Summary) -> dict[str, Callable[[Floats], Floats]]:
    return {
        "share": _of_table(0, lambda tables: tables.sum(axis=-1)),
        "accuracy": _of_table(0, agreement.accuracy_by_truth),
        "standard_error": _of_table(0, lambda t: agreement.error_by_truth(t, summary.scale)),
    }


def _of_table(place: int, statistic: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
    return lambda tables: statistic(tables[..., place, :, :])


def _figures(
    estimate: SummaryEstimate, statistics: dict[str, Callable[[Floats], Floats]]
) -> Iterator[tuple[str, Floats]]:
    if estimate.trials:
        counts = estimate.trials.tabulated(partial(_count, estimate.summary))
        for name, statistic in statistics.items():
            least, most = -1 if "kappa" in name else 0, np.inf if "error" in name else 1
            yield (
                f"{name}_adjusted",
                np.array(
                    estimate.trials.combine([statistic(tables) for tables in counts], least, most)
                ),
            )
    for name, statistic in statistics.items():
        plain = statistic(estimate.plain)
        yield name, np.array([plain, plain * np.nan, plain * np.nan])


def _count(summary: Summary, *masks: Integers) -> Floats:
    """Worlds × tables, from the true profiles and two diagnoses of each world's examinees."""
    (truth, first, second), size = map(summary.of, masks), len(summary.values)
    worlds, examinees = truth.shape

    def table(rows: Integers, columns: Integers) -> Floats:
        cells = (np.arange(worlds)[:, None] * size + rows) * size + columns
        return np.bincount(cells.ravel(), minlength=worlds * size**2).reshape(worlds, size, size)

    sums = table(truth, first) + table(truth, second), table(first, second) + table(second, first)
    return np.stack(sums, axis=1) / (2 * examinees)


def summary_blocks(overall: pd.DataFrame, by_value: pd.DataFrame | None) -> list[Block]:
    """The judge's figures if there are any, or else the plain ones."""
    if overall.empty:
        return []
    ending = "_adjusted" if (overall["index"] == "accuracy_adjusted").any() else ""
    caveat = " [95% interval]" if ending else ", if the fitted model is true"
    blocks: list[Block] = [
        f"Scores made from the profile{caveat}",
        _texts(overall, _HEADINGS, ending),
    ]
    if by_value is not None:
        headings = {"share": "share", "accuracy": "right", "standard_error": "standard error"}
        blocks += ["At each true value", _texts(by_value, headings, ending)]
    return blocks


def _texts(tidy: pd.DataFrame, headings: dict[str, str], ending: str) -> pd.DataFrame:
    labels = list(tidy.columns[: tidy.columns.get_loc("index")])
    columns = {}
    for name, heading in headings.items():
        rows = tidy[tidy["index"] == name + ending].astype(dict.fromkeys(labels, str))
        columns[heading] = [interval_text(*figures) for figures in rows[_FIGURES].to_numpy()]
    return pd.DataFrame(columns, rows.set_index(labels).index)

"""The verdict, and the indices behind it."""

import math
from collections.abc import Iterable

import pandas as pd

from cdarel.classical.proportions import wilson_interval
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.formulas.catalogue import ADJUSTED, JUDGED, MEANINGS, PAPERS, PLAIN
from cdarel.reliability.summary_tables import SUMMARY_MEANINGS
from cdarel.reliability.tables import WHOLE_PROFILE, names_in
from cdarel.reliability.verdicts import GRADE_MEANINGS, Verdict
from cdarel.report.views.table import (
    Cell,
    Column,
    Mark,
    Table,
    figures,
    fine_share,
    share,
    table_of,
    with_interval,
)
from cdarel.support.errors import listed

_MOST_COLUMNS = 6
_NORMAL_95 = 1.96
# The judge's own expectation is good to about this.
_HALVES_TOLERANCE = 0.02
_LEADING = (*PLAIN, "retest_refit", "accuracy_kreitchmann", "undetermined")
_GRADES = (
    " ".join(f"{grade.capitalize()} is {meaning}." for grade, meaning in GRADE_MEANINGS.items())
    + " Where two are given, the interval spans them."
)


def labelled(tidy: pd.DataFrame) -> pd.DataFrame:
    """With a label for the whole profile, which no attribute has."""
    whole = WHOLE_PROFILE + " (all attributes)" * (WHOLE_PROFILE in set(tidy["attribute"]))
    return tidy.assign(attribute=tidy["attribute"].where(tidy["level"] != "pattern", whole))


def grade_cell(verdict: Verdict) -> Cell:
    """A range of grades has the colour of its lowest."""
    return Cell(verdict.grade, style=f"grade {verdict.grade.split()[0]}")


def verdict_table(result: Assessment) -> Table:
    tidy, (accuracy, retest) = labelled(result.tidy()), result.leading
    leading = tidy[tidy["index"].isin(result.leading)]
    frame = figures(leading, ["attribute"], share)
    # A whole profile that is seldom right would squeeze the attributes into a corner of the chart.
    charted = leading[leading["level"] == "attribute"] if result.profile_verdict else leading
    floor = min(math.floor(10 * charted[["estimate", "lower"]].min(axis=None)) / 10, 0.5)
    ends = (leading[["estimate", "lower", "upper"]].to_numpy() - floor) / (1 - floor)
    frame["chart"] = [
        [Mark("first", *right), Mark("second", *again)] * (2 * row < len(charted))
        for row, (right, again) in enumerate(ends.reshape(-1, 3)[_paired(leading)])
    ]
    grades = list(map(grade_cell, result.verdicts))
    whole = result.profile_verdict or "Every attribute at once."
    frame["grade"] = [*grades, Cell("")]
    frame["why"] = [*(v.limit for v in result.verdicts), whole]
    if result.tie_index:
        frame["undetermined"] = tidy.loc[tidy["index"] == "undetermined", "estimate"].to_numpy()
    interval = " The range under it is a 95% interval." * (result.leading == ADJUSTED)
    columns = {
        "grade": Column("grade", _GRADES, "text"),
        accuracy: Column("right", f"The share of examinees whose diagnosis is right.{interval}"),
        retest: Column(
            "retest agrees",
            "The share who would get the same diagnosis twice from the same items, right or wrong.",
        ),
        "undetermined": Column("undetermined", MEANINGS["undetermined"], write=share),
        "chart": Column(
            "● right ■ retest",
            "The same two figures.",
            "chart",
            ticks=(f"{floor:.0%}", f"{(floor + 1) / 2:.0%}", "100%"),
        ),
        "why": Column("", "", "text"),
    }
    return table_of(_without_needless_whole(frame), columns)


def _paired(leading: pd.DataFrame) -> list[tuple[int, int]]:
    """Rows come as each index by attribute, and then both for the whole profile."""
    count = len(leading) // 2 - 1
    return [*((k, count + k) for k in range(count)), (2 * count, 2 * count + 1)]


def halves_table(result: Assessment) -> Table | None:
    if not (result.estimates.judgement and result.estimates.judgement.halves):
        return None
    frame = _halves(result)
    ends = frame[["observed", "lower", "upper"]].to_numpy()
    frame["observed"] = [with_interval(rate, low, high, fine_share) for rate, low, high in ends]
    columns = {
        "observed": ("observed", "How often the two diagnoses really agree, with a 95% interval."),
        "expected": ("verdict expects", "How often they should, if the verdict is right."),
        "model": ("model expects", "How often they should, if the fitted model is true."),
    }
    return table_of(frame, {name: Column(*own, write=fine_share) for name, own in columns.items()})


def halves_finding(result: Assessment) -> str:
    frame = _halves(result)
    short = frame.index[frame["upper"] < frame["expected"] - _HALVES_TOLERANCE]
    if len(short):
        return (
            f"The halves agree clearly less often than the verdict expects for {listed(short)}, so "
            "the verdict may be too kind there."
        )
    if (frame["model"] - _HALVES_TOLERANCE > frame["upper"]).any():
        return (
            "The halves agree clearly less often than the fitted model expects, so its own indices "
            "are too kind. The verdict allows for that."
        )
    return "The agreement does not fall clearly short of what the verdict expects."


def _halves(result: Assessment) -> pd.DataFrame:
    """With Wilson's interval, on the effective number of examinees."""
    data, frame = result.fit.data, _without_needless_whole(result.halves)
    ends = wilson_interval(frame["observed"].to_numpy(), _NORMAL_95**2 / data.effective_size)
    return frame.assign(lower=ends[0], upper=ends[1])


def _without_needless_whole(frame: pd.DataFrame) -> pd.DataFrame:
    """With one attribute, the whole profile is that attribute."""
    return frame.iloc[:1] if len(frame) == 2 else frame


def error_table(result: Assessment) -> Table:
    """Sensitivity and specificity, on the verdict's scale."""
    tidy = result.tidy()
    frame = figures(tidy[tidy["level"] == "attribute"], ["attribute"], share)
    found, cleared = ("accuracy_tpr", "accuracy_tnr")
    space, source = result.fit.calibration.layout.space, "the fitted model"
    if (judgement := result.estimates.judgement) and not space.has_levels:
        found, cleared, source = "sensitivity_adjusted", "specificity_adjusted", "the verdict"
        frame["mastery_rate"] = judgement.rates[space.first_bits]
    columns = {
        found: Column("sensitivity", "The share of true masters who are diagnosed as masters."),
        cleared: Column("specificity", "The share of the others who are diagnosed as not."),
        "mastery_rate": Column(
            "masters", f"The share who have it, as {source} takes it.", write=share
        ),
    }
    return table_of(frame, columns)


def index_tables(result: Assessment) -> tuple[list[Table], list[Table]]:
    """The indices that are usually quoted, and then all of the others."""
    tidy = labelled(result.tidy())
    frame = figures(tidy, ["attribute"])
    names = [name for name in names_in(tidy) if name != "undetermined" or result.tie_index]
    usual = [[name for name in group if name in names] for group in (_LEADING, PAPERS)]
    usual.append([name for name in names if name not in MEANINGS])
    shown = {name for group in usual for name in group}
    rest: dict[str, list[str]] = {}
    for name in names:
        if name not in shown and name not in (*ADJUSTED, *JUDGED, "mastery_rate"):
            rest.setdefault(next((p for p in PLAIN if name.startswith(p)), ""), []).append(name)
    together = [name for group in rest.values() for name in group]
    further = [together] if len(together) <= _MOST_COLUMNS else rest.values()
    return _index_tables(frame, usual), _index_tables(frame, further)


def _index_tables(frame: pd.DataFrame, groups: Iterable[list[str]]) -> list[Table]:
    parts = [
        names[first : first + _MOST_COLUMNS]
        for names in groups
        for first in range(0, len(names), _MOST_COLUMNS)
    ]
    return [
        table_of(
            frame[names].dropna(how="all"),
            {name: Column(name, MEANINGS.get(name, "Your own index.")) for name in names},
        )
        for names in parts
    ]


def dina_tables(result: Assessment) -> list[Table]:
    """Where `auto` chose the flexible model: what the literature would have reported."""
    if not result.dina or result.fit.name == "dina":
        return []
    return index_tables(result.dina)[0]


def summary_tables(result: Assessment) -> list[Table]:
    """Of the scores made from the profile: overall, and at each true value."""
    if result.summaries.empty:
        return []
    ending = "_adjusted" * bool(result.summaries["index"].str.endswith("_adjusted").any())
    overall = {
        "accuracy": "right",
        "accuracy_within_one": "right within one",
        "accuracy_weighted_kappa": "weighted κ",
        "retest": "retest agrees",
        "retest_within_one": "retest within one",
        "retest_weighted_kappa": "retest weighted κ",
    }
    by_value = {
        "share": Column("share", SUMMARY_MEANINGS["share"]),
        "accuracy": Column("right", "How often those who truly have this value are given it."),
        "standard_error": Column("standard error", SUMMARY_MEANINGS["standard_error"]),
    }
    return [
        table_of(
            figures(result.summaries, ["summary"]),
            {name + ending: Column(text, SUMMARY_MEANINGS[name]) for name, text in overall.items()},
        ),
        table_of(
            figures(result.by_value, ["summary", "value"]),
            {name + ending: column for name, column in by_value.items()},
            whole="summaries.csv",
        ),
    ]

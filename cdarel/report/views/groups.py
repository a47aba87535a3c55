"""Groups compared with each other, and a cohort with its calibration."""

import pandas as pd

from cdarel.cdm.groups.purifying import LARGE, MODERATE
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.refits.groups import rate_name
from cdarel.report.views.reliability import labelled
from cdarel.report.views.table import (
    Column,
    Mark,
    Table,
    count,
    figures,
    p_value,
    share,
    table_of,
    with_interval,
)
from cdarel.support.display import cell_text


def _points(value: float) -> str:
    return f"{round(100 * value, 1) + 0.0:.1f}" if value == value else "-"


def _rate(result: Assessment) -> tuple[str, Column]:
    """The index that says how much has been learned, and its column."""
    space = result.fit.calibration.layout.space
    if space.has_levels:
        return rate_name(space), Column("mean level", "The estimated mean level reached.")
    meaning = "The estimated share who have the attribute."
    return rate_name(space), Column("masters", meaning, write=share)


def flagged_table(result: Assessment, tests: pd.DataFrame, whole: str) -> Table | None:
    """Of the tests for DIF or drift: only the items that they flag."""
    flagged = tests.set_axis(pd.Index(result.fit.data.ladders.names, name="item")).query("flagged")
    if flagged.empty:
        return None
    columns = {
        "harder_for": Column("harder for", "Who does worse on it, at equal mastery.", "text"),
        "size": Column(
            "size",
            f"The mean difference in the chance of success. From {MODERATE} it is called moderate, "
            f"and from {LARGE} large.",
        ),
        "statistic": Column("χ²", "The test of that difference."),
        "df": Column("df", "Its degrees of freedom."),
        "p_adjusted": Column("p", "Its p-value, allowing for the number of items.", write=p_value),
    }
    return table_of(flagged, columns, f"The others are in {whole}.", whole)


def group_table(result: Assessment) -> Table:
    (rate, column), (accuracy, retest) = _rate(result), result.leading
    tidy, space = labelled(result.groups), result.fit.calibration.layout.space
    order = {name: place for place, name in enumerate(result.fit.attributes)}
    tidy = tidy.sort_values("attribute", key=lambda names: names.map(order), kind="stable")
    labels = ["attribute", "group"]
    frame, rates = figures(tidy, labels, share), tidy[tidy["index"] == rate]
    frame[rate] = figures(rates, labels, column.write)[rate]
    top = max(space.levels)
    end = str(top) if top > 1 else "100%"
    ends = rates.set_index(labels)[["estimate", "lower", "upper"]].reindex(frame.index) / top
    frame["chart"] = [[Mark("first", *row)] for row in ends.to_numpy()]
    sizes = tidy.groupby("group")["examinees"].first()
    frame["examinees"] = sizes[frame.index.get_level_values("group")].to_numpy()
    columns = {
        "examinees": Column("size", "The examinees in the group.", write=count),
        rate: column,
        "chart": Column(column.heading, column.meaning, "chart", ticks=("0", end)),
        accuracy: Column("right", "How often the diagnosis is right in this group."),
        retest: Column("retest agrees", "How often a retest would give the same diagnosis there."),
    }
    if result.tie_index:
        columns["undetermined"] = Column("undetermined", "The share whose answers leave a tie.")
    return table_of(frame, columns, whole="indices.csv")


def gap_table(result: Assessment) -> Table:
    gaps, what, write = result.gaps, "mean level", cell_text
    if not result.fit.calibration.layout.space.has_levels:
        what, write = "share of masters, in percentage points", _points
    frame = gaps.assign(
        gap=[
            with_interval(gap, low, high, write)
            for gap, low, high in gaps[["gap", "lower", "upper"]].to_numpy()
        ],
        clear=gaps["clear"].map({True: "yes", False: "no"}).where(gaps["lower"].notna()),
    ).sort_values("clear", ascending=False, kind="stable")
    columns = {
        "gap": Column("gap", f"The difference in the {what}."),
        "clear": Column("beyond chance", "Whether it is, allowing for the number of pairs."),
    }
    frame = frame.set_index(["attribute", "higher", "than"])
    frame.index.names = ["attribute", "group", "another"]
    return table_of(frame, columns, whole="gaps.csv", row="{}: {} above {}")


def difference_table(result: Assessment) -> Table:
    tidy, (accuracy, retest) = labelled(result.group_differences), result.leading
    columns = {
        accuracy: Column("right", "The gap in right diagnoses, in percentage points."),
        retest: Column("retest agrees", "The gap in retest agreement, likewise."),
    }
    frame = figures(tidy, ["attribute", "group", "versus"], _points)
    frame.index.names = ["attribute", "group", "another"]
    return table_of(frame, columns, whole="indices.csv", row="{}: {} less {}")


def cohort_table(result: Assessment) -> Table:
    (rate, column), tidy = _rate(result), result.tidy()
    frame = figures(tidy[tidy["index"] == rate], ["attribute"], column.write)
    columns = {rate: column}
    if result.fit._is_fixed:
        frame["calibration"] = result.fit.model.calibration.mean_levels
        meaning = "The same among those whom the model was calibrated on."
        columns["calibration"] = Column("at calibration", meaning, write=column.write)
    return table_of(frame, columns)

"""Two sittings: what changed, and how well they agree."""

import pandas as pd

from cdarel.programmes.result import Transitions
from cdarel.programmes.retest import Agreement
from cdarel.report.views.reliability import labelled
from cdarel.report.views.table import (
    Column,
    Mark,
    Table,
    count,
    figures,
    share,
    table_of,
    with_interval,
)
from cdarel.support.display import cell_text

_ENDS = ["estimate", "lower", "upper"]


def change_table(result: Transitions) -> Table:
    tidy, space = result.tidy(), result.model.calibration.layout.space
    tidy, top = tidy[tidy["level"] == "attribute"], max(space.levels)
    what = "mean level" if space.has_levels else "share of masters"
    frame = figures(tidy, ["attribute"])
    before, after = (tidy.loc[tidy["index"] == name, _ENDS] / top for name in ("before", "after"))
    frame["chart"] = [
        [Mark("second", *first), Mark("first", *second)]
        for first, second in zip(before.to_numpy(), after.to_numpy(), strict=True)
    ]
    columns = {
        "before": Column("before", f"The {what} at the first sitting."),
        "after": Column("after", "The same at the second."),
        **{
            name: Column(name, result.meanings[name]) for name in ("gain", "learning", "forgetting")
        },
        "chart": Column(
            "■ before ● after", "The first two figures.", "chart", ticks=("0", str(top))
        ),
    }
    return table_of(frame, columns)


def move_table(result: Transitions) -> Table:
    """Attribute and state before × state after."""
    tidy = result.tidy().dropna(subset="estimate")
    moves = tidy[tidy["index"].str.fullmatch(r"\d\d") & (tidy["level"] == "attribute")]
    moves = moves.assign(before=moves["index"].str[0], index=moves["index"].str[1])
    frame = figures(moves, ["attribute", "before"]).loc[list(result.attributes.index)]
    meaning = "The estimated share of all examinees who went from the row's state to this one."
    columns = {after: Column(f"to {after}", meaning) for after in frame}
    return table_of(frame, columns, whole="indices.csv", row="{}: from {}")


def trust_tables(result: Transitions) -> list[Table]:
    """The judge's figures, if there are any, and then the plain ones."""
    frame, names = figures(labelled(result.tidy()), ["attribute"]), list(result.reliability)
    judged = [name for name in names if name.endswith("_adjusted")]
    plain = [name for name in names if name not in judged]
    return [
        table_of(
            frame[own].dropna(how="all"),
            {name: Column(name, result.meanings[name.removesuffix("_weighted")]) for name in own},
        )
        for own in (judged, plain[:4], plain[4:])
        if own
    ]


def agreement_table(result: Agreement) -> Table:
    table, frame = result.table, pd.DataFrame(index=result.table.index)
    ends = {
        name: table[[name, f"{start}lower", f"{start}upper"]].to_numpy()
        for name, start in (("observed", ""), ("predicted", "predicted_"), ("kappa", "kappa_"))
    }
    columns = {name: Column(name, result.meanings[name]) for name in ends}
    for name, rows in ends.items():
        write = cell_text if name == "kappa" else share
        frame[name] = [with_interval(value, low, high, write) for value, low, high in rows]
    frame["chart"] = [
        [Mark("first", *seen), Mark("second", *foreseen)]
        for seen, foreseen in zip(ends["observed"], ends["predicted"], strict=True)
    ]
    heading = "● observed" + " ■ predicted" * bool(table["predicted"].notna().any())
    columns["chart"] = Column(heading, "The same, drawn.", "chart", ticks=("0", "50%", "100%"))
    return table_of(frame, columns)


def cross_table(result: Agreement) -> Table:
    meaning = "The examinees who got the row's diagnosis first, and this one in the second sitting."
    columns = {value: Column(f"then {value}", meaning, write=count) for value in result.cross_table}
    return table_of(result.cross_table, columns, whole="cross_table.csv")

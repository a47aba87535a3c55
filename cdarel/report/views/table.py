"""A table that explains each of its columns, and says what it leaves out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from cdarel.reliability.verdicts import percent
from cdarel.support.display import cell_text

MOST_ROWS = 400


class Cell(NamedTuple):
    text: str
    small: str = ""  # an interval or an error, set under the figure
    style: str = ""


class Mark(NamedTuple):
    """Drawn along a row, where 0 is the left end and 1 the right. `style` is a class of the CSS."""

    style: str
    at: float
    start: float
    end: float


class Column(NamedTuple):
    heading: str
    meaning: str
    kind: str = "number"  # or "text", or "chart" for cells that hold marks
    write: Callable[[Any], str] = cell_text
    ticks: Sequence[str] = ()  # a chart's, evenly spaced


class Table(NamedTuple):
    label: str  # the heading of the column that names each row
    columns: list[Column]
    rows: list[tuple[str, list[Any]]]
    note: str = ""

    @property
    def across(self) -> int:
        """How many figures stand side by side on a phone."""
        count = max(sum(column.kind == "number" for column in self.columns), 1)
        return -(-count // -(-count // 5))

    @property
    def legend(self) -> dict[str, str]:
        """Columns that share a meaning share a line."""
        headings: dict[str, list[str]] = {}
        for column in self.columns:
            headings.setdefault(column.meaning, []).append(column.heading)
        return {", ".join(dict.fromkeys(names)): meaning for meaning, names in headings.items()}


def table_of(
    frame: pd.DataFrame,
    columns: Mapping[Any, Column],
    note: str = "",
    whole: str = "",
    row: str = "",
) -> Table:
    """Those of the `columns` that hold anything. `whole` is the file that has every row.

    `row` is a format that joins the levels of the index into one label.
    """
    if len(frame) > MOST_ROWS:
        rest = f"; {whole} has them all" * bool(whole)
        note = f"These are the first {MOST_ROWS} of {len(frame):,} rows{rest}. {note}"
        frame = frame.head(MOST_ROWS)
    cells = {
        column: [_cell(value, column) for value in frame[name].tolist()]
        for name, column in columns.items()
        if name in frame
    }
    kept = {column: own for column, own in cells.items() if not all(map(_is_blank, own))}
    row = row or ": ".join(["{}"] * frame.index.nlevels)
    labels = [row.format(*label) for label in frame.index.to_frame().to_numpy(object)]
    rows = [(label, [own[place] for own in kept.values()]) for place, label in enumerate(labels)]
    return Table(row.format(*frame.index.names), list(kept), rows, note)


def figures(
    tidy: pd.DataFrame, labels: list[str], write: Callable[[float], str] = cell_text
) -> pd.DataFrame:
    """From rows of (index, estimate, lower, upper): `labels` × indices, as cells."""
    rows: dict[tuple[Any, ...], dict[str, Cell]] = {}
    wanted = tidy[[*labels, "index", "estimate", "lower", "upper"]]
    for *label, name, estimate, lower, upper in wanted.to_numpy(object).tolist():
        rows.setdefault(tuple(label), {})[name] = with_interval(estimate, lower, upper, write)
    return pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows, names=labels))


def with_interval(
    estimate: float, lower: float, upper: float, write: Callable[[float], str] = cell_text
) -> Cell:
    return Cell(write(estimate), f"{write(lower)} to {write(upper)}" if lower == lower else "")


def with_errors(estimates: pd.Series, errors: pd.Series) -> list[Cell]:
    """An error is a number, or a word that says why there is none."""
    small = [
        error if isinstance(error, str) else f"± {cell_text(error)}" * (error == error)
        for error in errors
    ]
    return [Cell(cell_text(value), under) for value, under in zip(estimates, small, strict=True)]


def share(value: float) -> str:
    return percent(value) if value == value else "-"


def fine_share(value: float) -> str:
    return f"{value:.1%}" if value == value else "-"


def count(value: float) -> str:
    return f"{value:,.0f}"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else cell_text(value)


def _cell(value: Any, column: Column) -> Any:
    if column.kind == "chart" or isinstance(value, Cell):
        return value
    return Cell("-" if pd.isna(value) else column.write(value))


def _is_blank(cell: Any) -> bool:
    return isinstance(cell, Cell) and cell.text in ("", "-") and not cell.small

"""Any source as named columns that remember where their rows came from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from shlex import quote
from typing import Any

import numpy as np
import pandas as pd

from cdarel.inputs.cells import UNCALCULATED, Column, distinct, is_number, text
from cdarel.inputs.names import find, loose
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Flags, Integers

A_CLASS = 10  # among fewer examinees, any pattern may be chance


class Detail(str):
    """A note that only repeats what the user asked for: nothing was guessed or left out."""


def sorted_notes(notes: Sequence[str]) -> dict[str, Any]:
    """The `notes` and the `details`, each said once."""
    return {
        name: tuple(dict.fromkeys(str(n) for n in notes if isinstance(n, Detail) == is_detail))
        for name, is_detail in (("notes", False), ("details", True))
    }


@dataclass(frozen=True, eq=False)
class Table:
    source: str  # what messages call it
    names: Sequence[str]  # column numbers, if the source has no header
    columns: Sequence[Column]  # may be views of the caller's data: never written to
    has_header: bool
    index: pd.Index | None = None  # a DataFrame's row labels
    lines: Integers | None = None  # row numbers in the file
    ragged: Flags | None = None  # rows of a text file with too few or too many cells
    is_file: bool = False
    notes: tuple[str, ...] = ()
    points: Mapping[str, float] = field(default_factory=dict)  # full points, by column or item
    origin: Callable[[int, str | None], str] | None = None  # where a cell was, in a log
    has_formulas: bool = False  # whether some cell is UNCALCULATED
    is_hidden: bool = False  # a sheet that the workbook does not show
    is_one_of_several: bool = False  # sheets or R objects

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def take(self, rows: slice | Flags | Integers) -> "Table":
        per_row = {name: getattr(self, name) for name in ("index", "lines", "ragged")}
        kept = {name: values[rows] for name, values in per_row.items() if values is not None}
        return replace(self, columns=[column[rows] for column in self.columns], **kept)

    def select(self, positions: Sequence[int]) -> "Table":
        columns = [self.columns[position] for position in positions]
        return replace(self, names=self.named(positions), columns=columns)

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))

    def named(self, positions: Iterable[int]) -> list[str]:
        return [self.names[position] for position in positions]

    def others(self, positions: Iterable[int | None]) -> list[int]:
        return sorted(set(range(len(self.names))).difference(positions))

    def has(self, name: Any) -> bool:
        return name is not None and loose(text(name)) in map(loose, self.names)

    def find(self, name: Any, purpose: str) -> int:
        return find(text(name), self.names, self.source, purpose)

    def cells(self, row: int) -> list[str]:
        return [text(column[row]) for column in self.columns]

    def row_name(self, row: int) -> str:
        if self.lines is not None:
            return f"row {self.lines[row]}"
        return f"row {row if self.index is None else self.index[row]}"

    def place(self, row: int, column: int | None = None) -> str:
        if self.origin is not None:
            return self.origin(row, None if column is None else self.names[column])
        place = f"{self.source}, {self.row_name(row)}"
        return place if column is None else f"{place}, column {self.names[column] or column + 1}"

    def option(self, name: str, value: str | None = None) -> str:
        """How to give an option, or a flag. Only a file can have come through the command."""
        if value is None:
            return f"--{name} (in Python, {name}=True)" if self.is_file else f"{name}=True"
        keyword = f"{name}={value if is_number(value) and ',' not in value else repr(value)}"
        flag = f"--{name.replace('_', '-')} {quote(value)}"
        return f"{flag} (in Python, {keyword})" if self.is_file else keyword

    def if_missing(self, found: str) -> str:
        return f"If {found} marks a missing answer, add {self.option('missing', found)}."

    def if_no_examinee(self, row: int) -> str | None:
        """The remedy for a row whose cells are mostly unlike all others in their columns."""
        coded = (distinct(column) for column in self.columns)
        own = [cells[codes[row]] for codes, cells in coded if (codes == codes[row]).sum() <= 2]
        is_odd = len(set(own)) > 2 and 3 * len(own) >= 2 * len(self.columns) and len(self) >= 8
        return "If this row is not an examinee, delete it." if is_odd else None

    def choose_attempt(self) -> str:
        flag = "--attempt first|last|best (in Python, attempt=)"
        keyword = "attempt='first', 'last' or 'best'"
        return f"choose with {flag if self.is_file else keyword}."

    def check_calculated(self, columns: Iterable[int] | None = None) -> None:
        for n in (columns or range(len(self.columns))) if self.has_formulas else ():
            if (found := self.columns[n] == UNCALCULATED).any():
                raise CdarelError(
                    f"{self.place(int(found.argmax()), n)}: found {UNCALCULATED}. Open the "
                    "workbook in a spreadsheet program, let it calculate, and save it."
                )

    def check_rows(self) -> None:
        if not len(self):
            raise CdarelError(f"{self.source}: found no rows of data.")
        if self.ragged is not None and self.ragged.any():
            raise CdarelError(
                f"{self.place(int(np.argmax(self.ragged)))}: this row has more or fewer cells than "
                "the table has columns, so its values cannot be placed. Give it one cell for each "
                "column, with NA for a missing answer."
            )


def is_default(index: pd.Index) -> bool:
    """Whether pandas made these labels up."""
    return (
        isinstance(index, pd.RangeIndex)
        and (index.start, index.step) == (0, 1)
        and index.name is None
    )


def as_column(values: pd.Series | pd.Index) -> Column:
    return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array


def from_frame(frame: pd.DataFrame, source: str) -> Table:
    # The last level holds the items after a pivot.
    names = [text(name) for name in frame.columns.get_level_values(-1)]
    is_alike = frame.size < 100_000 and len(kinds := set(frame.dtypes)) == 1
    if is_alike and isinstance(kinds.pop(), np.dtype):  # making each Series takes longer
        columns = list(frame.to_numpy().T)
    else:
        columns = [as_column(series) for _, series in frame.items()]
    return Table(source, names, columns, not is_default(frame.columns), frame.index)

"""Turn a table of answers into `Responses`: its items, its examinees and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cdarel.inputs.cells import text, whole_ids
from cdarel.inputs.data import MISSING, Responses, Scale, Scores
from cdarel.inputs.examinees import people
from cdarel.inputs.examinees.attempts import one_attempt
from cdarel.inputs.items import columns
from cdarel.inputs.items.headings import names_most
from cdarel.inputs.logs import long
from cdarel.inputs.logs.spreading import spread
from cdarel.inputs.margins.summaries import drop_summaries
from cdarel.inputs.margins.text_rows import drop_repeated_headers, drop_subheadings
from cdarel.inputs.names import numbered
from cdarel.inputs.options import ReadOptions, missing_tokens, several
from cdarel.inputs.rows import aligned, read_weights
from cdarel.inputs.scores.key import read_key
from cdarel.inputs.scores.points import Points, with_points
from cdarel.inputs.scores.scales import Grading
from cdarel.inputs.scores.scoring import grade, score, score_by_key
from cdarel.inputs.table import Table, sorted_notes
from cdarel.support.errors import CdarelError, listed
from cdarel.support.typing import Flags, Floats


@dataclass(frozen=True)
class Test:
    """What is known of the items before the responses are read."""

    items: Sequence[str]  # empty if they have no names
    count: int | None
    grading: Grading | None = None  # None if every answer is right or wrong
    short_form: bool = False  # whether an item may have no column
    may_grade: bool = True  # whether the caller offers graded=True


def read_wide(
    table: Table, test: Test, counts: dict[str, Any], options: ReadOptions
) -> tuple[Responses, tuple[Scale, ...]]:
    """The responses, and each item's scale if the test gives partial credit."""
    table, test, options = _widened(table, test, options)
    named = {
        what: table.find(spec, f"the {what}") for what, spec in counts.items() if np.isscalar(spec)
    }
    id_column = _named_id(table, options.get("id"))
    excluded = [table.find(name, "exclude") for name in several(options.get("exclude"))]
    free = table.others([id_column, *excluded, *named.values()])
    table, items, positions = columns.item_columns(
        table, free, test.items, test.count, options, test.short_form
    )
    items = items or numbered("item", len(positions))

    key, notes = (None, []) if options.get("key") is None else read_key(options, items)
    if table.origin is None:
        table = drop_repeated_headers(table, positions)
        table = drop_subheadings(table, positions, missing_tokens(options), key)
        table = drop_summaries(table, positions, missing_tokens(options), key)
    table.check_rows()
    values, scored, scales, points = _scored(table, positions, items, test, key, options)

    spare = sorted(set(free) - set(positions))
    found = (
        people.People()
        if table.origin
        else people.identify(table, spare, id_column, options.get("attempt"))
    )
    owners, repeats = people.owners(table, found, options.get("attempt"))
    label = found.label
    indexes = [] if table.index is None else [whole_ids(table.index)]
    if label is not None:
        indexes.append(people.examinee_ids(table, label))
    first = int(table.is_file)
    examinees = indexes[-1] if indexes else pd.RangeIndex(first, first + len(table))
    ids = [] if label is None else label.columns
    notes = [*table.notes, *notes, *scored, *found.notes, *repeats]
    if left_out := table.named(table.others([*ids, *positions, *named.values(), *excluded])):
        shown = listed((name or "an unnamed column" for name in left_out), 12)
        notes.append(f"Columns not read as items: {shown}.")
    extra = _frame(table.select(table.others([*ids * (len(ids) == 1), *positions])), examinees)
    read = Responses(values, examinees, tuple(items), extra=extra, indexes=tuple(indexes))
    read = weighted(read, counts | {what: table.columns[n] for what, n in named.items()}, table)

    if owners is not None:
        merit = _totals(values, scales, points)
        kept, note = one_attempt(table, spare, owners, merit, str(options["attempt"]))
        read, notes = _rows(read, kept), [*notes, note]
    return replace(read, **sorted_notes(notes)), scales


def _widened(table: Table, test: Test, options: ReadOptions) -> tuple[Table, Test, ReadOptions]:
    """Spread a long table. Its items are then known, and its id and excluded columns used up."""
    is_named = options.get("item") is not None or options.get("answer") is not None
    if table.has_header and not is_named and names_most(table.names, test.items):
        return table, test, options
    indexed = long.with_index_columns(table)
    if (item := long.item_column(indexed, test.items, options)) is None and not is_named:
        return table, test, options
    if test.count is not None and not test.items:
        raise CdarelError(
            f"{table.source} has one row for each answer, so the Q-matrix must name its items."
        )
    excluded = [text(name) for name in several(options.get("exclude"))]
    in_header = [name for name in excluded if indexed.has(name)]
    dropped = [name for name in excluded if name not in in_header]
    wide, found = spread(indexed, item, test.items, options | {"exclude": in_header}, dropped)
    return wide, replace(test, items=test.items or found), options | {"id": None, "exclude": None}


def _named_id(table: Table, name: Any) -> int | None:
    is_index = table.index is not None and name == table.index.name
    if name is None or (is_index and text(name) not in table.names):
        return None
    return table.find(name, "the ids")


def _scored(
    table: Table,
    positions: list[int],
    items: Sequence[str],
    test: Test,
    key: Sequence[str] | None,
    options: ReadOptions,
) -> tuple[Scores, list[str], tuple[Scale, ...], Points]:
    if key is not None and test.grading is None:
        return *score_by_key(table.select(positions), options, key), (), ()
    answers, points = with_points(table, positions, items)
    if test.grading is None:
        return *score(answers, options, points, test.may_grade), (), points
    return *grade(answers, options, test.grading, points), points


def _totals(values: Scores, scales: tuple[Scale, ...], points: Points) -> Floats:
    """Each row's points, or NaN if it has no answer."""
    scales = scales or tuple((0.0, full or 1.0) for full in points or [None] * values.shape[1])
    totals = sum(np.append(scale, 0)[own] for scale, own in zip(scales, values.T, strict=True))
    return np.where(values.max(axis=1) == MISSING, np.nan, totals)


def _rows(read: Responses, kept: Flags) -> Responses:
    fields = {
        name: getattr(read, name)
        for name in ("values", "examinees", "weights", "frequencies", "extra")
    }
    taken = {name: values[kept] for name, values in fields.items() if values is not None}
    return replace(read, **taken, indexes=tuple(index[kept] for index in read.indexes))


def _frame(table: Table, index: pd.Index) -> pd.DataFrame | None:
    if not table.columns:
        return None
    frame = pd.DataFrame(dict(enumerate(table.columns)), copy=True)
    frame.index, frame.columns = index, table.names
    return frame


def weighted(read: Responses, counts: dict[str, Any], table: Table | None = None) -> Responses:
    """The responses with their weights and frequencies, checked."""
    if not counts:
        return read

    def place(row: int) -> str:
        return f"The responses, row {read.examinees[row]}" if table is None else table.place(row)

    checked: dict[str, Any] = {
        what: read_weights(aligned(values, read.indexes, what), len(read.values), what, place)
        for what, values in counts.items()
    }
    if len(checked) == 2 and not (checked["weights"] * checked["frequencies"]).any():
        raise CdarelError("No row has both a weight and a frequency above zero.")
    return replace(read, **checked)

"""Decide which columns of a wide table are the items and which names the examinees."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from cdarel.inputs.cells import BINARY, UNCALCULATED, holds_words, is_number, kinds, sample, token
from cdarel.inputs.items.headings import SCORE_WORD, split_points, tagged
from cdarel.inputs.items.matching import items_with_scores, match_items
from cdarel.inputs.logs.long import NAME_COLUMNS
from cdarel.inputs.names import are_shuffled, locate, only_counts, overlap
from cdarel.inputs.options import ReadOptions, missing_tokens
from cdarel.inputs.scores.points import OUT_OF
from cdarel.inputs.table import Table
from cdarel.inputs.vocabulary import BACKGROUND, ID, NAME, PERSON, TOTAL
from cdarel.support.errors import CdarelError, listed

BY_POSITION = "Items were matched by position, since only one side names them."


def item_columns(
    table: Table,
    free: list[int],
    items: Sequence[str],
    count: int | None,
    options: ReadOptions,
    short_form: bool = False,
) -> tuple[Table, Sequence[str], list[int]]:
    """The table with notes on how its items were found, their names if any, and their columns."""
    if not items and table.has_header:
        paired = items_with_scores(table, free)
        items = paired if count in (None, len(paired)) else ()
    if items and table.has_header:
        matched, places = match_items(table, free, items, options)
        if None not in places or (short_form and any(n is not None for n in places)):
            table, found = _with_gaps(matched, items, places)
            is_counted = all(map(str.isdecimal, items)) and None not in places
            is_plain = not any(tagged(name) for name in table.named(found))
            return table, table.named(found) if is_counted and is_plain else items, found
        likely = table.named(possible_items(table, free, options))
        is_counted = only_counts(items, likely) or only_counts(likely, items)
        if any(n is not None for n in places) or len(likely) != len(items) or not is_counted:
            raise _absent(table, free, items, places)
    if count is None:
        found = _infer_items(table, free, options)
        return table, table.named(found) if table.has_header else (), found
    found = _match_by_position(table, free, count, options)
    is_named = table.has_header and all(map(str.isdecimal, items))  # no names, or only numbers
    names = table.named(found) if is_named else items
    # Code that reorders an array and its names together is deliberate; two files need not be.
    if table.is_file and are_shuffled(items or names):
        raise CdarelError(
            f"{table.source}: only one side names the items, and their numbers are out of order "
            f"({listed(items or names, 4)}), so positions cannot be trusted. Name the items on "
            "both sides."
        )
    return table.noting(BY_POSITION) if names else table, names, found


def _with_gaps(
    table: Table, items: Sequence[str], places: list[int | None]
) -> tuple[Table, list[int]]:
    """Give each item that a short form lacks an empty column."""
    absent = [item for item, n in zip(items, places, strict=True) if n is None]
    added = iter(range(len(table.names), len(table.names) + len(absent)))
    if absent:
        gaps = [np.full(len(table), np.nan)] * len(absent)
        table = replace(table, names=[*table.names, *absent], columns=[*table.columns, *gaps])
        table = table.noting(f"Found no column for {listed(absent)}: read as not answered.")
    return table, [next(added) if n is None else n for n in places]


def _absent(
    table: Table, free: list[int], items: Sequence[str], places: list[int | None]
) -> CdarelError:
    absent = [item for item, n in zip(items, places, strict=True) if n is None]
    if table.origin is not None:
        return CdarelError(
            f"{table.source}: found no answer to item {listed(absent)}. Check how the log spells "
            f"it. If it was not given, leave it out with {table.option('exclude', absent[0])}."
        )
    spare = table.named(n for n in free if n not in places)
    remedy = f"Its other columns are {listed(spare)}." if spare else ""
    if set_aside := [item for item in absent if overlap([item], table.named(table.others(free)))]:
        remedy = f"{listed(set_aside)} cannot be an item and be named by an option as well."
    elif len(absent) == 1 and (close := get_close_matches(absent[0], spare, n=1)):
        remedy = f"Is it {close[0]}?"
    elif table.is_file and not "".join([*absent, *spare]).isascii():
        remedy += f" If the names look garbled, add {table.option('encoding', 'NAME')}."
    if len(absent) == len(items) and len(table) > 2 * len(items):
        remedy += f" If it has a row for each answer, name its columns with {NAME_COLUMNS}."
    return CdarelError(
        f"{table.source}: found no column for item {listed(absent)}. Items are matched by name. "
        f"{remedy}".strip()
    )


def _match_by_position(
    table: Table, free: list[int], count: int, options: ReadOptions
) -> list[int]:
    has_id = any(table.names[n] in ID for n in free)
    columns = free if len(free) == count and not has_id else possible_items(table, free, options)
    if len(columns) != count:
        raise CdarelError(
            f"{table.source}: found {len(columns)} columns of answers "
            f"({listed(table.named(columns))}), but the test has {count} items. Name the items on "
            f"both sides, or leave columns out with {table.option('exclude', 'COLUMN')}."
        )
    return columns


def _infer_items(table: Table, free: list[int], options: ReadOptions) -> list[int]:
    """The items of a test without a Q-matrix. A column that may or may not be one is an error."""
    columns = possible_items(table, free, options)
    if not columns:
        raise CdarelError(f"{table.source}: found no columns of answers.")
    names = table.named(columns)
    if table.has_header and (doubtful := doubtful_items(names)):
        raise CdarelError(
            f"{table.source}: cannot tell whether {listed(map(repr, doubtful))} is an item. If "
            f"not, add {table.option('exclude', doubtful[0])}. If so, name it like the other "
            "items, or list the items with --items (in Python, items=)."
        )
    are_worded = [holds_words(table.columns[n]) for n in columns]
    if len(columns) > 3 and are_worded == [True, False] * (len(columns) // 2):
        raise CdarelError(
            f"{table.source}: {names[0]!r} may hold an item's answers and {names[1]!r} its scores. "
            "List the columns of scores with --items (in Python, items=)."
        )
    locate(names, names, table.source)  # refuses a repeated name
    return columns


def doubtful_items(names: Sequence[str]) -> list[str]:
    """Names that suggest a trait of the examinee, or lack the number that most others have."""
    plain = [name for name in names if not any(map(str.isdigit, name))]
    if len(plain) <= len(names) / 3:
        return plain
    return [name for name in plain if name in BACKGROUND or name in ID or not name]


def possible_items(table: Table, free: list[int], options: ReadOptions) -> list[int]:
    """Every column but those that cannot be items: ids, text, totals and background."""
    is_raw = options.get("key") is not None
    codes = {*BINARY, token(options.get("correct"))}
    missing = missing_tokens(options)

    def may_be_item(n: int) -> bool:
        name = table.names[n] if table.has_header else "?"
        words = [word for word in sample(table.columns[n]) if word not in missing]
        seen = set(words)
        if name in ID:
            return False
        if seen <= codes:
            return bool(seen) or any(map(str.isdigit, name)) or not table.has_header
        core = split_points(name)[0]  # "Grade/10.00" is a total
        if any(core in heading for heading in (PERSON, NAME, TOTAL, BACKGROUND, SCORE_WORD)):
            return False
        if n == 0 and len(seen) > max(len(words) / 2, min(len(words) - 1, 5)):
            return False
        is_text = not any(
            len(word) == 1 or is_number(word) or OUT_OF.fullmatch(word) for word in seen
        )
        is_text &= UNCALCULATED not in seen
        return not is_text or (is_raw and table.has_header) or any(map(str.isdigit, name))

    found = [n for n in free if may_be_item(n)]
    # Where the items show their points, other columns are items only if they look it.
    stated = [n for n in found if split_points(table.names[n])[2]]
    if 2 * len(stated) > len(found):
        return [n for n in found if n in stated or kinds(table.columns[n]) <= codes]
    return found

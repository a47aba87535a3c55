"""Q-matrices that name each item's skills: in lists, in pairs, in several columns, or in a log."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from cdarel.inputs.cells import (
    BINARY,
    TICKS,
    ZEROS,
    Column,
    differs,
    is_number,
    kinds,
    labelled,
    sample,
    text,
    token,
)
from cdarel.inputs.logs.long import with_index_columns
from cdarel.inputs.names import loose
from cdarel.inputs.options import ReadOptions
from cdarel.inputs.qmatrices.lists import split_lists
from cdarel.inputs.scores.points import points_by_item
from cdarel.inputs.table import Table, is_default
from cdarel.inputs.vocabulary import (
    ANSWER,
    ATTRIBUTE,
    ID,
    ITEM,
    KEY,
    PERSON,
    POINTS,
    TOPIC,
    Heading,
)
from cdarel.support.errors import CdarelError, listed

_LISTS = (list, tuple, set, np.ndarray, pd.Series)
_RANK = re.compile(
    r"\d+|\(.*\)|primary|secondary|tertiary|main|first|second|third|other"
    "|tested|assessed|required|needed"
)
_ENTRY = Heading("value|weight|level|needed|required|entry|q")
_Q_COLUMN = Heading(r"(q|qmat|qmatrix|skill|attribute|attr?|kc|a)\d+|(qmatrix|skill|attribute).+")


def as_matrix(table: Table, options: ReadOptions, levels: bool) -> Table | None:
    """A row for each item and a column for each attribute, or None if no skills are listed."""
    listing = _with_item_column(table)
    item = _item_column(listing, options)
    if item is None:
        return None
    codes, items = labelled(listing.columns[item])
    repeats = int(np.count_nonzero(codes >= 0)) > len(items)
    of_log = _log_columns(listing, options) if len(table) >= 3 * len(items) else []
    spare = listing.others([item, *of_log])
    marked = [n for n in spare if _holds_marks(listing, n, levels)]
    marked = _constant(listing, codes, marked) if of_log else marked
    skills = _skill_columns(listing, [n for n in spare if n not in marked], levels)
    are_pairs = repeats and not of_log
    is_headed = any(_stem(name) in ATTRIBUTE for name in listing.named(skills))
    # Beside columns of 0 and 1, words only describe the items. One such column may be a flag.
    if not skills or (len(marked) > is_headed and not are_pairs):
        if not (of_log and marked):
            return None
        firsts = np.unique(codes, return_index=True)[1]
        note = f"Read the Q-matrix from the log's columns {listed(listing.named(marked), 20)}."
        return replace(listing.select([item, *marked]).take(firsts), index=None).noting(note)
    if len(marked) > 1:  # a matrix that repeats an item, which is reported as that
        return None
    if listing.names[item].casefold() in ("items", "questions") and not repeats:
        needs = [(i, s, "1") for s, i, _ in _needs(listing, skills[0], [item], None)]
        items = pd.Index(list(dict.fromkeys(name for name, _, _ in needs)))
    else:
        entries = [n for n in spare if n not in skills and _holds_entries(listing, n)]
        needs = _needs(listing, item, skills, entries[0] if entries and are_pairs else None)
    listing = replace(listing, points=points_by_item(listing, item, spare))
    return _crossed(listing, [text(name) for name in items], needs, skills)


def _log_columns(table: Table, options: ReadOptions) -> list[int]:
    """The ids and answers, if the table is a log."""
    named = [name for name in (options.get("id"), options.get("answer")) if table.has(name)]
    found = [n for n, name in enumerate(table.names) if name in ID or name in ANSWER]
    return [*found, *(table.find(name, "the log") for name in named)] * (len(table.columns) > 3)


def from_mapping(source: Any) -> Any:
    """A dict or Series from each item to the names of its skills as a table; else the source."""
    if not isinstance(source, dict | pd.Series) or not len(source):
        return source
    lists = {item: list(_members(skills)) for item, skills in source.items()}
    members = [skill for skills in lists.values() for skill in skills]
    are_names = all(isinstance(s, str) and token(s) not in (*TICKS, *ZEROS) for s in members)
    if not are_names or any(text(item) in ITEM for item in lists):
        return source
    return pd.DataFrame({"item": list(lists), "skills": list(lists.values())})


def _members(cell: Any) -> Iterable[Any]:
    return cell if isinstance(cell, _LISTS) and is_list_like(cell) else [cell]


def _with_item_column(table: Table) -> Table:
    """The index as a column, lists as text, and a first pair that passed for a header as a row."""
    table = with_index_columns(table)
    columns = list(map(_lists_as_text, table.columns))
    names = list(table.names)
    if table.index is not None and not is_default(table.index) and table.index.dtype.kind == "O":
        if not any(name in ITEM for name in names) and table.index.name is None:
            names, columns = ["item", *names], [np.asarray(table.index, object), *columns]
    elif table.is_file and table.has_header and len(table) and _is_pair(table):
        columns = [np.array([a, *b], object) for a, b in zip(names, columns, strict=True)]
        names = ["item", *["skill"] * (len(names) - 1)]
        return replace(table, names=names, columns=columns, lines=None, ragged=None)
    return replace(table, names=names, columns=columns)


def _lists_as_text(column: Column) -> Column:
    if column.dtype != object or not any(isinstance(cell, _LISTS) for cell in column[:50]):
        return column
    return np.array([f"[{';'.join(map(text, _members(cell)))}]" for cell in column], object)


def _is_pair(table: Table) -> bool:
    first, below = table.names[0], table.cells(0)
    if len(below) < 2 or first in ITEM or token(below[1]) in (*TICKS, *ZEROS, ""):
        return False
    is_numbered = any(map(str.isdigit, first)) and _RANK.sub("", first) == _RANK.sub("", below[0])
    return is_numbered or token(table.names[1]) in kinds(table.columns[1])


def _item_column(table: Table, options: ReadOptions) -> int | None:
    if table.has(options.get("item")):
        return table.find(options["item"], "the items")
    if not table.has_header or len(table.columns) < 2:
        return None
    headed = [n for n, name in enumerate(table.names) if name in ITEM]
    is_label = not kinds(table.columns[0]) <= {*TICKS, *ZEROS}
    return headed[0] if headed else 0 if is_label and table.names[0] not in ATTRIBUTE else None


def _holds_marks(table: Table, column: int, levels: bool) -> bool:
    words = kinds(table.columns[column], 100_000)
    others = words.difference(TICKS, ZEROS)
    are_levels = levels and all(map(str.isdecimal, others)) and table.names[column] not in ATTRIBUTE
    return bool(words) and table.names[column] not in POINTS and (not others or are_levels)


def _constant(table: Table, codes: np.ndarray, columns: list[int]) -> list[int]:
    """The columns of a log that can be attributes: they never vary within an item."""
    headed = [n for n in columns if table.names[n] in _Q_COLUMN]
    odd = {n: differs(table.columns[n], codes) for n in headed or columns}
    for n in (n for n in headed if odd[n].any()):
        row = int(np.argmax(odd[n]))
        raise CdarelError(
            f"{table.place(row, n)}: the entry differs from that of the same item in "
            f"{table.row_name(int(np.argmax(codes == codes[row])))}."
        )
    everyone = np.zeros(len(table), int)
    return headed or [
        n for n in odd if not odd[n].any() and differs(table.columns[n], everyone).any()
    ]


def _skill_columns(table: Table, spare: list[int], levels: bool) -> list[int]:
    """The columns that name skills: one, or several with the same heading but for a number."""
    groups: dict[str, list[int]] = defaultdict(list)
    for n in spare:
        name = table.names[n]
        if not name and (last := [own for own in groups.values() if n - 1 in own]):
            last[0].append(n)  # a list that ran over into the next cells
        elif not any(name in heading for heading in (KEY, POINTS, PERSON)):
            groups[_stem(name)].append(n)
    fitting = {stem: own for stem, own in groups.items() if _names_skills(table, own, levels)}
    firsts = {stem: sample(table.columns[own[0]]) for stem, own in fitting.items()}
    are_words = {stem: not all(map(is_number, words)) for stem, words in firsts.items()}
    for heading in (ATTRIBUTE, TOPIC):
        if headed := [stem for stem in fitting if stem in heading]:
            # Of a skill's id and its name, the name, unless the id is more often filled in.
            return fitting[max(headed, key=lambda stem: (len(firsts[stem]), are_words[stem]))]
    # Under a heading that is not known, skills are words that recur, as the items' texts do not.
    found = [stem for stem in fitting if are_words[stem]]
    if len(found) > 1:
        found = [stem for stem in found if _recur(firsts[stem])]
    return fitting[found[0]] if len(found) == 1 else []


def _stem(heading: str) -> str:
    return _RANK.sub("", heading.casefold()).strip(" _.-")


def _names_skills(table: Table, columns: list[int], levels: bool) -> bool:
    first = sample(table.columns[columns[0]])
    rows = zip(*(map(token, table.columns[n][:1000]) for n in columns), strict=True)
    named = ([word for word in row if word and word not in ZEROS] for row in rows)
    if not first or any(len(set(words)) < len(words) for words in named):
        return False  # such as yes and no in another language
    if not all(map(is_number, first)):
        return not set(first) & {*BINARY} or any(len(word) > 1 for word in first)
    # As numbers, skills can be told from levels and slips only if every item has a first one.
    is_full = len(first) == min(len(table), 1000) and ("0" not in first or len(columns) == 1)
    return is_full and not set(first) <= {*BINARY} and (len(columns) == 1 or not levels)


def _recur(cells: list[str]) -> bool:
    members = split_lists(set(cells))
    skills = [skill for cell in cells for skill in members[cell]]
    return 1 < len(set(skills)) <= len(skills) / 2


def _holds_entries(table: Table, column: int) -> bool:
    """A melted matrix has a row for every pair, and a column that says 0 or 1."""
    words = kinds(table.columns[column])
    is_entry = table.names[column] in _ENTRY or ("0" in words and len(table.columns) == 3)
    return is_entry and bool(words) and all(map(str.isdecimal, words))


def _needs(
    table: Table, item: int, skills: Sequence[int], entry: int | None
) -> list[tuple[str, str, str]]:
    """Each item, a skill that it needs, and the entry for the two."""
    columns = [item, *skills, *([] if entry is None else [entry])]
    table.check_calculated(columns)
    frame = pd.DataFrame(dict(enumerate(table.columns[n] for n in columns))).drop_duplicates()
    rows = [[text(cell) if token(cell) else "" for cell in row] for row in frame.to_numpy(object)]
    cells = {cell for row in rows for cell in row[1 : len(skills) + 1]} - {""}
    members, needs, name = split_lists(cells), [], ""
    for row in rows:
        name = row[0] or name  # merged cells name an item once
        for place, cell in enumerate(row[1 : len(skills) + 1]):
            if cell and not (place and token(cell) in ZEROS):
                mark = "1" if entry is None else row[-1]
                needs += [(name, skill, mark) for skill in members[cell]]
    return needs


def _crossed(
    table: Table, items: list[str], needs: list[tuple[str, str, str]], skills: list[int]
) -> Table:
    names: dict[str, str] = {}
    for _, skill, _ in needs:
        names.setdefault(loose(skill), skill)
    if all(map(str.isdecimal, names)):
        names = dict(sorted(names.items(), key=lambda pair: int(pair[0])))
    rows = {item: n for n, item in enumerate(items)}
    columns = {name: np.full(len(items), "0", object) for name in names}
    for item, skill, mark in needs:
        if item not in rows:
            raise CdarelError(f"{table.source}: the skill {skill} stands beside no item.")
        columns[loose(skill)][rows[item]] = mark
    note = (
        f"Read each item's skills from {listed(filter(None, dict.fromkeys(table.named(skills))))}, "
        f"and found {len(names)}: {listed(map(repr, names.values()), 20)}."
    )
    return Table(
        table.source,
        list(names.values()),
        list(columns.values()),
        has_header=True,
        index=pd.Index(items, name="item"),
        is_file=table.is_file,
        notes=(*table.notes, note),
        points=table.points,
    )

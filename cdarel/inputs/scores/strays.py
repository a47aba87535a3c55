"""Say what is wrong with values that are no scores, and name only remedies that are safe."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cdarel.inputs.cells import BINARY, distinct, is_number, number, text, token
from cdarel.inputs.data import Scores
from cdarel.inputs.scores.scales import CODES, is_share
from cdarel.inputs.table import A_CLASS, Detail, Table
from cdarel.support.errors import CdarelError, listed

_OMISSIONS = ("x", "m", "o", "blank", "omit", "omitted", "absent", "skipped", "missing")


@dataclass
class Stray:
    """A value that is neither right nor missing, and where it first appears."""

    row: int
    column: int
    count: int = 0


def tokens_of(
    table: Table, column: int, known: set[str], strays: dict[str, Stray]
) -> tuple[np.ndarray, list[str]]:
    """A column as codes into its tokens. Those that are not known are added to the strays."""
    codes, cells = distinct(table.columns[column])
    words = [token(cell) for cell in cells]
    if unknown := [code for code, word in enumerate(words) if word not in known]:
        present, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
        for n in np.flatnonzero(np.isin(present, unknown)):
            stray = strays.setdefault(words[present[n]], Stray(int(firsts[n]), column))
            stray.row, stray.column = min((stray.row, stray.column), (int(firsts[n]), column))
            stray.count += int(counts[n])
    return codes, words


def _first(table: Table, strays: Sequence[Stray]) -> tuple[int, int, str]:
    """The row and column of the first of some strays, and how it is written."""
    row, column = min((stray.row, stray.column) for stray in strays)
    return row, column, text(table.columns[column][row])


def not_binary(
    table: Table, values: Scores, strays: dict[str, Stray], rights: list[str], may_grade: bool
) -> CdarelError:
    """Name only remedies that fit what the column holds: a wrong one would lose answers."""
    row, column, found = _first(table, list(strays.values()))
    fault = f"{table.place(row, column)}: found {found}, expected 0 or {rights[column]}."
    has_zeros = values.size - np.count_nonzero(values) > sum(s.count for s in strays.values())
    seen = sorted({*strays, *(["1"] if values.max() == 1 else [])})
    own = set(map(token, distinct(table.columns[column])[1]))
    amount = number(token(found))
    by_key = f"If they are raw answers, give their key with {table.option('key', 'key.csv')}."
    # With 100%, one slip of the finger would make all of an item's right answers wrong.
    lowest = table.option("pass_mark", "SCORE" if "1" in own else "100%")
    cut = f"To cut scores into right and wrong, give the lowest that is right with {lowest}."
    partial = f"For partial credit, add {table.option('graded')}. {cut}" if may_grade else cut
    others = {number(word) for word in own - {*BINARY, rights[column]} if is_number(word)}
    is_code = (not amount > 0 and not is_share(token(found))) or (
        amount in CODES and all(n < 0 or n in CODES for n in others)
    )
    if found.startswith("#"):
        remedy = "Correct the formula that gives this error."
    elif not has_zeros and len(seen) == 2 and not (amount in CODES and len(table) < A_CLASS):
        first, second = (table.option("correct", word) for word in seen)
        fault = f"{table.place(row, column)}: found {found}."
        remedy = (
            f"The values are {listed(seen)}, not 0 and 1. If {seen[0]} means correct, add {first}; "
            f"if {seen[1]} does, add {second}. {by_key}"
        )
    elif not has_zeros and len(seen) > 2:
        remedy = f"{by_key} {partial}" if all(map(is_number, seen)) else by_key
    elif sum(s.row == row for s in strays.values()) > 2 and (delete := table.if_no_examinee(row)):
        remedy = delete
    elif own <= {"0", "", token(found)} and amount > 0 and rights[column] == "1":
        heading = f"{table.names[column]} ({token(found)} points)"
        remedy = f"If {found} is the item's full points, say so in its heading, as in {heading!r}."
        if amount in (9, 99, 999):
            remedy += f" {table.if_missing(found)}"
        else:
            remedy += f" {partial}"
    elif amount < 0 and amount % 1:
        remedy = cut
    else:
        is_slip = len(strays) == 1 == strays[token(found)].count
        remedy = "If it is a slip, correct it. " * is_slip
        remedy = table.if_missing(found) if is_code else remedy + partial
    return CdarelError(f"{fault} {remedy}")


def check_recoded(table: Table, correct: str, strays: dict[str, Stray]) -> list[str]:
    """One other value means wrong. A third could be wrong, missing or partial credit."""
    if not strays:
        return [Detail(f"Scored {correct} as right.")]
    commonest, *others = sorted(strays.values(), key=lambda stray: -stray.count)
    wrong = _first(table, [commonest])[2]
    if others:
        row, column, found = _first(table, others)
        remedy = table.if_missing(found)
        if 0 <= number(token(found)) < number(token(correct)):
            remedy = f"To count lower scores as wrong, use {table.option('pass_mark', correct)}."
        raise CdarelError(
            f"{table.place(row, column)}: found {found}, expected {correct} for right or {wrong} "
            f"for wrong. {remedy}"
        )
    return [Detail(f"Scored {correct} as right and {wrong} as wrong.")]


def check_keyed(
    table: Table, values: Scores, key: Sequence[str], given: set[str], strays: dict[str, Stray]
) -> list[str]:
    """A key applied to scores, or to answers in another code, would mark them wrong."""
    are_scores = "0" in given and given <= set(BINARY) and not set(key) <= set(BINARY)
    if are_scores or (given and values.max() < 1 and len(table) >= A_CLASS):
        raise CdarelError(
            f"{table.source}: the answers ({listed(sorted(given))}) are not of the key's kind "
            f"({listed(sorted(set(key)))}). If they are already scored, leave out the key."
        )
    for word, stray in strays.items():
        is_alone = stray.count == len(table.columns) > 2 and len(word) > 1 and len(table) > 1
        if is_alone and all(token(column[stray.row]) == word for column in table.columns):
            found = _first(table, [stray])[2]
            raise CdarelError(
                f"{table.place(stray.row)}: found {found} under every item. If the row is not an "
                f"examinee, delete it. {table.if_missing(found)}"
            )
    notes: list[str] = [Detail("Scored the answers with the key.")]
    # A distractor that is never the key is ordinary; a code for an omission is not.
    odd = [_first(table, [stray])[2] for word, stray in strays.items() if _may_be_code(word)]
    if odd:
        notes.append(
            f"Scored as wrong, and no item's key: {listed(odd)}. {table.if_missing(odd[-1])}"
        )
    is_wide = len(table.columns) == len(key) and len(table) >= A_CLASS
    if is_wide and (unmet := np.flatnonzero(values.max(axis=0) == 0)).size:
        notes.append(f"Nobody gave the key's answer to {listed(table.named(unmet))}. Check it.")
    return notes


def _may_be_code(word: str) -> bool:
    if is_number(word):
        return number(word) in CODES or number(word) <= 0
    return not any(map(str.isalnum, word)) or word in _OMISSIONS

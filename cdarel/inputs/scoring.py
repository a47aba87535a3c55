"""Turn answers as written into scores 0, 1, … and MISSING."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cdarel.inputs.cells import BINARY, Codes, distinct, is_number, number, text, token
from cdarel.inputs.data import MISSING, Scale, Scores
from cdarel.inputs.options import SCORING, ReadOptions, missing_tokens
from cdarel.inputs.points import Points
from cdarel.inputs.scales import CODES, Grading, ItemScores, find_scales, pass_marks
from cdarel.inputs.table import A_CLASS, Detail, Table
from cdarel.support.errors import CdarelError, listed

_MANY_VALUES = 50  # with more kinds of stray value, looking further would not change the message


@dataclass
class _Stray:
    """A value that is neither right nor missing, and where it first appears."""

    row: int
    column: int
    count: int = 0


def copy_binary(source: np.ndarray, out: Scores) -> bool:
    """Copy numbers into `out`, and tell whether all of them were 0, 1 or NaN."""
    kind = source.dtype.kind
    if kind == "f":
        ones, gaps = source == 1, np.isnan(source)
        np.subtract(ones.view(np.int8), gaps.view(np.int8), out=out)
        return bool(np.count_nonzero(out) + np.count_nonzero(source == 0) == source.size)
    if kind not in "biu" or not source.dtype.isnative:
        return False
    out[...] = source
    # Seen as unsigned, a negative number is huge, so one pass checks both bounds.
    return kind == "b" or source.view(f"u{source.itemsize}").max() <= 1


def lacks_wrong_answers(values: Scores) -> bool:
    """Whether blanks may stand for wrong answers, since there are blanks and no zeros."""
    return len(values) >= A_CLASS and bool(
        values[:A_CLASS].all() and values.all() and values.min() < 0
    )


def score(
    table: Table, options: ReadOptions, points: Points = (), may_grade: bool = True
) -> tuple[Scores, list[str]]:
    """Score every column as right or wrong, and say how. The result is item-major."""
    table.check_calculated()
    points = points or [None] * len(table.columns)
    if options.get("pass_mark") is not None:
        items = _as_numbers(table, options, points)
        marks, notes = pass_marks(items, options["pass_mark"])
        values = np.array([item.ranks([0, m]) for item, m in zip(items, marks, strict=True)]).T
        notes.append(Detail("Cut the scores into right and wrong at the pass mark."))
        return values, notes + _settle_omitted(table, values, options)
    missing, correct = missing_tokens(options), options.get("correct")
    _check_clash(missing, [token(1 if correct is None else correct)])
    rights = [token(correct)] * len(points) if correct is not None else _full_marks(table, points)
    is_plain = correct is None and missing.isdisjoint(BINARY)
    values = np.empty((len(table), len(table.columns)), np.int8, order="F")
    strays: dict[str, _Stray] = {}
    for n, (column, right) in enumerate(zip(table.columns, rights, strict=True)):
        is_quick = is_plain and right == "1" and isinstance(column, np.ndarray)
        if not (is_quick and copy_binary(column, values[:, n])):
            codes, words = _words(table, n, {*missing, right, *["0"] * is_plain}, strays)
            scores = [1 if word == right else MISSING if word in missing else 0 for word in words]
            values[:, n] = np.array(scores, np.int8).take(codes)
        if len(strays) > _MANY_VALUES:
            values = values[:, : n + 1]
            break
    if correct is not None:
        notes = _check_recoded(table, text(correct), strays)
    elif strays:
        raise _not_binary(table, values, strays, rights, may_grade)
    else:
        worth = [name for name, right in zip(table.names, rights, strict=True) if right != "1"]
        notes = [f"Scored full points as right on {listed(worth)}."] if worth else []
    return values, notes + _settle_omitted(table, values, options)


def _full_marks(table: Table, points: Points) -> list[str]:
    """Each item's full points, unless the file has already been scored 0 and 1."""
    marks = [token(full or 1) for full in points]
    is_in_points = any(
        mark != "1" and mark in map(token, distinct(column)[1])
        for mark, column in zip(marks, table.columns, strict=True)
    )
    return marks if is_in_points else ["1"] * len(marks)


def score_by_key(
    table: Table, options: ReadOptions, key: Sequence[str], item_codes: Codes | None = None
) -> tuple[Scores, list[str]]:
    """Score raw answers: a column for each item, or one column and the item of each row."""
    table.check_calculated()
    missing, places = missing_tokens(options), {word: n for n, word in enumerate(key)}
    _check_clash(missing, key)
    rights = np.array([places[word] for word in key], np.int32)
    values = np.empty((len(table), len(table.columns)), np.int8, order="F")
    strays: dict[str, _Stray] = {}
    given: set[str] = set()
    for n in range(len(table.columns)):
        codes, words = _words(table, n, {*missing, *key}, strays)
        given.update(words)
        chosen = np.array([places.get(word, -1) for word in words], np.int32)[codes]
        values[:, n] = chosen == rights[n if item_codes is None else item_codes]
        values[np.array([word in missing for word in words])[codes], n] = MISSING
    notes = _check_keyed(table, values, key, given - missing, strays)
    return values, notes + _settle_omitted(table, values, options)


def grade(
    table: Table, options: ReadOptions, grading: Grading, points: Points
) -> tuple[Scores, list[str], tuple[Scale, ...]]:
    """Score every column with partial credit, and give each item's scale too."""
    table.check_calculated()
    if ways := [name for name in SCORING if options.get(name) is not None]:
        raise CdarelError(
            f"{ways[0]} scores every answer as right or wrong, but this test has partial credit. "
            "Use one or the other."
        )
    items = _as_numbers(table, options, points)
    scales, notes = find_scales(items, grading, options.get("omitted") == "wrong")
    values = np.array([item.ranks(scale) for item, scale in zip(items, scales, strict=True)]).T
    return values, notes + _settle_omitted(table, values, options), scales


def _as_numbers(table: Table, options: ReadOptions, points: Points) -> list[ItemScores]:
    missing = missing_tokens(options)
    return [ItemScores(table, n, missing - {token(p or 0)}, p) for n, p in enumerate(points)]


def _check_clash(missing: set[str], rights: Sequence[str]) -> None:
    if clash := missing.intersection(rights):
        raise CdarelError(f"{clash.pop()!r} cannot mean both a right and a missing answer.")


def _settle_omitted(table: Table, values: Scores, options: ReadOptions) -> list[str]:
    if options.get("omitted") == "wrong":
        omitted = np.count_nonzero(values == MISSING)
        np.maximum(values, 0, out=values)
        return [Detail(f"Scored {omitted:,} omitted answers as wrong.")]
    if options.get("omitted") is None and lacks_wrong_answers(values):
        raise CdarelError(
            f"{table.source}: every answer is right or missing. If a blank means wrong, add "
            f"{table.option('omitted', 'wrong')}; if not, add {table.option('omitted', 'missing')}."
        )
    return []


def _words(
    table: Table, column: int, known: set[str], strays: dict[str, _Stray]
) -> tuple[np.ndarray, list[str]]:
    """A column as codes into its tokens. Those that are not known are added to the strays."""
    codes, cells = distinct(table.columns[column])
    words = [token(cell) for cell in cells]
    if unknown := [code for code, word in enumerate(words) if word not in known]:
        present, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
        for n in np.flatnonzero(np.isin(present, unknown)):
            stray = strays.setdefault(words[present[n]], _Stray(int(firsts[n]), column))
            stray.row, stray.column = min((stray.row, stray.column), (int(firsts[n]), column))
            stray.count += int(counts[n])
    return codes, words


def _first(table: Table, strays: Sequence[_Stray]) -> tuple[int, int, str]:
    """The row and column of the first of some strays, and how it is written."""
    row, column = min((stray.row, stray.column) for stray in strays)
    return row, column, text(table.columns[column][row])


def _not_binary(
    table: Table, values: Scores, strays: dict[str, _Stray], rights: list[str], may_grade: bool
) -> CdarelError:
    """Name only remedies that fit what the column holds: a wrong one would lose answers."""
    row, column, found = _first(table, list(strays.values()))
    fault = f"{table.place(row, column)}: found {found}, expected 0 or {rights[column]}."
    has_zeros = values.size - np.count_nonzero(values) > sum(s.count for s in strays.values())
    seen = sorted({*strays, *(["1"] if values.max() == 1 else [])})
    own = set(map(token, distinct(table.columns[column])[1]))
    amount = number(token(found))
    by_key = f"If they are raw answers, give their key with {table.option('key', 'key.csv')}."
    cut = f"To cut scores into right and wrong, add {table.option('pass_mark', '100%')}."
    partial = f"For partial credit, add {table.option('graded')}. {cut}" if may_grade else cut
    others = {number(word) for word in own - {*BINARY, rights[column]} if is_number(word)}
    is_code = not amount > 0 or (amount in CODES and all(n < 0 or n in CODES for n in others))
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
    elif len(strays) > 2 and len({stray.row for stray in strays.values()}) == 1 == max(
        stray.count for stray in strays.values()
    ):
        remedy = "If this row is not an examinee, delete it."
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
        remedy = table.if_missing(found) if is_code else partial
    return CdarelError(f"{fault} {remedy}")


def _check_recoded(table: Table, correct: str, strays: dict[str, _Stray]) -> list[str]:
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


def _check_keyed(
    table: Table, values: Scores, key: Sequence[str], given: set[str], strays: dict[str, _Stray]
) -> list[str]:
    """A key applied to scores, or to answers in another code, would mark them wrong."""
    are_scores = "0" in given and given <= set(BINARY) and not set(key) <= set(BINARY)
    if are_scores or (given and values.max() < 1 and len(table) >= A_CLASS):
        raise CdarelError(
            f"{table.source}: the answers ({listed(sorted(given))}) are not of the key's kind "
            f"({listed(sorted(set(key)))}). If they are already scored, leave out the key."
        )
    for word, stray in strays.items():
        if len(word) > 1 and not is_number(word) and word == token(table.names[stray.column]):
            raise CdarelError(f"{table.place(stray.row)} repeats the header. Delete it.")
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
    return not any(map(str.isalnum, word)) or word in (
        "x",
        "m",
        "o",
        "blank",
        "omit",
        "omitted",
        "absent",
        "skipped",
        "missing",
    )

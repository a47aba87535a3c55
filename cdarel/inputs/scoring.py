"""Turn answers as written into 0, 1 and MISSING."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cdarel.inputs.cells import BINARY, Column, distinct, is_number, text, token
from cdarel.inputs.data import MISSING, Scale, Scores
from cdarel.inputs.options import SCORING, ReadOptions, several
from cdarel.inputs.scales import Grading, ItemScores, find_scales, pass_marks
from cdarel.inputs.table import Detail, Table
from cdarel.support.errors import CdarelError, listed

_MANY_VALUES = 50  # with more kinds of stray value, looking further would not change the message
_A_CLASS = 10  # fewer examinees than this may well have made no mistake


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
    return len(values) >= _A_CLASS and bool(
        values[:_A_CLASS].all() and values.all() and values.min() < 0
    )


def missing_tokens(options: ReadOptions) -> set[str]:
    return {"", *map(token, several(options.get("missing")))}


def score(
    table: Table, options: ReadOptions, key: Sequence[str] | None = None
) -> tuple[Scores, list[str]]:
    """Score every column of the table, and say how. The result is item-major."""
    missing, correct = missing_tokens(options), options.get("correct")
    if options.get("pass_mark") is not None:
        return _cut(table, options)
    rights = key or [token(1 if correct is None else correct)] * len(table.columns)
    if clash := missing.intersection(rights):
        raise CdarelError(f"{clash.pop()!r} cannot mean both a right and a missing answer.")
    is_plain = key is None and correct is None and missing.isdisjoint(BINARY)
    values = np.empty((len(table), len(table.columns)), np.int8, order="F")
    strays: dict[str, _Stray] = {}
    for n, column in enumerate(table.columns):
        if not (is_plain and isinstance(column, np.ndarray) and copy_binary(column, values[:, n])):
            known = {*missing, rights[n], *(["0"] if is_plain else [])}
            values[:, n] = _score_column(column, n, rights[n], missing, known, strays)
        if key is None and len(strays) > _MANY_VALUES:
            values = values[:, : n + 1]
            break
    if key is not None:
        notes = _check_keyed(table, values, key, strays)
    elif correct is not None:
        notes = _check_recoded(table, text(correct), strays)
    elif strays:
        raise _not_binary(table, values, strays)
    else:
        notes = []
    return values, notes + settle_omitted(table, values, options)


def grade(
    table: Table, options: ReadOptions, grading: Grading
) -> tuple[Scores, list[str], tuple[Scale, ...]]:
    """Score every column with partial credit, and give each item's scale too."""
    if ways := [name for name in SCORING if options.get(name) is not None]:
        raise CdarelError(
            f"{ways[0]} scores every answer as right or wrong, but this test has partial credit. "
            "Use one or the other."
        )
    items = _as_numbers(table, options)
    scales, notes = find_scales(items, grading, options.get("omitted") == "wrong")
    values = np.array([item.ranks(scale) for item, scale in zip(items, scales, strict=True)]).T
    return values, notes + settle_omitted(table, values, options), scales


def _as_numbers(table: Table, options: ReadOptions) -> list[ItemScores]:
    missing = missing_tokens(options)
    return [ItemScores(table, n, missing, None) for n in range(len(table.columns))]


def _cut(table: Table, options: ReadOptions) -> tuple[Scores, list[str]]:
    items = _as_numbers(table, options)
    marks, notes = pass_marks(items, options["pass_mark"])
    values = np.array([item.ranks([0, mark]) for item, mark in zip(items, marks, strict=True)]).T
    notes.append(Detail("Cut the scores into right and wrong at the pass mark."))
    return values, notes + settle_omitted(table, values, options)


def settle_omitted(table: Table, values: Scores, options: ReadOptions) -> list[str]:
    if options.get("omitted") == "wrong":
        ones_before = np.count_nonzero(values)
        np.maximum(values, 0, out=values)
        omitted = ones_before - np.count_nonzero(values)
        return [Detail(f"Scored {omitted:,} omitted answers as wrong.")]
    if options.get("omitted") is None and lacks_wrong_answers(values):
        raise CdarelError(
            f"{table.source}: every answer is right or missing. If a blank means wrong, add "
            f"{table.option('omitted', 'wrong')}; if not, add {table.option('omitted', 'missing')}."
        )
    return []


def _score_column(
    column: Column,
    position: int,
    right: str,
    missing: set[str],
    known: set[str],
    strays: dict[str, _Stray],
) -> Scores:
    codes, cells = distinct(column)
    words = [token(cell) for cell in cells]
    if unknown := [code for code, word in enumerate(words) if word not in known]:
        present, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
        for n in np.flatnonzero(np.isin(present, unknown)):
            stray = strays.setdefault(words[present[n]], _Stray(int(firsts[n]), position))
            stray.row, stray.column = min((stray.row, stray.column), (int(firsts[n]), position))
            stray.count += int(counts[n])
    scores = [MISSING if word in missing else word == right for word in words]
    return np.array(scores, np.int8).take(codes)


def _first(table: Table, strays: Sequence[_Stray]) -> tuple[str, str]:
    """Where the first of some strays is, and how it is written."""
    row, column = min((stray.row, stray.column) for stray in strays)
    return table.place(row, column), text(table.columns[column][row])


def _not_binary(table: Table, values: Scores, strays: dict[str, _Stray]) -> CdarelError:
    place, found = _first(table, list(strays.values()))
    stray_count = sum(stray.count for stray in strays.values())
    has_zeros = values.size - np.count_nonzero(values) > stray_count
    seen = sorted([*strays, *(["1"] if values.max() == 1 else [])])
    remedy = table.if_missing(found)
    if not has_zeros and len(seen) == 2:
        right = "+" if "+" in seen else seen[1]
        return CdarelError(
            f"{place}: found {found}. The values are {listed(seen)}, not 0 and 1. Say which means "
            f"correct, as with {table.option('correct', right)}."
        )
    if has_zeros and is_number(found) and 0 < float(token(found)) < 6:
        remedy = (
            f"For partial credit, add {table.option('graded')}. To cut scores into right and "
            f"wrong instead, add {table.option('pass_mark', '100%')}."
        )
    elif not has_zeros and len(seen) > 2:
        remedy = f"To score raw answers, give their key with {table.option('key', 'key.csv')}."
    elif len(strays) > 2 and len({stray.row for stray in strays.values()}) == 1:
        remedy = "If this row is not an examinee, delete it."
    return CdarelError(f"{place}: found {found}, expected 0 or 1. {remedy}")


def _check_recoded(table: Table, correct: str, strays: dict[str, _Stray]) -> list[str]:
    """One other value means wrong. A third could be wrong, missing or partial credit."""
    if not strays:
        return [Detail(f"Scored {correct} as right.")]
    commonest, *others = sorted(strays.values(), key=lambda stray: -stray.count)
    _, wrong = _first(table, [commonest])
    if others:
        place, found = _first(table, others)
        raise CdarelError(
            f"{place}: found {found}, expected {correct} for right or {wrong} for wrong. "
            + table.if_missing(found)
        )
    return [Detail(f"Scored {correct} as right and {wrong} as wrong.")]


def _check_keyed(
    table: Table, values: Scores, key: Sequence[str], strays: dict[str, _Stray]
) -> list[str]:
    check_key_fits(table, key, set(strays), bool(values.max() == 1))
    for word, stray in strays.items():
        if len(word) > 1 and not is_number(word) and word == token(table.names[stray.column]):
            raise CdarelError(f"{table.place(stray.row)} repeats the header. Delete it.")
    notes: list[str] = [Detail("Scored the answers with the key.")]
    if odd := [_first(table, [stray])[1] for word, stray in strays.items() if word not in key]:
        notes.append(
            f"Scored as wrong, and no item's key: {listed(odd)}. {table.if_missing(odd[-1])}"
        )
    if len(table) >= _A_CLASS and (unmet := np.flatnonzero(values.max(axis=0) == 0)).size:
        notes.append(f"Nobody gave the key's answer to {listed(table.named(unmet))}. Check it.")
    return notes


def check_key_fits(table: Table, key: Sequence[str], answers: set[str], any_right: bool) -> None:
    """A key applied to scores, or to answers in another code, would mark them wrong."""
    are_scores = "0" in answers and answers <= set(BINARY) and not set(key) <= set(BINARY)
    if are_scores or (answers and not any_right and len(table) >= _A_CLASS):
        raise CdarelError(
            f"{table.source}: the answers ({listed(sorted(answers))}) are not of the key's kind "
            f"({listed(sorted(set(key)))}). If they are already scored, leave out the key."
        )

"""Turn answers as written into scores 0, 1, … and MISSING."""

from collections.abc import Sequence

import numpy as np

from cdarel.inputs.cells import BINARY, Codes, distinct, text, token
from cdarel.inputs.data import MISSING, Scale, Scores
from cdarel.inputs.options import SCORING, ReadOptions, missing_tokens
from cdarel.inputs.scores.pass_marks import pass_marks
from cdarel.inputs.scores.points import Points
from cdarel.inputs.scores.scales import Grading, ItemScores, find_scales
from cdarel.inputs.scores.strays import Stray, check_keyed, check_recoded, not_binary, tokens_of
from cdarel.inputs.table import A_CLASS, Detail, Table
from cdarel.support.errors import CdarelError, listed

_MANY_VALUES = 50  # with more kinds of stray value, looking further would not change the message


def copy_scores(source: np.ndarray, out: Scores, most: int = 1) -> bool:
    """Copy numbers into `out`, and tell whether all of them were NaN or 0, 1, … `most`."""
    kind = source.dtype.kind
    if kind == "f":
        ones, gaps = source == 1, np.isnan(source)
        np.subtract(ones.view(np.int8), gaps.view(np.int8), out=out)
        for score in range(2, most + 1):
            out += (source == score).view(np.int8) * score
        return bool(np.count_nonzero(out) + np.count_nonzero(source == 0) == source.size)
    if kind not in "biu" or not source.dtype.isnative:
        return False
    out[...] = source
    # Seen as unsigned, a negative number is huge, so one pass checks both bounds.
    return kind == "b" or source.view(f"u{source.itemsize}").max() <= most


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
    strays: dict[str, Stray] = {}
    for n, (column, right) in enumerate(zip(table.columns, rights, strict=True)):
        is_quick = is_plain and right == "1" and isinstance(column, np.ndarray)
        if not (is_quick and copy_scores(column, values[:, n])):
            codes, words = tokens_of(table, n, {*missing, right, *["0"] * is_plain}, strays)
            scores = [1 if word == right else MISSING if word in missing else 0 for word in words]
            values[:, n] = np.array(scores, np.int8).take(codes)
        if len(strays) > _MANY_VALUES:
            values = values[:, : n + 1]
            break
    if correct is not None:
        notes = check_recoded(table, text(correct), strays)
    elif strays:
        raise not_binary(table, values, strays, rights, may_grade)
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
    strays: dict[str, Stray] = {}
    given: set[str] = set()
    for n in range(len(table.columns)):
        codes, words = tokens_of(table, n, {*missing, *key}, strays)
        given.update(words)
        chosen = np.array([places.get(word, -1) for word in words], np.int32)[codes]
        values[:, n] = chosen == rights[n if item_codes is None else item_codes]
        values[np.array([word in missing for word in words])[codes], n] = MISSING
    notes = check_keyed(table, values, key, given - missing, strays)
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

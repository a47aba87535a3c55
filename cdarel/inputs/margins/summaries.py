"""Leave out the rows whose values are totals, means, full points or a key.

A label alone never decides: pupils are called Max or SD, and items "mean" or "sum".
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from cdarel.inputs.cells import BINARY, UNCALCULATED, amounts, is_number, kinds, text
from cdarel.inputs.margins.subtotals import counts_of_options, statistics
from cdarel.inputs.margins.text_rows import row_label, row_tokens, without_rows
from cdarel.inputs.table import Table
from cdarel.inputs.vocabulary import FULL_POINTS, ID, KEY, NAME, is_margin_label
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Floats

_MOST_ROWS = 12  # at either end
_CLASS_FILE = 1000  # rows
_ALSO_PEOPLE = re.compile(r"\w{1,3}|mean|marks|count|summe", re.IGNORECASE)  # names and initials
_LOW_SCORES = frozenset("0123")
_KIND = "a summary or key"


def drop_summaries(
    table: Table, answers: Sequence[int], missing: Collection[str], key: Sequence[str] | None
) -> Table:
    """The examinees' rows, with the full points if a row gives them."""
    labels = _labels(table)
    if _is_nameless(table, answers):
        labels[0] = "points"
    if not labels and _holds_only_scores(table, answers, missing):
        return table
    numbers = np.array([amounts(table.columns[n], missing) for n in answers]).T
    rows, points = _labelled_summaries(table, answers, numbers, labels, missing, key)
    others = np.delete(np.arange(len(table)), rows)
    find = statistics if key is None else counts_of_options
    rows += others[find(numbers[others] if rows else numbers)].tolist()
    if any(row not in rows and label == row_label(table, row) for row, label in labels.items()):
        table = table.noting(
            "A row is labelled like a summary but holds answers, so it was read as an examinee. "
            "Delete it if it is not one."
        )
    return without_rows(replace(table, points={**table.points, **points}), sorted(rows), _KIND)


def _labelled_summaries(
    table: Table,
    answers: Sequence[int],
    numbers: Floats,
    labels: dict[int, str],
    missing: Collection[str],
    key: Sequence[str] | None,
) -> tuple[list[int], dict[str, float]]:
    """The labelled rows whose values bear the label out, and any full points among them."""
    scores = np.delete(numbers, list(labels), axis=0) if labels else numbers
    top, ends = _runs(labels, len(table))
    has_range = {"min", "max"} <= {labels[row].casefold() for row in ends}
    rows: list[int] = []
    points: dict[str, float] = {}
    for row in dict.fromkeys([*ends, *labels]):
        label, values = labels[row].casefold(), numbers[row]
        is_beyond = (row + 1 if row in top else row - 1) in rows  # no examinee comes after a total
        in_block = row in ends and (is_beyond or (has_range and label in ("min", "max")))
        is_bare = row == 0 and _filled(table, 0, answers) + 2 <= _filled(table, -1, answers)
        may_be_name = bool(_ALSO_PEOPLE.fullmatch(label)) and not (in_block or is_bare)
        if label in KEY:
            rows += [row] * (row in ends and _is_key(table, row, answers, key, may_be_name))
            continue
        is_full = label in FULL_POINTS and (values >= np.fmax.reduce(scores, initial=0)).all()
        words = ["" if word in missing else word for word in row_tokens(table, row, answers)]
        odd, is_extreme = _compared(words, values, scores)
        if may_be_name and is_full and not odd and row in ends:
            may_be_name = _is_perfect_pupil(table, row, answers, labels)
        if not (row in ends or may_be_name or is_extreme):  # it may describe the class above it
            start = max((n + 1 for n in labels if n < row and n + 1 not in labels), default=0)
            group = [n for n in range(start, row) if n not in labels]
            is_extreme = len(group) > 2 and _compared(words, values, numbers[group])[1]
        if 2 * odd >= max(sum(map(bool, words)), 1) if may_be_name else odd or is_extreme:
            rows.append(row)
            is_highest = label in ("max", "maximum") and row not in top
            is_total = np.allclose(values, np.nansum(scores, 0))
            is_mean = (values < np.fmax.reduce(scores, initial=0)).all()
            if label in FULL_POINTS and not (is_highest or is_total or is_mean):
                pairs = zip(table.named(answers), values.tolist(), strict=True)
                points |= {name: full for name, full in pairs if full > 0}
    return rows, points


def _is_perfect_pupil(
    table: Table, row: int, answers: Sequence[int], labels: dict[int, str]
) -> bool:
    """Whether a row of full marks under a label such as Max is written as the examinees are."""
    others = [n for n in range(min(len(table), _CLASS_FILE)) if n not in labels]
    filled = _filled(table, row, answers)
    if not any(row_label(table, n).isalpha() for n in others):
        return False
    if filled < min(_filled(table, n, answers) for n in others):
        return False
    if filled > 1:
        return True
    raise CdarelError(
        f"{table.place(row)}: {labels[row]} has every item's highest score, and may be a pupil or "
        "the full points. Add an initial to a pupil's name, or label the row Max points."
    )


def drop_totals(table: Table, marks: Sequence[int]) -> Table:
    """A Q-matrix without the rows that count its items."""
    if not marks or not (labelled := _runs(_labels(table), len(table))[1]):
        return table
    numbers = np.array([amounts(table.columns[n]) for n in marks]).T
    entries = np.delete(numbers, labelled, axis=0)
    rows = [n for n in labelled if _compared(row_tokens(table, n, marks), numbers[n], entries)[0]]
    return without_rows(table, sorted(rows), _KIND)


def _labels(table: Table) -> dict[int, str]:
    """The rows that are labelled as summaries: anywhere in a class's file, else near the ends."""
    size = len(table)
    reach = _CLASS_FILE if table.is_file and size <= _CLASS_FILE else _MOST_ROWS
    labels = {row: row_label(table, row) for row in (*range(size)[:reach], *range(size)[-reach:])}
    counts = Counter(labels.values())
    # Among labels that recur, "average" is a group and "correct" an answer.
    are_names = 2 * len(counts) > len(labels)
    return {
        row: label
        for row, label in labels.items()
        if size > 1 and is_margin_label(label)
        if are_names or (counts[label] == 1 and label.casefold() != "average")
        if label in KEY or not _has_name(table, row, label)
    }


def _has_name(table: Table, row: int, label: str) -> bool:
    """Whether a column of people names someone, beside a label such as a group called average."""
    people = [n for n, name in enumerate(table.names) if name in NAME or name in ID]
    words = (text(table.columns[n][row]) for n in people)
    return any(word[:1].isalpha() and word != label and not is_margin_label(word) for word in words)


def _runs(labelled: Collection[int], size: int) -> tuple[list[int], list[int]]:
    """The labelled rows that begin the table, and those at both its ends, innermost first."""
    top, bottom = (list(takewhile(labelled.__contains__, range(size)[::side])) for side in (1, -1))
    return top, [*top[::-1], *bottom[::-1]] * (len(top) < size)


def _filled(table: Table, row: int, answers: Sequence[int]) -> int:
    """How many cells beside the answers say something of a row."""
    return sum(map(bool, row_tokens(table, row, table.others(answers))))


def _is_nameless(table: Table, answers: Sequence[int]) -> bool:
    """Whether the first row of a file alone has nothing beside its answers."""
    if not table.is_file or len(table) < 3 or _filled(table, 0, answers):
        return False
    rows = range(1, min(len(table), _MOST_ROWS))
    return len({row_label(table, n) for n in rows if _filled(table, n, answers)}) == len(rows)


def _holds_only_scores(table: Table, answers: Sequence[int], missing: Collection[str]) -> bool:
    """A quick look, which spares most tables the arithmetic."""
    first = answers[:4]
    words = [kinds(table.columns[n]) for n in first]
    return _LOW_SCORES.union(missing).issuperset({*row_tokens(table, -1, first)}.union(*words))


def _compared(words: list[str], values: Floats, scores: Floats) -> tuple[int, bool]:
    """How many of a row's values are no scores, and if each is the highest, lowest or middle."""
    odd, extremes = 0, np.ones(3, bool)
    highest = np.fmax.reduce(scores, axis=None, initial=0)
    is_binary = highest <= 1 and not (scores % 1 > 0).any()
    for word, value, column in zip(words, values, scores.T, strict=True):
        own = column[~np.isnan(column)]
        if word == UNCALCULATED or word.startswith("#"):
            odd += 1
        elif not len(own):  # the answers are letters or words
            odd += word not in BINARY and not np.isnan(value)
        elif not np.isnan(value):
            is_foreign = is_binary or value > highest or value % 0.25 > 0
            odd += bool(word not in BINARY and value not in own and is_foreign)
            median = np.quantile(own, 0.5, method="lower")
            extremes &= [value >= own.max(), value == own.min(), value == median]
    return odd, bool(extremes.any())


def _is_key(
    table: Table, row: int, answers: Sequence[int], key: Sequence[str] | None, may_be_name: bool
) -> bool:
    """Someone called Key has other cells filled in too, such as a first name."""
    words = row_tokens(table, row, answers)
    is_alone = not may_be_name or _filled(table, row, answers) < 2
    if key is not None:
        return is_alone or words == list(key)
    are_numbers = all(is_number(word) for word in words if word)
    is_outermost = row in (0, len(table) - 1) or not may_be_name
    if set(words) == set(BINARY) and is_alone and is_outermost:
        path = table.source.split(", sheet ")[0] if table.is_file else "key.csv"
        raise CdarelError(
            f"{table.place(row)} looks like the key of a true/false test. To score by it, add "
            f"{table.option('key', path)}. If it is an examinee, rename it."
        )
    are_scores = "0" in words and (may_be_name or set(words) <= {*BINARY, ""})
    return not are_numbers or (is_alone and is_outermost and not are_scores)

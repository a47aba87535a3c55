"""Find rows of statistics among rows of scores, by their values alone and wherever they stand."""

from collections.abc import Iterator
from itertools import takewhile

import numpy as np
import pandas as pd

from cdarel.support.typing import Flags, Floats, Integers

_SMALLEST_GROUP = 4
_UNLIKE = 3  # with this many values that no member has, a row does not fit a group by chance
_MOST_TRIED = 100  # rows for each group; only scores on a very fine scale bring more
# How far a printed count, mean and percentage may be from the true one.
_COUNT, _MEAN, _PERCENT = 0.011, 0.051, 0.51


def statistics(numbers: Floats) -> Flags:
    """Which rows describe the group of rows above or below them, or cannot be scores at all."""
    found = np.zeros(len(numbers), bool)
    for direction in (1, -1):
        rows = np.flatnonzero(~found)[::direction]
        found[rows[list(_after_groups(numbers[rows]))]] = True
    if (fractions := _only_fractions(numbers) & ~found).any():
        found |= fractions
        found[~found] = statistics(numbers[~found])  # they may have hidden a total
    return found


def counts_of_options(numbers: Floats) -> Flags:
    """Which rows at either end hold numbers that are none of the few options of raw answers."""
    size, found = len(numbers), np.zeros(len(numbers), bool)
    inner = numbers[min(5, size // 4) : size - min(5, size // 4)][:1000]
    options = [np.unique(column[~np.isnan(column)]) for column in inner.T]
    are_few = [not len(own) or (len(own) <= 6 and size > 20) for own in options]

    def is_count(row: int) -> bool:
        cells = zip(numbers[row], options, are_few, strict=True)
        unlike = sum(few and value >= 0 and value not in own for value, own, few in cells)
        return size > 5 and unlike >= max(_UNLIKE, 0.8 * len(options))

    for end in (range(size), range(size)[::-1]):
        found[list(takewhile(is_count, end[:5]))] = True
    return found


def _after_groups(numbers: Floats) -> Iterator[int]:
    """Each row that describes the rows since the last such row, or all rows so far."""
    start, reach, is_score = 0, len(numbers), np.ones(len(numbers), bool)
    while True:
        ends = start + _bring_new_values(numbers[start : start + reach])
        end = next((n for n in ends if _describes(numbers[n], numbers[start:n])), None)
        if end is None:
            return
        group, start, reach = numbers[start:end], end, 50 * (end - start)
        so_far = numbers[:end][is_score[:end]] if len(numbers) - end <= 10 else group
        while start < len(numbers) and any(_describes(numbers[start], g) for g in (group, so_far)):
            yield start
            is_score[start] = False
            start += 1


def _bring_new_values(numbers: Floats) -> Integers:
    """The few rows that are worth the arithmetic, as they hold values that no row above holds."""
    new = np.zeros(len(numbers), int)
    for column in numbers.T:
        new += np.diff(np.maximum.accumulate(pd.factorize(column)[0]), prepend=-1)
    return np.flatnonzero(new >= _UNLIKE)[:_MOST_TRIED]


def _describes(row: Floats, group: Floats) -> bool:
    """Whether a row holds the same statistic of each column of a group."""
    used = ~np.isnan(row) & (np.count_nonzero(~np.isnan(group), axis=0) > 1)
    row, group = row[used], group[:, used]
    if len(group) < _SMALLEST_GROUP or np.count_nonzero((group != row).all(0)) < _UNLIKE:
        return False
    total, answered = np.nansum(group, 0), np.count_nonzero(~np.isnan(group), axis=0)
    means, highest = (total / answered, total / len(group)), np.fmax(np.nanmax(group, 0), 1)
    figures = [(total, _COUNT)]
    # An examinee may well score a half throughout, or 5 on each item after five others.
    if (row % 0.5).any() or len(group) >= 20:
        spreads = np.nanstd(group, 0), np.nanstd(group, 0, ddof=1)
        figures += [(figure, _MEAN) for figure in (*means, *spreads)]
    if row.max() > 3 * highest.max():
        figures += [(figure, _COUNT) for figure in (answered, (group == 0).sum(0))]
        figures += [(100 * mean / highest, _PERCENT) for mean in means]
    return any((abs(figure - row) <= slack).all() for figure, slack in figures)


def _only_fractions(numbers: Floats) -> Flags:
    """A few rows full of fractions such as 0.31, where all others hold whole and half points."""
    is_fine = np.array([column % 0.5 > 0 for column in numbers.T]).T
    found = np.count_nonzero(is_fine, axis=1) > 0
    are_full = 3 * found.sum() <= len(found) and all(
        2 * fine.sum() > np.count_nonzero(~np.isnan(row)) and len(set(row[fine])) >= _UNLIKE
        for row, fine in zip(numbers[found], is_fine[found], strict=True)
    )
    return found & are_full

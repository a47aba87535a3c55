"""A large E-step in parts for several threads, and in slices that are quick to interrupt.

The cuts ignore the number of cores, so every machine adds up the same pieces in the same order.
"""

import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from cdarel.engine.likelihood import NO_ROWS, ClassTable, Counts, blank_counts, evaluate
from cdarel.engine.patterns import Patterns
from cdarel.support.parallel import available_cores, checkpoint

# Work is patterns × bytes × classes.
WORK_WORTH_SPLITTING = 3_000_000
_WORK_PER_SLICE = 400_000_000
# A slice builds its own tables of partial likelihoods, which costs as much as some 400 patterns.
_LEAST_PATTERNS_PER_SLICE = 400
_PATTERNS_PER_PART = 50_000
_MOST_PARTS = 8
_CELLS_IN_ALL_PARTS = 2**25


class SplitExpectation:
    """The E-step of these patterns."""

    def __init__(self, patterns: Patterns, threads: int | None) -> None:
        self.patterns, self._threads = patterns, threads or available_cores()
        # Its threads start with its first tasks, and end when it is dropped.
        self._pool, self._abandoned = ThreadPoolExecutor(self._threads), threading.Event()

    def __call__(self, table: ClassTable, counts: Counts) -> float:
        """Fill `counts`, and return the log-likelihood."""
        if self.patterns.codes.size * len(table.shares) < WORK_WORTH_SPLITTING:
            return self._in_slices(self.patterns, table, counts)
        pairs = min(len(self.patterns.codes) // _PATTERNS_PER_PART, _MOST_PARTS) // 2
        count = 2 * max(1, min(pairs, _CELLS_IN_ALL_PARTS // (2 * table.success.size)))
        parts, threads = _cut(self.patterns, count), min(self._threads, count)
        by_part, logliks = [counts, *(blank_counts(table) for _ in parts[1:])], [0.0] * count

        def work(first: int) -> None:
            for place in range(first, count, threads):
                logliks[place] = self._in_slices(parts[place], table, by_part[place])

        try:
            others = [self._pool.submit(work, first) for first in range(1, threads)]
            work(0)
            for other in others:
                other.result()
        except BaseException:
            self._abandoned.set()
            raise
        for more in by_part[1:]:
            _add(counts, more)
        return sum(logliks)

    def _in_slices(self, patterns: Patterns, table: ClassTable, counts: Counts) -> float:
        by_work = patterns.codes.size * len(table.shares) // _WORK_PER_SLICE
        count, loglik = 1 + min(by_work, len(patterns.codes) // _LEAST_PATTERNS_PER_SLICE), 0.0
        for number, rows in enumerate(_cut(patterns, count)):
            checkpoint()
            if self._abandoned.is_set():
                raise CancelledError
            own = blank_counts(table) if number else counts
            loglik += evaluate(rows, table, own, NO_ROWS, np.empty(len(rows.codes)))
            if number:
                _add(counts, own)
        return loglik


def _cut(patterns: Patterns, count: int) -> list[Patterns]:
    edges = [len(patterns.codes) * piece // count for piece in range(count + 1)]
    return [patterns.rows(slice(first, last)) for first, last in pairwise(edges)]


def _add(counts: Counts, more: Counts) -> None:
    for total, addend in zip(counts, more, strict=True):
        total += addend

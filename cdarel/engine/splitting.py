"""A large E-step in parts for several threads, and in slices that are quick to interrupt.

The cuts ignore the number of cores, so every machine adds up the same pieces in the same order.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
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
    """Calling it fills `counts` at the present `table`, and returns the log-likelihood."""

    def __init__(
        self, patterns: Patterns, table: ClassTable, counts: Counts, threads: int | None
    ) -> None:
        pairs = min(len(patterns.codes) // _PATTERNS_PER_PART, _MOST_PARTS) // 2
        count = 2 * max(1, min(pairs, _CELLS_IN_ALL_PARTS // (2 * table.success.size)))
        first, *others = _cut(patterns, count)
        self._abandoned = threading.Event()
        self._parts = [_Part(first, table, counts)]
        self._parts += [_Part(part, table, blank_counts(table)) for part in others]
        self._threads = min(threads or available_cores(), count)
        # Its threads start with its first task, and end when it is dropped.
        self._pool = ThreadPoolExecutor(self._threads)

    def __call__(self) -> float:
        try:
            others = [self._pool.submit(self._work, first) for first in range(1, self._threads)]
            self._work(0)
            for other in others:
                other.result()
        except BaseException:
            self._abandoned.set()
            raise
        for part in self._parts[1:]:
            _add(self._parts[0].counts, part.counts)
        return sum(part.loglik for part in self._parts)

    def _work(self, first: int) -> None:
        for part in self._parts[first :: self._threads]:
            for number in range(len(part.slices)):
                checkpoint()
                if self._abandoned.is_set():
                    return
                part.expect(number)


class _Part:
    def __init__(self, patterns: Patterns, table: ClassTable, counts: Counts) -> None:
        by_work = 1 + patterns.codes.size * len(table.shares) // _WORK_PER_SLICE
        count = min(by_work, 1 + len(patterns.codes) // _LEAST_PATTERNS_PER_SLICE)
        self.slices, self.counts, self.loglik = _cut(patterns, count), counts, 0.0
        self._table, self._logliks = table, np.empty(len(patterns.codes))
        self._of_slice = blank_counts(table) if count > 1 else counts

    def expect(self, number: int) -> None:
        """The first slice starts the part's counts, and the others add to them."""
        patterns, counts = self.slices[number], self._of_slice if number else self.counts
        logliks = self._logliks[: len(patterns.codes)]
        loglik = evaluate(patterns, self._table, counts, NO_ROWS, logliks)
        self.loglik = self.loglik + loglik if number else loglik
        if number:
            _add(self.counts, counts)


def _cut(patterns: Patterns, count: int) -> list[Patterns]:
    edges = [len(patterns.codes) * piece // count for piece in range(count + 1)]
    return [patterns.rows(slice(first, last)) for first, last in pairwise(edges)]


def _add(counts: Counts, more: Counts) -> None:
    for total, addend in zip(counts, more, strict=True):
        total += addend

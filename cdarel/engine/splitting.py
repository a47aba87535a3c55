"""A large E-step in parts for several threads, and in slices that are quick to interrupt.

The cuts ignore the number of cores, so every machine adds up the same pieces in the same order.
"""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from cdarel.engine.likelihood import NO_ROWS, ClassTable, Counts, blank_counts, evaluate
from cdarel.engine.patterns import Patterns
from cdarel.support.parallel import available_cores, checkpoint

# A unit of work is one byte of a pattern in one class, and takes about 0.15 nanoseconds.
WORK_WORTH_SPLITTING = 3_000_000
_WORK_PER_SLICE = 400_000_000
# A slice builds its own tables of partial likelihoods, which costs as much as some 400 patterns.
_LEAST_PATTERNS_PER_SLICE = 400
_PATTERNS_PER_PART = 50_000
_MOST_PARTS = 8
_CELLS_IN_ALL_PARTS = 2**25

# An E-step on patterns that it knows: it fills the counts, and returns the log-likelihood.
Expectation = Callable[[ClassTable, Counts], float]


def by_bytes(patterns: Patterns) -> Expectation:
    """The E-step of `likelihood`, which suits any table."""
    logliks = np.empty(len(patterns.codes))
    return lambda table, counts: evaluate(patterns, table, counts, NO_ROWS, logliks)


def split(
    prepare: Callable[[Patterns], Expectation], patterns: Patterns, work: int, cells: int,
    threads: int | None,
) -> Expectation:  # fmt: skip
    """`prepare` makes the E-step of a slice. `work` is for all, on a table of so many `cells`."""
    if work < WORK_WORTH_SPLITTING:
        return prepare(patterns)
    pairs = min(len(patterns.codes) // _PATTERNS_PER_PART, _MOST_PARTS) // 2
    count = 2 * max(1, min(pairs, _CELLS_IN_ALL_PARTS // (2 * cells)))
    more = min(work // _WORK_PER_SLICE, len(patterns.codes) // _LEAST_PATTERNS_PER_SLICE) // count
    parts = [list(map(prepare, _cut(part, 1 + more))) for part in _cut(patterns, count)]
    return _InParts(parts, min(threads or available_cores(), count))


class _InParts:
    def __init__(self, parts: list[list[Expectation]], threads: int) -> None:
        self._parts, self._threads = parts, threads
        # Its threads start with its first tasks, and end when it is dropped.
        self._pool, self._abandoned = ThreadPoolExecutor(threads), threading.Event()

    def __call__(self, table: ClassTable, counts: Counts) -> float:
        count = len(self._parts)
        by_part, logliks = [counts, *(blank_counts(table) for _ in range(1, count))], [0.0] * count
        waiting = deque([*range(count), *[None] * self._threads])

        def work() -> None:
            for place in iter(waiting.popleft, None):
                logliks[place] = self._in_slices(self._parts[place], table, by_part[place])

        try:
            others = [self._pool.submit(work) for _ in range(1, self._threads)]
            work()
            # On a busy machine a thread may not have begun yet, and is not waited for.
            for other in others:
                if not other.cancel():
                    other.result()
        except BaseException:
            self._abandoned.set()
            raise
        for more in by_part[1:]:
            _add(counts, more)
        return sum(logliks)

    def _in_slices(self, slices: list[Expectation], table: ClassTable, counts: Counts) -> float:
        loglik = 0.0
        for number, expect in enumerate(slices):
            checkpoint()
            if self._abandoned.is_set():
                raise CancelledError
            own = blank_counts(table) if number else counts
            loglik += expect(table, own)
            if number:
                _add(counts, own)
        return loglik


def _cut(patterns: Patterns, count: int) -> list[Patterns]:
    edges = [len(patterns.codes) * piece // count for piece in range(count + 1)]
    return [patterns.rows(slice(first, last)) for first, last in pairwise(edges)]


def _add(counts: Counts, more: Counts) -> None:
    for total, addend in zip(counts, more, strict=True):
        total += addend

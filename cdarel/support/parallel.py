"""Cores, seeds, cancelling and progress for work that is split into tasks."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any, Self, TypeVar

import numpy as np

from cdarel.support.errors import check_count

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

MOST_JOBS = 1024
_QUIET_SECONDS = 1.0

# In a worker thread: the events of the pools that it works for, outermost first.
_cancellations: ContextVar[tuple[threading.Event, ...]] = ContextVar("cancellations", default=())
_meter: "ContextVar[_Meter | None]" = ContextVar("meter", default=None)


@cache
def available_cores() -> int:
    from joblib import cpu_count  # slow to import, and a small fit never asks

    return cpu_count()


def job_count(jobs: int | None) -> int:
    """The number of workers; None and -1 mean every core."""
    every_core = jobs is None or (isinstance(jobs, int) and jobs == -1)
    return available_cores() if every_core else check_count("jobs", jobs, 1, MOST_JOBS)


def generator(seed: int, *task: int) -> np.random.Generator:
    """A random stream that depends only on the seed and the task, never on the order of work."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=task))


def in_threads(
    work: Callable[[Task], Outcome], tasks: Sequence[Task], jobs: int
) -> Iterator[Outcome]:
    """Outcomes in the order of the tasks.

    On an error or Ctrl-C, tasks not yet begun are dropped and the others stop at a `checkpoint`.
    """
    if jobs == 1 or len(tasks) <= 1:
        for task in tasks:
            stop_if_cancelled()
            yield work(task)
        return
    cancelled, meter = threading.Event(), _meter.get()
    events = (*_cancellations.get(), cancelled)

    def enlist() -> None:
        _cancellations.set(events)
        _meter.set(meter)

    pool = ThreadPoolExecutor(jobs, initializer=enlist)
    try:
        yield from pool.map(work, tasks)
    finally:
        cancelled.set()
        pool.shutdown(wait=False, cancel_futures=True)


def stop_if_cancelled() -> None:
    for cancelled in _cancellations.get():
        if cancelled.is_set():
            raise KeyboardInterrupt


def checkpoint(steps: int = 0) -> None:
    """Call this between compiled calls of at most half a second, with the steps they took."""
    stop_if_cancelled()
    if meter := _meter.get():
        meter.advance(steps if meter.counts_steps else 0)


def counting_steps(label: str, unit: str, shown: bool = True) -> AbstractContextManager[Any]:
    """Show the steps that `checkpoint` reports, once work of unknown length has taken a second.

    Inside other work that is being counted, shown or not, the steps go to that count.
    """
    return nullcontext() if _meter.get() else _Meter(shown, True, desc=label, unit=f" {unit}")


def with_progress(
    outcomes: Iterable[Outcome], label: str, total: int, shown: bool, done: int = 0
) -> Iterator[Outcome]:
    """Show a bar with the time left on standard error, once the work has taken a second.

    Inside other work whose progress is not shown, neither is this.
    """
    with _Meter(shown, False, done, desc=label, total=total) as meter:
        for outcome in outcomes:
            meter.advance(1)
            yield outcome


class Watched(list[Task]):
    """Quick tasks. A loop over them can be cancelled, and shows progress if nothing else does."""

    def __iter__(self) -> Iterator[Task]:
        # The loop's body is not inside this meter, so a loop that is left early leaves no trace.
        meter = _Meter(not _meter.get(), False, desc="Computing", total=len(self))
        with closing(meter):
            for task in super().__iter__():
                checkpoint()
                yield task
                meter.advance(1)


class _Meter:
    """A count that becomes a bar after a second. Within `with`, each `checkpoint` reaches it."""

    def __init__(self, shown: bool, counts_steps: bool, done: int = 0, **style: Any) -> None:
        self._outer = _meter.get()
        # Without a console, as under pythonw, there is no standard error.
        self.shown: bool = shown and bool(self._outer.shown if self._outer else sys.stderr)
        self.counts_steps, self._done, self._style = counts_steps, done, style
        self._due, self._lock = time.monotonic() + _QUIET_SECONDS, threading.Lock()
        self._bar: Any = None

    def __enter__(self) -> Self:
        _meter.set(self)
        return self

    def __exit__(self, *error: object) -> None:
        # A generator that was left early may be closed late, and from another thread.
        if _meter.get() is self:
            _meter.set(self._outer)
        self.close()

    def advance(self, steps: int) -> None:
        with self._lock:
            self._done += steps
            if self._bar is not None:
                self._bar.update(steps)
            elif self.shown and time.monotonic() > self._due:
                self._bar = self._open_bar()

    def close(self) -> None:
        with self._lock:
            self._due = math.inf
            if self._bar is not None:
                self._bar.close()

    def _open_bar(self) -> Any:
        from tqdm import tqdm

        # A log file gets a line now and then, not ten a second.
        pause = 0.1 if sys.stderr.isatty() else 1.0
        return tqdm(initial=self._done, mininterval=pause, miniters=0, smoothing=0, **self._style)

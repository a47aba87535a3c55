"""Cores, seeds, cancelling and progress for work that is split into tasks."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import numpy as np

from cdarel.support.errors import check_count

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

MOST_JOBS = 1024
_QUIET_SECONDS = 1.0

# In a worker thread: the events of the pools that it works for, outermost first.
_cancellations: ContextVar[tuple[threading.Event, ...]] = ContextVar("cancellations", default=())
_on_step: ContextVar[Callable[[int], None] | None] = ContextVar("on_step", default=None)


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
    if jobs == 1 or len(tasks) == 1:
        yield from map(work, tasks)
        return
    cancelled, on_step = threading.Event(), _on_step.get()
    events = (*_cancellations.get(), cancelled)

    def enlist() -> None:
        _cancellations.set(events)
        _on_step.set(on_step)

    pool = ThreadPoolExecutor(jobs, initializer=enlist)
    try:
        yield from pool.map(work, tasks)
    finally:
        cancelled.set()
        pool.shutdown(wait=False, cancel_futures=True)


def stop_if_cancelled() -> None:
    if any(cancelled.is_set() for cancelled in _cancellations.get()):
        raise KeyboardInterrupt


def checkpoint(steps: int = 0) -> None:
    """Call this between compiled calls of at most half a second, with the steps they took."""
    stop_if_cancelled()
    if on_step := _on_step.get():
        on_step(steps)


@contextmanager
def counting_steps(label: str, unit: str, shown: bool = True) -> Iterator[None]:
    """Show the steps that `checkpoint` reports, once work of unknown length has taken a second."""
    started, lock, total = time.monotonic(), threading.Lock(), 0
    bars: list[Any] = []

    def on_step(steps: int) -> None:
        nonlocal total
        with lock:
            total += steps
            if bars:
                bars[0].update(steps)
            elif time.monotonic() - started > _QUIET_SECONDS:
                bars.append(_bar(desc=label, unit=f" {unit}", initial=total))

    token = _on_step.set(on_step if shown else None)
    try:
        yield
    finally:
        _on_step.reset(token)
        for bar in bars:
            bar.close()


def with_progress(
    outcomes: Iterable[Outcome], label: str, total: int, shown: bool, done: int = 0
) -> Iterable[Outcome]:
    """Show a bar with the time left on standard error, once the work has taken a second."""
    return _ticking(outcomes, label, total, done) if shown else outcomes


def _ticking(outcomes: Iterable[Outcome], label: str, total: int, done: int) -> Iterator[Outcome]:
    with _bar(desc=label, total=total, initial=done, delay=_QUIET_SECONDS) as bar:
        # A task that takes long still moves the clock at each of its checkpoints.
        previous = _on_step.get()
        _on_step.set(lambda steps: bar.update(0))
        try:
            for outcome in outcomes:
                bar.update()
                yield outcome
        finally:
            _on_step.set(previous)


def _bar(**options: Any) -> Any:
    from tqdm import tqdm

    # A log file gets a line now and then, not ten a second.
    pause = 0.1 if sys.stderr.isatty() else 1.5
    return tqdm(mininterval=pause, miniters=0, smoothing=0, **options)

"""Cores, seeds and progress for work that is split into tasks."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from cdarel.errors import check_count

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def job_count(jobs: int | None) -> int:
    """The number of workers; None and -1 mean every core."""
    return available_cores() if jobs in (None, -1) else check_count("jobs", jobs, least=1)


def generator(seed: int, *task: int) -> np.random.Generator:
    """A random stream that depends only on the seed and the task, never on the order of work."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=task))


def in_threads(
    work: Callable[[Task], Outcome], tasks: Sequence[Task], jobs: int
) -> Iterator[Outcome]:
    """Outcomes in the order of the tasks. Tasks not yet begun are dropped on an error or Ctrl-C."""
    if jobs == 1 or len(tasks) == 1:
        yield from map(work, tasks)
        return
    pool = ThreadPoolExecutor(jobs)
    try:
        yield from pool.map(work, tasks)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def with_progress(
    outcomes: Iterable[Outcome], label: str, total: int, shown: bool, done: int = 0
) -> Iterable[Outcome]:
    """Show a bar with the time left on standard error, once the work has taken a second."""
    if not shown:
        return outcomes
    from tqdm import tqdm

    # A log file gets a line now and then, not ten a second.
    pause = 0.1 if sys.stderr.isatty() else 10
    return tqdm(outcomes, label, total, initial=done, delay=1, mininterval=pause, smoothing=0.05)

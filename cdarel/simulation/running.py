"""Hands the replications that a folder lacks to the workers, and stores each as it ends."""

import pickle
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from functools import lru_cache
from typing import Any

from cdarel.simulation.conditions import Condition
from cdarel.simulation.procedure import Procedure, lost_record
from cdarel.simulation.storage.store import Record, Store
from cdarel.simulation.user_code.packing import pack
from cdarel.simulation.workers.base import Workers
from cdarel.simulation.workers.cluster import DaskWorkers
from cdarel.simulation.workers.local import LocalWorkers
from cdarel.support.errors import check_type
from cdarel.support.parallel import counting_steps, job_count, with_progress


def open_workers(
    jobs: int | None, scheduler: str | None, isolate: bool
) -> AbstractContextManager[Workers | None]:
    """None if one job was asked for, and need not be isolated."""
    count = job_count(jobs)
    check_type("scheduler", scheduler, str | None, 'an address such as "tcp://HOST:8786"')
    if scheduler is not None:
        return closing(DaskWorkers(scheduler))
    return nullcontext() if jobs == 1 and not isolate else closing(LocalWorkers(count))


def replicate_all(
    procedure: Procedure,
    conditions: dict[int, Condition],
    replications: int,
    store: Store,
    workers: Workers | None,
    progress: bool,
) -> None:
    """`conditions` are by their place in the folder. Without workers, this process does it all."""
    lacking = (
        (place, number)
        for number in range(replications)
        for place in conditions
        if not store.has(place, number)
    )
    if workers:
        store.forget_lost()  # these workers may have the memory that the last ones lacked
        finished = _on_workers(procedure, conditions, lacking, workers)
    else:
        finished = ((p, n, procedure.replicate(conditions[p], n)) for p, n in lacking)
    planned = len(conditions) * replications
    for replication in with_progress(finished, "Replications", planned, progress, len(store)):
        store.add(*replication)


def _on_workers(
    procedure: Procedure,
    conditions: dict[int, Condition],
    lacking: Iterator[tuple[int, int]],
    workers: Workers,
) -> Iterator[tuple[int, int, Record]]:
    common = pack(procedure)
    tasks = ((common, pack(conditions[place]), place, number) for place, number in lacking)
    for (_, _, place, number), record in workers.run(_replicate, tasks):
        yield place, number, record or lost_record(conditions[place])


def _replicate(procedure: bytes, condition: bytes, place: int, number: int) -> Record:
    with counting_steps("", "", shown=False):  # a worker draws no bars
        return _unpacked(procedure).replicate(pickle.loads(condition), number)


@lru_cache(maxsize=2)
def _unpacked(procedure: bytes) -> Any:
    """A worker runs the user's files once, and not for each replication."""
    return pickle.loads(procedure)

"""Workers for replications, local or on a Dask cluster, whose deaths cost no other result."""

import asyncio
import logging
import os
import signal
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from itertools import islice
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from cdarel.support.errors import CdarelError, check_type
from cdarel.support.parallel import checkpoint, job_count

_POLL_SECONDS = 0.5
_ANSWER_SECONDS = 10
_BUSY_SCHEDULER_SECONDS = 30
_WAIT_FOR_WORKER_SECONDS = 60
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_RESUME = "Finished replications are stored, and running the study again resumes it."


class Workers(ABC):
    @abstractmethod
    def capacity(self) -> int:
        """How many tasks may be under way."""

    @abstractmethod
    def submit(self, work: Callable[..., Any], *arguments: Any) -> Future: ...

    @abstractmethod
    def result(self, future: Future) -> Any:
        """None if the task's worker died."""

    @abstractmethod
    def close(self) -> None: ...

    def run(self, work: Callable[..., Any], tasks: Iterable[tuple]) -> Iterator[tuple[tuple, Any]]:
        """Each task with its result as soon as it ends, or with None if it kills its worker.

        A death may be the doing of another task, so the suspects run again at the end, alone.
        """
        suspects = []
        for task, result in self._attempt(work, iter(tasks), alone=False):
            if result is None:
                suspects.append(task)
            else:
                yield task, result
        yield from self._attempt(work, iter(suspects), alone=True)

    def _attempt(
        self, work: Callable[..., Any], tasks: Iterator[tuple], alone: bool
    ) -> Iterator[tuple[tuple, Any]]:
        running: dict[Future, tuple] = {}
        while True:
            capacity = self.capacity()
            room = max((1 if alone else capacity) - len(running), 0)
            running |= {self.submit(work, *task): task for task in islice(tasks, room)}
            if not running:
                return
            wait(running, _POLL_SECONDS, FIRST_COMPLETED)
            checkpoint()
            for future in [future for future in running if future.done()]:
                yield running.pop(future), self.result(future)


class LocalWorkers(Workers):
    """A pool for each process, since a death breaks every task of its pool."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._idle: list[ProcessPoolExecutor] = []
        self._busy: dict[Future, ProcessPoolExecutor] = {}

    def capacity(self) -> int:
        return self._jobs

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Future:
        if not self._idle:
            start = {"initializer": _leave_with, "initargs": (os.getpid(),), "env": _ONE_THREAD}
            self._idle.append(ProcessPoolExecutor(1, **start))
        try:
            future = self._idle[-1].submit(work, *arguments)
        except BrokenExecutor:  # it was killed between two tasks
            self._idle.pop().shutdown()
            return self.submit(work, *arguments)
        self._busy[future] = self._idle.pop()
        return future

    def result(self, future: Future) -> Any:
        pool = self._busy.pop(future)
        if isinstance(future.exception(), BrokenExecutor):
            pool.shutdown()
            return None
        self._idle.append(pool)
        return _returned(future)

    def close(self) -> None:
        for pool in (*self._idle, *self._busy.values()):
            pool.shutdown(kill_workers=True)


class DaskWorkers(Workers):
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            message = "A scheduler needs Dask. Install cdarel with its [dask] extra."
            raise CdarelError(message) from None
        try:
            distributed.comm.resolve_address(address)  # a client that fails on it never closes
            self._client = distributed.Client(
                address, timeout=_ANSWER_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise CdarelError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
        self._address, self._killed = address, distributed.KilledWorker
        self._disconnections = (
            CancelledError,
            asyncio.CancelledError,
            distributed.comm.CommClosedError,
        )
        self._threads, self._asked, self._last_staffed = 0, 0.0, time.monotonic()

    def capacity(self) -> int:
        """Follows the cluster as it grows and shrinks. Tasks that wait make it grow, if it can."""
        if time.monotonic() - self._asked > _POLL_SECONDS:
            self._threads, self._asked = self._working_threads(), time.monotonic()
            if self._threads:
                self._last_staffed = self._asked
            elif self._asked - self._last_staffed > _WAIT_FOR_WORKER_SECONDS:
                raise CdarelError(
                    f"The scheduler at {self._address} has no workers, or only ones that have "
                    f"paused for lack of memory. Start some. {_RESUME}"
                )
        return 2 * self._threads + 2

    def _working_threads(self) -> int:
        try:
            threads = self._client.nthreads(callback_timeout=_BUSY_SCHEDULER_SECONDS)
            states = self._client.scheduler_info()["workers"]
        except Exception as error:
            raise self._lost_scheduler() from error
        for address, state in states.items():
            executing = state["metrics"].get("task_counts", {}).get("executing")
            if state.get("status") == "paused" and not executing:
                threads.pop(address, None)
        return sum(threads.values())

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Future:
        async def gathered(remote: Any) -> Any:
            return await remote

        try:
            remote = self._client.submit(work, *arguments, pure=False)
        except Exception as error:
            raise self._lost_scheduler() from error
        # The client's own thread fetches the result, so that no lost worker can block this one.
        return asyncio.run_coroutine_threadsafe(gathered(remote), self._client.loop.asyncio_loop)

    def result(self, future: Future) -> Any:
        if future.cancelled() or isinstance(future.exception(), self._disconnections):
            raise self._lost_scheduler()
        return None if isinstance(future.exception(), self._killed) else _returned(future)

    def close(self) -> None:
        # A client that is closed while it tries to reconnect logs a traceback of no use.
        log, silence = logging.getLogger("distributed.client"), lambda record: False
        log.addFilter(silence)
        try:
            with suppress(TimeoutError):  # a scheduler that hangs
                self._client.close(timeout=1)
        finally:
            log.removeFilter(silence)

    def _lost_scheduler(self) -> CdarelError:
        return CdarelError(f"Lost the Dask scheduler at {self._address}. {_RESUME}")


def open_workers(
    jobs: int | None, scheduler: str | None, isolate: bool
) -> AbstractContextManager[Workers | None]:
    """None if one job was asked for, and need not be isolated."""
    count = job_count(jobs)
    check_type("scheduler", scheduler, str | None, 'an address such as "tcp://HOST:8786"')
    if scheduler is not None:
        return closing(DaskWorkers(scheduler))
    return nullcontext() if jobs == 1 and not isolate else closing(LocalWorkers(count))


def _returned(future: Future) -> Any:
    """A replication records its own errors, so this one arose before it could begin."""
    if error := future.exception():
        raise CdarelError(
            f"A worker cannot run the study: {type(error).__name__}: {error}. Every worker needs "
            f"this version of cdarel, and what your code imports and reads. {_RESUME}"
        ) from error
    return future.result()


def _leave_with(parent: int) -> None:
    """End this worker if the run is killed, which would otherwise leave it waiting for work."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the run's to handle
    threading.Thread(target=watch, daemon=True).start()

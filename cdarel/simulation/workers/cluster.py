"""Workers on a Dask cluster."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any

from cdarel.simulation.workers.base import POLL_SECONDS, RESUME, Workers, returned_by
from cdarel.support.errors import CdarelError

_ANSWER_SECONDS = 10
_BUSY_SCHEDULER_SECONDS = 30
_WAIT_FOR_WORKER_SECONDS = 60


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
        if time.monotonic() - self._asked > POLL_SECONDS:
            self._threads, self._asked = self._working_threads(), time.monotonic()
            if self._threads:
                self._last_staffed = self._asked
            elif self._asked - self._last_staffed > _WAIT_FOR_WORKER_SECONDS:
                raise CdarelError(
                    f"The scheduler at {self._address} has no workers, or only ones that have "
                    f"paused for lack of memory. Start some. {RESUME}"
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
        return None if isinstance(future.exception(), self._killed) else returned_by(future)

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
        return CdarelError(f"Lost the Dask scheduler at {self._address}. {RESUME}")

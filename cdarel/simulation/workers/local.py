"""Workers on this machine."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from cdarel.simulation.workers.base import POLL_SECONDS, Workers, returned_by

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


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
        return returned_by(future)

    def close(self) -> None:
        for pool in (*self._idle, *self._busy.values()):
            pool.shutdown(kill_workers=True)


def _leave_with(parent: int) -> None:
    """End this worker if the run is killed, which would otherwise leave it waiting for work."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(POLL_SECONDS)
        signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the run's to handle
    threading.Thread(target=watch, daemon=True).start()

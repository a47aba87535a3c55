"""Where replications run: in this process, in local workers, or on a Dask cluster."""

import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

from joblib import Parallel, parallel_config

from cdarel.support.errors import CdarelError

_CONNECT_SECONDS = 10
_WAIT_FOR_WORKER_SECONDS = 60


@contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[Parallel]:
    """A `Parallel` that hands over each outcome as soon as it ends."""
    options = {"return_as": "generator_unordered", "batch_size": 1}
    if scheduler is None:
        with parallel_config("loky", initializer=_leave_with, initargs=(os.getpid(),)):
            try:
                yield Parallel(jobs, **options)
            except BrokenExecutor as error:
                raise CdarelError(
                    "A worker died, perhaps for lack of memory. Finished replications are stored: "
                    "run the study again, with fewer jobs."
                ) from error
        return
    try:
        from distributed import Client
    except ImportError:
        raise CdarelError("A scheduler needs Dask. Install cdarel with its [dask] extra.") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise CdarelError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client, parallel_config("dask", wait_for_workers_timeout=_WAIT_FOR_WORKER_SECONDS):
        try:
            yield Parallel(-1, **options)
        except TimeoutError as error:
            raise CdarelError(
                f"The scheduler at {scheduler} has no workers. Start some."
            ) from error


def _leave_with(parent: int) -> None:
    """End this worker if the run is killed, which would otherwise leave it waiting for work."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

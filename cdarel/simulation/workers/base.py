"""What any workers do: run tasks so that one's death costs no other result."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any

from cdarel.support.errors import CdarelError
from cdarel.support.parallel import checkpoint

POLL_SECONDS = 0.5
RESUME = "Finished replications are stored, and running the study again resumes it."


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
            wait(running, POLL_SECONDS, FIRST_COMPLETED)
            checkpoint()
            for future in [future for future in running if future.done()]:
                yield running.pop(future), self.result(future)


def returned_by(future: Future) -> Any:
    """A replication records its own errors, so this one arose before it could begin."""
    if error := future.exception():
        raise CdarelError(
            f"A worker cannot run the study: {type(error).__name__}: {error}. Every worker needs "
            f"this version of cdarel, and what your code imports and reads. {RESUME}"
        ) from error
    return future.result()

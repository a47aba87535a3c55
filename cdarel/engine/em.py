"""The EM driver. A model supplies its table and its M-step as compiled functions."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cdarel.engine.anderson import (
    ACCEPTED,
    MAPPED,
    OVERSHOOT,
    POINT,
    STEPS,
    Search,
    accept,
    propose,
    start_search,
)
from cdarel.engine.jit import inlined
from cdarel.engine.likelihood import (
    ClassTable,
    Counts,
    blank_counts,
    blank_table,
    evaluate,
)
from cdarel.engine.patterns import Patterns
from cdarel.engine.splitting import WORK_WORTH_SPLITTING, by_bytes, split
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Floats

# Compiled code returns this often, so that Ctrl-C is heard.
_SECONDS_PER_CALL = 0.1
# Until a step has been timed, its work is guessed: patterns × bytes × classes for the E-step, and
# for the M-step this much for each entry of the table.
_WORK_IN_FIRST_CALL = 20_000_000
_WORK_PER_CHANCE = 100
# Accelerated EM may stop at this multiple of `tol` once a step gains less than that multiple.
_LEVEL_CHANGE, _LEVEL_GAIN = 10, 1000
_NO_PATTERNS = Patterns(np.empty((0, 1), np.uint8), np.empty(0), 0, 2, 1)

# The log prior of a model whose M-step maximises nothing, such as one that takes posterior means.
NO_OBJECTIVE = np.nan

_PHASE, _LOGLIK, _CONVERGED, _LEVELLED = range(4)
_SEARCHING, _FINISHING, _DONE = 0.0, 1.0, 2.0


class Stopping(NamedTuple):
    tol: float
    max_iter: int
    accelerate: bool
    on_level_ground: bool = True  # whether an accelerated run may stop there, and overshoot


class Run(NamedTuple):
    patterns: Patterns  # empty when the caller does the E-step
    table: ClassTable
    counts: Counts
    search: Search
    stopping: Stopping
    status: Floats
    logliks: Floats = np.empty(0)  # room for one by pattern

    @property
    def finishing(self) -> bool:
        """Whether the next E-step is the last, which gives the estimate's log-likelihood."""
        return self.status[_PHASE] == _FINISHING


Iterate = Callable[[Any, Run, int], None]


@dataclass(frozen=True, eq=False)
class Estimate:
    parameters: Floats
    table: ClassTable
    counts: Counts  # expected at `parameters`; a circuit leaves them by cell, not by class
    loglik: float
    objective: float  # with the log prior
    iterations: int
    converged: bool
    iterations_to_level: int  # until it first reached level ground, whether or not it stopped there


def em_loop(
    fill_table: Callable[..., float],
    maximise: Callable[..., float],
    repair: Callable[..., None],
) -> Iterate:
    """Build a model's loop, which its module wraps in a cached kernel for `begin`.

    fill_table(model, parameters, table) returns the log prior, or `NO_OBJECTIVE`.
    maximise(model, counts, parameters, updated) returns the largest change of a parameter.
    repair(model, parameters, safe) makes a jump feasible, given feasible parameters.
    """

    @inlined
    def loop(model: Any, run: Run, steps: int) -> None:
        vectors, status, stopping = run.search.vectors, run.status, run.stopping
        point, logliks = vectors[POINT], run.logliks
        no_posterior, best = vectors[:0], run.search.objective
        overshoot = OVERSHOOT if stopping.on_level_ground else 0.0
        log_prior = fill_table(model, point, run.table)
        for _ in range(steps):
            if len(logliks):
                loglik = evaluate(run.patterns, run.table, run.counts, no_posterior, logliks)
                status[_LOGLIK] = loglik
            objective = status[_LOGLIK] + log_prior
            if status[_PHASE] == _FINISHING:
                status[_PHASE], best[0], best[1] = _DONE, objective, status[_LOGLIK]
                return
            change = maximise(model, run.counts, point, vectors[MAPPED])
            level = stopping.accelerate and objective - best[0] < _LEVEL_GAIN * stopping.tol
            accepted = accept(run.search, objective, overshoot)
            best[1] = status[_LOGLIK] if accepted else best[1]
            level = level and accepted and change < _LEVEL_CHANGE * stopping.tol
            if level and not status[_LEVELLED]:
                status[_LEVELLED] = run.search.counters[STEPS]
            converged = (level and stopping.on_level_ground) or (accepted and change < stopping.tol)
            last = converged or run.search.counters[STEPS] >= stopping.max_iter
            status[_PHASE], status[_CONVERGED] = _FINISHING if last else _SEARCHING, converged
            propose(run.search, stopping.accelerate and not last, overshoot)
            repair(model, point, vectors[ACCEPTED])
            log_prior = fill_table(model, point, run.table)

    return loop


class Ascent:
    """A run of EM that can be paused. Where it pauses never changes the result.

    `expect` does the E-step of a run without patterns: it fills the counts, and returns the
    log-likelihood. `burst` is a number of steps that surely take under a second.
    """

    def __init__(
        self,
        iterate: Iterate,
        model: Any,
        run: Run,
        expect: Callable[[], float] | None = None,
        burst: int = 1,
    ) -> None:
        self._iterate, self._model, self._run = iterate, model, run
        self._expect, self._burst = expect, burst
        if expect:
            iterate(model, run, 0)

    @property
    def done(self) -> bool:
        return self._run.status[_PHASE] == _DONE

    @property
    def objective(self) -> float:
        return float(self._run.search.objective[0])

    @property
    def loglik(self) -> float:
        return float(self._run.search.objective[1])

    @property
    def parameters(self) -> Floats:
        """The latest that are no worse than `objective`."""
        return self._run.search.vectors[POINT if self.done else ACCEPTED].copy()

    @property
    def table(self) -> ClassTable:
        """At the point that it tries next, which lies near `parameters`."""
        return self._run.table

    @property
    def iterations(self) -> int:
        return int(self._run.search.counters[STEPS])

    def advance(self, steps: int) -> None:
        status, counters = self._run.status, self._run.search.counters
        while steps and status[_PHASE] != _DONE:
            burst, began, before = min(steps, self._burst), time.perf_counter(), counters[STEPS]
            if self._expect:
                burst, status[_LOGLIK] = 1, self._expect()
            self._iterate(self._model, self._run, burst)
            self._burst = 1 + int(burst * _SECONDS_PER_CALL / (time.perf_counter() - began + 1e-6))
            steps -= burst
            checkpoint(int(counters[STEPS] - before))

    def finish(self) -> Estimate:
        run = self._run
        self.advance(run.stopping.max_iter + 1)
        return Estimate(
            self.parameters, self.table, run.counts, self.loglik, self.objective, self.iterations,
            bool(run.status[_CONVERGED]), int(run.status[_LEVELLED]) or self.iterations,
        )  # fmt: skip


def begin(
    iterate: Iterate,
    model: Any,
    patterns: Patterns,
    classes: int,
    start: Floats,
    bounds: tuple[Floats, Floats],
    stopping: Stopping,
    threads: int | None = None,
) -> Ascent:
    """The number of `threads` (by default every core) never changes the result."""
    table = blank_table(patterns.items, classes)
    counts, work = blank_counts(table), patterns.codes.size * len(table.shares)
    if work >= WORK_WORTH_SPLITTING:
        expect = partial(
            split(by_bytes, patterns, work, table.success.size, threads), table, counts
        )
        return begin_apart(iterate, model, table, counts, start, bounds, stopping, expect)
    search, logliks = start_search(start, *bounds), np.empty(len(patterns.codes))
    run = Run(patterns, table, counts, search, stopping, np.zeros(4), logliks)
    work += _WORK_PER_CHANCE * table.success.size
    return Ascent(iterate, model, run, burst=1 + _WORK_IN_FIRST_CALL // work)


def begin_apart(
    iterate: Iterate,
    model: Any,
    table: ClassTable,
    counts: Counts,
    start: Floats,
    bounds: tuple[Floats, Floats],
    stopping: Stopping,
    expect: Callable[[], float] | None = None,
    burst: int = 1,
) -> Ascent:
    """For a model that does its own E-step, in `expect` or while it fills its table.

    If neither changes the counts, the steps are M-steps on those counts.
    """
    return Ascent(iterate, model, apart(table, counts, start, bounds, stopping), expect, burst)


def apart(
    table: ClassTable, counts: Counts, start: Floats, bounds: tuple[Floats, Floats],
    stopping: Stopping,
) -> Run:  # fmt: skip
    """A run without patterns."""
    return Run(_NO_PATTERNS, table, counts, start_search(start, *bounds), stopping, np.zeros(4))

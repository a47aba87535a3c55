"""The EM driver. A model supplies its table and its M-step as compiled functions."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from cdarel.engine.anderson import (
    ACCEPTED,
    MAPPED,
    POINT,
    STEPS,
    Search,
    accept,
    propose,
    start_search,
)
from cdarel.engine.jit import inlined
from cdarel.engine.likelihood import (
    NO_ROWS,
    ClassTable,
    Counts,
    blank_counts,
    blank_table,
    evaluate,
)
from cdarel.engine.patterns import Patterns
from cdarel.support.parallel import available_cores
from cdarel.support.typing import Floats

# Work is patterns × bytes × classes. Compiled code returns this often, so that Ctrl-C is heard.
_WORK_PER_CALL = 500_000_000
# An E-step with more work than this is split, by a rule that ignores the number of cores so that
# every machine adds up the same parts.
_WORK_WORTH_SPLITTING = 3_000_000
_PATTERNS_PER_PART = 50_000
_MOST_PARTS = 8
_CELLS_IN_ALL_PARTS = 2**25

_PHASE, _LOGLIK, _CONVERGED = range(3)
_SEARCHING, _FINISHING, _DONE = 0.0, 1.0, 2.0


class Stopping(NamedTuple):
    tol: float
    max_iter: int
    accelerate: bool


class Run(NamedTuple):
    patterns: Patterns  # empty when the caller does the E-step
    table: ClassTable
    counts: Counts
    search: Search
    stopping: Stopping
    status: Floats


@dataclass(frozen=True, eq=False)
class Estimate:
    parameters: Floats
    table: ClassTable
    counts: Counts  # expected at `parameters`
    loglik: float
    objective: float  # with the log prior
    iterations: int
    converged: bool


def em_loop(
    fill_table: Callable[..., float],
    maximise: Callable[..., float],
    repair: Callable[..., None],
) -> Callable[[Any, Run, int], None]:
    """Build a model's loop, which its module wraps in a cached kernel for `estimate`.

    fill_table(model, parameters, table) returns the log prior.
    maximise(model, counts, parameters, updated) returns the largest change of a parameter.
    repair(model, parameters, safe) makes a jump feasible, given feasible parameters.
    """

    @inlined
    def loop(model: Any, run: Run, steps: int) -> None:
        vectors, status, stopping = run.search.vectors, run.status, run.stopping
        point, logliks = vectors[POINT], np.empty(len(run.patterns.codes))
        no_posterior = np.empty((0, 0))
        log_prior = fill_table(model, point, run.table)
        for _ in range(steps):
            if len(logliks):
                loglik = evaluate(run.patterns, run.table, run.counts, no_posterior, logliks)
                status[_LOGLIK] = loglik
            objective = status[_LOGLIK] + log_prior
            if status[_PHASE] == _FINISHING:
                status[_PHASE], run.search.objective[0] = _DONE, objective
                return
            change = maximise(model, run.counts, point, vectors[MAPPED])
            converged = accept(run.search, objective) and change < stopping.tol
            last = converged or run.search.counters[STEPS] >= stopping.max_iter
            status[_PHASE], status[_CONVERGED] = _FINISHING if last else _SEARCHING, converged
            propose(run.search, stopping.accelerate and not last)
            repair(model, point, vectors[ACCEPTED])
            log_prior = fill_table(model, point, run.table)

    return loop


def estimate(
    iterate: Callable[[Any, Run, int], None],
    model: Any,
    patterns: Patterns,
    classes: int,
    start: Floats,
    bounds: tuple[Floats, Floats],
    stopping: Stopping,
    threads: int | None = None,
) -> Estimate:
    """Run EM. The number of `threads` (by default every core) never changes the result."""
    table = blank_table(patterns.items, classes)
    search, status = start_search(start, *bounds), np.zeros(3)
    run = Run(patterns, table, blank_counts(table), search, stopping, status)
    work = patterns.codes.size * len(table.shares)
    if work < _WORK_WORTH_SPLITTING:
        while status[_PHASE] != _DONE:
            iterate(model, run, _WORK_PER_CALL // work)
    else:
        _run_in_parts(iterate, model, run, threads or available_cores())
    return Estimate(
        search.vectors[POINT].copy(),
        table,
        run.counts,
        float(status[_LOGLIK]),
        float(search.objective[0]),
        int(search.counters[STEPS]),
        bool(status[_CONVERGED]),
    )


def _run_in_parts(iterate: Callable[..., None], model: Any, run: Run, threads: int) -> None:
    whole, table = run.patterns, run.table
    pairs = min(len(whole.codes) // _PATTERNS_PER_PART, _MOST_PARTS) // 2
    count = 2 * max(1, min(pairs, _CELLS_IN_ALL_PARTS // (2 * table.success.size)))
    edges = np.linspace(0, len(whole.codes), count + 1).astype(int)
    parts = [whole.rows(slice(first, last)) for first, last in pairwise(edges)]
    counts = [run.counts, *(blank_counts(table) for _ in parts[1:])]
    scratch = [np.empty(len(part.codes)) for part in parts]
    logliks = [0.0] * count
    threads = min(threads, count)

    def expect(first: int) -> None:
        for i in range(first, count, threads):
            logliks[i] = evaluate(parts[i], table, counts[i], NO_ROWS, scratch[i])

    run = run._replace(patterns=whole.rows(slice(0)))
    iterate(model, run, 0)
    with ThreadPoolExecutor(threads) as pool:
        while run.status[_PHASE] != _DONE:
            others = [pool.submit(expect, first) for first in range(1, threads)]
            expect(0)
            for other in others:
                other.result()
            for part_counts in counts[1:]:
                for total, addend in zip(run.counts, part_counts, strict=True):
                    total += addend
            run.status[_LOGLIK] = sum(logliks)
            iterate(model, run, 1)

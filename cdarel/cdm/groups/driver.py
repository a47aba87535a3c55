"""The engine's driver for a model that does its own E-step."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cdarel.engine.anderson import POINT, STEPS, start_search
from cdarel.engine.em import _CONVERGED, _DONE, _LOGLIK, _PHASE, Estimate, Run, Stopping
from cdarel.engine.likelihood import ClassTable, Counts
from cdarel.engine.patterns import Patterns
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Floats


def estimate_apart(
    iterate: Callable[[Any, Run, int], None],
    model: Any,
    table: ClassTable,
    counts: Counts,
    start: Floats,
    bounds: tuple[Floats, Floats],
    stopping: Stopping,
    expect: Callable[[], float] | None,
    steps: int = 1,
) -> Estimate:
    search, status = start_search(start, *bounds), np.zeros(3)
    none = Patterns(np.empty((0, 1), np.uint8), np.empty(0), 0, 2, 1)
    run = Run(none, table, counts, search, stopping, status)
    if expect:
        iterate(model, run, 0)
    while status[_PHASE] != _DONE:
        if expect:
            status[_LOGLIK] = expect()
        iterate(model, run, steps)
        checkpoint(steps)
    return Estimate(
        search.vectors[POINT].copy(), table, counts, float(status[_LOGLIK]),
        float(search.objective[0]), int(search.counters[STEPS]), bool(status[_CONVERGED]),
    )  # fmt: skip

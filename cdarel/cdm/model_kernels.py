"""A diagnostic model as the engine sees it. Its parameters: the items', then the structure's."""

from typing import NamedTuple

from cdarel.cdm.item_kernels import (
    Items,
    fill_items,
    largest_item_change,
    maximise_items,
    repair_items,
)
from cdarel.cdm.structure_kernels import Structure, fill_structure, maximise_structure
from cdarel.engine.em import Run, em_loop
from cdarel.engine.jit import inlined, nonallocating_kernel
from cdarel.engine.likelihood import ClassTable, Counts
from cdarel.engine.linear import assign
from cdarel.support.typing import Floats


class DiagnosticModel(NamedTuple):
    items: Items
    structure: Structure
    lower: Floats
    upper: Floats
    # None unless an item needs isotonic regression. numba then compiles no branch behind
    # `isotonic is not None`, which takes time off a first assessment.
    isotonic: bool | None


@inlined
def _fill_table(model: DiagnosticModel, parameters: Floats, table: ClassTable) -> float:
    rest = parameters[model.items.starts[-1] :]
    log_prior = fill_items(model.items, parameters, table.success)
    return log_prior + fill_structure(model.structure, rest, table.shares)


@inlined
def _maximise(model: DiagnosticModel, counts: Counts, before: Floats, after: Floats) -> float:
    split = model.items.starts[-1]
    assign(after, before)
    maximise_items(model.items, counts, after, model.lower, model.upper, model.isotonic)
    change = maximise_structure(
        model.structure, counts.classes, before[split:], after[split:],
        model.lower[split:], model.upper[split:],
    )  # fmt: skip
    return max(change, largest_item_change(model.items, before, after))


@inlined
def _repair(model: DiagnosticModel, parameters: Floats, safe: Floats) -> None:
    repair_items(model.items, parameters, safe)


_loop = em_loop(_fill_table, _maximise, _repair)


@nonallocating_kernel
def iterate(model: DiagnosticModel, run: Run, steps: int) -> None:
    _loop(model, run, steps)

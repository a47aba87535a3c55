"""The flexible model as the engine sees it.

Its parameters are the cells' success probabilities, the items' hyperparameters, the bits' centres
and z, and the square roots of the class probabilities.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from cdarel.cdm.isotonic_kernels import make_monotone
from cdarel.cdm.item_kernels import Items, fill_items, gather
from cdarel.engine.em import NO_OBJECTIVE, Run, em_loop
from cdarel.engine.jit import inlined, nonallocating_kernel, subkernel
from cdarel.engine.likelihood import ClassTable, Counts
from cdarel.engine.linear import assign, dot
from cdarel.engine.simd import keep_loops_rolled
from cdarel.estimation.population_kernels import Population, update_classes, update_probit
from cdarel.estimation.rule_kernels import GAP_SD, Cells, update_items
from cdarel.support.typing import Floats

HYPERPARAMETERS = GAP_SD + 1
# Of a loading of 0.97. A steeper probit would fall between the points of the general ability.
MAX_Z = math.atanh(0.97)


class FlexibleModel(NamedTuple):
    items: Items
    progress: Floats  # by cell: the share of its item's attributes that it has
    population: Population  # without bits, the class probabilities have no prior
    efficiency: float  # Kish's effective sample size, for each examinee
    lower: Floats
    upper: Floats
    rule_probabilities: Floats  # items × rules, as the last M-step left them


class Parameters(NamedTuple):
    success: Floats
    hyperparameters: Floats
    centres: Floats
    zs: Floats
    roots: Floats


@register_jitable
def parts_of(model: FlexibleModel, vector: Floats) -> Parameters:
    """Views of the vector."""
    cells = len(model.progress)
    centres = cells + HYPERPARAMETERS
    zs = centres + len(model.population.masters)
    roots = zs + len(model.population.masters)
    return Parameters(
        vector[:cells], vector[cells:centres], vector[centres:zs], vector[zs:roots], vector[roots:]
    )


@subkernel
def _fill_table(model: FlexibleModel, vector: Floats, table: ClassTable) -> float:
    keep_loops_rolled()
    fill_items(model.items, vector, table.success)
    roots = parts_of(model, vector).roots
    total = dot(roots, roots)
    for c in range(len(roots)):
        table.shares[c] = roots[c] ** 2 / total
    return NO_OBJECTIVE


@subkernel
def _step_items(model: FlexibleModel, counts: Counts, old: Parameters, new: Parameters) -> None:
    keep_loops_rolled()
    items = model.items
    size = len(model.progress)
    right, wrong, weights = np.empty(size), np.empty(size), np.empty(size)
    gather(items, counts, right, wrong)
    for cell in range(size):
        right[cell] *= model.efficiency
        wrong[cell] *= model.efficiency
        # The prior's say in a cell keeps an empty one from giving way altogether.
        weights[cell] = right[cell] + wrong[cell] + 1
    cells = Cells(right, wrong, model.progress)
    update_items(
        cells, items.cell_starts, new.success, new.hyperparameters, model.rule_probabilities
    )
    for item in range(len(items.anchored)):
        first, end = items.cell_starts[item], items.cell_starts[item + 1]
        if items.anchored[item]:
            assign(new.success[first:end], old.success[first:end])
        elif end - first > 2 or new.success[first] > new.success[end - 1]:
            make_monotone(new.success[first:end], weights[first:end], items.neighbours[first:end])


@subkernel
def _step_population(model: FlexibleModel, counts: Counts, new: Parameters) -> None:
    keep_loops_rolled()
    classes = len(new.roots)
    if not classes:
        update_probit(model.population, new.centres, new.zs, MAX_Z)
        return
    members, probabilities = np.empty(classes), np.empty(classes)
    examinees = 0.0
    for c in range(classes):
        members[c] = model.efficiency * counts.classes[c]
        examinees += members[c]
    for c in range(classes):
        probabilities[c] = members[c] / examinees
    if len(new.centres):
        update_classes(model.population, members, new.centres, new.zs, MAX_Z, probabilities)
    for c in range(classes):
        new.roots[c] = max(math.sqrt(probabilities[c]), model.lower[-1])


@subkernel
def _maximise(model: FlexibleModel, counts: Counts, before: Floats, after: Floats) -> float:
    keep_loops_rolled()
    assign(after, before)
    old, new = parts_of(model, before), parts_of(model, after)
    _step_items(model, counts, old, new)
    _step_population(model, counts, new)
    # Where classes have probabilities of their own, the probit matters only through them.
    watched = len(new.success) + HYPERPARAMETERS if len(new.roots) else len(after)
    change = 0.0
    for place in range(watched):
        change = max(change, abs(after[place] - before[place]))
    for c in range(len(new.roots)):
        change = max(change, abs(new.roots[c] ** 2 - old.roots[c] ** 2))
    return change


@inlined
def _repair(model: FlexibleModel, vector: Floats, safe: Floats) -> None:
    """Any jump within the bounds will do, since the M-step puts the cells in order again."""


_loop = em_loop(_fill_table, _maximise, _repair)


@nonallocating_kernel
def iterate(model: FlexibleModel, run: Run, steps: int) -> None:
    _loop(model, run, steps)

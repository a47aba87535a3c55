"""Several groups as the engine sees them: one copy of a model's parameters for each.

An item that is common to the groups gets their pooled counts in every copy, so its copies stay
equal. The E-step is part of filling the tables, since the engine's own knows of one population.
"""

from typing import NamedTuple

import numpy as np

from cdarel.cdm.item_kernels import (
    Items,
    fill_items,
    largest_item_change,
    maximise_items,
    repair_items,
)
from cdarel.cdm.structure_kernels import Structure, fill_structure, maximise_structure
from cdarel.engine.em import Run, em_loop
from cdarel.engine.jit import inlined, kernel, subkernel
from cdarel.engine.likelihood import ClassTable, Counts, evaluate
from cdarel.engine.linear import assign
from cdarel.engine.patterns import Patterns
from cdarel.support.typing import Flags, Floats, Integers


class GroupedModel(NamedTuple):
    """A column is a class at one node of the residual ability; mostly there is one node."""

    items: Items  # with a cell for each column
    own_items: Items  # the same, with no prior on the common items, which count once
    structure: Structure
    lower: Floats  # of one copy
    upper: Floats
    own: Flags  # by item: each group has its own chances
    held: Floats  # items × columns: the chances of anchored items, if they vary by node
    node_weights: Floats
    pull: Floats  # by class: pseudo-examinees in each group
    patterns: Patterns  # group after group
    edges: Integers  # groups + 1: where each group's patterns start
    # By group, as the last E-step left them:
    success: Floats
    right: Floats
    wrong: Floats
    shares: Floats  # by class
    members: Floats  # by class, with the pull
    logliks: Floats


@subkernel
def _expect(model: GroupedModel, group: int) -> float:
    """Fill the group's counts, and return its log-likelihood with the log prior of the pull."""
    shares, members, whole = model.shares[group], model.members[group], model.patterns
    success, classes = model.success[group], len(shares)
    for item in range(len(model.held)):
        if model.items.anchored[item]:
            assign(success[item], model.held[item])
    joint, by_column = np.zeros(success.shape[1]), np.zeros(success.shape[1])
    for column in range(len(model.node_weights) * classes):
        joint[column] = model.node_weights[column // classes] * shares[column % classes]
    first, last = model.edges[group], model.edges[group + 1]
    model.logliks[group] = objective = evaluate(
        Patterns(
            whole.codes[first:last], whole.weights[first:last], whole.items, whole.radix, whole.span
        ),
        ClassTable(success, joint),
        Counts(model.right[group], model.wrong[group], by_column),
        np.empty((0, 0)),
        np.empty(last - first),
    )
    for c in range(classes):
        members[c] = model.pull[c]
        objective += model.pull[c] * np.log(shares[c])
        for node in range(len(model.node_weights)):
            members[c] += by_column[node * classes + c]
    return objective


@subkernel
def _fill_tables(model: GroupedModel, parameters: Floats, unused: ClassTable) -> float:
    size, split, objective = len(model.lower), model.items.starts[-1], 0.0
    for group in range(len(model.logliks)):
        copy = parameters[group * size : (group + 1) * size]
        items = model.own_items if group else model.items
        objective += fill_items(items, copy, model.success[group])
        objective += fill_structure(model.structure, copy[split:], model.shares[group])
        objective += _expect(model, group)
    return objective


@subkernel
def _pool(by_group: Floats, own: Flags) -> None:
    for item in range(len(own)):
        for column in range(0 if own[item] else by_group.shape[2]):
            total = 0.0
            for group in range(len(by_group)):
                total += by_group[group, item, column]
            for group in range(len(by_group)):
                by_group[group, item, column] = total


@subkernel
def _maximise(model: GroupedModel, unused: Counts, before: Floats, after: Floats) -> float:
    size, split, change = len(model.lower), model.items.starts[-1], 0.0
    assign(after, before)
    _pool(model.right, model.own)
    _pool(model.wrong, model.own)
    for group in range(len(model.logliks)):
        old, new = before[group * size : (group + 1) * size], after[group * size :][:size]
        counts = Counts(model.right[group], model.wrong[group], model.members[group])
        maximise_items(model.items, counts, new, model.lower, model.upper)
        moved = maximise_structure(
            model.structure, counts.classes, old[split:], new[split:],
            model.lower[split:], model.upper[split:],
        )  # fmt: skip
        change = max(change, moved, largest_item_change(model.items, old, new))
    return change


@inlined
def _repair(model: GroupedModel, parameters: Floats, safe: Floats) -> None:
    for start in range(0, len(parameters), len(model.lower)):
        repair_items(model.items, parameters[start:], safe[start:])


_loop = em_loop(_fill_tables, _maximise, _repair)


@kernel
def iterate(model: GroupedModel, run: Run, steps: int) -> None:
    _loop(model, run, steps)

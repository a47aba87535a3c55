"""The items' half of a diagnostic model: their rows of the table, and their M-step."""

from typing import NamedTuple

import numpy as np

from cdarel.cdm.isotonic_kernels import is_monotone, make_monotone
from cdarel.engine.jit import nonallocating, subkernel
from cdarel.engine.likelihood import Counts
from cdarel.engine.linear import dot
from cdarel.engine.regression import EDGE, improve, inverse_link
from cdarel.support.typing import Flags, Floats, Integers

# The link of an item whose parameters are its cells' success probabilities.
SATURATED = 0
# A cell keeps its value with this share of its item's answers, so one that holds nobody is still.
_INERTIA = 1e-8


class Items(NamedTuple):
    """An item's cells are the groups of profiles that share one success probability."""

    cell_of: Integers  # items × padded classes, counted from the item's first cell
    cell_starts: Integers  # items + 1
    cell_masks: Integers  # by cell: the item's attributes that the cell has
    links: Integers
    starts: Integers  # items + 1: where each item's parameters start
    terms: Floats  # cells × (intercept, the item's attributes); no rows if no item has a link
    prior: Floats  # 2 × cells: pseudo-answers, right and wrong
    anchored: Flags  # by item: its chances are given, and stay
    monotone: bool
    neighbours: Integers  # see `find_neighbours`; no rows unless isotonic regression needs them


@nonallocating
def _success(items: Items, item: int, parameters: Floats, cells: Floats) -> bool:
    """Fill the item's cells; False if one is no probability."""
    first, start, link = items.cell_starts[item], items.starts[item], items.links[item]
    valid = True
    for cell in range(items.cell_starts[item + 1] - first):
        if link == SATURATED:
            cells[cell] = parameters[start + cell]
        else:
            beta = parameters[start : items.starts[item + 1]]
            cells[cell] = inverse_link(dot(beta, items.terms[first + cell]), link)
        valid &= 0 < cells[cell] < 1
    return valid


@nonallocating
def _is_in_order(items: Items, item: int, parameters: Floats) -> bool:
    """For a saturated item."""
    start, end, first = items.starts[item], items.starts[item + 1], items.cell_starts[item]
    if end - start == 2:
        return parameters[start] <= parameters[start + 1]
    return is_monotone(parameters[start:end], items.neighbours[first : first + end - start])


@subkernel
def fill_items(items: Items, parameters: Floats, success: Floats) -> float:
    """Fill the table's success probabilities, and return the items' log prior."""
    cell_of, cell_starts, prior = items.cell_of, items.cell_starts, items.prior
    cells, log_prior = np.empty(len(items.cell_masks)), 0.0
    for item in range(len(success)):
        first, count = cell_starts[item], cell_starts[item + 1] - cell_starts[item]
        _success(items, item, parameters, cells)
        if count == 2:
            low, high = cells[0], cells[1]
            for c in range(success.shape[1]):
                success[item, c] = high if cell_of[item, c] else low
        else:
            for c in range(success.shape[1]):
                success[item, c] = cells[np.uint32(cell_of[item, c])]
        for cell in range(count if prior[0, first] else 0):
            log_prior += prior[0, first + cell] * np.log(cells[cell])
            log_prior += prior[1, first + cell] * np.log1p(-cells[cell])
    return log_prior


@subkernel
def _gather(items: Items, by_class: Floats, pseudo: Floats) -> Floats:
    cell_of, cell_starts, by_cell = items.cell_of, items.cell_starts, np.empty(len(pseudo))
    for cell in range(len(pseudo)):
        by_cell[cell] = pseudo[cell]
    for item in range(len(by_class)):
        first = cell_starts[item]
        if cell_starts[item + 1] - first == 2:
            low, high = 0.0, 0.0
            for c in range(by_class.shape[1]):
                count, able = by_class[item, c], cell_of[item, c] != 0
                low += 0.0 if able else count
                high += count if able else 0.0
            by_cell[first] += low
            by_cell[first + 1] += high
        else:
            for c in range(by_class.shape[1]):
                by_cell[np.uint64(first + cell_of[item, c])] += by_class[item, c]
    return by_cell


@subkernel
def maximise_items(
    items: Items, counts: Counts, parameters: Floats, lower: Floats, upper: Floats
) -> None:
    """Update `parameters` in place."""
    right = _gather(items, counts.right, items.prior[0])
    wrong = _gather(items, counts.wrong, items.prior[1])
    cell_starts, starts, links = items.cell_starts, items.starts, items.links
    weights = np.empty(len(right))
    for item in range(len(links)):
        first, last = cell_starts[item], cell_starts[item + 1]
        start, end = starts[item], starts[item + 1]
        if items.anchored[item]:
            continue
        if links[item] != SATURATED:
            improve(
                items.terms[first:last], right[first:last], wrong[first:last], links[item],
                parameters[start:end], lower[start:end], upper[start:end],
            )  # fmt: skip
            continue
        inertia = 1e-100
        for cell in range(first, last):
            inertia += _INERTIA * (right[cell] + wrong[cell])
        for cell in range(first, last):
            at = start + cell - first
            weights[cell] = right[cell] + wrong[cell] + inertia
            best = (right[cell] + inertia * parameters[at]) / weights[cell]
            parameters[at] = min(max(best, EDGE), 1 - EDGE)
        if not items.monotone or _is_in_order(items, item, parameters):
            continue
        if end - start > 2:
            make_monotone(parameters[start:end], weights[first:last], items.neighbours[first:last])
        else:
            lean = weights[first + 1] / (weights[first] + weights[first + 1])
            parameters[start] += lean * (parameters[start + 1] - parameters[start])
            parameters[start + 1] = parameters[start]


@subkernel
def largest_item_change(items: Items, before: Floats, after: Floats) -> float:
    """In probability, since a coefficient may drift without end where its cell is at 0 or 1."""
    change, starts, links = 0.0, items.starts, items.links
    old, new = np.empty(len(items.cell_masks)), np.empty(len(items.cell_masks))
    for item in range(len(links)):
        if links[item] == SATURATED:
            for at in range(starts[item], starts[item + 1]):
                change = max(change, abs(after[at] - before[at]))
        else:
            _success(items, item, before, old)
            _success(items, item, after, new)
            for cell in range(items.cell_starts[item + 1] - items.cell_starts[item]):
                change = max(change, abs(new[cell] - old[cell]))
    return change


@subkernel
def repair_items(items: Items, parameters: Floats, safe: Floats) -> None:
    """Take back the jump of each item that it made impossible."""
    starts, links, cells = items.starts, items.links, np.empty(len(items.cell_masks))
    for item in range(len(links)):
        start, end = starts[item], starts[item + 1]
        if links[item] != SATURATED:
            valid = _success(items, item, parameters, cells)
        else:
            valid = not items.monotone or _is_in_order(items, item, parameters)
        for at in range(start, start if valid else end):
            parameters[at] = safe[at]

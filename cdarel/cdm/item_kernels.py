"""The items' half of a diagnostic model: their rows of the table, and their M-step."""

from typing import NamedTuple

import numpy as np

from cdarel.cdm.isotonic_kernels import is_monotone, make_monotone
from cdarel.engine.jit import kernel, nonallocating, subkernel
from cdarel.engine.likelihood import Counts
from cdarel.engine.linear import assign, dot
from cdarel.engine.regression import EDGE, improve, inverse_link
from cdarel.engine.simd import (
    NARROW,
    keep_loops_rolled,
    load,
    load_whole,
    splat,
    store,
    total,
    zeros,
)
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
def _chance(terms: Floats, cell: int, beta: Floats, link: int) -> float:
    """For an item with a link."""
    return inverse_link(dot(beta, terms[cell]), link)


@subkernel
def fill_items(items: Items, parameters: Floats, success: Floats) -> float:
    """Fill the table's success probabilities, and return the items' log prior."""
    keep_loops_rolled()
    cell_of, cell_starts, starts = items.cell_of, items.cell_starts, items.starts
    links, terms, prior = items.links, items.terms, items.prior
    cells, log_prior = np.empty(prior.shape[1]), 0.0
    columns, zero = success.shape[1], zeros(NARROW)
    for item in range(len(success)):
        first, count = cell_starts[item], cell_starts[item + 1] - cell_starts[item]
        if links[item] == SATURATED:
            for cell in range(count):
                cells[cell] = parameters[starts[item] + cell]
        else:
            beta = parameters[starts[item] : starts[item + 1]]
            for cell in range(count):
                cells[cell] = _chance(terms, first + cell, beta, links[item])
        if count == 2:
            low, high = splat(cells[0], zero), splat(cells[1], zero)
            for at in range(item * columns, (item + 1) * columns, NARROW):
                able = load_whole(cell_of, at, zero)
                store(success, at, able * high + (low - able * low))
        else:
            for c in range(columns):
                success[item, c] = cells[np.uint32(cell_of[item, c])]
        for cell in range(count if prior[0, first] else 0):
            log_prior += prior[0, first + cell] * np.log(cells[cell])
            log_prior += prior[1, first + cell] * np.log1p(-cells[cell])
    return log_prior


@nonallocating
def gather(items: Items, counts: Counts, right: Floats, wrong: Floats) -> None:
    """By cell, with the prior's pseudo-answers."""
    cell_of, cell_starts, columns = items.cell_of, items.cell_starts, items.cell_of.shape[1]
    for cell in range(len(right)):
        right[cell], wrong[cell] = items.prior[0, cell], items.prior[1, cell]
    for item in range(len(cell_of)):
        first = cell_starts[item]
        if cell_starts[item + 1] - first == 2:
            guessed = failed = solved = slipped = zeros(NARROW)
            for at in range(item * columns, (item + 1) * columns, NARROW):
                able = load_whole(cell_of, at, guessed)
                unable = splat(1.0, able) - able
                hits, misses = load(counts.right, at, able), load(counts.wrong, at, able)
                guessed, failed = guessed + unable * hits, failed + unable * misses
                solved, slipped = solved + able * hits, slipped + able * misses
            right[first] += total(guessed)
            wrong[first] += total(failed)
            right[first + 1] += total(solved)
            wrong[first + 1] += total(slipped)
        else:
            for c in range(columns):
                own = np.uint64(first + cell_of[item, c])
                right[own] += counts.right[item, c]
                wrong[own] += counts.wrong[item, c]


@subkernel
def maximise_items(
    items: Items, counts: Counts, parameters: Floats, lower: Floats, upper: Floats,
    isotonic: bool | None = True,
) -> None:  # fmt: skip
    """Update `parameters` in place. `isotonic` is a `DiagnosticModel`'s."""
    keep_loops_rolled()
    cells = len(items.cell_masks)
    right, wrong, weights = np.empty(cells), np.empty(cells), np.empty(cells)
    gather(items, counts, right, wrong)
    cell_starts, starts, links, terms = items.cell_starts, items.starts, items.links, items.terms
    anchored, monotone, neighbours = items.anchored, items.monotone, items.neighbours
    for item in range(len(links)):
        first, last = cell_starts[item], cell_starts[item + 1]
        start, end = starts[item], starts[item + 1]
        if anchored[item]:
            continue
        if links[item] != SATURATED:
            improve(
                terms[first:last], right[first:last], wrong[first:last], links[item],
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
        if isotonic is not None and monotone and end - start > 2:
            make_monotone(parameters[start:end], weights[first:last], neighbours[first:last])
        elif monotone and parameters[start] > parameters[start + 1]:
            lean = weights[first + 1] / (weights[first] + weights[first + 1])
            parameters[start] += lean * (parameters[start + 1] - parameters[start])
            parameters[start + 1] = parameters[start]


@nonallocating
def largest_item_change(items: Items, before: Floats, after: Floats) -> float:
    """In probability, since a coefficient may drift without end where its cell is at 0 or 1."""
    keep_loops_rolled()
    change, cell_starts, terms = 0.0, items.cell_starts, items.terms
    for item in range(len(items.links)):
        start, end, link = items.starts[item], items.starts[item + 1], items.links[item]
        if link == SATURATED:
            for at in range(start, end):
                change = max(change, abs(after[at] - before[at]))
        else:
            for cell in range(cell_starts[item], cell_starts[item + 1]):
                old = _chance(terms, cell, before[start:end], link)
                change = max(change, abs(_chance(terms, cell, after[start:end], link) - old))
    return change


@nonallocating
def repair_items(items: Items, parameters: Floats, safe: Floats) -> None:
    """Take back the jump of each item that it made impossible."""
    keep_loops_rolled()
    for item in range(len(items.links)):
        start, end, link = items.starts[item], items.starts[item + 1], items.links[item]
        own, first, valid = parameters[start:end], items.cell_starts[item], True
        if link != SATURATED:
            for cell in range(first, items.cell_starts[item + 1]):
                valid &= 0 < _chance(items.terms, cell, own, link) < 1
        elif items.monotone:
            valid = is_monotone(own, items.neighbours[first:]) if len(own) > 2 else own[0] <= own[1]
        if not valid:
            assign(own, safe[start:end])


@kernel
def fewest_answers(
    cell_of: Integers, cell_starts: Integers, right: Floats, wrong: Floats, chosen: Flags
) -> float:
    """In any cell of the chosen items."""
    keep_loops_rolled()
    fewest, answers = np.inf, np.empty(cell_starts[-1])
    for item in range(len(chosen)):
        first, last = cell_starts[item], cell_starts[item + 1]
        for cell in range(first, last):
            answers[cell] = 0.0
        for c in range(cell_of.shape[1]):
            answers[first + cell_of[item, c]] += right[item, c] + wrong[item, c]
        for cell in range(first, last if chosen[item] else first):
            fewest = min(fewest, answers[cell])
    return fewest

"""Compiled steps that lay out a test: its canonical order, its cells and its classes."""

import numpy as np

from cdarel.engine.jit import kernel, subkernel
from cdarel.engine.likelihood import padded
from cdarel.support.typing import Floats, Integers

# How an item groups profiles: by having all, any, or which of its attributes.
ALL, ANY, WHICH = range(3)


@kernel
def item_signatures(answers: Integers, counts: Floats) -> Floats:
    """Per item, a whole number that no reordering changes; 0 if nobody answered it."""
    items, examinees = answers.shape
    scores = np.empty(examinees, np.int32)
    for i in range(examinees):
        scores[i] = 1
    for item in range(items):
        given = answers[item]
        for i in range(examinees):
            scores[i] += given[i] > 0
    marks = np.empty(examinees)
    for i in range(examinees):
        marks[i] = counts[i] * (scores[i] * scores[i] % 1021 + 1)
    signatures = np.empty(items)
    for item in range(items):
        given, signature = answers[item], 0.0
        for i in range(examinees):
            signature += marks[i] * np.int8(given[i] + 1)
        signatures[item] = signature
    return signatures


@subkernel
def _scramble(key: np.uint64) -> int:
    for multiplier in (0x2545F4914F6CDD1D, 0x5851F42D4C957F2D):
        key = (key ^ (key >> np.uint64(31))) * np.uint64(multiplier)
    return int(np.int64(key ^ (key >> np.uint64(29))))


@kernel
def number_distinct(keys: Integers, numbers: Integers, firsts: Integers) -> int:
    """Number the distinct keys by first appearance, note each one's place, and count them."""
    size = 4
    while size < 2 * len(keys):
        size *= 2
    slots = np.empty(size, np.int64)
    for slot in range(size):
        slots[slot] = -1
    count = 0
    for i in range(len(keys)):
        slot = _scramble(np.uint64(keys[i])) & (size - 1)
        while slots[slot] >= 0 and keys[firsts[slots[slot]]] != keys[i]:
            slot = (slot + 1) & (size - 1)
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, i
            count += 1
        numbers[i] = slots[slot]
    return count


@kernel
def multiply_nodes(own: Integers, other: Integers, factors: Integers, nodes: int) -> int:
    """Replace each class's `own` node of a circuit by its product with the `other`.

    New nodes are numbered from `nodes`, and get their `factors` while there is room. Returns how
    many nodes there then are.
    """
    count = len(own)
    keys, numbers, firsts = (
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.empty(count, np.int64),
    )
    both = 0
    for c in range(count):
        keys[both] = np.int64(own[c]) << 32 | other[c]
        both += min(own[c], other[c]) > 0
    new = number_distinct(keys[:both], numbers, firsts)
    for number in range(min(new, len(factors) // 2 - nodes)):
        factors[2 * (nodes + number)] = keys[firsts[number]] >> 32
        factors[2 * (nodes + number) + 1] = keys[firsts[number]] & 0xFFFFFFFF
    both = 0
    for c in range(count):
        is_new = min(own[c], other[c]) > 0
        own[c] = nodes + numbers[both] if is_new else np.int64(own[c] + other[c])
        both += is_new
    return nodes + new


@subkernel
def _cell(profile: int, needs: int, grouping: int) -> int:
    has = profile & needs
    if grouping == WHICH:
        return has
    return needs if (has == needs if grouping == ALL else has != 0) else 0


@kernel
def lay_out(
    profiles: Integers, needs: Integers, groupings: Integers, answered: Integers
) -> tuple[Integers, Floats, Integers, Integers, Integers]:
    """Merge the profiles that no answered item tells apart, and list each item's cells.

    Profiles and needs are bit masks, the profiles ascending, so an item's first cell has none of
    its attributes and its last has all. Returns each profile's class, the classes' sizes, the cell
    by item and padded class, where each item's cells start, and the cells' masks.
    """
    items, count = len(needs), len(profiles)
    keys, class_of = np.empty(count, np.int64), np.empty(count, np.int64)
    for p in range(count):
        keys[p] = 0
    most_cells = 0
    for item in range(items):
        salt = _scramble(np.uint64(item + 1))
        for p in range(count if answered[item] else 0):
            cell = _cell(profiles[p], needs[item], groupings[item])
            keys[p] += _scramble(np.uint64(salt + cell))
        cells, rest = 2, needs[item] & (needs[item] - 1)
        while groupings[item] == WHICH and rest and cells < count:
            cells, rest = 2 * cells, rest & (rest - 1)
        most_cells += cells
    members = np.empty(count, np.int64)
    classes = number_distinct(keys, class_of, members)
    sizes = np.empty(classes)
    for c in range(classes):
        sizes[c] = 0.0
    for p in range(count):
        sizes[class_of[p]] += 1

    width = padded(classes)
    cell_of, starts = np.empty((items, width), np.int32), np.empty(items + 1, np.int64)
    masks, numbers = np.empty(most_cells, np.int64), np.empty(count, np.int64)
    firsts = np.empty(count, np.int64)
    starts[0] = 0
    for item in range(items):
        for p in range(count):
            keys[p] = _cell(profiles[p], needs[item], groupings[item])
        if groupings[item] == WHICH:
            cells = number_distinct(keys, numbers, firsts)
        else:
            cells, firsts[0], firsts[1] = 2, 0, count - 1
            for p in range(count):
                numbers[p] = keys[p] != 0
        for cell in range(cells):
            masks[starts[item] + cell] = keys[firsts[cell]]
        for c in range(width):
            cell_of[item, c] = numbers[members[c]] if c < classes else 0
        starts[item + 1] = starts[item] + cells
    return class_of, sizes, cell_of, starts, masks[: starts[items]]

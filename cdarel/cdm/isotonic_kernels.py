"""The best success probabilities under which gaining an attribute never does harm.

An item's cells are ordered by their sets of attributes. Neighbours, which differ in one attribute,
imply the whole order, also under a hierarchy. A cell comes after those below it.
"""

import numpy as np

from cdarel.cdm.layout_kernels import number_distinct
from cdarel.engine.jit import kernel, nonallocating, subkernel
from cdarel.engine.simd import keep_loops_rolled
from cdarel.support.typing import Floats, Integers

_UNREACHED = 2**62


@kernel
def find_neighbours(cell_starts: Integers, masks: Integers, neighbours: Integers) -> None:
    """By cell and attribute of its item: the item's cell that differs in just that one.

    Entries stay as they are where there is no such cell.
    """
    keep_loops_rolled()
    for item in range(len(cell_starts) - 1):
        first, size = cell_starts[item], cell_starts[item + 1] - cell_starts[item]
        keys, numbers = np.empty(2 * size, np.int64), np.empty(2 * size, np.int64)
        firsts, rest, column = np.empty(2 * size, np.int64), masks[first + size - 1], 0
        while rest:
            bit = rest & -rest
            for cell in range(size):
                keys[cell], keys[size + cell] = masks[first + cell], masks[first + cell] ^ bit
            number_distinct(keys, numbers, firsts)
            for cell in range(size):
                if numbers[size + cell] < size:
                    neighbours[first + cell, column] = numbers[size + cell]
            rest, column = rest ^ bit, column + 1


@nonallocating
def is_monotone(values: Floats, neighbours: Integers) -> bool:
    for cell in range(len(values)):
        for column in range(neighbours.shape[1]):
            other = neighbours[cell, column]
            if other > cell and values[other] < values[cell]:
                return False
    return True


@nonallocating
def _drain(
    members: Integers, neighbours: Integers, excess: Floats, flow: Floats, block_of: Integers,
    distance: Integers, queue: Integers, tiny: float,
) -> None:  # fmt: skip
    """Move a block's excess to its cells that fall short, in waves, until none can be moved.

    Any amount may flow up, and what has flowed up may flow back; `flow` is kept at the upper cell.
    The cells that then have no way to a shortfall are left `_UNREACHED`. They are the upper set
    with the greatest total excess (a minimum cut).
    """
    keep_loops_rolled()
    block, moved = block_of[members[0]], True
    while moved:
        count, head, moved = 0, 0, False
        for i in range(len(members)):
            short = excess[members[i]] < -tiny
            distance[members[i]], queue[count] = 0 if short else _UNREACHED, members[i]
            count += short
        while head < count < len(members):
            cell, head = queue[head], head + 1
            for column in range(neighbours.shape[1]):
                other = neighbours[cell, column]
                is_new = other >= 0 and distance[other] == _UNREACHED and block_of[other] == block
                if is_new and (other < cell or flow[other, column] > tiny):
                    distance[other], queue[count] = distance[cell] + 1, other
                    count += 1
        for i in range(count - 1, -1, -1):
            cell, nearer = queue[i], distance[queue[i]] - 1
            # Shortfalls next door are made up first; what is left moves on all the same.
            for turn in range(0 if nearer == 0 else 1, 2 if excess[cell] > tiny else 0):
                for column in range(neighbours.shape[1]):
                    other = neighbours[cell, column]
                    if other < 0 or distance[other] != nearer or block_of[other] != block:
                        continue
                    amount = excess[cell] if turn else min(excess[cell], max(-excess[other], 0.0))
                    if other > cell:
                        flow[other, column] += amount
                    else:
                        amount = min(amount, flow[cell, column])
                        flow[cell, column] -= amount
                    excess[cell] -= amount
                    excess[other] += amount
                    moved = True


@nonallocating
def _partition(
    values: Floats, weights: Floats, neighbours: Integers, integers: Integers, floats: Floats,
    flow: Floats,
) -> None:  # fmt: skip
    """A block of cells splits into those that end above its mean and the rest, until none splits.

    A block is a stretch of `order`, named by where it starts, and inherits its parent's flow.
    """
    keep_loops_rolled()
    size, order, block_of, ends = len(values), integers[0], integers[1], integers[2]
    distance, queue = integers[3], integers[4]
    excess, means, floors, ceilings = floats[0], floats[1], floats[2], floats[3]
    for cell in range(size):
        order[cell], block_of[cell], distance[cell] = cell, 0, 0
        excess[cell] = weights[cell] * values[cell]
        for column in range(neighbours.shape[1]):
            flow[cell, column] = 0.0
    block, ends[0], means[0], floors[0], ceilings[0] = 0, size, 0.0, 0.0, 1.0
    while block < size:
        end, weight, mean = ends[block], 0.0, 0.0
        for i in range(block, end):
            weight += weights[order[i]]
            mean += weights[order[i]] * values[order[i]]
        # The clamp keeps the order exact where a cell is too light to be seen in the flow.
        mean = min(max(mean / weight, floors[block]), ceilings[block])
        for i in range(block, end):
            excess[order[i]] += weights[order[i]] * (means[block] - mean)
        members = order[block:end]
        _drain(members, neighbours, excess, flow, block_of, distance, queue, 1e-14 * weight)
        split = block
        for i in range(block, end):
            if distance[order[i]] != _UNREACHED:
                order[split], order[i] = order[i], order[split]
                split += 1
        if block < split < end:
            for i in range(split, end):
                block_of[order[i]] = split
            ends[block], ends[split], means[block], means[split] = split, end, mean, mean
            floors[split], ceilings[split], ceilings[block] = mean, ceilings[block], mean
        else:
            for i in range(block, end):
                values[order[i]] = mean
            block = end


@subkernel
def make_monotone(values: Floats, weights: Floats, neighbours: Integers) -> None:
    """Weighted isotonic regression, which is the binomial maximum too."""
    if not is_monotone(values, neighbours):
        size, attributes = neighbours.shape
        integers, floats = np.empty((5, size + 1), np.int64), np.empty((4, size))
        _partition(values, weights, neighbours, integers, floats, np.empty((size, attributes)))

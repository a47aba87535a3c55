"""The best success probabilities under which gaining an attribute never does harm."""

import numpy as np

from cdarel.engine.jit import nonallocating, subkernel
from cdarel.support.typing import Floats, Integers


@nonallocating
def is_monotone(values: Floats, masks: Integers) -> bool:
    # A cell's subsets come before it.
    for high in range(1, len(masks)):
        for low in range(high):
            if values[low] > values[high] and masks[low] & ~masks[high] == 0:
                return False
    return True


@subkernel
def _mark_upper_set(excess: Floats, masks: Integers, parent: Integers, tiny: float) -> None:
    """Find the upper set with the greatest total excess; its cells get a parent of -1 or more.

    Excess flows upwards to cells that fall short, until none can. What still has excess, and
    all that it can reach, is the set (a minimum cut).
    """
    size = len(masks)
    flow, queue = np.empty((size, size)), np.empty(size, np.int64)
    for a in range(size):
        for b in range(size):
            flow[a, b] = 0.0
    while True:
        head, tail, end = 0, 0, -1
        for a in range(size):
            parent[a] = -1 if excess[a] > tiny else -2
            queue[tail] = a
            tail += excess[a] > tiny
        while head < tail and end < 0:
            a = queue[head]
            head += 1
            for b in range(size):
                if parent[b] == -2 and (masks[a] & ~masks[b] == 0 or flow[b, a] > tiny):
                    parent[b], queue[tail] = a, b
                    tail += 1
                    if excess[b] < -tiny:
                        end = b
                        break
        if end < 0:
            return
        amount, b = -excess[end], end
        while parent[b] >= 0:
            if masks[parent[b]] & ~masks[b]:
                amount = min(amount, flow[b, parent[b]])
            b = parent[b]
        amount = min(amount, excess[b])
        excess[b] -= amount
        excess[end] += amount
        b = end
        while parent[b] >= 0:
            flow[parent[b], b] += amount
            flow[b, parent[b]] -= amount
            b = parent[b]


@subkernel
def make_monotone(values: Floats, weights: Floats, masks: Integers) -> None:
    """Weighted isotonic regression on the subset order, which is the binomial maximum too.

    A block of cells splits into those that end above its mean and the rest, until none splits.
    """
    size = len(values)
    block_of, members = np.empty(size, np.int64), np.empty(size, np.int64)
    block_masks, parent = np.empty(size, np.int64), np.empty(size, np.int64)
    excess, floors, ceilings = np.empty(size), np.empty(size), np.empty(size)
    for cell in range(size):
        block_of[cell] = 0
    block, blocks, floors[0], ceilings[0] = 0, 1, 0.0, 1.0
    while block < blocks:
        count, weight, mean = 0, 0.0, 0.0
        for cell in range(size):
            if block_of[cell] == block:
                members[count], block_masks[count] = cell, masks[cell]
                weight += weights[cell]
                mean += weights[cell] * values[cell]
                count += 1
        # The clamp keeps the order exact where a cell is too light to be seen in the flow.
        mean = min(max(mean / weight, floors[block]), ceilings[block])
        for i in range(count):
            excess[i] = weights[members[i]] * (values[members[i]] - mean)
        _mark_upper_set(excess[:count], block_masks[:count], parent, 1e-15 * weight)
        above = 0
        for i in range(count):
            above += parent[i] > -2
        if 0 < above < count:
            for i in range(count):
                if parent[i] > -2:
                    block_of[members[i]] = blocks
            floors[blocks], ceilings[blocks], ceilings[block] = mean, ceilings[block], mean
            blocks += 1
        else:
            for i in range(count):
                values[members[i]] = mean
            block += 1

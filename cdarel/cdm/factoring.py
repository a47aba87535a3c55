"""Factors a test's likelihoods into the products of a circuit, sharing as many as it can."""

import math

import numpy as np

from cdarel.cdm.layout import Layout
from cdarel.cdm.layout_kernels import multiply_nodes
from cdarel.engine.circuit import Circuit
from cdarel.support.typing import Integers

# More nodes would leave the processor's cache, at half a kilobyte each.
_MOST_NODES = 2**14


def factor(layout: Layout, column_of: Integers, cells: Integers) -> Circuit | None:
    """`column_of` is items × classes, and `cells` by item. None if it would have too many nodes.

    A bundle is the items that group the classes alike, and a set of bundles is a bit mask. Sets
    are cut in two by their rarest attribute, again and again, which keeps their products few.
    """
    alike: dict[tuple[int, int], list[int]] = {}
    for item, key in enumerate(zip(layout.needs.tolist(), layout.groupings.tolist(), strict=True)):
        alike.setdefault(key, []).append(item)
    bundles = list(alike.values())
    leaders = [bundle[0] for bundle in bundles]
    leaves = cells[leaders] - 1
    if leaves.sum() >= _MOST_NODES:
        return None
    terms, term_starts, columns = [], [0, 0], [0]
    for bundle, count in zip(bundles, leaves.tolist(), strict=True):
        for column in range(1, count + 1):
            terms += bundle
            term_starts.append(len(terms))
            columns.append(column)
    own = column_of[leaders]
    node_of = ((own + (leaves.cumsum() - leaves)[:, None]) * (own > 0)).astype(np.uint32)
    factors, nodes = np.empty(2 * _MOST_NODES, np.uint32), len(columns)
    holders = [
        sum(1 << place for place, (needs, _) in enumerate(alike) if needs >> bit & 1)
        for bit in range(layout.space.width)
    ]

    def cut(chosen: int) -> int:
        parts = [part for held in holders if 0 < (part := held & chosen) < chosen]
        return min(parts, key=int.bit_count, default=chosen & -chosen)

    def product(chosen: int) -> Integers:
        """By class: the node for these bundles."""
        nonlocal nodes
        parts = []
        while chosen & chosen - 1:
            parts.append(cut(chosen))
            chosen ^= parts[-1]
        found = node_of[chosen.bit_length() - 1] if chosen else np.zeros_like(node_of[0])
        for other in map(product, reversed(parts)):
            nodes = multiply_nodes(found, other, factors, nodes)
        return found

    everything = rest = (1 << len(bundles)) - 1
    # The halves are most alike in size where one has the items of a third of the attributes.
    for _ in range(max(round(math.log2(layout.classes) / 3), 1)):
        rest ^= cut(rest)
    halves = np.array([product(rest), product(everything ^ rest)])
    if nodes > _MOST_NODES:
        return None
    starts, items, by_leaf = (np.array(each, np.uint32) for each in (term_starts, terms, columns))
    used = factors[2 * len(columns) : 2 * nodes]
    order = used.argsort(kind="stable")
    user_starts = used[order].searchsorted(np.arange(nodes + 1)).astype(np.uint32)
    users = (order // 2 + len(columns)).astype(np.uint32)
    return Circuit(starts, items, by_leaf, factors[: 2 * nodes].copy(), user_starts, users, halves)

"""The E-step of a model in which classes share their chances, as a circuit of products.

The table has a column for each cell here, not for each class. Each item's likelihood is taken
relative to that in its first column, and a node of the circuit is this ratio for some of the items.
Node 0 is 1; a leaf is one cell of the items that group the classes alike; any other node is the
product of two earlier ones. A class is the product of two nodes, its halves, so its cost does not
grow with the number of items. The posterior then flows back along the same products to the leaves.
A vector holds one node for a whole tile of patterns.
"""

from typing import Any, NamedTuple

import numpy as np

from cdarel.engine.jit import kernel, nonallocating, subkernel
from cdarel.engine.patterns import Patterns
from cdarel.engine.simd import (
    NARROW,
    WIDE,
    add_to,
    aligned,
    keep_loops_rolled,
    load,
    loop_log,
    narrowed,
    splat,
    store,
    total,
    where,
    zeros,
)
from cdarel.support.typing import Floats, Integers

_TILE, _TILE_BYTES = WIDE, WIDE // 8
_RIGHT, _MISSING, _ALL_WRONG = range(3)
# While ratios stay within this factor of 1, none that matters has left the range of a float.
_MOST_RATIO = 1e200


class Circuit(NamedTuple):
    """All are uint32, which spares each use as an index a test of its sign."""

    term_starts: Integers  # by leaf, and one more; node 0 is a leaf without terms
    items: Integers  # by term
    columns: Integers  # by leaf
    factors: Integers  # two for each node, but unused for the leaves
    user_starts: Integers  # by node, and one more
    users: Integers  # node after node: those that it is a factor of
    halves: Integers  # 2 × classes

    def work(self, patterns: Patterns) -> int:
        """For one of them, in the units of `splitting`."""
        terms = len(self.items) * (patterns.radix - 1)
        return self.halves.shape[1] // 2 + 3 * len(self.factors) // 4 + terms // 2


class _Sorted(NamedTuple):
    """The classes that have a share, in the order of one of their halves."""

    starts: Integers  # by node, and one more
    classes: Integers
    others: Integers  # where the other half lies among the vectors
    shares: Floats


@kernel
def tile_up(patterns: Patterns) -> tuple[Integers, Floats, Floats]:
    """The patterns as `run_circuit` takes them.

    Returns a bit for each (tiles × (right, and missing if any is) × items × bytes), their weights
    in whole tiles, and the weight of each item's right and wrong answers.
    """
    keep_loops_rolled()
    codes, items, kinds, span = patterns.codes, patterns.items, patterns.radix - 1, patterns.span
    tiles, zero = -(-len(codes) // _TILE), zeros(_TILE)
    bits = np.empty((tiles, kinds, items, _TILE_BYTES), np.uint8)
    weights, totals, spread = np.empty(tiles * _TILE), np.empty((2, items)), np.empty(256, np.int64)
    for i in range(len(weights)):
        weights[i] = patterns.weights[i] if i < len(codes) else 0.0
    for kind in range(kinds):
        # By code: a byte for each of its digits, which is 1 if the digit is of this kind.
        spread[0], size = 0, 1
        for place in range(span):
            for code in range(size, size * patterns.radix):
                spread[code] = spread[code % size] + ((code // size == kind + 1) << 8 * place)
            size *= patterns.radix
        for eight in range(tiles * _TILE_BYTES):
            for byte in range(codes.shape[1]):
                word = 0
                for i in range(min(8, len(codes) - 8 * eight)):
                    word |= spread[codes[np.uint64(8 * eight + i), byte]] << i
                for item in range(byte * span, min(items, (byte + 1) * span)):
                    bits[eight // _TILE_BYTES, kind, item, eight % _TILE_BYTES] = word
                    word >>= 8
    for item in range(items):
        right, wrong = zero, zero
        for tile in range(tiles):
            row, given = (
                (tile * kinds * items + item) * _TILE_BYTES,
                load(weights, tile * _TILE, zero),
            )
            if kinds > _MISSING:
                given = where(bits, row + items * _TILE_BYTES, zero, given)
            right, wrong = (
                right + where(bits, row, given, zero),
                wrong + where(bits, row, zero, given),
            )
        totals[0, item], totals[1, item] = total(right), total(wrong)
    return bits, weights, totals


@subkernel
def _sort(own: Integers, other: Integers, shares: Floats, nodes: int) -> _Sorted:
    keep_loops_rolled()
    starts, sorted_shares = np.empty(nodes + 2, np.uint32), np.empty(len(own))
    classes, others = np.empty(len(own), np.uint32), np.empty(len(own), np.uint32)
    for node in range(nodes + 2):
        starts[node] = 0
    for c in range(len(own)):
        starts[own[c] + 2] += shares[c] > 0
    for node in range(nodes):
        starts[node + 2] += starts[node + 1]
    for c in range(len(own)):
        if shares[c] > 0:
            at = starts[own[c] + 1]
            classes[at], others[at], sorted_shares[at] = c, other[c] * _TILE, shares[c]
            starts[own[c] + 1] += 1
    return _Sorted(starts, classes, others, sorted_shares)


@nonallocating
def _forward(
    circuit: Circuit, bits: Integers, ratios: Floats, first: _Sorted, values: Floats, flows: Floats
) -> Any:
    """Fill the values, and return the likelihoods; a first half's flow is its part of them."""
    keep_loops_rolled()
    (term_starts, items, columns, factors, _, _, _), zero = circuit, zeros(_TILE)
    leaves, nodes, gaps = len(columns), len(factors) // 2, bits.shape[1] * _TILE_BYTES
    for leaf in range(leaves):
        value = splat(ratios[_ALL_WRONG, leaf], zero)
        for term in range(np.uint64(term_starts[leaf]), np.uint64(term_starts[leaf + 1])):
            row = items[term] * _TILE_BYTES
            value = where(bits, row, value * splat(ratios[_RIGHT, term], zero), value)
            if len(bits) > _MISSING:
                value = where(bits, row + gaps, value * splat(ratios[_MISSING, term], zero), value)
        store(values, leaf * _TILE, value)
    for node in range(leaves, nodes):
        left, right = factors[np.uint64(2 * node)], factors[np.uint64(2 * node + 1)]
        value = load(values, left * _TILE, zero) * load(values, right * _TILE, zero)
        store(values, node * _TILE, value)
    likelihood = zero
    for node in range(nodes):
        if first.starts[node] == first.starts[node + 1]:
            continue
        value = zero
        for at in range(np.uint64(first.starts[node]), np.uint64(first.starts[node + 1])):
            value = value + splat(first.shares[at], zero) * load(values, first.others[at], zero)
        value = value * load(values, node * _TILE, zero)
        store(flows, node * _TILE, value)
        likelihood = likelihood + value
    return likelihood


@nonallocating
def _backward(
    circuit: Circuit, bits: Integers, scale: Any, first: _Sorted, second: _Sorted,
    values: Floats, flows: Floats, by_class: Floats, by_leaf: Floats, by_term: Floats,
) -> None:  # fmt: skip
    """Add the tile's counts to narrow vectors; a class's is still to be multiplied by its share."""
    keep_loops_rolled()
    (term_starts, items, columns, factors, user_starts, users, _), zero = circuit, zeros(_TILE)
    leaves, gaps = len(columns), bits.shape[1] * _TILE_BYTES
    for signed in range(len(factors) // 2 - 1, -1, -1):
        node = np.uint32(signed)
        flow = zero
        if first.starts[node] < first.starts[node + 1]:
            if node >= leaves and user_starts[node] == user_starts[node + 1]:
                continue
            flow = load(flows, node * _TILE, zero)
        for at in range(np.uint64(user_starts[node]), np.uint64(user_starts[node + 1])):
            flow = flow + load(flows, users[at] * _TILE, zero)
        if second.starts[node] < second.starts[node + 1]:
            own, value = load(values, node * _TILE, zero), zero
            scaled = own * scale
            for at in range(np.uint64(second.starts[node]), np.uint64(second.starts[node + 1])):
                other = load(values, second.others[at], zero)
                value = value + splat(second.shares[at], zero) * other
                add_to(by_class, np.int64(at) * NARROW, narrowed(other * scaled))
            flow = flow + value * own
        if node >= leaves:
            store(flows, node * _TILE, flow)
            continue
        flow = flow * scale
        add_to(by_leaf, node * NARROW, narrowed(flow))
        for term in range(np.uint64(term_starts[node]), np.uint64(term_starts[node + 1])):
            row, place = items[term] * _TILE_BYTES, 2 * NARROW * np.int64(term)
            add_to(by_term, place, narrowed(where(bits, row, flow, zero)))
            if len(bits) > _MISSING:
                add_to(by_term, place + NARROW, narrowed(where(bits, row + gaps, flow, zero)))


@subkernel
def _cleared(vectors: int) -> Floats:
    sums = aligned(vectors * NARROW)
    for i in range(len(sums)):
        sums[i] = 0.0
    return sums


@kernel
def run_circuit(
    term_starts: Integers, items: Integers, columns: Integers, factors: Integers,
    user_starts: Integers, users: Integers, halves: Integers,
    bits: Integers, weights: Floats, totals: Floats,
    success: Floats, shares: Floats, right: Floats, wrong: Floats, members: Floats,
) -> float:  # fmt: skip
    """Fill the counts, and return the log-likelihood, or NaN if a ratio left its range.

    It takes the fields of a `Circuit`, of `tile_up`, of a table and of its counts, which numba
    receives several times faster than the tuples. Classes without a share cost nothing.
    """
    keep_loops_rolled()
    circuit, zero = (
        Circuit(term_starts, items, columns, factors, user_starts, users, halves),
        zeros(NARROW),
    )
    leaves, nodes, in_range = len(columns), len(factors) // 2, True
    ratios = np.empty((3, len(items) + 1))
    for leaf in range(leaves):
        all_wrong = 1.0
        for term in range(term_starts[leaf], term_starts[leaf + 1]):
            base, own = success[items[term], 0], success[items[term], columns[leaf]]
            ratios[_MISSING, term] = (1 - base) / (1 - own)
            ratios[_RIGHT, term] = ratios[_MISSING, term] * own / base
            all_wrong /= ratios[_MISSING, term]
            in_range &= 1 / _MOST_RATIO < all_wrong < _MOST_RATIO
        ratios[_ALL_WRONG, leaf] = all_wrong
    first = _sort(halves[0], halves[1], shares, nodes)
    second = _sort(halves[1], halves[0], shares, nodes)
    values, flows, likelihoods = (
        aligned(nodes * _TILE),
        aligned(nodes * _TILE),
        aligned(len(weights)),
    )
    by_class, by_leaf, by_term = (
        _cleared(halves.shape[1]),
        _cleared(leaves),
        _cleared(2 * len(items)),
    )
    for tile in range(len(bits)):
        likelihood = _forward(circuit, bits[tile], ratios, first, values, flows)
        store(likelihoods, tile * _TILE, likelihood)
        scale = load(weights, tile * _TILE, likelihood) / likelihood
        _backward(
            circuit, bits[tile], scale, first, second, values, flows, by_class, by_leaf, by_term
        )
    loglik = 0.0
    for i in range(len(weights)):
        in_range &= (likelihoods[i] > 1 / _MOST_RATIO) & (likelihoods[i] < _MOST_RATIO)
        loglik += weights[i] * loop_log(likelihoods[i])
    for c in range(len(members)):
        members[c] = 0.0
    for at in range(second.starts[nodes]):
        members[second.classes[at]] = second.shares[at] * total(load(by_class, at * NARROW, zero))
    for item in range(len(success)):
        for column in range(success.shape[1]):
            right[item, column] = wrong[item, column] = 0.0
        right[item, 0], wrong[item, 0] = totals[0, item], totals[1, item]
        loglik += right[item, 0] * loop_log(success[item, 0])
        loglik += wrong[item, 0] * loop_log(1 - success[item, 0])
    for leaf in range(leaves):
        inside = total(load(by_leaf, leaf * NARROW, zero))
        for term in range(term_starts[leaf], term_starts[leaf + 1]):
            item, hits = items[term], total(load(by_term, 2 * term * NARROW, zero))
            misses = inside - hits - total(load(by_term, (2 * term + 1) * NARROW, zero))
            # Rounding must leave no count below 0, and none where nobody gave that answer.
            hits, misses = min(hits, right[item, 0]), min(max(misses, 0.0), wrong[item, 0])
            right[item, columns[leaf]], wrong[item, columns[leaf]] = hits, misses
            right[item, 0] -= hits
            wrong[item, 0] -= misses
    return loglik if in_range else np.nan

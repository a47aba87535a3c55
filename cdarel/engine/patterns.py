"""Answers packed into bytes, and reduced to distinct patterns in a canonical order."""

from typing import NamedTuple

import numpy as np

from cdarel.engine.jit import kernel, subkernel
from cdarel.support.typing import Floats, Integers

_BYTES = 256
# Building and folding a row of partial likelihoods costs about this many uses of one.
_ROW_COST = 1.5


class Patterns(NamedTuple):
    """Each byte holds `span` items as digits in base `radix`: 0 wrong, 1 right, 2 missing."""

    codes: Integers  # patterns × bytes, uint8
    weights: Floats
    items: int
    radix: int
    span: int

    def rows(self, chosen: slice | Integers) -> "Patterns":
        return Patterns(self.codes[chosen], self.weights[chosen], *self[2:])

    def weighted(self, weights: Floats) -> "Patterns":
        """The same patterns under other weights, less those that then have none."""
        kept = np.flatnonzero(weights)
        return self._replace(codes=self.codes.take(kept, axis=0), weights=weights[kept])

    def answers(self) -> Integers:
        """Unpack to patterns × items, with -1 for a missing answer."""
        digits = np.arange(_BYTES)[:, None] // self.radix ** np.arange(self.span) % self.radix
        table = np.where(digits == 2, -1, digits).astype(np.int8)
        return table[self.codes].reshape(len(self.codes), -1)[:, : self.items]


def pack(
    answers: Integers,
    weights: Floats | None = None,
    order: Integers | None = None,
    merge: bool = True,
) -> tuple[Patterns, Integers]:
    """Pack examinees × items (int8, negative is missing), taking the items in `order`.

    Returns the patterns and each examinee's row among them.
    """
    examinees, items = answers.shape
    codes, totals, row_of, radix, span = _pack(
        by_item(answers),
        np.ones(examinees) if weights is None else weights,
        np.arange(items) if order is None else order,
        merge,
    )
    return Patterns(codes, totals, items, radix, span), row_of


def by_item(answers: Integers) -> Integers:
    """Items × examinees, contiguous and writable: the one array type that kernels compile for."""
    transposed = np.ascontiguousarray(answers.T, dtype=np.int8)
    return transposed if transposed.flags.writeable else transposed.copy()


@subkernel
def _cheapest_span(items: int, radix: int, patterns: float) -> int:
    best, least = 1, np.inf
    span, rows = 1, radix
    while rows <= _BYTES:
        cost = -(-items // span) * (patterns + _ROW_COST * rows)
        if cost < least:
            best, least = span, cost
        span, rows = span + 1, rows * radix
    return best


@subkernel
def _sort(columns: Integers) -> Integers:
    """Order examinees by their bytes with a radix sort, the first byte leading."""
    count = columns.shape[1]
    order, spare = np.empty(count, np.int64), np.empty(count, np.int64)
    starts = np.empty(_BYTES + 1, np.int64)
    for i in range(count):
        order[i] = i
    for byte in range(len(columns) - 1, -1, -1):
        column = columns[byte]
        for code in range(_BYTES + 1):
            starts[code] = 0
        for i in range(count):
            starts[np.int64(column[i]) + 1] += 1
        for code in range(_BYTES):
            starts[code + 1] += starts[code]
        for i in range(count):
            code = column[np.uint64(order[i])]
            spare[np.uint64(starts[code])] = order[i]
            starts[code] += 1
        order, spare = spare, order
    return order


@subkernel
def _encode(answers: Integers, order: Integers, radix: int, span: int) -> Integers:
    items, count = answers.shape
    columns = np.empty((-(-items // span), count), np.uint8)
    for byte in range(len(columns)):
        column = columns[byte]
        for i in range(count):
            column[i] = 0
        place = 1
        for item in range(byte * span, min(items, (byte + 1) * span)):
            given = answers[order[item]]
            for i in range(count):
                column[i] += np.uint8(place) * min(np.uint8(given[i]), np.uint8(2))
            place *= radix
    return columns


@kernel
def _pack(
    answers: Integers, weights: Floats, order: Integers, merge: bool
) -> tuple[Integers, Floats, Integers, int, int]:
    items, count = answers.shape
    signs = np.int8(0)
    for item in range(items):
        given = answers[item]
        for i in range(count):
            signs = np.int8(signs | given[i])
    radix = 3 if signs < 0 else 2
    # The span must not depend on the number of rows, or repeating a row would reorder patterns.
    size = 0.0
    for i in range(count):
        size += weights[i]
    span = _cheapest_span(items, radix, min(np.rint(size), np.float64(radix) ** min(items, 40)))
    columns = _encode(answers, order, radix, span)
    width = len(columns)
    ranked = _sort(columns if merge else columns[:0])
    codes = np.empty((count, width), np.uint8)
    totals, row_of = np.empty(count), np.empty(count, np.int64)
    row = -1
    for rank in range(count):
        examinee = np.uint64(ranked[rank])
        new = rank == 0 or not merge
        for byte in range(width):
            codes[row + 1, byte] = columns[byte, examinee]
            new |= columns[byte, examinee] != codes[max(row, 0), byte]
        totals[row + 1] = 0.0
        row += new
        totals[row] += weights[examinee]
        row_of[examinee] = row
    return codes[: row + 1], totals[: row + 1], row_of, radix, span

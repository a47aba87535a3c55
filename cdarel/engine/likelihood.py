"""The E-step and the posterior of a latent class model.

For one block of classes at a time, each byte of a pattern has a table of partial likelihoods, so a
pattern costs one vector multiply per byte and no exp. Expected counts gather in tables of the same
shape, which fold back to items. Where a product underflows, the tables hold logarithms.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from cdarel.engine.jit import always_inlined, kernel, nonallocating
from cdarel.engine.patterns import Patterns
from cdarel.engine.simd import (
    MEDIUM,
    NARROW,
    WIDE,
    add_to,
    aligned,
    exp,
    keep_loops_rolled,
    largest,
    load,
    log,
    loop_log,
    splat,
    store,
    total,
    width,
    zeros,
)
from cdarel.support.parallel import Watched
from cdarel.support.typing import Floats

_UNDERFLOW = 1e-250
_MOST_ITEMS_IN_PRODUCTS = 1500
_UNROLLED = 8
_CELLS_PER_CHUNK = 2**20
_LEAST_ROWS_PER_CHUNK = 128


class ClassTable(NamedTuple):
    """A latent class model. Classes are padded with impossible ones to fill whole vectors."""

    success: Floats  # items × classes: P(correct), strictly between 0 and 1
    shares: Floats  # classes


class Counts(NamedTuple):
    """Expected weighted counts, padded like the table."""

    right: Floats  # items × classes
    wrong: Floats  # items × classes
    classes: Floats


@register_jitable
def padded(classes: int) -> int:
    lanes = NARROW if classes <= MEDIUM else WIDE
    return -(-classes // lanes) * lanes


def blank_table(items: int, classes: int) -> ClassTable:
    success = np.empty((items, padded(classes)))
    success.fill(0.5)
    return ClassTable(success, np.zeros(success.shape[1]))


def blank_counts(table: ClassTable) -> Counts:
    shape = table.success.shape
    return Counts(np.empty(shape), np.empty(shape), np.empty(len(table.shares)))


def make_table(success: Floats, shares: Floats) -> ClassTable:
    table = blank_table(*success.shape)
    table.success[:, : len(shares)] = success
    table.shares[: len(shares)] = shares
    return table


@nonallocating
def _row_count(patterns: Patterns) -> int:
    rows = 1
    for _ in range(patterns.span):
        rows *= patterns.radix
    return rows


@nonallocating
def _build(
    patterns: Patterns, table: ClassTable, first: int, logs: np.bool_, rows: Floats, zero: Any
) -> None:
    """Fill each byte's partial likelihoods for the classes from `first`; byte 0 has the prior."""
    keep_loops_rolled()
    lanes, one = width(zero), splat(1.0, zero)
    success, stride = table.success, _row_count(patterns) * width(zero)
    for byte in range(patterns.codes.shape[1]):
        start, size = byte * stride, lanes
        seed = load(table.shares, first, zero) if byte == 0 else one
        store(rows, start, log(seed) if logs else seed)
        for item in range(byte * patterns.span, min(patterns.items, (byte + 1) * patterns.span)):
            right = load(success, item * success.shape[1] + first, zero)
            wrong = one - right
            if logs:
                right, wrong = log(right), log(wrong)
            for row in range(start, start + size, lanes):
                value = load(rows, row, zero)
                store(rows, row, value + wrong if logs else value * wrong)
                store(rows, row + size, value + right if logs else value * right)
                if patterns.radix == 3:
                    store(rows, row + 2 * size, value)
            size *= patterns.radix


@nonallocating
def _fold(patterns: Patterns, gathered: Floats, first: int, counts: Counts, zero: Any) -> None:
    """Sum the counts gathered by byte down to items, last digit first."""
    keep_loops_rolled()
    lanes, stride = width(zero), _row_count(patterns) * width(zero)
    for byte in range(patterns.codes.shape[1]):
        start, size = byte * stride, stride
        for item in range((byte + 1) * patterns.span - 1, byte * patterns.span - 1, -1):
            size //= patterns.radix
            if item >= patterns.items:
                continue
            right, wrong = zero, zero
            for row in range(start, start + size, lanes):
                zeros_here, ones_here = load(gathered, row, zero), load(gathered, row + size, zero)
                wrong, right = wrong + zeros_here, right + ones_here
                both = zeros_here + ones_here
                if patterns.radix == 3:
                    both = both + load(gathered, row + 2 * size, zero)
                store(gathered, row, both)
            store(counts.right, item * len(counts.classes) + first, right)
            store(counts.wrong, item * len(counts.classes) + first, wrong)
    store(counts.classes, first, load(gathered, 0, zero))


# These two take their first bytes in a loop of fixed length, which the compiler unrolls whole.
@always_inlined
def _product(codes: Any, i: int, rows: Floats, stride: int, zero: Any) -> Any:
    value = load(rows, codes[i, 0] * width(zero), zero)
    for byte in range(1, _UNROLLED):
        if byte >= codes.shape[1]:
            return value
        value = value * load(rows, byte * stride + codes[i, byte] * width(zero), zero)
    for byte in range(_UNROLLED, codes.shape[1]):
        value = value * load(rows, byte * stride + codes[i, byte] * width(zero), zero)
    return value


@always_inlined
def _gather(codes: Any, i: int, gathered: Floats, stride: int, value: Any) -> None:
    """For every byte but the first."""
    for byte in range(1, _UNROLLED):
        if byte >= codes.shape[1]:
            return
        add_to(gathered, byte * stride + codes[i, byte] * width(value), value)
    for byte in range(_UNROLLED, codes.shape[1]):
        add_to(gathered, byte * stride + codes[i, byte] * width(value), value)


@nonallocating
def _sweep_products(
    zero: Any, patterns: Patterns, table: ClassTable, counts: Counts, posterior: Floats,
    sums: Floats, rows: Floats, gathered: Floats,
) -> None:  # fmt: skip
    """Fill each pattern's likelihood, and `posterior` (not yet divided) or else `counts`."""
    keep_loops_rolled()
    codes, weights, classes = patterns.codes, patterns.weights, len(table.shares)
    lanes, stride, logs = width(zero), _row_count(patterns) * width(zero), np.bool_(False)
    one_pass = classes == lanes and not len(posterior)
    for first in range(0, 0 if one_pass else classes, lanes):
        _build(patterns, table, first, logs, rows, zero)
        for i in range(len(codes)):
            value = _product(codes, i, rows, stride, zero)
            sums[i] = total(value) + (sums[i] if first else 0.0)
            if len(posterior):
                store(posterior, i * classes + first, value)
    for first in range(0, 0 if len(posterior) else classes, lanes):
        _build(patterns, table, first, logs, rows, zero)
        for row in range(0, len(gathered), lanes):
            store(gathered, row, zero)
        # Sorted patterns share their first byte in long runs, whose counts stay in registers.
        leading, run = 0, zero
        for i in range(len(codes)):
            value = _product(codes, i, rows, stride, zero)
            if one_pass:
                sums[i] = total(value)
            if codes[i, 0] != leading:
                add_to(gathered, leading * lanes, run)
                leading, run = codes[i, 0], zero
            value = value * splat(weights[i] / sums[i], zero)
            run = run + value
            _gather(codes, i, gathered, stride, value)
        add_to(gathered, leading * lanes, run)
        _fold(patterns, gathered, first, counts, zero)


@nonallocating
def _divide(posterior: Floats, sums: Floats) -> bool:
    """Finish `_sweep_products`, leaving logarithms in `sums`. False if a product underflowed."""
    zero, classes, underflows = zeros(NARROW), posterior.shape[1], 0
    for i in range(len(posterior)):
        scale = splat(1 / sums[i], zero)
        for at in range(i * classes, (i + 1) * classes, NARROW):
            store(posterior, at, load(posterior, at, zero) * scale)
    for i in range(len(sums)):
        underflows += sums[i] < _UNDERFLOW
        sums[i] = loop_log(sums[i])
    return underflows == 0


@nonallocating
def _sweep_logs(
    patterns: Patterns, table: ClassTable, counts: Counts, posterior: Floats, sums: Floats,
    rows: Floats, gathered: Floats,
) -> None:  # fmt: skip
    """As `_sweep_products`, for tests so long that only logarithms are safe."""
    keep_loops_rolled()
    codes, classes, zero = patterns.codes, len(table.shares), zeros(NARROW)
    stride = _row_count(patterns) * NARROW
    for summed in range(2):
        counting = summed and not len(posterior)
        for first in range(0, classes, NARROW):
            _build(patterns, table, first, np.bool_(True), rows, zero)
            for row in range(0, codes.shape[1] * stride if counting else 0, NARROW):
                store(gathered, row, zero)
            for i in range(len(codes)):
                value = zero
                for byte in range(codes.shape[1]):
                    value = value + load(rows, byte * stride + codes[i, byte] * NARROW, zero)
                so_far = sums[i] if summed or first else -1e300
                top = so_far if summed else max(so_far, largest(value))
                value = exp(value - splat(top, zero))
                if counting:
                    value = value * splat(patterns.weights[i], zero)
                    for byte in range(codes.shape[1]):
                        add_to(gathered, byte * stride + codes[i, byte] * NARROW, value)
                elif summed:
                    store(posterior, i * classes + first, value)
                else:
                    sums[i] = top + np.log(np.exp(so_far - top) + total(value))
            if counting:
                _fold(patterns, gathered, first, counts, zero)


@kernel
def evaluate(
    patterns: Patterns, table: ClassTable, counts: Counts, posterior: Floats, logliks: Floats
) -> float:
    """Fill each pattern's log-likelihood, and `posterior` if it has rows, else `counts`."""
    lanes = min(len(table.shares), WIDE)
    size = patterns.codes.shape[1] * _row_count(patterns) * lanes
    rows, gathered = aligned(size), aligned(size)
    arguments = (patterns, table, counts, posterior, logliks, rows, gathered)
    # With so many answers, products are not worth a try.
    tried = patterns.radix == 3 or patterns.items <= _MOST_ITEMS_IN_PRODUCTS
    if tried and lanes == NARROW:
        _sweep_products(zeros(NARROW), *arguments)
    elif tried and lanes == MEDIUM:
        _sweep_products(zeros(MEDIUM), *arguments)
    elif tried:
        _sweep_products(zeros(WIDE), *arguments)
    if not (tried and _divide(posterior, logliks)):
        _sweep_logs(*arguments)
    loglik = 0.0
    for i in range(len(logliks)):
        loglik += patterns.weights[i] * logliks[i]
    return loglik


NO_ROWS = np.empty((0, 0))
_NO_COUNTS = Counts(NO_ROWS, NO_ROWS, np.empty(0))


def expected_counts(patterns: Patterns, table: ClassTable) -> tuple[Counts, float]:
    """The E-step: padded counts, and the weighted log-likelihood."""
    counts = blank_counts(table)
    return counts, evaluate(patterns, table, counts, NO_ROWS, np.empty(len(patterns.codes)))


def posterior(patterns: Patterns, table: ClassTable) -> Floats:
    """Patterns × padded classes."""
    result = np.empty((len(patterns.codes), len(table.shares)))
    if len(result):
        evaluate(patterns, table, _NO_COUNTS, result, np.empty(len(result)))
    return result


def chunks(rows: int, columns: int) -> list[slice]:
    """Slices of rows small enough that a posterior of them stays in the processor's cache.

    A long loop over them shows its progress, and can be cancelled.
    """
    step = max(_CELLS_PER_CHUNK // columns, _LEAST_ROWS_PER_CHUNK)
    slices = [slice(first, first + step) for first in range(0, rows, step)]
    return Watched(slices) if rows > step else slices


def pattern_probabilities(patterns: Patterns, table: ClassTable) -> Floats:
    logliks = np.empty(len(patterns.codes))
    evaluate(patterns, table, blank_counts(table), NO_ROWS, logliks)
    return np.exp(logliks)

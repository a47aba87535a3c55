"""The E-step and the posterior of a latent class model.

For one block of classes at a time, each byte of a pattern has a table of partial likelihoods, so a
pattern costs one vector multiply per byte and no exp. Expected counts gather in tables of the same
shape, which fold back to items. Where a product underflows, the tables hold logarithms.
"""

from typing import Any, NamedTuple

import numpy as np

from cdarel.engine.jit import inlined, kernel, subkernel
from cdarel.engine.patterns import Patterns
from cdarel.engine.simd import (
    NARROW,
    WIDE,
    aligned,
    exp,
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
from cdarel.typing import Floats

_UNDERFLOW = 1e-250
_CELLS_PER_CHUNK = 2**20
_LEAST_ROWS_PER_CHUNK = 128


class Table(NamedTuple):
    """A latent class model. Classes are padded with impossible ones to fill whole vectors."""

    success: Floats  # items × classes: P(correct), strictly between 0 and 1
    shares: Floats  # classes


class Counts(NamedTuple):
    """Expected weighted counts, padded like the table."""

    right: Floats  # items × classes
    wrong: Floats  # items × classes
    classes: Floats


def padded(classes: int) -> int:
    return NARROW if classes <= NARROW else -(-classes // WIDE) * WIDE


def blank_table(items: int, classes: int) -> Table:
    return Table(np.full((items, padded(classes)), 0.5), np.zeros(padded(classes)))


def blank_counts(table: Table) -> Counts:
    shape = table.success.shape
    return Counts(np.empty(shape), np.empty(shape), np.empty(shape[1]))


def make_table(success: Floats, shares: Floats) -> Table:
    table = blank_table(*success.shape)
    table.success[:, : len(shares)] = success
    table.shares[: len(shares)] = shares
    return table


@inlined
def _row_count(patterns: Patterns) -> int:
    rows = 1
    for _ in range(patterns.span):
        rows *= patterns.radix
    return rows


@subkernel
def _build(
    patterns: Patterns, table: Table, first: int, logs: bool, rows: Floats, zero: Any
) -> None:
    """Fill each byte's partial likelihoods for the classes from `first`; byte 0 has the prior."""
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


@subkernel
def _fold(patterns: Patterns, gathered: Floats, first: int, counts: Counts, zero: Any) -> None:
    """Sum the counts gathered by byte down to items, last digit first."""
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


@inlined
def _joint(codes: Any, i: int, rows: Floats, stride: int, logs: bool, zero: Any) -> Any:
    value = load(rows, codes[i, 0] * width(zero), zero)
    for byte in range(1, codes.shape[1]):
        part = load(rows, byte * stride + codes[i, np.uint64(byte)] * width(zero), zero)
        value = value + part if logs else value * part
    return value


@subkernel
def _marginals(
    patterns: Patterns, table: Table, logs: bool, rows: Floats, sums: Floats, zero: Any
) -> None:
    """Each pattern's probability, as its logarithm if `logs`."""
    codes, stride = patterns.codes, _row_count(patterns) * width(zero)
    for i in range(len(codes)):
        sums[i] = -1e300 if logs else 0.0
    for first in range(0, len(table.shares), width(zero)):
        _build(patterns, table, first, logs, rows, zero)
        if logs:
            for i in range(len(codes)):
                value = _joint(codes, i, rows, stride, True, zero)
                top = max(sums[i], largest(value))
                sums[i] = top + np.log(np.exp(sums[i] - top) + total(exp(value - splat(top, zero))))
        else:
            for i in range(len(codes)):
                sums[i] += total(_joint(codes, i, rows, stride, False, zero))


@subkernel
def _sweep(
    patterns: Patterns, table: Table, counts: Counts, posterior: Floats, sums: Floats,
    logs: bool, zero: Any,
) -> bool:  # fmt: skip
    """Fill `posterior` if it has rows, else `counts`. False if a product underflowed."""
    codes, weights, classes = patterns.codes, patterns.weights, len(table.shares)
    lanes, stride = width(zero), _row_count(patterns) * width(zero)
    size = codes.shape[1] * stride
    rows, gathered = aligned(size), aligned(size)
    one_pass, counting = classes == lanes and not logs, len(posterior) == 0
    if not one_pass:
        _marginals(patterns, table, logs, rows, sums, zero)
    for first in range(0, classes, lanes):
        _build(patterns, table, first, logs, rows, zero)
        for row in range(0, size if counting else 0, lanes):
            store(gathered, row, zero)
        for i in range(len(codes)):
            weight = weights[i] if counting else 1.0
            if logs:
                value = exp(_joint(codes, i, rows, stride, True, zero) - splat(sums[i], zero))
            else:
                value = _joint(codes, i, rows, stride, False, zero)
                if one_pass:
                    sums[i] = total(value)
                weight /= sums[i]
            value = value * splat(weight, zero)
            if counting:
                for byte in range(codes.shape[1]):
                    row = byte * stride + codes[i, np.uint64(byte)] * lanes
                    store(gathered, row, load(gathered, row, zero) + value)
            else:
                store(posterior, i * classes + first, value)
        if counting:
            _fold(patterns, gathered, first, counts, zero)
    if logs:
        return True
    underflows = 0
    for i in range(len(codes)):
        underflows += sums[i] < _UNDERFLOW
        sums[i] = loop_log(sums[i])
    return underflows == 0


@kernel
def evaluate(
    patterns: Patterns, table: Table, counts: Counts, posterior: Floats, logliks: Floats
) -> float:
    """Fill each pattern's log-likelihood, and `posterior` if it has rows, else `counts`."""
    for attempt in range(2):
        logs = attempt == 1
        if len(table.shares) == NARROW:
            done = _sweep(patterns, table, counts, posterior, logliks, logs, zeros(NARROW))
        else:
            done = _sweep(patterns, table, counts, posterior, logliks, logs, zeros(WIDE))
        if done:
            break
    loglik = 0.0
    for i in range(len(logliks)):
        loglik += patterns.weights[i] * logliks[i]
    return loglik


NO_ROWS = np.empty((0, 0))
_NO_COUNTS = Counts(NO_ROWS, NO_ROWS, np.empty(0))


def expected_counts(patterns: Patterns, table: Table) -> tuple[Counts, float]:
    """The E-step: padded counts, and the weighted log-likelihood."""
    counts = blank_counts(table)
    return counts, evaluate(patterns, table, counts, NO_ROWS, np.empty(len(patterns.codes)))


def posterior(patterns: Patterns, table: Table) -> Floats:
    """Patterns × padded classes."""
    result = np.empty((len(patterns.codes), len(table.shares)))
    if len(result):
        evaluate(patterns, table, _NO_COUNTS, result, np.empty(len(result)))
    return result


def chunks(rows: int, columns: int) -> list[slice]:
    """Slices of rows small enough that a posterior of them stays in the processor's cache."""
    step = max(_CELLS_PER_CHUNK // columns, _LEAST_ROWS_PER_CHUNK)
    return [slice(first, first + step) for first in range(0, rows, step)]


def pattern_probabilities(patterns: Patterns, table: Table) -> Floats:
    logliks = np.empty(len(patterns.codes))
    evaluate(patterns, table, blank_counts(table), NO_ROWS, logliks)
    return np.exp(logliks)

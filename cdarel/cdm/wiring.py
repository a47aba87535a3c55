"""Runs EM on a circuit where that is the quicker E-step: with many attributes or many items."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from cdarel.cdm.factoring import factor
from cdarel.cdm.layout import Layout
from cdarel.cdm.layout_kernels import ANY
from cdarel.engine.circuit import Circuit, run_circuit, tile_up
from cdarel.engine.em import Ascent, Iterate, Run, Stopping, apart, begin
from cdarel.engine.likelihood import ClassTable, Counts, blank_counts, expected_counts, padded
from cdarel.engine.patterns import Patterns
from cdarel.engine.splitting import Expectation, split
from cdarel.engine.thinning import ThinExpectation
from cdarel.support.typing import Floats, Integers

# In the units of `splitting`. Python steers each of a circuit's iterations, at this cost.
_WORK_OF_STEERING = 80_000
# No circuit beats the E-step by bytes where that takes less for a pattern.
_LEAST_WORK_PER_PATTERN = 256
# The tables of partial likelihoods cost as much as so many patterns.
_PATTERNS_PER_TABLE = 200
_LEAST_CLASSES_THINNED = 1024


def _may_gain(patterns: Patterns, classes: int) -> bool:
    """Whether a circuit is worth wiring."""
    return (
        patterns.codes.shape[1] * classes >= _LEAST_WORK_PER_PATTERN
        and _work_by_bytes(patterns, classes) > 3 * _WORK_OF_STEERING
    )


def _work_by_bytes(patterns: Patterns, classes: int) -> int:
    return (len(patterns.codes) + _PATTERNS_PER_TABLE) * patterns.codes.shape[1] * padded(classes)


class Wiring:
    """A layout's circuit, and the table with a column for each cell that the circuit reads."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    @cached_property
    def cell_of(self) -> Integers:
        cells = np.diff(self._layout.cell_starts)
        places = np.arange(padded(cells.max()), dtype=np.int32)
        return (places ^ self._flipped) * (places < cells[:, None])

    @cached_property
    def _flipped(self) -> Integers:
        """The first column costs nothing, so it takes the commonest cell: under DINO, the last."""
        return (self._layout.groupings == ANY).astype(np.int32)[:, None]

    @cached_property
    def _circuit(self) -> Circuit | None:
        layout = self._layout
        column_of = layout.cell_of[:, : layout.classes] ^ self._flipped
        return factor(layout, column_of, np.diff(layout.cell_starts))

    @cached_property
    def _places(self) -> Integers:
        firsts = self.cell_of.shape[1] * np.arange(self._layout.steps)[:, None]
        return firsts + (self._layout.cell_of ^ self._flipped)

    def work(self, patterns: Patterns) -> int:
        assert self._circuit
        return len(patterns.codes) * self._circuit.work(patterns) + _WORK_OF_STEERING

    def gains(self, patterns: Patterns) -> bool:
        """Whether the circuit is the quicker E-step for them."""
        classes = self._layout.classes
        if not (_may_gain(patterns, classes) and self._circuit):
            return False
        return self.work(patterns) < _work_by_bytes(patterns, classes)

    def begin(
        self,
        iterate: Iterate,
        model: Any,
        patterns: Patterns,
        start: Floats,
        stopping: Stopping,
        threads: int | None,
        classes_vanish: bool = False,
    ) -> Ascent:
        """Start EM with the quicker E-step. The `model` has `items`, `lower` and `upper`."""
        classes, bounds = self._layout.classes, (model.lower, model.upper)
        if not self.gains(patterns):
            return begin(iterate, model, patterns, classes, start, bounds, stopping, threads)
        model = model._replace(items=model.items._replace(cell_of=self.cell_of))
        table = ClassTable(np.empty(self.cell_of.shape), np.zeros(self._places.shape[1]))
        counts, size = blank_counts(table), table.success.size + len(table.shares)
        expect = split(self._expectation, patterns, self.work(patterns), size, threads)
        run = apart(table, counts, start, bounds, stopping)
        if classes_vanish and classes >= _LEAST_CLASSES_THINNED:
            thin = ThinExpectation(expect, patterns.weights.sum(), len(table.shares), stopping.tol)
            return _AscentByCell(
                self, iterate, model, run, lambda: thin(table, counts, run.finishing)
            )
        return _AscentByCell(self, iterate, model, run, lambda: expect(table, counts))

    def by_class(self, table: ClassTable) -> ClassTable:
        return ClassTable(table.success.take(self._places), table.shares)

    def _expectation(self, patterns: Patterns) -> Expectation:
        assert self._circuit
        fixed = (*self._circuit, *tile_up(patterns))

        def expect(table: ClassTable, counts: Counts) -> float:
            loglik = run_circuit(*fixed, *table, *counts)
            return self._by_bytes(patterns, table, counts) if math.isnan(loglik) else loglik

        return expect

    def _by_bytes(self, patterns: Patterns, table: ClassTable, counts: Counts) -> float:
        """For a test so long or so sure that its ratios leave the range of a float."""
        found, loglik = expected_counts(patterns, self.by_class(table))
        for by_cell, by_class in zip(counts[:2], found[:2], strict=True):
            by_cell.ravel()[:] = np.bincount(self._places.ravel(), by_class.ravel(), by_cell.size)
        counts.classes[:] = found.classes
        return loglik


class _AscentByCell(Ascent):
    """It shows its table by class, as any other does."""

    def __init__(
        self, wiring: Wiring, iterate: Iterate, model: Any, run: Run, expect: Callable[[], float]
    ) -> None:
        super().__init__(iterate, model, run, expect)
        self._wiring = wiring

    @property
    def table(self) -> ClassTable:
        return self._wiring.by_class(super().table)

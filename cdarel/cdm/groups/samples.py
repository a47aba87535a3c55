"""The samples whose items are compared: real groups, or a cohort and an old calibration's."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.data import Data
from cdarel.cdm.groups.estimator import Blocks
from cdarel.cdm.ladders import Ladders
from cdarel.cdm.unlisted.network import Network
from cdarel.engine.draw import draw_answers, draw_classes
from cdarel.engine.patterns import pack
from cdarel.inputs import MISSING
from cdarel.support.parallel import generator
from cdarel.support.typing import Floats, Integers

# A calibration of unknown size is taken to rest on so many examinees.
ASSUMED_EXAMINEES = 1000
# Stand-ins for each of them, whose own noise then adds an eighth to the calibration's variance.
_STAND_INS, _MOST_STAND_INS = 8, 24_000
_STREAM = 600


@dataclass(frozen=True, eq=False)
class Samples:
    """Each group's weights sum to its effective number of examinees."""

    blocks: Blocks
    squares: Floats  # by pattern: the sum of its squared weights
    # Deviations × real patterns, dense or sparse: their squares add up to a sum's variance.
    design: Any = None
    first_real: int = 0  # any group before it is simulated, and outside the design

    @cached_property
    def sizes(self) -> Floats:
        return self.blocks.sizes

    @cached_property
    def size(self) -> float:
        return float(self.sizes.sum())

    @cached_property
    def largest(self) -> int:
        """The group with which the others are contrasted."""
        return int(self.sizes.argmax())

    @cached_property
    def others(self) -> Integers:
        return np.flatnonzero(np.arange(len(self.sizes)) != self.largest)

    @cached_property
    def weighted(self) -> bool:
        return not np.array_equal(self.squares, self.blocks.patterns.weights)

    @staticmethod
    def of(data: Data) -> "Samples":
        blocks, totals = Blocks.of(data), data.sample.totals
        squares = weights = blocks.patterns.weights
        if data.sample.weights is not None:
            squares = np.bincount(blocks.row_of, data.squares)
            by_group = blocks.sizes / np.add.reduceat(squares, blocks.edges[:-1])
            scales = by_group.repeat(np.diff(blocks.edges))
            squares, totals = squares * scales**2, totals * scales[blocks.row_of]
            blocks = blocks._replace(patterns=blocks.patterns._replace(weights=weights * scales))
        return Samples(blocks, squares, _design(data, blocks, totals))

    @staticmethod
    def beside(old: Calibration, items: Collection[str], data: Data) -> "Samples":
        """A saved model holds no answers, so stand-ins for its examinees answer these items."""
        real, ladders = Samples.of(replace(data, groups=None)), data.ladders
        size = calibration_size(old, items)
        count = int(min(_STAND_INS * size, _MOST_STAND_INS))
        drawn = stand_ins(old, items, count, ladders)
        merged, _ = pack(drawn, order=data.items.order)
        own = merged.weights * size / (count + size)
        weights = np.append(own, real.blocks.patterns.weights)
        answers = np.vstack([merged.answers(), real.blocks.patterns.answers()])
        patterns, _ = pack(answers, weights, merge=False)
        edges = np.array([0, len(own), len(weights)])
        blocks = Blocks(patterns, edges, real.blocks.row_of + len(own))
        return Samples(blocks, np.append(own, real.squares), real.design, 1)


def calibration_size(old: Calibration, items: Collection[str]) -> float:
    """The effective examinees behind the best known of these items."""
    return max([1, *(old.answer_counts.get(item, ASSUMED_EXAMINEES) for item in items)])


def stand_ins(old: Calibration, items: Collection[str], count: int, new: Ladders) -> Integers:
    """Their answers by step of the new form, drawn in an order that follows the names alone."""
    layout, size, rng = old.layout, calibration_size(old, items), generator(0, _STREAM)
    if isinstance(old.classifier, Network):
        success, columns = old.classifier.examinees(count, rng)[1], np.arange(count)
    else:
        success, by_name = old.table.success, layout.space.tie_ranks.argsort()
        columns = layout.class_of[by_name[draw_classes(old.shares[by_name], count, rng)]]
        columns += layout.classes * draw_classes(old.classifier.node_weights, count, rng)
    answers = np.full((len(new.item_of), count), MISSING, np.int8)
    for item in sorted(items):
        before, after = (
            np.flatnonzero(ladders.item_of == ladders.items.index(item))
            for ladders in (layout.ladders, new)
        )
        answers[after] = draw_answers(success[layout.items.positions[before]], columns, rng).T
        answered = old.answer_counts.get(item, ASSUMED_EXAMINEES) / size
        answers[after[0], rng.random(count) >= answered] = MISSING
    new.stop_at_failures(answers.T, np.arange(len(answers)))
    return answers.T


def _design(data: Data, blocks: Blocks, totals: Floats) -> Any:
    """The deviations are from 0, not from their mean, so that a few clusters prove nothing."""
    if not (data.clusters or data.replicates):
        return None
    from scipy.sparse import csc_array  # slow to import

    rows = data.clusters.codes if data.clusters else np.arange(len(totals))
    by_pattern = csc_array((totals, (rows, blocks.row_of)))
    if not data.replicates:
        return by_pattern
    factors, scale, freedom, _ = data.replicates
    deviations = [(own - 1.0) * scale**0.5 @ by_pattern for own in factors]
    return np.array([*deviations, blocks.patterns.weights / freedom**0.5])

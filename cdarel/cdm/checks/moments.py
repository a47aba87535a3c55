"""The moments that M2 tests, with their means, covariances and derivatives under the model.

A moment is the product of two factors from different items. A factor is an item's score, or whether
the score reaches a step. A single step is paired with an extra item on which everybody scores 1.
"""

import numpy as np
from scipy.sparse import csr_array

from cdarel.cdm.checks.limits import Unavailable
from cdarel.cdm.checks.parameters import step_tangent, structure_tangent, sum_by
from cdarel.cdm.checks.tables import PairTables
from cdarel.classical.rows import Rows
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Flags, Floats, Integers

# A moment is used if each cell of its 2 × 2 table expects this many examinees.
_LEAST_EXPECTED = 1.0
# A short test needs every pair of steps to leave anything to test. A long one pairs whole scores.
_MOST_STEPS_IN_PAIRS = 40


class Moments:
    """A factor is named by a category: its item's score for category 0, else reaching it."""

    def __init__(self, tables: PairTables) -> None:
        self.tables, self.evidence, observed = tables, tables.evidence, tables.observed
        steps, pairs = _testable(tables)
        if not len(steps):
            raise Unavailable("No item has enough right and wrong answers for M2.")
        self.factors: Integers = np.hstack([[steps, np.full(len(steps), len(observed))], pairs])
        self.items: Integers = np.append(tables.item_of, tables.items)[self.factors]
        self.count, at = self.factors.shape[1], tables.item_of[np.hstack([[steps, steps], pairs])]
        self.weights, self.effective = tables.by_pair(observed)[*at], tables.effective[*at]
        self._heights = np.append(tables.score_of, 1)
        same_item = tables.item_of[:, None] == tables.item_of
        worth = csr_array(same_item * _worth(tables.score_of[:, None], tables.score_of))
        products = worth @ (worth @ observed).T
        self.observed = np.r_[(worth @ observed.diagonal())[steps], products[*pairs]]
        self._means, self._squares = (
            np.vstack([worth.power(power) @ tables.chances, np.ones(self.evidence.columns)])
            for power in (1, 2)
        )

    def by_column(self) -> Floats:
        """Moments × columns: their means."""
        return self._means[self.factors[0]] * self._means[self.factors[1]]

    def of(self, rows: Rows) -> tuple[Integers, Flags]:
        """Moments × patterns: their values, and whether both items were answered."""
        scores = np.vstack([self.tables.scores(rows).T, np.ones(len(rows.counts), np.int16)])
        by_factor = scores[np.append(self.tables.item_of, -1)]
        first, second = _worth(self._heights[:, None], by_factor)[self.factors]
        return first * second, scores[self.items].min(axis=0) >= 0

    def covariance(self, by_column: Floats) -> Floats:
        """For one examinee who answers every item."""
        tables, shares = self.tables, self.evidence.shares
        scaled = by_column * np.sqrt(shares)
        products = scaled @ scaled.T
        # Within a column, two moments are independent unless they share an item.
        for item in range(tables.items):
            checkpoint()
            moments, partners, worth = self._holding(item)
            block = np.zeros((len(moments),) * 2)
            for score in range(1, tables.sizes[item]):
                values = partners * worth[:, score, None]
                block += (values * tables.chances[tables.starts[item] + score] * shares) @ values.T
            products[np.ix_(moments, moments)] = block
        # Or both. To reach two steps of one item is to reach the higher.
        both = self.items[0] * (tables.items + 1) + self.items[1]
        ones, others = np.nonzero(both[:, None] == both)
        higher = np.maximum(self.factors[:, ones], self.factors[:, others])
        products[ones, others] = ((self._squares * shares) @ self._squares.T)[*higher]
        means = by_column @ shares
        products -= np.outer(means, means)
        return products

    def item_derivatives(self, step: int) -> Floats:
        """Moments × the parameters of the user's step. Those on a bound count too."""
        evidence, tables, place = self.evidence, self.tables, self.evidence.positions[step]
        item, height = evidence.ladders.item_of[step], evidence.ladders.heights[step]
        moments, partners, worth = self._holding(item)
        from_here = tables.reach[tables.starts[item] :][height : tables.sizes[item]]
        # The chance of reaching this step's score, or any above, is proportional to its success.
        slopes = np.diff(worth)[:, height - 1 :] @ from_here / evidence.success[place]
        cells = np.tile(evidence.layout.cell_of[place, : evidence.layout.classes], evidence.nodes)
        moves = step_tangent(evidence.calibration, place)[cells]
        if evidence.nodes > 1:
            # How strongly the residual ability acts on this step counts as one more parameter.
            means = np.tile(evidence.calibration.success[place], evidence.nodes)
            moves = np.column_stack([moves, evidence.success[place] - means])
        derivatives = np.zeros((self.count, moves.shape[1]))
        derivatives[moments] = (partners * slopes * evidence.shares) @ moves
        return derivatives

    def share_derivatives(self, by_column: Floats) -> Floats:
        """Moments × the parameters of the profiles' shares."""
        evidence = self.evidence
        node_shares = evidence.calibration.classifier.joint_shares.sum(axis=1)
        by_class = evidence.by_class(by_column * node_shares.repeat(evidence.layout.classes))
        if evidence.free_shares:
            return by_class[:, 1:] - by_class[:, :1]
        return by_class @ sum_by(evidence.layout.class_of, structure_tangent(evidence.calibration))

    def _holding(self, item: int) -> tuple[Integers, Floats, Integers]:
        """The item's moments, their other factors' means, and what each score is worth in them."""
        sides, moments = np.nonzero(self.items == item)
        own, other = self.factors[sides, moments], self.factors[1 - sides, moments]
        scores = np.arange(self.tables.sizes[item])
        return moments, self._means[other], _worth(self._heights[own, None], scores)


def _worth(heights: Integers, scores: Integers) -> Integers:
    return np.where(heights, scores >= heights, scores)


def _testable(tables: PairTables) -> tuple[Integers, Integers]:
    """The steps and the pairs of factors that are not too sparse."""
    shares, effective = tables.evidence.shares, tables.effective
    rates, exactly = tables.reach @ shares, tables.chances @ shares
    rarer = np.minimum(rates, np.roll(exactly, 1)) * effective.diagonal()[tables.item_of]
    steps = factors = cuts = np.flatnonzero((tables.score_of > 0) & (rarer >= _LEAST_EXPECTED))
    if tables.evidence.layout.steps > _MOST_STEPS_IN_PAIRS:
        # To judge sparseness, a score is cut where it splits the examinees most evenly.
        unevenness = np.abs(rates - 0.5) + (tables.score_of == 0)
        factors, cuts = tables.starts, np.lexsort((unevenness, tables.item_of))[tables.starts]
    sides, items = np.stack([1 - tables.reach[cuts], tables.reach[cuts]]), tables.item_of[cuts]
    rarest = ((sides * shares)[:, None] @ sides.transpose(0, 2, 1)).min(axis=(0, 1))
    filled = rarest * effective[np.ix_(items, items)] >= _LEAST_EXPECTED
    return steps, factors[np.array(np.nonzero(filled & (items[:, None] < items)))]

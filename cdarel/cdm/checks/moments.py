"""The moments that M2 tests, with their means, covariances and derivatives under the model.

A moment is the product of two items' scores, or whether one item's score reaches a step. The
second kind takes as its partner an extra item, on which everybody scores 1.
"""

import numpy as np

from cdarel.cdm.checks.limits import Unavailable
from cdarel.cdm.checks.parameters import step_tangent, structure_tangent, sum_by
from cdarel.cdm.checks.tables import PairTables
from cdarel.classical.rows import Rows
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Flags, Floats, Integers

# A moment is used if each cell of its 2 × 2 table expects this many examinees.
_LEAST_EXPECTED = 1.0


class Moments:
    def __init__(self, tables: PairTables) -> None:
        self.tables, self.evidence, observed = tables, tables.evidence, tables.observed
        steps, (first, second) = _testable(tables)
        if not len(steps):
            raise Unavailable("No item has enough right and wrong answers for M2.")
        own, extra = tables.item_of[steps], np.full(len(steps), tables.items)
        self.count = len(steps) + len(first)
        self.items: Integers = np.hstack([[own, extra], [first, second]])
        self.heights: Integers = np.pad(tables.score_of[steps], (0, len(first)))  # 0 for a product
        at = np.hstack([[own, own], [first, second]])
        self.weights = tables.by_pair(observed)[*at]
        self.effective = tables.effective[*at]
        counts, ends = observed.diagonal().cumsum(), (tables.starts + tables.sizes - 1)[own]
        products = tables.by_pair(observed * np.outer(tables.score_of, tables.score_of))
        self.observed = np.r_[counts[ends] - counts[steps - 1], products[first, second]]
        self._steps = steps
        self._mean_scores = self._score_moments(1)

    def by_column(self) -> Floats:
        """Moments × columns: their means."""
        means = self._mean_scores[self.items[0]] * self._mean_scores[self.items[1]]
        means[: len(self._steps)] = self.tables.reach[self._steps]
        return means

    def of(self, rows: Rows) -> tuple[Integers, Flags]:
        """Moments × patterns: their values, and whether both items were answered."""
        scores = np.vstack([self.tables.scores(rows).T, np.ones(len(rows.counts), np.int16)])
        first, second = scores[self.items]
        values, steps = first * second, len(self._steps)
        values[:steps] = first[:steps] >= self.heights[:steps, None]
        return values, np.minimum(first, second) >= 0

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
        squares, pairs = self._score_moments(2), np.flatnonzero(self.heights == 0)
        first, second = self.items[:, pairs]
        products[pairs, pairs] = ((squares * shares) @ squares.T)[first, second]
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

    def _score_moments(self, power: int) -> Floats:
        """Items, with the extra one, × columns: the mean of a power of the score."""
        tables = self.tables
        terms = tables.chances * tables.score_of[:, None] ** power
        return np.vstack([np.add.reduceat(terms, tables.starts), np.ones(self.evidence.columns)])

    def _holding(self, item: int) -> tuple[Integers, Floats, Integers]:
        """The item's moments, their partners' mean scores, and what each score is worth in them."""
        moments = np.flatnonzero((self.items == item).any(axis=0))
        partners = self.items[:, moments].sum(axis=0) - item
        scores, heights = np.arange(self.tables.sizes[item]), self.heights[moments, None]
        return moments, self._mean_scores[partners], np.where(heights, scores >= heights, scores)


def _testable(tables: PairTables) -> tuple[Integers, tuple[Integers, ...]]:
    """The steps, as categories, and the pairs of items that are not too sparse."""
    shares, effective = tables.evidence.shares, tables.effective
    rates, exactly = tables.reach @ shares, tables.chances @ shares
    rarer = np.minimum(rates, np.roll(exactly, 1)) * effective.diagonal()[tables.item_of]
    steps = np.flatnonzero((tables.score_of > 0) & (rarer >= _LEAST_EXPECTED))
    # For this purpose a graded item is cut where it splits the examinees most evenly.
    cuts = np.lexsort((np.abs(rates - 0.5) + (tables.score_of == 0), tables.item_of))[tables.starts]
    sides = np.stack([1 - tables.reach[cuts], tables.reach[cuts]])
    rarest = ((sides * shares)[:, None] @ sides.transpose(0, 2, 1)).min(axis=(0, 1))
    return steps, np.nonzero(np.triu(rarest * effective >= _LEAST_EXPECTED, 1))

"""The observed and the implied table of the scores on every pair of items."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from cdarel.cdm.checks.evidence import Evidence
from cdarel.cdm.checks.limits import ELEMENTWISE, Unavailable, check_cost
from cdarel.cdm.checks.unlisted import NetworkEvidence
from cdarel.classical.pairs import count_pairs
from cdarel.classical.rows import Rows
from cdarel.engine.patterns import pack
from cdarel.support.arithmetic import ratio
from cdarel.support.errors import listed
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Floats, Integers

_SELECTION_LEVEL = 0.01


class PairTables:
    """A *category* is one score of one item. The tables are categories × categories."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.rows, ladders = evidence, evidence.rows, evidence.ladders
        self.complete, self.items = not evidence.data.has_missing, len(ladders.items)
        self.sizes: Integers = np.bincount(ladders.item_of) + 1  # categories, by item
        self.starts: Integers = self.sizes.cumsum() - self.sizes
        self.item_of: Integers = np.arange(self.items).repeat(self.sizes)
        self.score_of: Integers = np.arange(len(self.item_of)) - self.starts[self.item_of]

    @cached_property
    def reach(self) -> Floats:
        """Categories × columns: the chance of that score or a higher one."""
        reach = np.ones((len(self.item_of), self.evidence.columns))
        reach[self.score_of > 0] = self.evidence.success[self.evidence.positions]
        for category in np.flatnonzero(self.score_of > 1):
            reach[category] *= reach[category - 1]
        return reach

    @cached_property
    def chances(self) -> Floats:
        """Categories × columns: the chance of exactly that score."""
        chances, above = self.reach.copy(), np.flatnonzero(self.score_of)
        chances[above - 1] -= self.reach[above]
        return chances

    @cached_property
    def implied(self) -> Floats:
        """Probabilities. An item's table with itself has no meaning."""
        if isinstance(self.evidence, NetworkEvidence):
            return self.evidence.score_pairs()
        return (self.chances * self.evidence.shares) @ self.chances.T

    @cached_property
    def observed(self) -> Floats:
        """Sums of weights."""
        evidence, categories = self.evidence, len(self.item_of)
        width = self.items if self.complete and not evidence.ladders.graded else categories
        per_row = (width**2 + self.items * ELEMENTWISE) * (1 + self.rows.weighted)
        per_row += (not self.complete) * evidence.columns * (ELEMENTWISE // 8 + self.items)
        work = len(self.rows.counts) * per_row + categories**2 * evidence.columns / 2
        cells = categories**2 * (4 if evidence.ladders.graded else 1)
        check_cost(f"Comparing the pairs of {self.items:,} items", evidence.effort, work, cells)
        if not self.complete:
            self._refuse_selection()
        return self._count(self.rows)

    @cached_property
    def squares(self) -> Floats:
        """Sums of squared weights."""
        rows, observed = self.rows, self.observed
        if not rows.weighted:
            return observed
        return self._count(rows._replace(patterns=rows.patterns._replace(weights=rows.squares)))

    @cached_property
    def effective(self) -> Floats:
        """Items × items: how many equally weighted examinees would tell as much."""
        return ratio(self.by_pair(self.observed) ** 2, self.by_pair(self.squares), 0)

    def by_pair(self, table: Floats) -> Floats:
        """Items × items: the sum of each pair's cells."""
        return np.add.reduceat(np.add.reduceat(table, self.starts), self.starts, axis=1)

    def scores(self, rows: Rows) -> Integers:
        """Patterns × items; negative if unanswered."""
        return self.evidence.ladders.to_scores(rows.patterns.answers()[:, self.evidence.positions])

    def pairs_by_shape(self) -> Iterator[tuple[Integers, Integers, tuple[Integers, Integers]]]:
        """First items, second items, and an index that cuts out score × score × pair."""
        first, second = np.triu_indices(self.items, 1)
        shapes = self.sizes[first] * (self.sizes.max() + 1) + self.sizes[second]
        for shape in np.unique(shapes):
            ones, others = first[shapes == shape], second[shapes == shape]
            down = self.starts[ones] + np.arange(self.sizes[ones[0]])[:, None, None]
            across = self.starts[others] + np.arange(self.sizes[others[0]])[:, None]
            yield ones, others, (down, across)

    def _count(self, rows: Rows) -> Floats:
        if not self.evidence.ladders.graded:
            order = self.evidence.positions
            tables = count_pairs(rows.patterns)[:, :, order[:, None], order]
            return tables.transpose(2, 0, 3, 1).reshape(2 * self.items, -1)
        earned = self.scores(rows).T[self.item_of] == self.score_of[:, None]
        return count_pairs(pack(earned.T.view(np.int8), rows.weights, merge=False)[0])[1, 1]

    def _refuse_selection(self) -> None:
        """An item's proportions stand for everyone only if those who answered it are typical."""
        evidence = self.evidence
        sums = np.zeros((5, self.items + 1))
        for piece in self.rows.pieces(max(self.items, evidence.columns // 8)):
            checkpoint(1)
            powers = evidence.abilities(piece.patterns) ** np.arange(3)[:, None]
            terms = np.vstack([powers[:2] * piece.weights, powers * piece.squares])
            sums[:, :-1] += terms @ (self.scores(piece) >= 0)
            sums[:, -1] += terms.sum(axis=1)
        weight, total, *squared = sums
        mean = total[-1] / weight[-1]
        variance = np.abs(squared[2] - 2 * mean * squared[1] + mean**2 * squared[0])
        critical = ndtri(_SELECTION_LEVEL / (2 * self.items))
        selective = ((total - mean * weight) ** 2 > critical**2 * variance + 1e-9)[:-1]
        if selective.any():
            names = np.array(evidence.ladders.items, object)[selective]
            raise Unavailable(
                f"Those who answered {listed(names, 4)} differ in ability from the rest, as in an "
                "adaptive test, so the model should not reproduce their proportions. Fit and "
                "check each group of examinees by itself."
            )

"""Sums of the examinees' scores at a fit, on the logit scale of the cells, by group."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.groups.samples import Samples
from cdarel.cdm.groups.score_kernels import to_scores
from cdarel.cdm.groups.unlisted import AnyGroupFit
from cdarel.engine.patterns import Patterns, by_item
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Floats, Integers

# Scores are made so many at a time, which stay in the processor's cache.
_CELLS_PER_PIECE, _LEAST_ROWS = 2**16, 512


class Sums(NamedTuple):
    """The first axis runs over groups, and the last over the cells and then the attributes."""

    scores: Floats  # with a middle axis of one
    information: Floats
    variance: Floats  # the very same array, unless there are sampling weights
    deviations: Floats | None  # by cluster or replicate


class Scorer:
    def __init__(self, base: Calibration, samples: Samples) -> None:
        self.base, self.samples = base, samples
        self.size = len(base.layout.cell_masks) + base.layout.space.width

    def sums(self, found: AnyGroupFit) -> Sums:
        layout, samples, size = self.base.layout, self.samples, self.size
        design, groups, cells = samples.design, len(found.cells), len(layout.cell_masks)
        weighted, first = samples.weighted, samples.blocks.edges[samples.first_real]
        totals, products = np.zeros((groups, 1, size)), np.zeros((1 + weighted, groups, size, size))
        deviations = None if design is None else np.zeros((groups, design.shape[0], size))
        floors, means = np.zeros((2, groups, cells)), np.hstack([found.cells, found.rates])
        for group, rows, patterns, answers in self._pieces:
            checkpoint()
            rooted = found.memberships(group, patterns)
            roots, weights = np.sqrt(patterns.weights), samples.squares[rows] / patterns.weights
            floors[:, group] += to_scores(
                rooted, answers, layout.cell_starts, means[group], roots, weights
            )
            totals[group] += rooted @ roots
            products[0, group] += rooted @ rooted.T
            if weighted:
                products[1, group] += rooted * weights @ rooted.T
            if deviations is not None and rows.start >= first:
                own = design[:, rows.start - first : rows.stop - first]
                deviations[group] += own @ (rooted / roots).T
        # A few examinees may happen to make no slip at all, and so look free of chance.
        diagonals = products.reshape(len(products), groups, -1)[..., :: size + 1][..., :cells]
        np.maximum(diagonals, floors[: len(products)], out=diagonals)
        information = products[0]
        return Sums(totals, information, products[1] if weighted else information, deviations)

    @cached_property
    def _pieces(self) -> list[tuple[int, slice, Patterns, Integers]]:
        blocks, pieces = self.samples.blocks, []
        step = max(_CELLS_PER_PIECE // max(self.size, self.base.classifier.work), _LEAST_ROWS)
        for group in blocks.groups:
            first, last = blocks.edges[group : group + 2].tolist()
            for start in range(first, last, step):
                rows = slice(start, min(start + step, last))
                patterns = blocks.patterns.rows(rows)
                pieces.append((group, rows, patterns, by_item(patterns.answers())))
        return pieces

"""The flexible model's E-step where the engine's will not do: it counts the answers by cell.

That is so without a list of profiles, and beside anchors that have a residual ability.
"""

from typing import NamedTuple

import numpy as np

from cdarel.cdm.estimator import LINK_FUNCTIONS
from cdarel.cdm.layout import Layout
from cdarel.cdm.unlisted.network import Network
from cdarel.cdm.unlisted.refitting import expected_sums
from cdarel.engine.anderson import POINT
from cdarel.engine.em import Ascent, Stopping, apart
from cdarel.engine.likelihood import ClassTable, Counts, expected_counts, make_table, padded
from cdarel.engine.patterns import Patterns
from cdarel.engine.regression import LOGIT
from cdarel.estimation.flexible_kernels import FlexibleModel, Parameters, iterate, parts_of
from cdarel.support.typing import Floats

_logit = LINK_FUNCTIONS[LOGIT]


class Residual(NamedTuple):
    """A residual ability, which only some saved models have. It shifts the logit of success."""

    shifts: Floats  # cells × nodes
    weights: Floats  # by node

    @staticmethod
    def none(layout: Layout) -> "Residual":
        return Residual(np.zeros((len(layout.cell_masks), 1)), np.ones(1))

    @staticmethod
    def of(anchors: Floats, weights: Floats, layout: Layout) -> "Residual":
        """From the anchors' cells × nodes. A new item feels it as the mean anchor does."""
        shifts = _logit(anchors) - _logit(anchors @ weights)[:, None]
        shifts[np.isnan(anchors[:, 0])] = np.nanmean(shifts, axis=0)
        shifts[~layout.items.answered[layout.cell_items]] = 0
        return Residual(shifts, weights)

    @property
    def matters(self) -> bool:
        return len(self.weights) > 1

    def by_node(self, success: Floats) -> Floats:
        """Cells × nodes."""
        if not self.matters:
            return success[:, None]
        return 1 / (1 + np.exp(-_logit(success)[:, None] - self.shifts))


def network_of(layout: Layout, residual: Residual, parameters: Parameters) -> Network:
    success = residual.by_node(parameters.success)
    loadings = np.tanh(parameters.zs)
    return Network.of(layout, success, residual.weights, parameters.centres, loadings)


def run_by_cell(
    model: FlexibleModel,
    layout: Layout,
    residual: Residual,
    patterns: Patterns,
    start: Floats,
    stopping: Stopping,
) -> Ascent:
    """The run's table and counts have a column for each cell of an item."""
    sizes = np.diff(layout.cell_starts)
    columns = np.arange(padded(sizes.max()), dtype=np.int32)
    is_cell = columns < sizes[:, None]
    model = model._replace(items=model.items._replace(cell_of=columns * is_cell))
    classes = len(parts_of(model, start).roots)
    table = ClassTable(np.empty(is_cell.shape), np.empty(classes))
    counts = Counts(np.zeros(is_cell.shape), np.zeros(is_cell.shape), np.empty(classes))
    run = apart(table, counts, start, (model.lower, model.upper), stopping)
    parameters = parts_of(model, run.search.vectors[POINT])

    def expect() -> float:
        if layout.space.is_listed:
            success = residual.by_node(parameters.success)
            joint = np.outer(residual.weights, table.shares)
            by_cell, counts.classes[:], loglik = _over_table(layout, success, joint, patterns)
        else:
            network = network_of(layout, residual, parameters)
            examinees, masters, by_cell, loglik = expected_sums(network, patterns, of_cells=True)
            model.population.masters[:] = model.efficiency * masters
            model.population.nonmasters[:] = model.efficiency * (examinees - masters)
        # The right answers that there would have been without the residual ability.
        answers, right, expected = by_cell
        right = np.clip(right - expected + answers * parameters.success, 0, answers)
        counts.right[is_cell] = right
        counts.wrong[is_cell] = answers - right
        return loglik

    return Ascent(iterate, model, run, expect)


def _over_table(
    layout: Layout, success: Floats, joint: Floats, patterns: Patterns
) -> tuple[Floats, Floats, float]:
    """By cell, the answers, the right ones and those expected; the classes' members; the loglik.

    `success` is cells × nodes, and `joint` nodes × classes.
    """
    table = layout.by_column(success)
    counts, loglik = expected_counts(patterns, make_table(table, joint.ravel()))
    right = counts.right[:, : joint.size]
    answers = right + counts.wrong[:, : joint.size]
    cells = np.tile(layout.cell_by_class, len(joint)).ravel()
    by_cell = [np.bincount(cells, each.ravel()) for each in (answers, right, answers * table)]
    members = counts.classes[: joint.size].reshape(joint.shape).sum(axis=0)
    return np.array(by_cell), members, loglik

"""The joint covariance of a fit's parameters, from the outer products of examinees' scores."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space

from cdarel.cdm.checks.evidence import NOBODY, Evidence
from cdarel.cdm.checks.limits import ELEMENTWISE, Unavailable, check_cost
from cdarel.cdm.checks.parameters import (
    maximum_of,
    on_edge,
    parameters_by_step,
    step_tangent,
    structure_parameters,
    structure_tangent,
    sum_by,
)
from cdarel.cdm.item_kernels import SATURATED
from cdarel.engine.likelihood import make_table, posterior
from cdarel.engine.regression import LOGIT
from cdarel.support.arithmetic import ratio
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Flags, Floats, Integers

# An eigenvalue of the information, scaled to a unit diagonal, below which a direction is flat.
_FLAT = 1e-9
# A quantity is not identified if this share of its gradient lies along flat directions.
_ALONG_FLAT = 1e-4
# In parameters per examinee: where inverting starts to be corrected for, and where it is hopeless.
_CROWDED, _TOO_CROWDED = 0.1, 0.75
# With this many items per attribute, overfitted shares do the items' errors little harm.
_LONG_TEST = 5


@dataclass(frozen=True, eq=False)
class Block:
    """Some of the parameters: their rows of a root of the covariance, and of the flat space."""

    scales: Floats
    root: Floats
    flat: Floats

    def errors(self, gradients: Floats) -> Floats:
        """The standard error of each row's quantity; NaN if it is not identified."""
        scaled = gradients / self.scales
        variance = ((scaled @ (self.root @ self.root.T)) * scaled).sum(axis=1)
        along = ((scaled @ (self.flat @ self.flat.T)) * scaled).sum(axis=1)
        identified = along <= _ALONG_FLAT**2 * (scaled**2).sum(axis=1)
        return np.where(identified, np.sqrt(np.maximum(variance, 0)), np.nan)


class Information:
    """Fixed items and probabilities of 0 and 1 are held where they are; all else varies.

    A monotonicity constraint is not held, since the next sample may well not meet it.
    """

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.calibration, layout = evidence, evidence.calibration, evidence.layout
        evidence.refuse_unlisted("A standard error under a fixed calibration")
        if layout.items.answered.sum() < _LONG_TEST * layout.space.width:
            evidence.refuse_overfit("Standard errors")
        self.live: Integers = np.arange(layout.classes)  # the classes that are not empty
        if evidence.free_shares:
            expected = evidence.by_class(evidence.counts.classes)
            self.live = np.flatnonzero(expected >= min(NOBODY, expected.max()))
        self._check_cost()
        self.tangents = [self._step_tangent(step) for step in range(layout.steps)]
        self.shares = evidence.by_class(evidence.shares)[self.live]
        self.shares /= self.shares.sum()
        self.curves: Floats | None = None
        self.empty: Flags = ~np.isin(layout.class_of, self.live)  # by profile
        if not evidence.free_shares:
            self.curves, self.empty = self._curves()
        self.starts = np.cumsum([0, *(tangent.shape[1] for tangent in self.tangents)])
        self._invert(*self._outer_products())

    def block(self, step: int | None = None) -> Block:
        """A step's parameters, or else the structure's."""
        own = slice(self.starts[-1], None) if step is None else slice(*self.starts[step : step + 2])
        root = self._root[own] if step is None else self._root[own] * self._deflation
        return Block(self._scales[own], root, self._flat[own])

    def _check_cost(self) -> None:
        evidence, rows, live = self.evidence, self.evidence.rows, len(self.live)
        of_items = int(parameters_by_step(self.calibration) @ ~evidence.fixed)
        free = evidence.free_shares
        size = of_items + (live if free else len(structure_parameters(self.calibration)))
        per_row = size * (size * (1 + rows.weighted) + ELEMENTWISE) + 4 * live * of_items
        work = len(rows.counts) * (per_row + ELEMENTWISE * live) + 10 * size**3
        cells = max(size**2, live * of_items)
        check_cost(f"Standard errors of {size:,} parameters", evidence.effort, work, cells)

    def _step_tangent(self, step: int) -> Floats:
        layout, tangent = self.evidence.layout, step_tangent(self.calibration, step)
        link, edge = layout.links[step], on_edge(self.calibration.cells[layout.cells_of(step)])
        if self.evidence.fixed[step]:
            return tangent[:, :0]
        if not edge.any():
            return tangent
        if link == SATURATED:
            return tangent[:, ~edge]
        # An infinite logit stays infinite, whatever finite step the parameters take.
        if link != LOGIT:
            tangent = tangent @ null_space(np.linalg.qr(tangent[edge], mode="r"))
        return tangent * ~edge[:, None]

    def _curves(self) -> tuple[Floats, Flags]:
        """The tangent of the structure's free parameters, and the profiles that are empty."""
        calibration, space = self.calibration, self.evidence.space
        mastered = space.values(space.profiles)[:, space.owners]
        rates = calibration.shares @ mastered
        uniform = np.minimum(rates, 1 - rates) * self.evidence.data.size < NOBODY
        at, model = structure_parameters(calibration), maximum_of(calibration).estimator.model
        held = (at <= model.lower[-len(at) :] + 1e-6) | (at >= model.upper[-len(at) :] - 1e-6)
        held |= uniform.repeat(len(at) // len(rates))
        empty = (mastered != rates.round())[:, uniform].any(axis=1)
        return structure_tangent(calibration)[:, ~held], empty

    def _outer_products(self) -> tuple[Floats, Floats | None]:
        """Summed under the weights, and under their squares if those differ."""
        layout, rows, live = self.evidence.layout, self.evidence.rows, self.live
        success, split = self.calibration.success[:, live], self.starts[-1]
        # Only a table of fixed items comes here with several nodes.
        nodes = self.calibration.classifier.joint_shares.sum(axis=1)
        columns = (np.arange(len(nodes))[:, None] * layout.classes + live).ravel()
        table = make_table(self.evidence.success[:, columns], np.outer(nodes, self.shares).ravel())
        step_of = np.arange(layout.steps).repeat(np.diff(self.starts))
        moves = np.hstack([own[layout.cell_of[j, live]] for j, own in enumerate(self.tangents)])
        if_right, if_wrong = moves / success.T[:, step_of], moves / (success.T[:, step_of] - 1)
        curves = None
        if self.curves is not None:
            curves = ratio(sum_by(layout.class_of, self.curves), self.shares[:, None], 0)
        size = split + (len(live) if curves is None else curves.shape[1])
        bread, total = np.zeros((size, size)), np.zeros(size)
        meat = np.zeros((size, size)) if rows.weighted else None
        # Long pieces keep the additions to a large matrix cheap beside the products.
        for piece in rows.pieces(max(min(size, 256), len(live) // 8)):
            checkpoint(1)
            by_column = posterior(piece.patterns, table)[:, : len(columns)]
            by_class = by_column.reshape(-1, len(nodes), len(live)).sum(axis=1)
            answers = piece.patterns.answers().take(step_of, axis=1)
            scores = np.empty((len(answers), size))
            scores[:, :split] = by_class @ if_right * (answers == 1)
            scores[:, :split] += by_class @ if_wrong * (answers == 0)
            scores[:, split:] = by_class / self.shares - 1 if curves is None else by_class @ curves
            total += piece.weights @ scores
            scores *= np.sqrt(piece.weights)[:, None]
            bread += scores.T @ scores
            if meat is not None:
                scores *= np.sqrt(piece.squares / piece.weights)[:, None]
                meat += scores.T @ scores
        # Scores that miss zero, short of the maximum, would make a flat direction look curved.
        return bread - np.outer(total, total / rows.weights.sum()), meat

    def _invert(self, bread: Floats, meat: Floats | None) -> None:
        diagonal, examinees = bread.diagonal(), self.evidence.data.size
        self._scales = np.sqrt(np.where(diagonal > 1e-12, diagonal, 1))
        scale = np.outer(self._scales, self._scales)
        values, vectors = np.linalg.eigh(bread / scale)
        curved = values > _FLAT
        crowding = curved.sum() / examinees
        if crowding > _TOO_CROWDED:
            raise Unavailable(
                f"{examinees:,} examinees are too few for standard errors of "
                f"{len(values):,} parameters. Use a simpler model or structure, or more examinees."
            )
        # The inverse of N outer products of P scores is too large by about N / (N − P).
        self._deflation = np.sqrt(min((1 - crowding) / (1 - _CROWDED), 1))
        self._flat, self._root = vectors[:, ~curved], vectors[:, curved] / np.sqrt(values[curved])
        if meat is not None:
            values, vectors = np.linalg.eigh(self._root.T @ (meat / scale) @ self._root)
            self._root = self._root @ (vectors * np.sqrt(np.maximum(values, 0)))

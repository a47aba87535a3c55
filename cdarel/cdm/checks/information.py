"""The joint covariance of a fit's parameters, from the outer products of examinees' scores."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space

from cdarel.cdm.checks.limits import ELEMENTWISE, Unavailable, check_cost, refuse_overfit
from cdarel.cdm.checks.parameters import (
    NOBODY,
    curve_tangent,
    item_tangent,
    maximum_of,
    on_edge,
    sum_by,
)
from cdarel.cdm.checks.rows import Rows, rows_of
from cdarel.cdm.item_kernels import SATURATED
from cdarel.cdm.profiles import to_bits
from cdarel.cdm.result import Fit
from cdarel.engine.likelihood import make_table, posterior
from cdarel.engine.regression import LOGIT
from cdarel.support.arithmetic import ratio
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
    """Probabilities of 0 and 1 are held where they are; every other parameter varies.

    A monotonicity constraint is not held, since the next sample may well not meet it.
    """

    def __init__(self, fit: Fit, effort: float) -> None:
        self.fit, layout, rows = fit, fit.calibration.layout, rows_of(fit)
        if layout.items.answered.sum() < _LONG_TEST * len(fit.attributes):
            refuse_overfit("Standard errors", fit)
        free = fit.calibration.settings.structure == "free"
        self.live: Integers = np.arange(layout.classes)
        if free:
            expected = maximum_of(fit).estimate.counts.classes[: layout.classes]
            self.live = np.flatnonzero(expected >= min(NOBODY, expected.max()))
        self._check_cost(rows, effort)
        self.tangents = [self._item_tangent(item) for item in range(fit.n_items)]
        self.shares = fit.calibration.table.shares[self.live]
        self.shares /= self.shares.sum()
        self.curves: Floats | None = None
        self.empty: Flags = ~np.isin(layout.class_of, self.live)  # by profile
        if not free:
            self.curves, self.empty = self._curves()
        self.starts = np.cumsum([0, *(tangent.shape[1] for tangent in self.tangents)])
        self._invert(rows, *self._outer_products(rows))

    def block(self, item: int | None = None) -> Block:
        """An item's parameters, or else the structure's."""
        own = slice(self.starts[-1], None) if item is None else slice(*self.starts[item : item + 2])
        root = self._root[own] if item is None else self._root[own] * self._deflation
        return Block(self._scales[own], root, self._flat[own])

    def _check_cost(self, rows: Rows, effort: float) -> None:
        fit, live = self.fit, len(self.live)
        of_items = maximum_of(fit).estimator.item_parameters
        size = of_items + min(len(maximum_of(fit).estimate.parameters) - of_items, live)
        per_row = size * (size * (1 + rows.weighted) + ELEMENTWISE) + 4 * live * of_items
        work = len(rows.counts) * (per_row + ELEMENTWISE * live) + 10 * size**3
        cells = max(size**2, live * of_items)
        check_cost(f"Standard errors of {size:,} parameters", effort, work, cells)

    def _item_tangent(self, item: int) -> Floats:
        tangent, link = item_tangent(self.fit, item), self.fit.calibration.layout.links[item]
        edge = on_edge(self.fit.calibration.cells[self.fit.calibration.layout.cells_of(item)])
        if not edge.any():
            return tangent
        if link == SATURATED:
            return tangent[:, ~edge]
        # An infinite logit stays infinite, whatever finite step the parameters take.
        if link != LOGIT:
            tangent = tangent @ null_space(np.linalg.qr(tangent[edge], mode="r"))
        return tangent * ~edge[:, None]

    def _curves(self) -> tuple[Floats, Flags]:
        """The tangent of the curves' free parameters, and the profiles that are empty."""
        fit, model, split = (
            self.fit,
            maximum_of(self.fit).estimator.model,
            maximum_of(self.fit).estimator.item_parameters,
        )
        bits = to_bits(fit.calibration.layout.space.profiles, np.arange(len(fit.attributes)))
        rates = fit.calibration.shares @ bits
        uniform = np.minimum(rates, 1 - rates) * fit.n_examinees < NOBODY
        at = maximum_of(fit).estimate.parameters[split:]
        held = (at <= model.lower[split:] + 1e-6) | (at >= model.upper[split:] - 1e-6)
        held |= uniform.repeat(len(at) // len(rates))
        return curve_tangent(fit)[:, ~held], (bits != rates.round())[:, uniform].any(axis=1)

    def _outer_products(self, rows: Rows) -> tuple[Floats, Floats | None]:
        """Summed under the weights, and under their squares if those differ."""
        fit, live, split = self.fit, self.live, self.starts[-1]
        success = fit.calibration.table.success[:, live]
        table, item_of = make_table(success, self.shares), np.arange(fit.n_items)
        item_of = item_of.repeat(np.diff(self.starts))
        moves = np.hstack(
            [t[fit.calibration.layout.cell_of[j, live]] for j, t in enumerate(self.tangents)]
        )
        if_right, if_wrong = moves / success.T[:, item_of], moves / (success.T[:, item_of] - 1)
        curves = None
        if self.curves is not None:
            curves = ratio(
                sum_by(fit.calibration.layout.class_of, self.curves), self.shares[:, None], 0
            )
        size = split + (len(live) if curves is None else curves.shape[1])
        bread, total = np.zeros((size, size)), np.zeros(size)
        meat = np.zeros((size, size)) if rows.weighted else None
        # Long pieces keep the additions to a large matrix cheap beside the products.
        for piece in rows.pieces(max(min(size, 256), len(live) // 8)):
            by_class = posterior(piece.patterns, table)[:, : len(live)]
            answers = piece.patterns.answers().take(item_of, axis=1)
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

    def _invert(self, rows: Rows, bread: Floats, meat: Floats | None) -> None:
        diagonal = bread.diagonal()
        self._scales = np.sqrt(np.where(diagonal > 1e-12, diagonal, 1))
        scale = np.outer(self._scales, self._scales)
        values, vectors = np.linalg.eigh(bread / scale)
        curved = values > _FLAT
        crowding = curved.sum() / self.fit.n_examinees
        if crowding > _TOO_CROWDED:
            raise Unavailable(
                f"{self.fit.n_examinees:,} examinees are too few for standard errors of "
                f"{len(values):,} parameters. Use a simpler model or structure, or more examinees."
            )
        # The inverse of N outer products of P scores is too large by about N / (N − P).
        self._deflation = np.sqrt(min((1 - crowding) / (1 - _CROWDED), 1))
        self._flat, self._root = vectors[:, ~curved], vectors[:, curved] / np.sqrt(values[curved])
        if meat is not None:
            values, vectors = np.linalg.eigh(self._root.T @ (meat / scale) @ self._root)
            self._root = self._root @ (vectors * np.sqrt(np.maximum(values, 0)))

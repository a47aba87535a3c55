"""Standard errors of a diagnostic fit, under the user's labels."""

from functools import cached_property

import numpy as np
import pandas as pd

from cdarel.cdm.checks.evidence import NOBODY, Evidence
from cdarel.cdm.checks.examining import Checked, examining
from cdarel.cdm.checks.information import Information
from cdarel.cdm.checks.limits import Unavailable
from cdarel.cdm.checks.parameters import SLOPES, on_edge, ties
from cdarel.cdm.checks.posterior_covariance import posterior_covariance
from cdarel.cdm.effects import Effects
from cdarel.cdm.item_kernels import SATURATED
from cdarel.cdm.layout import Layout
from cdarel.cdm.layout_kernels import ALL, ANY
from cdarel.cdm.model import Model
from cdarel.support.display import Block, Displayable
from cdarel.support.typing import Floats, Integers

# A quantity computed from several cells takes the last of their statuses in this order.
_STATUSES = np.array(
    ["ok", "monotonicity", "boundary", "not identified", "fixed", "skipped"], object
)
_OK, _MONOTONICITY, _BOUNDARY, _NOT_IDENTIFIED, _FIXED, _SKIPPED = range(6)
# No estimate of a probability can vary by more, so a larger error means that the data are silent.
_LARGEST_ERROR = 0.5
_PROFILES_SHOWN = 32

Errors = tuple[Floats, Integers]  # with each one's status


def standard_errors(
    fit: Checked, *, effort: float = 1.0, progress: bool = True
) -> "StandardErrors":
    """How precisely the answers determine the items' chances and the profiles' shares.

    Args:
        fit: the result of `cdarel.fit`, or of `classify` for the shares of a new cohort.
        effort: multiplies the limits on time and memory, beyond which `skipped` gives the reason.
            At most 100.
        progress: show it on standard error, once the work has taken a second.

    Returns:
        Outer-product standard errors, in sandwich form under sampling weights. For the flexible
        model, posterior standard deviations by a normal approximation.

    Example:
        >>> import cdarel
        >>> errors = cdarel.standard_errors(cdarel.fit(*cdarel.datasets.ecpe()))
        >>> print(f"{errors.items.loc['E1', 'guess_se']:.3f}")
        0.013
    """
    with examining(fit, effort, progress, refit=False) as evidence:
        return StandardErrors(evidence)


class StandardErrors(Displayable):
    """The result of `cdarel.standard_errors`. An error is NaN unless its status is "ok".

    Attributes:
        method: "outer-product", "sandwich" or "posterior".
        skipped: why there are no errors, or None.

    Example:
        >>> import cdarel
        >>> errors = cdarel.standard_errors(cdarel.fit(*cdarel.datasets.fraction()))
        >>> errors.class_probabilities.loc[["00000", "11111"], "status"].tolist()
        ['not identified', 'ok']
    """

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._model = evidence, Model(evidence.calibration)
        self._layout, self._source = evidence.layout, _NoErrors(evidence)
        self.method = "outer-product" if evidence.data.sample.weights is None else "sandwich"
        self.skipped: str | None = None
        try:
            if solution := evidence.calibration.estimation.solution:
                self.method = "posterior"
                self._source = _PosteriorSpread(evidence, posterior_covariance(evidence, solution))
            else:
                self._source = _DeltaMethod(evidence)
        except Unavailable as reason:
            self.skipped = str(reason)

    @cached_property
    def items(self) -> pd.DataFrame:
        """By item or step: `guess` and `slip`, each with its `_se` and `_status`."""
        (errors, codes), starts = self._source.by_cell, self._layout.cell_starts
        ends, columns = (starts[:-1], starts[1:] - 1), {}
        for name, cells in zip(("guess", "slip"), ends, strict=True):
            own = cells[self._evidence.positions]
            table = _table(self._model.items[name], errors[own], codes[own])
            columns[name] = table.pop("estimate")
            columns.update(table.add_prefix(f"{name}_"))
        return pd.DataFrame(columns)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """By item or step, and the attributes mastered among its own: the chance of success."""
        layout, (errors, codes) = self._layout, self._source.by_cell
        order = layout.items.order[layout.cell_items].argsort(kind="stable")
        labels = (
            layout.ladders.index().to_frame().iloc[layout.items.order[layout.cell_items[order]]]
        )
        labels["mastered"] = [_cell_label(layout, cell) for cell in order]
        chances = self._evidence.calibration.cells[order]
        estimates = pd.Series(chances, pd.MultiIndex.from_frame(labels))
        return _table(estimates, errors[order], codes[order])

    @cached_property
    def class_probabilities(self) -> pd.DataFrame:
        """By profile: its share as `estimate`, with `se` and `status`."""
        self._evidence.refuse_unlisted("A standard error for each profile's share")
        order, (errors, codes) = self._layout.space.display_order, self._source.by_profile()
        return _table(self._model.class_probabilities, errors[order], codes[order])

    def effects(self, link: str | None = None) -> pd.DataFrame:
        """The errors of each item's intercept, main effects and interactions.

        Args:
            link: as for `Model.effects`.

        Returns:
            The rows of `fit.effects(link)`, with `estimate`, `se` and `status`.

        Example:
            >>> import cdarel
            >>> errors = cdarel.standard_errors(cdarel.fit(*cdarel.datasets.ecpe()))
            >>> errors.effects("logit").loc["E2"].index.tolist()
            ['intercept', 'cohesive']
        """
        estimates = self._model.effects(link)
        found = [
            self._source.of_effects(Effects(self._layout, place, link), step)
            for place, step in enumerate(self._evidence.positions)
        ]
        return _table(estimates, *map(np.concatenate, zip(*found, strict=True)))

    def blocks(self, full: bool) -> list[Block]:
        if self.skipped:
            return [f"No standard errors. {self.skipped}"]
        calibration = self._evidence.calibration
        what = "deviations" if self.method == "posterior" else "errors"
        blocks: list[Block] = [
            f"{self.method.capitalize()} standard {what} of {self._evidence.title}"
        ]
        all_fixed = self._evidence.fixed.all()
        blocks += ["The items are fixed, and count as known." if all_fixed else self.items]
        if (full or all_fixed) and self._layout.space.is_listed:
            shares = self.class_probabilities
            if len(shares) > _PROFILES_SHOWN:
                blocks.append(f"The commonest {_PROFILES_SHOWN} of {len(shares):,} profiles")
                shares = shares.nlargest(_PROFILES_SHOWN, "estimate")
            blocks.append(shares)
        if calibration.settings.prior:
            blocks.append("The errors use the answers alone, and give the prior no credit.")
        return [*blocks, *calibration.estimation.notices]


class _NoErrors:
    """What every source of errors offers."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.layout = evidence, evidence.layout

    @cached_property
    def by_cell(self) -> Errors:
        return _skipped(len(self.layout.cell_masks))

    def by_profile(self) -> Errors:
        return _skipped(len(self.layout.space.profiles))

    def of_effects(self, effects: Effects, step: int) -> Errors:
        return _skipped(len(effects.terms))


class _PosteriorSpread(_NoErrors):
    """The `covariance` is of the cells, and then of the population."""

    def __init__(self, evidence: Evidence, covariance: Floats) -> None:
        super().__init__(evidence)
        self.covariance = covariance
        self.errors = np.sqrt(np.maximum(covariance.diagonal(), 0))

    @cached_property
    def by_cell(self) -> Errors:
        faults = [self.evidence.fixed, ~self.layout.items.answered]
        codes = np.select(faults, [_FIXED, _NOT_IDENTIFIED])[self.layout.cell_items]
        return self.errors[: len(codes)], codes

    def by_profile(self) -> Errors:
        layout = self.layout
        errors = self.errors[len(layout.cell_masks) :][layout.class_of]
        return errors, np.where(layout.sizes > 1, _NOT_IDENTIFIED, _OK)[layout.class_of]

    def of_effects(self, effects: Effects, step: int) -> Errors:
        slopes = SLOPES[effects.link](self.evidence.calibration.cells[effects.cells])
        gradients = effects.of(np.diag(1 / slopes))
        variances = np.vecdot(gradients @ self.covariance[effects.cells, effects.cells], gradients)
        code = self.by_cell[1][effects.cells][0]
        return np.sqrt(np.maximum(variances, 0)), np.full(len(variances), code)


class _DeltaMethod(_NoErrors):
    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        self.information, self.calibration = Information(evidence), evidence.calibration

    @cached_property
    def by_cell(self) -> Errors:
        layout, information, chances = self.layout, self.information, self.calibration.cells
        (errors, codes), occupied = _skipped(len(chances)), np.zeros(len(chances), bool)
        occupied[layout.cell_by_class[:, information.live]] = True
        for step, tangent in enumerate(information.tangents):
            cells, (down, up) = layout.cells_of(step), ties(self.calibration, step)
            errors[cells] = information.block(step).errors(tangent)
            saturated = layout.links[step] == SATURATED
            # Under a link the constraint binds an effect, and the cells only if it binds them all.
            tied = down | up if saturated else np.full(len(up), down[1:].all())
            unknown = ~(errors[cells] <= _LARGEST_ERROR) | (saturated & ~occupied[cells])
            codes[cells] = np.select(
                [unknown, on_edge(chances[cells]), tied],
                [_NOT_IDENTIFIED, _BOUNDARY, _MONOTONICITY],
            )
        return errors, np.where(self.evidence.fixed[layout.cell_items], _FIXED, codes)

    def by_profile(self) -> Errors:
        layout, information = self.layout, self.information
        if information.curves is None:
            shares, by_class = information.shares, np.zeros(layout.classes)
            # The parameters are shares of any total, which are then divided by it.
            gradients = np.eye(len(shares)) - shares[:, None]
            by_class[information.live] = information.block().errors(gradients)
            errors = np.where(layout.sizes > 1, np.nan, by_class)[layout.class_of]
        else:
            errors = information.block().errors(information.curves)
        everyone = (1 - self.calibration.shares) * self.evidence.data.size < NOBODY
        faults = [information.empty | everyone, ~(errors <= _LARGEST_ERROR)]
        return errors, np.select(faults, [_BOUNDARY, _NOT_IDENTIFIED])

    def of_effects(self, effects: Effects, step: int) -> Errors:
        slopes = SLOPES[effects.link](self.calibration.cells[effects.cells])
        gradients = effects.of(self.information.tangents[step] / slopes[:, None])
        of_cells, down, codes = self.by_cell[1][effects.cells], ties(self.calibration, step)[0], []
        for _, _, cell in effects.terms:
            # A tie marks the effect that it binds, not those that build on that one.
            worst = of_cells[[*effects.below[cell], cell]].max()
            codes.append(worst if worst > _MONOTONICITY or not cell else int(down[cell]))
        errors = self.information.block(step).errors(gradients)
        return errors, np.where(np.isnan(errors) & (np.array(codes) == _OK), _NOT_IDENTIFIED, codes)


def _cell_label(layout: Layout, cell: int) -> str:
    step, needed = layout.cell_items[cell], layout.space.requirements
    grouping = layout.groupings[step]
    if mastered := needed(layout.cell_masks[cell]):
        return (" or " if grouping == ANY else " + ").join(mastered)
    return "not all" if grouping == ALL and len(needed(layout.needs[step])) > 1 else "none"


def _skipped(count: int) -> Errors:
    return np.full(count, np.nan), np.full(count, _SKIPPED)


def _table(estimates: pd.Series, errors: Floats, codes: Integers) -> pd.DataFrame:
    columns = {"se": np.where(codes == _OK, errors, np.nan), "status": _STATUSES[codes]}
    return estimates.to_frame("estimate").assign(**columns)

"""Standard errors of a diagnostic fit, under the user's labels."""

from functools import cached_property, partial

import numpy as np
import pandas as pd

from cdarel.cdm.checks.information import Information
from cdarel.cdm.checks.limits import Unavailable, check_arguments
from cdarel.cdm.checks.parameters import NOBODY, SLOPES, on_edge, ties
from cdarel.cdm.effects import Effects
from cdarel.cdm.item_kernels import SATURATED
from cdarel.cdm.layout import Layout
from cdarel.cdm.layout_kernels import ALL, ANY
from cdarel.cdm.result import Fit
from cdarel.support.display import Block, Displayable
from cdarel.support.typing import Floats, Integers

# A quantity computed from several cells takes the last of their statuses in this order.
STATUSES = np.array(["ok", "monotonicity", "boundary", "not identified", "skipped"], object)
_OK, _MONOTONICITY, _BOUNDARY, _NOT_IDENTIFIED, _SKIPPED = range(5)
# No estimate of a probability can vary by more, so a larger error means that the data are silent.
_LARGEST_ERROR = 0.5
_PROFILES_SHOWN = 32


def standard_errors(fit: Fit, *, effort: float = 1.0) -> "StandardErrors":
    """Outer-product standard errors, in sandwich form under sampling weights.

    effort: multiplies the limits on time and memory, beyond which `skipped` gives the reason.
    """
    check_arguments(fit, effort)
    return StandardErrors(fit, effort)


class StandardErrors(Displayable):
    """An error is NaN unless its status is "ok"."""

    def __init__(self, fit: Fit, effort: float) -> None:
        self._fit = fit
        self.skipped: str | None = None
        self._information: Information | None = None
        try:
            self._information = Information(fit, effort)
        except Unavailable as reason:
            self.skipped = str(reason)

    @cached_property
    def items(self) -> pd.DataFrame:
        """By item: `guess` and `slip`, each with its `_se` and `_status`."""
        layout, estimates = self._fit.calibration.layout, self._fit.items
        (errors, codes), positions = self._by_cell, layout.items.positions
        ends = layout.cell_starts[positions], layout.cell_starts[positions + 1] - 1
        columns = {}
        for name, cells in zip(("guess", "slip"), ends, strict=True):
            table = _table(estimates[name], errors[cells], codes[cells])
            columns[name] = table.pop("estimate")
            columns.update(table.add_prefix(f"{name}_"))
        return pd.DataFrame(columns)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """By item and the attributes mastered among its own: the probability of success."""
        fit, layout = self._fit, self._fit.calibration.layout
        order = np.concatenate(
            [np.r_[layout.cells_of_item(place)] for place in range(fit.n_items)], dtype=int
        )
        items = layout.cell_items[order]
        labels = list(map(partial(_cell_label, layout), items, layout.cell_masks[order]))
        names = fit.items.index[layout.items.order[items]]
        index = pd.MultiIndex.from_arrays([names, labels], names=["item", "mastered"])
        errors, codes = self._by_cell
        return _table(pd.Series(fit.calibration.cells[order], index), errors[order], codes[order])

    @cached_property
    def class_probabilities(self) -> pd.DataFrame:
        order = self._fit.calibration.layout.space.display_order
        errors, codes = self._by_profile()
        return _table(self._fit.class_probabilities, errors[order], codes[order])

    def effects(self, link: str | None = None) -> pd.DataFrame:
        """The rows of `fit.effects(link)`, by the delta method."""
        estimates = self._fit.effects(link)
        if self._information is None:
            return _table(estimates, *_all_skipped(len(estimates)))
        found = [self._effects_of(self._information, j, link) for j in range(self._fit.n_items)]
        return _table(estimates, *map(np.concatenate, zip(*found, strict=True)))

    @cached_property
    def _by_cell(self) -> tuple[Floats, Integers]:
        fit, information = self._fit, self._information
        errors, codes = _all_skipped(len(fit.calibration.cells))
        if information is None:
            return errors, codes
        occupied = np.zeros(len(fit.calibration.cells), bool)
        occupied[fit.calibration.layout.cell_by_class[:, information.live]] = True
        for item, tangent in enumerate(information.tangents):
            cells, (down, up) = fit.calibration.layout.cells_of(item), ties(fit, item)
            errors[cells] = information.block(item).errors(tangent)
            saturated = fit.calibration.layout.links[item] == SATURATED
            # Under a link the constraint binds an effect, and the cells only if it binds them all.
            tied = down | up if saturated else np.full(len(up), down[1:].all())
            unknown = ~(errors[cells] <= _LARGEST_ERROR) | (saturated & ~occupied[cells])
            codes[cells] = np.select(
                [unknown, on_edge(fit.calibration.cells[cells]), tied],
                [_NOT_IDENTIFIED, _BOUNDARY, _MONOTONICITY],
            )
        return errors, codes

    def _by_profile(self) -> tuple[Floats, Integers]:
        layout, information = self._fit.calibration.layout, self._information
        if information is None:
            return _all_skipped(len(layout.space.profiles))
        if information.curves is None:
            shares, by_class = information.shares, np.zeros(layout.classes)
            # The parameters are shares of any total, which are then divided by it.
            by_class[information.live] = information.block().errors(
                np.eye(len(shares)) - shares[:, None]
            )
            errors = np.where(layout.sizes > 1, np.nan, by_class)[layout.class_of]
        else:
            errors = information.block().errors(information.curves)
        edge = information.empty | (
            (1 - self._fit.calibration.shares) * self._fit.n_examinees < NOBODY
        )
        return errors, np.select([edge, ~(errors <= _LARGEST_ERROR)], [_BOUNDARY, _NOT_IDENTIFIED])

    def _effects_of(
        self, information: Information, place: int, link: str | None
    ) -> tuple[Floats, Integers]:
        fit, item = self._fit, self._fit.calibration.layout.items.positions[place]
        own = Effects(fit.calibration.layout, place, link)
        gradients = (
            information.tangents[item] / SLOPES[own.link](fit.calibration.cells[own.cells])[:, None]
        )
        of_cells, down, codes = self._by_cell[1][own.cells], ties(fit, item)[0], []
        for _, _, cell in own.terms:
            # A tie marks the effect that it binds, not those that build on that one.
            worst = of_cells[[*own.below[cell], cell]].max()
            codes.append(worst if worst > _MONOTONICITY or not cell else int(down[cell]))
        errors = information.block(item).errors(own.of(gradients))
        return errors, np.where(np.isnan(errors) & (np.array(codes) == _OK), _NOT_IDENTIFIED, codes)

    def blocks(self, full: bool) -> list[Block]:
        if self.skipped:
            return [f"No standard errors. {self.skipped}"]
        form = "Outer-product" if self._fit.data.sample.weights is None else "Sandwich"
        blocks: list[Block] = [f"{form} standard errors of {self._fit.title}", self.items]
        if full:
            shares = self.class_probabilities
            many = len(shares) > _PROFILES_SHOWN
            blocks.append(shares.nlargest(_PROFILES_SHOWN, "estimate") if many else shares)
        if self._fit.calibration.settings.prior:
            blocks.append("The errors use the answers alone, and give the prior no credit.")
        return [*blocks, *self._fit.search_notices()]


def _cell_label(layout: Layout, item: int, mask: int) -> str:
    grouping = layout.groupings[item]
    if mask:
        return (" or " if grouping == ANY else " + ").join(layout.space.names(mask))
    return "not all" if grouping == ALL and np.bitwise_count(layout.needs[item]) > 1 else "none"


def _all_skipped(count: int) -> tuple[Floats, Integers]:
    return np.full(count, np.nan), np.full(count, _SKIPPED)


def _table(estimates: pd.Series, errors: Floats, codes: Integers) -> pd.DataFrame:
    columns = {"se": np.where(codes == _OK, errors, np.nan), "status": STATUSES[codes]}
    return estimates.to_frame("estimate").assign(**columns)

"""A fit's parameters beside the true ones, as a replication's record holds them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.checks import StandardErrors, standard_errors
from cdarel.cdm.result import Fit
from cdarel.simulation.conditions import Condition
from cdarel.simulation.replication import Replication
from cdarel.simulation.user_code.returned import finite

PARAMETERS = ("guess", "slip", "between", "share", "mastery_rate")
_Z = 1.959964
_DECIMALS = 8
# By name: the truth, the estimate, and half the width of its interval.
Parameters = dict[str, list[float | None]]


def recovered(condition: Condition, replication: Replication, fit: Fit) -> dict[str, Parameters]:
    errors, true_items = standard_errors(fit), replication.true_items
    items, steps = errors.items, fit.data.ladders.names
    found = {
        kind: _named(steps, true_items[kind], items[kind], items[f"{kind}_se"])
        for kind in ("guess", "slip")
    }
    space = fit.calibration.layout.space
    if space.is_listed and condition.is_listed:
        shares = errors.class_probabilities
        true_shares = replication.true_class_probabilities.reindex(shares.index, fill_value=0)
        if between := _between(replication, fit, errors, true_shares):
            found["between"] = between
        found["share"] = _named(shares.index, true_shares, shares["estimate"], shares["se"])
    rates = condition.mastery_rates, fit.calibration.classifier.rates[space.first_bits]
    found["mastery_rate"] = _named(fit.attributes, *rates, np.full(len(fit.attributes), np.nan))
    return found


def _between(
    replication: Replication, fit: Fit, errors: StandardErrors, true_shares: pd.Series
) -> Parameters:
    """The chances with some of an item's attributes, against the mean of such examinees'."""
    layout = fit.calibration.layout
    if len(layout.cell_masks) <= 2 * layout.steps:
        return {}
    success = replication.true_success_probabilities.reindex(
        columns=true_shares.index, fill_value=0
    )
    cell_of = layout.cell_by_class[layout.items.positions][
        :, layout.class_of[layout.space.display_order]
    ]
    weights = np.broadcast_to(true_shares, cell_of.shape)
    total, right = (
        np.bincount(cell_of.ravel(), w.ravel()) for w in (weights, weights * success.to_numpy())
    )
    cells = np.concatenate([np.r_[layout.cells_of_item(step)] for step in range(layout.steps)])
    ends = np.r_[layout.cell_starts[:-1], layout.cell_starts[1:] - 1]
    inner = ~np.isin(cells, ends) & (total[cells] > 0)
    table, cells = errors.cells[inner], cells[inner]
    steps = layout.items.order[layout.cell_items[cells]]
    labels = zip(steps, table.index.get_level_values(-1), strict=True)
    names = [f"{layout.ladders.names[step]}: {mastered}" for step, mastered in labels]
    return _named(names, right[cells] / total[cells], table["estimate"], table["se"])


def _named(names: Iterable[str], truth: Any, estimate: Any, error: Any) -> Parameters:
    rows = np.column_stack([truth, estimate, _Z * error]).round(_DECIMALS).tolist()
    return {name: list(map(finite, row)) for name, row in zip(names, rows, strict=True)}

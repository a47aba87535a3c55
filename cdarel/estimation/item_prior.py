"""The flexible model's prior for the items, linearised at the estimate, for standard errors."""

import numpy as np

from cdarel.cdm.layout import Layout
from cdarel.estimation.rule_kernels import (
    CONCENTRATIONS,
    GAP_SD,
    LEVEL_SD,
    MAX_STRAYING_CELLS,
    MEAN_GAP_SD,
    MEAN_LEVEL_SD,
)
from cdarel.support.typing import Floats


def prior_covariance(
    layout: Layout, success: Floats, hyperparameters: Floats, rule_probabilities: Floats
) -> Floats:
    """Cells × cells. An item's level, gap and rule vary, and its middle cells around that rule."""
    items, progress = layout.cell_items, layout.cell_progress()
    same_item = items[:, None] == items
    low = success[layout.cell_starts[:-1]][items]
    high = success[layout.cell_starts[1:] - 1][items]
    weights = rule_probabilities[items]
    commands = np.column_stack([progress == 1, progress > 0, progress, progress])
    command = np.vecdot(weights, commands)

    by_low = (1 - command) * low * (1 - low)
    by_high = command * high * (1 - high)
    by_level = by_low + by_high
    by_gap = (by_high - by_low) / 2
    level_covariance = MEAN_LEVEL_SD**2 + same_item * hyperparameters[LEVEL_SD] ** 2
    gap_covariance = MEAN_GAP_SD**2 + same_item * hyperparameters[GAP_SD] ** 2
    covariance = level_covariance * np.outer(by_level, by_level)
    covariance += gap_covariance * np.outer(by_gap, by_gap)

    by_rule = np.sqrt(weights) * (commands - command[:, None]) * (high - low)[:, None]
    covariance += same_item * (by_rule @ by_rule.T)

    is_small = np.diff(layout.cell_starts) <= MAX_STRAYING_CELLS
    may_stray = (progress > 0) & (progress < 1) & is_small[items]
    straying = success * (1 - success) * (weights @ (1 / (CONCENTRATIONS + 1)))
    return covariance + np.diag(may_stray * straying)

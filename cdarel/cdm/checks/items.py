"""How well each item discriminates, and how well the model describes it."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, rel_entr

from cdarel.cdm.checks.keys import key_evidence
from cdarel.cdm.checks.limits import check_arguments
from cdarel.cdm.checks.parameters import NOBODY, maximum_of
from cdarel.cdm.checks.rows import rows_of
from cdarel.cdm.result import Fit
from cdarel.support.arithmetic import ratio

_LARGE_RMSD = 0.05
_LEVEL = 0.01


def item_fit(fit: Fit) -> pd.DataFrame:
    """By item: proportion correct, discrimination, RMSD, and the flags `miskeyed` and `misfit`."""
    check_arguments(fit)
    layout, (success, shares), counts = (
        fit.calibration.layout,
        fit.calibration.table,
        maximum_of(fit).estimate.counts,
    )
    totals = counts.right + counts.wrong
    rmsd = np.sqrt((ratio(counts.right, totals, success) - success) ** 2 @ shares)
    # Thinly filled classes raise RMSD by chance alone, so its size is not enough.
    filled = totals > NOBODY
    gains = rel_entr(counts.right, totals * success) + rel_entr(
        counts.wrong, totals * (1 - success)
    )
    deviance = 2 * np.abs(gains.sum(axis=1, where=filled)) / rows_of(fit).design_effect
    p = chdtrc(np.maximum(filled.sum(axis=1) - 1, 1), deviance)
    correlations, miskeyed = key_evidence(fit)
    columns = {
        "correct": ratio(counts.right.sum(axis=1), totals.sum(axis=1)),
        "discrimination": fit.calibration.cells[layout.cell_starts[1:] - 1]
        - fit.calibration.cells[layout.cell_starts[:-1]],
        "rest_correlation": correlations,
        "rmsd": rmsd,
    }
    table = pd.DataFrame(
        np.where(layout.items.answered, [*columns.values()], np.nan).T, None, [*columns]
    )
    table = table.assign(
        misfit=(rmsd > _LARGE_RMSD) & (p < _LEVEL / fit.n_items), miskeyed=miskeyed
    )
    return table.iloc[layout.items.positions].set_axis(fit.items.index)

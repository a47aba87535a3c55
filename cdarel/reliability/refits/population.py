"""The population that simulated refits are drawn from: the fit, with its noise shrunk away.

An estimate is more extreme than the truth, so data simulated from the fit itself would be too
easy to classify. Each shrinkage here fades as the sample grows.
"""

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.estimator import WeakPrior
from cdarel.cdm.likelihood_recipe import MaximumLikelihood
from cdarel.cdm.result import Fit
from cdarel.engine.likelihood import expected_counts
from cdarel.support.typing import Floats

# Not knowing the profiles about doubles the sampling variance of a guess or slip.
_VARIANCE_INFLATION = 2.0
# Items are never taken to be more alike than this standard deviation.
_LEAST_SPREAD = 0.03
_MOST_SMOOTHING = 0.85
# Fewer than the weak prior's, which would fill profiles that nobody has.
_PSEUDO_EXAMINEES = 2.0


def population_of(fit: Fit) -> Calibration:
    settings, layout = fit.calibration.settings, fit.calibration.layout
    if settings.name == "flexible":  # a posterior mean is shrunk already
        return fit.calibration
    alike = _pull_towards_mean(fit, _refit(fit, settings.structure))
    shrunk = _refit(fit, settings.structure, alike)
    ordered = settings.hierarchy or layout.space.has_levels
    if settings.structure != "free" or ordered or len(fit.attributes) < 3:
        return shrunk
    # James and Stein's weight for the smooth structure: its saving in parameters over its misfit.
    smooth = _refit(fit, "higher_order", alike)
    saving = shrunk.estimation.parameters - smooth.estimation.parameters
    misfit = 2 * (shrunk.estimation.loglik - smooth.estimation.loglik)
    weight = _MOST_SMOOTHING * saving / max(misfit, saving, 1)
    cells = (1 - weight) * shrunk.cells + weight * smooth.cells
    shares = (1 - weight) * shrunk.shares + weight * smooth.shares
    return Calibration.from_cells(layout, settings, cells, shares)


def _refit(fit: Fit, structure: str, pseudo_answers: Floats | float = 0) -> Calibration:
    settings = fit.calibration.settings._replace(prior="weak", structure=structure, starts=1)
    prior = WeakPrior(_PSEUDO_EXAMINEES, pseudo_answers)
    return MaximumLikelihood(fit.recipe.qmatrix, settings, prior).calibrate(fit.data, threads=1)


def _pull_towards_mean(fit: Fit, steadied: Calibration) -> Floats:
    """Empirical Bayes pseudo-answers for guess and slip: many if the items are alike."""
    layout, counts = steadied.layout, expected_counts(fit.data.patterns, steadied.table)[0]
    answers = (counts.right + counts.wrong)[:, : layout.classes]
    sizes = np.bincount(layout.cell_by_class.ravel(), answers.ravel(), len(steadied.cells))
    pseudo = np.zeros((2, len(steadied.cells)))
    for cells in (layout.cell_starts[:-1], layout.cell_starts[1:] - 1):
        cells = cells[layout.items.answered]
        if len(cells) >= 3:
            values = steadied.cells[cells]
            mean = values.mean()
            noise = _VARIANCE_INFLATION * mean * (1 - mean) / (np.median(sizes[cells]) + 1)
            spread = max(values.var(ddof=1) - noise, noise / 2, _LEAST_SPREAD**2)
            pseudo[:, cells] = np.array([[mean], [1 - mean]]) * mean * (1 - mean) / spread
    return pseudo

"""The population that simulated refits are drawn from: the fit, with its noise shrunk away.

An estimate is more extreme than the truth, so data simulated from the fit itself would be too
easy to classify. Each shrinkage here fades as the sample grows.
"""

import numpy as np

from cdarel.cdm.estimator import Estimator
from cdarel.cdm.model import Model
from cdarel.cdm.result import Fit
from cdarel.support.typing import Floats

# Not knowing the profiles about doubles the sampling variance of a guess or slip.
_VARIANCE_INFLATION = 2.0
# Items are never taken to be more alike than this standard deviation.
_LEAST_SPREAD = 0.03
_MOST_SMOOTHING = 0.85
# Fewer than the weak prior's, which would fill profiles that nobody has.
_PSEUDO_EXAMINEES = 2.0


def population_of(fit: Fit) -> Model:
    settings = fit.layout.settings
    steadied = _refit(fit, settings.structure)
    alike = _pull_towards_mean(steadied)
    shrunk = _refit(fit, settings.structure, alike)
    if settings.structure != "free" or settings.hierarchy or len(fit.attributes) < 3:
        return shrunk
    # James and Stein's weight for the smooth structure: its saving in parameters over its misfit.
    smooth = _refit(fit, "higher_order", alike)
    saving = shrunk.n_parameters - smooth.n_parameters
    weight = _MOST_SMOOTHING * saving / max(2 * (shrunk.loglik - smooth.loglik), saving, 1)
    return Model(
        fit.layout,
        (1 - weight) * shrunk.cells + weight * smooth.cells,
        (1 - weight) * shrunk.profile_shares + weight * smooth.profile_shares,
    )


def _refit(fit: Fit, structure: str, pseudo_answers: Floats | None = None) -> Fit:
    settings = fit.layout.settings._replace(prior="weak", structure=structure)
    layout = fit.layout.with_settings(settings)
    estimator = Estimator(layout, fit.n_examinees, pseudo_answers, _PSEUDO_EXAMINEES)
    estimates = estimator.run(fit.patterns, threads=1)
    return Fit(estimator, estimates, fit.responses, fit.sample, (fit.patterns, fit.row_of))


def _pull_towards_mean(fit: Fit) -> Floats:
    """Empirical Bayes pseudo-answers for guess and slip: many if the items are alike."""
    layout, counts = fit.layout, fit.estimate.counts
    answers = (counts.right + counts.wrong)[:, : layout.classes]
    sizes = np.bincount(layout.cell_by_class.ravel(), answers.ravel(), len(fit.cells))
    pseudo = np.zeros((2, len(fit.cells)))
    for cells in (layout.cell_starts[:-1], layout.cell_starts[1:] - 1):
        cells = cells[layout.answered]
        if len(cells) >= 3:
            values = fit.cells[cells]
            mean = values.mean()
            noise = _VARIANCE_INFLATION * mean * (1 - mean) / (np.median(sizes[cells]) + 1)
            spread = max(values.var(ddof=1) - noise, noise / 2, _LEAST_SPREAD**2)
            pseudo[:, cells] = np.array([[mean], [1 - mean]]) * mean * (1 - mean) / spread
    return pseudo

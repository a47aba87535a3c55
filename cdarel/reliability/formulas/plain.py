"""The indices of a fit that need no refit."""

import numpy as np

from cdarel.cdm.classifier import Rule
from cdarel.cdm.result import Fit
from cdarel.reliability.formulas.draws import attribute_draws, needs_draws, profile_draws
from cdarel.reliability.formulas.indices import Values, all_indices, pooled_correlation
from cdarel.reliability.formulas.moments import Tally, tally_data
from cdarel.reliability.formulas.posteriors import Posteriors
from cdarel.support.typing import Floats, Integers


def plain_indices(fit: Fit, rule: Rule, draws: int | None, seed: int) -> tuple[Values, Tally]:
    found = tally_data(fit.calibration.classifier, fit.data, rule)
    space, weights = fit.calibration.layout.space, fit.data.patterns.weights
    profiles, posteriors = space.count, found.posteriors
    values = all_indices(found.moments, profiles)
    if draws is None or not needs_draws(draws, fit.n_examinees):
        return values, found
    examinees = np.bincount(fit.data.row_of, fit.data.sample.counts)
    if not space.has_levels:
        arc, arm = attribute_draws(found.mastery, weights, examinees, draws, seed)
        values.attribute.update(arc=arc, arm=arm)
    if not isinstance(posteriors, Posteriors):
        return values, found

    def by_profile(rows: Integers) -> Floats:
        classes = posteriors.classes
        return posteriors[rows].take(classes.class_of, axis=1) * classes.within

    same, prm = profile_draws(
        by_profile, profiles, found.consistency, weights, examinees, draws, seed
    )
    values.pattern.update(prc=pooled_correlation(np.array(same), profiles), prm=np.array(prm))
    return values, found

"""The indices of a fit that need no refit."""

import numpy as np

from cdarel.cdm.classifier import Rule
from cdarel.cdm.result import Fit
from cdarel.reliability.formulas.draws import attribute_draws, needs_draws, profile_draws
from cdarel.reliability.formulas.indices import Values, all_indices, pooled_correlation
from cdarel.reliability.formulas.moments import Tally, tally_patterns
from cdarel.support.typing import Floats, Integers


def plain_indices(fit: Fit, rule: Rule, draws: int | None, seed: int) -> tuple[Values, Tally]:
    """Attributes come in the layout's order."""
    found = tally_patterns(fit.classifier, fit.patterns, rule)
    classes, weights = fit.classifier.classes, fit.patterns.weights
    profiles = len(classes.profiles)
    values = all_indices(found.moments, profiles)
    if draws is None or not needs_draws(draws, fit.n_examinees):
        return values, found

    def by_profile(rows: Integers) -> Floats:
        return found.posteriors[rows].take(classes.class_of, axis=1) * classes.within

    examinees = np.bincount(fit.row_of, fit.sample.counts)
    arc, arm = attribute_draws(found.mastery, weights, examinees, draws, seed)
    same, prm = profile_draws(
        by_profile, profiles, found.consistency, weights, examinees, draws, seed
    )
    values.attribute.update(arc=arc, arm=arm)
    values.pattern.update(prc=pooled_correlation(np.array(same), profiles), prm=np.array(prm))
    return values, found

"""How often the diagnoses of simulated examinees are right, and how often they agree.

Results are by attribute, then for the pattern.
"""

import numpy as np

from cdarel.cdm.cohort import Cohort
from cdarel.cdm.profiles import ProfileSpace
from cdarel.reliability.formulas.moment_kernels import pairwise_agreement, share_set
from cdarel.support.typing import Floats, Integers


def real_accuracy(space: ProfileSpace, cohort: Cohort, decisions: Integers) -> Floats:
    return 1 - share_set(decisions ^ cohort.profiles, _weights(cohort), space.attribute_masks)


def real_agreement(space: ProfileSpace, cohort: Cohort, decisions: list[Integers]) -> Floats:
    """Over all pairs of administrations."""
    weights, attributes = _weights(cohort), space.attribute_masks
    if len(decisions) == 2:
        return 1 - share_set(decisions[0] ^ decisions[1], weights, attributes)
    by_examinee = np.stack(decisions, axis=1)
    by_examinee.sort(axis=1)
    return pairwise_agreement(by_examinee, weights, attributes)


def agreement(space: ProfileSpace, first: Integers, second: Integers | int) -> Floats:
    """Within each row of two arrays of masks."""
    differences = first ^ second
    ones = np.ones(differences.shape[1])
    return 1 - np.array([share_set(row, ones, space.attribute_masks) for row in differences])


def _weights(cohort: Cohort) -> Floats:
    return np.ones(cohort.roster.size) if cohort.roster.weights is None else cohort.roster.weights

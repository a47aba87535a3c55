"""Which profiles are recognised, and which they are taken for."""

import numpy as np
import pandas as pd

from cdarel.reliability.formulas.moments import Tally, joint_by_decision, mass_on_decision
from cdarel.support.errors import CdarelError

MOST_CONFUSION_PROFILES = 2**12
# Below this share a profile has no members to be right or wrong about.
_EMPTY = 1e-7


def accuracy_by_profile(found: Tally) -> pd.DataFrame:
    classes = found.posteriors.classes
    by_class, (diagnosed, right) = 0.0, np.zeros((2, len(classes.space.profiles)))
    for masks, joint in joint_by_decision(found.posteriors, found.decisions):
        by_class, places = by_class + joint.sum(axis=0), classes.space.profiles.searchsorted(masks)
        diagnosed[places], right[places] = (
            joint.sum(axis=1),
            mass_on_decision(classes, masks, joint),
        )
    true, everyone = np.take(by_class, classes.class_of) * classes.within, diagnosed.sum()
    columns = {
        "share": true / everyone,
        "diagnosed": diagnosed / everyone,
        "accuracy": right / np.where(true > _EMPTY * everyone, true, np.nan),
    }
    table = pd.DataFrame(columns).iloc[classes.space.display_order]
    return table.set_axis(pd.Index(classes.space.profile_labels, name="profile"))


def confusion_matrix(found: Tally) -> pd.DataFrame:
    classes = found.posteriors.classes
    count = len(classes.space.profiles)
    if count > MOST_CONFUSION_PROFILES:
        raise CdarelError(
            f"A confusion matrix is limited to {MOST_CONFUSION_PROFILES:,} profiles, and this "
            f"model has {count:,}. Use .by_profile."
        )
    matrix = np.zeros((count, count))
    for masks, joint in joint_by_decision(found.posteriors, found.decisions):
        matrix[:, classes.space.profiles.searchsorted(masks)] = (
            joint[:, classes.class_of] * classes.within
        ).T
    true = matrix.sum(axis=1, keepdims=True)
    matrix /= np.where(true > _EMPTY * true.sum(), true, np.nan)
    order, labels = classes.space.display_order, classes.space.profile_labels
    index, columns = pd.Index(labels, name="true"), pd.Index(labels, name="diagnosed")
    return pd.DataFrame(matrix[np.ix_(order, order)], index, columns)

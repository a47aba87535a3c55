"""Which profiles are recognised, and which they are taken for.

Given the judge's trials, the figures are theirs. Otherwise they take the fitted model as true.
"""

import numpy as np
import pandas as pd

from cdarel.cdm.flexible.trials import Trials
from cdarel.cdm.profiles import ProfileSpace
from cdarel.reliability.formulas.moments import (
    Marginals,
    Tally,
    joint_by_decision,
    mass_on_decision,
)
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Floats, Integers

MOST_CONFUSION_PROFILES = 2**12
# Below this share a profile has no members to be right or wrong about.
_EMPTY = 1e-7
# With fewer of the judge's examinees in a profile, a rate's standard error could pass 0.05.
_LEAST_TRIED = 100
_COMMONEST = 256


def accuracy_by_profile(found: Tally, trials: Trials | None = None) -> pd.DataFrame:
    if isinstance(found.posteriors, Marginals):
        return _commonest(found.posteriors, found.decisions, trials)
    classes = found.posteriors.classes
    by_class, (diagnosed, right) = 0.0, np.zeros((2, len(classes.space.profiles)))
    for masks, joint in joint_by_decision(found.posteriors, found.decisions):
        by_class, places = by_class + joint.sum(axis=0), classes.space.profiles.searchsorted(masks)
        diagnosed[places], right[places] = (
            joint.sum(axis=1),
            mass_on_decision(classes, masks, joint),
        )
    true = np.take(by_class, classes.class_of) * classes.within
    if trials:
        truth, first, second = _places(classes.space, trials)
        true = np.bincount(truth, minlength=len(true)).astype(float)
        right[:] = np.bincount(truth, ((truth == first) * 1 + (truth == second)) / 2, len(true))
    columns = {
        "share": true / true.sum(),
        "diagnosed": diagnosed / diagnosed.sum(),
        "accuracy": right / _filled(true, trials),
    }
    table = pd.DataFrame(columns).iloc[classes.space.display_order]
    return table.set_axis(pd.Index(classes.space.profile_labels, name="profile"))


def _commonest(marginals: Marginals, decisions: Integers, trials: Trials | None) -> pd.DataFrame:
    """Among simulated examinees: the judge's, or else the model's own."""
    trials, space = trials or marginals.rehearsal.trials, marginals.space
    right = ((trials.truth == trials.first) * 1 + (trials.truth == trials.second)) / 2
    by_truth = pd.Series(right.ravel()).groupby(trials.truth.ravel()).agg(["size", "sum"])
    by_truth = by_truth.nlargest(_COMMONEST, "size")
    masks, (true, hits) = by_truth.index.to_numpy(), by_truth.to_numpy().T
    weights = marginals.patterns.weights
    diagnosed = pd.Series(weights / weights.sum()).groupby(decisions).sum()
    columns = {
        "share": true / right.size,
        "diagnosed": diagnosed.reindex(masks, fill_value=0).to_numpy(),
        "accuracy": hits / _filled(true, trials),
    }
    return pd.DataFrame(columns, pd.Index(space.labels(masks), name="profile"))


def confusion_matrix(found: Tally, trials: Trials | None = None) -> pd.DataFrame:
    if isinstance(found.posteriors, Marginals):
        raise found.posteriors.space.refusal("A confusion matrix")
    classes = found.posteriors.classes
    count = len(classes.space.profiles)
    if count > MOST_CONFUSION_PROFILES:
        raise CdarelError(
            f"A confusion matrix is limited to {MOST_CONFUSION_PROFILES:,} profiles, and this "
            f"model has {count:,}. Use .by_profile."
        )
    matrix = np.zeros((count, count))
    if trials:
        truth, *sittings = _places(classes.space, trials)
        np.add.at(matrix, (truth, np.array(sittings)), 0.5)
    else:
        for masks, joint in joint_by_decision(found.posteriors, found.decisions):
            matrix[:, classes.space.profiles.searchsorted(masks)] = (
                joint[:, classes.class_of] * classes.within
            ).T
    matrix /= _filled(matrix.sum(axis=1, keepdims=True), trials)
    order, labels = classes.space.display_order, classes.space.profile_labels
    index, columns = pd.Index(labels, name="true"), pd.Index(labels, name="diagnosed")
    return pd.DataFrame(matrix[np.ix_(order, order)], index, columns)


def _places(space: ProfileSpace, trials: Trials) -> Integers:
    """Of the true profiles and of the two diagnoses, over all worlds."""
    return space.profiles.searchsorted([trials.truth, trials.first, trials.second]).reshape(3, -1)


def _filled(true: Floats, trials: Trials | None) -> Floats:
    """NaN for a profile that is too rare to speak of."""
    return np.where(true >= (_LEAST_TRIED if trials else _EMPTY * true.sum()), true, np.nan)

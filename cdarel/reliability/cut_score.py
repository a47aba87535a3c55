"""Pass/fail decisions on one ability, judged as a diagnosis of one attribute is."""

import math

import numpy as np
import pandas as pd

from cdarel.cdm.classifier import Classes, Classifier
from cdarel.cdm.profiles import ProfileSpace
from cdarel.engine.likelihood import make_table
from cdarel.irt.precision import Reliability
from cdarel.irt.result import IrtFit
from cdarel.reliability.formulas.indices import all_indices
from cdarel.reliability.formulas.moments import tally
from cdarel.reliability.formulas.posteriors import posteriors_of
from cdarel.support.errors import check_between, check_type

_LEAST_NODES = 256
_REACH = 6  # standard deviations
_SHOWN = ["accuracy", "retest", "accuracy_kappa", "retest_kappa", "accuracy_tpr", "accuracy_tnr"]


def pass_fail(fit: IrtFit, cut: float) -> pd.Series:
    """Judge the decision to pass those whose EAP ability is at least `cut`.

    Args:
        fit: the result of `cdarel.irt.fit`.
        cut: an ability, within six standard deviations of the mean.

    Returns:
        `pass_rate`; `accuracy` and `retest` agreement on new examinees, each with its κ; and the
        sensitivity `accuracy_tpr` and specificity `accuracy_tnr`. All but the first are NaN where
        the fit's marginal reliability is withheld.

    Example:
        >>> import cdarel
        >>> fit = cdarel.irt.fit(cdarel.datasets.ecpe().responses)
        >>> cdarel.pass_fail(fit, 0)[["accuracy", "retest"]].round(2).tolist()
        [0.86, 0.8]
    """
    check_type("The fit", fit, IrtFit, "the result of cdarel.irt.fit")
    reach, count = _REACH * fit.ability_sd, max(_LEAST_NODES, 2 * len(fit._nodes))
    cut, step = check_between("The cut, an ability,", cut, -reach, reach), 2 * reach / count
    # The cut falls between two nodes, so that each node lies wholly on one side.
    nodes = cut + step * (np.arange(count) + math.floor((-reach - cut) / step) + 0.5)
    density = np.exp(-((nodes / fit.ability_sd) ** 2) / 2)
    table = make_table(np.nan_to_num(fit.success_at(nodes), nan=0.5), density / density.sum())
    classes = Classes.distinct(ProfileSpace.of_masks(["pass"], (nodes > cut).astype(np.int64)))
    posteriors = posteriors_of(Classifier(classes, table), fit._patterns)
    abilities = np.concatenate(
        [posteriors[rows][:, :count] @ nodes for rows in posteriors.chunks()]
    )
    passed = (abilities >= cut).astype(np.int64)
    values = all_indices(tally(posteriors, passed, 0 * passed).moments, 2).attribute
    growth = _error_growth(fit._reliability)
    shown = {name: max(1 - (1 - float(values[name][0])) * growth, 0) for name in _SHOWN}
    return pd.Series(
        {"pass_rate": np.average(passed, weights=posteriors.weights), **shown}, name=cut
    )


def _error_growth(reliability: Reliability) -> float:
    """How much commoner errors are once the reliability loses its optimism; NaN if withheld.

    Two normal scores with correlation r straddle their mean with chance arccos(r) / π.
    """
    return math.acos(math.sqrt(reliability.estimate)) / math.acos(math.sqrt(reliability.plain))

"""The likelihood ratio's distribution under the smaller model, by simulation."""

from dataclasses import replace

import numpy as np

from cdarel import irt
from cdarel.cdm.cohort import Cohort, Roster
from cdarel.cdm.data import Data
from cdarel.cdm.result import Fit
from cdarel.comparison.matching import data_of
from cdarel.comparison.nesting import Entry
from cdarel.engine.draw import draw_classes
from cdarel.support.parallel import generator, in_threads, with_progress
from cdarel.support.typing import Floats, Integers

MOST_ANSWERS = 200_000_000


def null_statistics(
    smaller: Entry, larger: Entry, replicates: int, seed: int, jobs: int, progress: bool
) -> Floats:
    """Refit both to answers drawn from the smaller model, with the data's own gaps."""
    fit, roster = smaller.fit, Roster.of(data_of(smaller.fit))

    def draw(rng: np.random.Generator) -> Data:
        if isinstance(fit, Fit):
            return fit.calibration.cohort(roster, rng).administer(rng)
        success, shares = fit._estimate.table
        nodes = draw_classes(shares, roster.size, rng)
        return Cohort(roster, success[roster.like.items.order], nodes, nodes).administer(rng)

    def replicate(number: int) -> float:
        drawn = draw(generator(seed, number))
        columns = smaller.order[larger.order.argsort()]
        return 2 * (_refit(larger, drawn, columns) - _refit(smaller, drawn, np.sort(columns)))

    outcomes = in_threads(replicate, range(replicates), jobs)
    label = f"{smaller.name} in {larger.name}"
    return np.array(list(with_progress(outcomes, label, replicates, progress)))


def _refit(entry: Entry, drawn: Data, columns: Integers) -> float:
    fit, values = entry.fit, drawn.responses.values.T[columns].T
    responses = replace(drawn.responses, values=values, items=fit.responses.items)
    if isinstance(fit, Fit):
        groups = drawn.groups if fit.data.groups else None
        data = replace(Data.of(responses, fit.data.ladders, fit.data.items), groups=groups)
        return fit.recipe.calibrate(data, fit.calibration, threads=1).estimation.loglik
    return irt.fit_validated(responses, fit.name, prior=fit.prior, D=fit.D, threads=1).loglik

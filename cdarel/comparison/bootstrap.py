"""The likelihood ratio's distribution under the smaller model, by simulation."""

import numpy as np
import pandas as pd

from cdarel import irt
from cdarel.cdm.fitting import fit_validated
from cdarel.cdm.result import Fit
from cdarel.comparison.nesting import Entry
from cdarel.engine.draw import draw_answers, draw_classes
from cdarel.inputs import Responses
from cdarel.support.parallel import generator, in_threads, with_progress
from cdarel.support.typing import Floats, Integers

MOST_ANSWERS = 200_000_000


def null_statistics(
    smaller: Entry, larger: Entry, replicates: int, seed: int, jobs: int, progress: bool
) -> Floats:
    """Refit both to answers drawn from the smaller model, with the data's own gaps."""
    fit = smaller.fit
    success, shares = fit.estimate.table
    rows = fit.layout.item_positions[smaller.order] if isinstance(fit, Fit) else smaller.order
    success, patterns = success[rows], fit.sample.pack(smaller.order)[0]
    like = None
    if patterns.radix == 3:
        like = patterns.answers().repeat(np.rint(patterns.weights).astype(int), axis=0)

    def replicate(number: int) -> float:
        rng = generator(seed, number)
        answers = draw_answers(success, draw_classes(shares, fit.n_examinees, rng), rng, like)
        return 2 * (_refit(larger, answers) - _refit(smaller, answers))

    outcomes = in_threads(replicate, range(replicates), jobs)
    label = f"{smaller.name} in {larger.name}"
    return np.array(list(with_progress(outcomes, label, replicates, progress)))


def _refit(entry: Entry, answers: Integers) -> float:
    fit, values = entry.fit, answers.T[entry.order.argsort()].T.view(np.int8)
    responses = Responses(values, pd.RangeIndex(len(values)), fit.responses.items)
    if isinstance(fit, Fit):
        return fit_validated(responses, fit.layout.qmatrix, fit.layout.settings, threads=1).loglik
    return irt.fit_validated(responses, fit.name, prior=fit.prior, D=fit.D, threads=1).loglik

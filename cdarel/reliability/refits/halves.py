"""How often the diagnoses from two halves of the test agree: observed, and as models expect."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classifier import Rule
from cdarel.cdm.data import Data
from cdarel.cdm.flexible.trials import Newcomers
from cdarel.cdm.layout import Layout
from cdarel.reliability.formulas.moment_kernels import share_set
from cdarel.reliability.tables import WHOLE_PROFILE
from cdarel.support.parallel import generator
from cdarel.support.typing import Flags, Floats

_MOST_ANSWERS = 2 * 10**6
_STREAM = 530


class Halves(NamedTuple):
    """By attribute, then for the whole profile."""

    observed: Floats
    expected: Floats  # by the judge
    model: Floats  # by the fitted model

    def table(self, attributes: tuple[str, ...]) -> pd.DataFrame:
        return pd.DataFrame(
            self._asdict(), pd.Index([*attributes, WHOLE_PROFILE], name="attribute")
        )


def halves_of(
    calibration: Calibration, data: Data, newcomers: Newcomers, rule: Rule, seed: int, jobs: int
) -> Halves:
    layout, in_first = calibration.layout, first_half(calibration.layout)
    first, second = (calibration.classifier.on_steps(own) for own in (in_first, ~in_first))
    attributes = layout.space.attribute_masks

    def agreement(of: Data) -> Floats:
        differences = first.decide(of.patterns, rule)[0] ^ second.decide(of.patterns, rule)[0]
        return 1 - share_set(differences, of.patterns.weights, attributes)

    simulated = newcomers.diagnose(first, rule, 0, jobs) ^ newcomers.diagnose(second, rule, 0, jobs)
    expected = 1 - share_set(simulated.ravel(), np.ones(simulated.size), attributes)
    size = min(simulated.size, _MOST_ANSWERS // layout.steps + 1)
    by_model = agreement(calibration.simulate(data, generator(seed, _STREAM), size)[0])
    return Halves(agreement(data), expected, by_model)


def first_half(layout: Layout) -> Flags:
    """By step. Items with the most attributes go first, each to the half with less of them.

    A graded item stays whole, since its later steps tell how its earlier ones went.
    """
    owners = layout.ladders.item_of[layout.items.order]
    rows = np.zeros((len(layout.ladders.items), len(layout.space.attributes)), int)
    np.add.at(rows, owners, layout.space.touches(layout.needs) * layout.items.answered[:, None])
    places = layout.items.positions[layout.ladders.firsts]
    lead, sides, last = np.zeros(rows.shape[1], int), np.zeros(len(rows), bool), None
    for item in np.lexsort((places, layout.needs[places], -rows.sum(axis=1))):
        # Like items alternate, so that each kind is split evenly.
        if last is not None and (rows[item] == rows[last]).all():
            sides[item] = not sides[last]
        else:
            sides[item] = (lead @ rows[item], lead.sum()) <= (0, 0)
        lead, last = lead + rows[item] * (2 * sides[item] - 1), item
    return sides[owners]

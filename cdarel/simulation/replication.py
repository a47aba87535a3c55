"""One replication: draw a world, assess one administration, and simulate the truth."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.assumed import assumed_cells, normal_shares
from cdarel.cdm.classifier import Rule
from cdarel.cdm.data import Data
from cdarel.cdm.fitting import recipe_for
from cdarel.cdm.layout import Layout
from cdarel.cdm.result import Fit
from cdarel.engine.draw import draw_classes
from cdarel.inputs import Responses
from cdarel.reliability.custom import CustomIndices, custom_values
from cdarel.reliability.estimating import Request, estimate_indices
from cdarel.reliability.formulas.indices import Values
from cdarel.simulation.conditions import Condition
from cdarel.simulation.generators import draw_item_values, draw_world, make_cohort
from cdarel.simulation.truth import TRUTHS, simulate_truths
from cdarel.support.parallel import generator

_WORLD, _INDICES, _CUSTOM, _TRUTH = range(4)


@dataclass(frozen=True, eq=False)
class Procedure:
    """What every replication of a study does."""

    seed: int
    administrations: int
    draws: int
    refits: int
    rule: Rule
    indices: tuple[str, ...]
    custom: CustomIndices

    def replicate(self, condition: Condition, number: int) -> dict[str, Any]:
        """A record in plain types. A failure is recorded, never raised or drawn again."""
        record: dict[str, Any] = {"truths": {}, "estimates": {}, "unconverged": 0, "errors": []}
        try:
            self._fill(record, condition, number)
        except Exception as error:
            record["errors"].append(_describe(error))
        return record

    def _fill(self, record: dict[str, Any], condition: Condition, number: int) -> None:
        stream = partial(generator, self.seed, condition.stream, number)
        levels, qmatrix, rng = condition.levels, condition.qmatrix, stream(_WORLD)
        truth = Layout(qmatrix, condition.truth)
        shares = normal_shares(truth, levels["rho"], levels["mastery_rate"])
        places = draw_classes(shares, levels["N"], rng)
        guess, slip = draw_item_values(
            np.array([levels["guess"], levels["slip"]]), levels["J"], rng
        )
        cells = assumed_cells(truth, guess, slip, rng)
        answers = draw_world(truth, cells, places, rng)
        data = Data.of(Responses(answers, pd.RangeIndex(levels["N"]), qmatrix.items), truth.ladders)
        recipe = recipe_for(qmatrix, condition.fitted)
        fit = Fit(recipe, data, recipe.calibrate(data, threads=1))
        values, unconverged = self._built_in(fit, int(stream(_INDICES).integers(2**63)))
        for name, function in self.custom.items():
            try:
                values.update(custom_values({name: function}, fit, partial(stream, _CUSTOM)))
            except Exception as error:
                record["errors"].append(f"{name}: {_describe(error)}")
        cohort = make_cohort(truth, cells, places, fit)
        truths = simulate_truths(cohort, fit, self.rule, self.administrations, stream(_TRUTH))
        record["unconverged"] = unconverged + truths.unconverged + (not fit.converged)
        by_level = truths.values[:, :-1].mean(axis=1), truths.values[:, -1]
        for level, found, true in zip(Values._fields, values, by_level, strict=True):
            record["truths"][level] = dict(zip(TRUTHS, true.tolist(), strict=True))
            means = {n: float(found[n].mean()) for n in (*self.indices, *self.custom) if n in found}
            record["estimates"][level] = {
                n: v if np.isfinite(v) else None for n, v in means.items()
            }

    def _built_in(self, fit: Fit, seed: int) -> tuple[Values, int]:
        request = Request(
            self.rule, self.refits, seed, self.draws, wanted=self.indices, intervals=False
        )
        found = estimate_indices(fit, request)
        return found.values, found.unconverged


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"

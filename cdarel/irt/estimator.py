"""Marginal estimation: bounds, priors, starting values and the choice of nodes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cdarel.engine.em import Estimate, Stopping, begin
from cdarel.engine.likelihood import expected_counts, make_table
from cdarel.engine.patterns import Patterns
from cdarel.irt.curve_kernels import GUESS, INTERCEPT, SLOPE, Prior
from cdarel.irt.curves import MOST_GUESS, TITLES, Curves
from cdarel.irt.model_kernels import MarginalModel, iterate
from cdarel.irt.quadrature import LEAST_NODES, nodes_needed, normal_nodes
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Floats

MOST_SLOPE = 10.0
_LEAST_COMMON_SLOPE = 1e-4
_MOST_INTERCEPT = 100.0
# With fewer items a model has more parameters than the answers have degrees of freedom.
_LEAST_ITEMS = {"rasch": 2, "1pl": 2, "2pl": 3, "3pl": 4}
# N(0, 4²) on the intercept, N(1, 1.5²) on the slope, and Beta(3, 9), whose mode is 0.2.
_WEAK = Prior(1 / 4**2, 1 / 1.5**2, 2.0, 8.0)
_START_GUESS = 0.15
# A rough fit is enough to tell the test's information and the signs of the slopes.
_ROUGH = Stopping(tol=0.1, max_iter=30, accelerate=True)


class IrtSettings(NamedTuple):
    model: str
    prior: str | None
    scaling: float
    stopping: Stopping


class IrtEstimator:
    """Items whose answers are all alike say nothing of ability, and keep a flat curve."""

    def __init__(self, settings: IrtSettings, patterns: Patterns) -> None:
        self.settings, self.patterns = settings, patterns
        one_class = make_table(np.full((patterns.items, 1), 0.5), np.ones(1))
        counts = expected_counts(patterns, one_class)[0]
        self.right, self.wrong = counts.right[:, 0], counts.wrong[:, 0]
        self.answered = self.right + self.wrong > 0
        self.varied = (self.right > 0) & (self.wrong > 0)
        self.common_slope = settings.model in ("rasch", "1pl")
        self._free = np.flatnonzero(self.varied)
        if len(self._free) < (least := _LEAST_ITEMS[settings.model]):
            raise CdarelError(
                f"The {TITLES[settings.model]} model needs at least {least} items that have both "
                f"right and wrong answers, and found {len(self._free)}. "
                f"Add items or examinees{', or fit the Rasch model' * (least > 2)}."
            )
        self._most_answered = patterns.items
        if patterns.radix == 3:
            self._most_answered = int((patterns.answers() >= 0).sum(axis=1).max())
            if self._most_answered < 2:
                raise CdarelError(
                    "No examinee answered more than one item, so nothing shows how abilities "
                    "spread. Check that answers by the same examinee share a row."
                )

    def run(self, threads: int | None) -> tuple[MarginalModel, Estimate]:
        guessing = self.settings.model == "3pl"
        found = self._run(self._model(LEAST_NODES, False), self._start(), _ROUGH, threads)
        curves, count = found.parameters.reshape(-1, 3), 0
        # The mirror image fits as well; ability should rise with the score.
        if curves[:, SLOPE].sum() < 0:
            curves[:, SLOPE] *= -1
        if guessing:
            rates = self.right[self._free] / (self.right + self.wrong)[self._free]
            curves[self._free, GUESS] = _START_GUESS * rates
        stopping, iterations = self.settings.stopping, 0
        while (needed := nodes_needed(Curves(*curves.T), self._most_answered)) > count:
            count, model = needed, self._model(needed, guessing)
            found = self._run(model, curves, stopping, threads)
            curves, iterations = found.parameters.reshape(-1, 3), iterations + found.iterations
            if not found.converged:
                break
        return model, replace(found, iterations=iterations)

    def free_parameters(self) -> int:
        """Flat curves count too, as they do in the diagnostic models."""
        by_item = {"2pl": 2, "3pl": 3}.get(self.settings.model, 1)
        return by_item * int(self.answered.sum()) + self.common_slope

    def _run(
        self, model: MarginalModel, start: Floats, stopping: Stopping, threads: int | None
    ) -> Estimate:
        bounds, count = (model.lower, model.upper), len(model.nodes)
        point = start.ravel().clip(*bounds)
        ascent = begin(iterate, model, self.patterns, count, point, bounds, stopping, threads)
        return ascent.finish()

    def _start(self) -> Floats:
        curves = np.zeros((self.patterns.items, 3))
        curves[:, INTERCEPT] = _MOST_INTERCEPT * np.sign(self.right - self.wrong)
        # Averaging over a standard normal ability shrinks a logit by about this factor.
        curves[self._free, INTERCEPT] = 1.2 * np.log(
            self.right[self._free] / self.wrong[self._free]
        )
        curves[self._free, SLOPE] = 1
        return curves

    def _model(self, count: int, guessing: bool) -> MarginalModel:
        prior = _WEAK if self.settings.prior else Prior()
        if not guessing:
            prior = prior._replace(lucky_guesses=0.0, failed_guesses=0.0)
        if self.common_slope:
            prior = prior._replace(slope_precision=prior.slope_precision / len(self._free))
        least_slope = _LEAST_COMMON_SLOPE if self.common_slope else -MOST_SLOPE
        lower, upper = self._start(), self._start()
        lower[self._free] = -_MOST_INTERCEPT, least_slope, 1e-9 * prior.lucky_guesses
        upper[self._free] = _MOST_INTERCEPT, MOST_SLOPE, MOST_GUESS * guessing
        return MarginalModel(
            *normal_nodes(count), np.empty((self.patterns.items, count)), self._free,
            self.common_slope, prior, lower.ravel(), upper.ravel(),
        )  # fmt: skip

"""Calibration by marginal maximum likelihood, or by the posterior mode under the weak prior."""

from cdarel.cdm.calibration import Calibration, Estimation
from cdarel.cdm.classifier import Classes, Classifier
from cdarel.cdm.data import Data
from cdarel.cdm.estimator import WEAK_PRIOR, Estimator, Maximum, WeakPrior
from cdarel.cdm.layout import Layout
from cdarel.cdm.recipe import Recipe
from cdarel.cdm.settings import Settings
from cdarel.engine.em import Estimate
from cdarel.inputs import QMatrix
from cdarel.support.typing import Floats

# Starts whose log-likelihoods differ by more than this found different maxima.
_STARTS_DISAGREE = 0.01


class MaximumLikelihood(Recipe):
    """`prior` varies the weak prior, if the settings ask for one."""

    def __init__(self, qmatrix: QMatrix, settings: Settings, prior: WeakPrior = WEAK_PRIOR) -> None:
        super().__init__(qmatrix, settings)
        self.prior = prior
        self._last: Estimator | None = None

    def calibrate(
        self, data: Data, start: Calibration | None = None, threads: int | None = None
    ) -> Calibration:
        estimator = self._estimator(data)
        estimates = estimator.run(data.patterns, threads)
        layout, best = estimator.layout, estimates[0]
        within = estimator.within_classes(best.parameters)
        classes = Classes(layout.space, layout.class_of, within, layout.classes)
        estimation = Estimation(
            best.loglik,
            estimator.free_parameters,
            best.converged,
            best.iterations,
            tuple(estimate.loglik for estimate in estimates),
            _doubts(estimates),
            Maximum(estimator, best),
        )
        return Calibration(layout, self.settings, Classifier(classes, best.table), estimation)

    def layout(self, data: Data) -> Layout:
        last = self._last
        if last and last.layout.items is data.items:
            return last.layout
        return Layout(self.qmatrix, self.settings, data.items)

    def anchors(self, layout: Layout) -> Floats | None:
        """By cell: the chance at which it is fixed, or NaN. An item is fixed whole."""
        return None

    def _estimator(self, data: Data) -> Estimator:
        """Refits of like data share one, which takes as long to build as a small fit."""
        last, layout = self._last, self.layout(data)
        examinees = data.size if self.settings.prior else 0
        if not (last and last.layout is layout and last.examinees == examinees):
            last = Estimator(layout, self.settings, examinees, self.prior, self.anchors(layout))
            self._last = last
        return last


def _doubts(estimates: list[Estimate]) -> tuple[str, ...]:
    best, logliks, notices = estimates[0], [estimate.loglik for estimate in estimates], []
    if not best.converged:
        notices.append(
            f"The fit did not converge in {best.iterations:,} iterations, so every figure is "
            "provisional. Raise max_iter, or steady the fit with the weak prior."
        )
    spread = max(logliks) - min(logliks)
    if spread > _STARTS_DISAGREE:
        same = sum(abs(other - best.loglik) <= _STARTS_DISAGREE for other in logliks)
        notices.append(
            f"The starts disagree: {same} of {len(logliks)} reached the best "
            f"log-likelihood, which was kept, and the worst was {spread:.2f} lower. "
            "Use more starts or a simpler model."
        )
    return tuple(notices)

"""Calibration by marginal maximum likelihood, or by the posterior mode under the weak prior."""

from collections.abc import Iterator

from cdarel.cdm.anchors import Anchors
from cdarel.cdm.calibration import Calibration, Estimation
from cdarel.cdm.classifier import Classes, Classifier, Rule
from cdarel.cdm.data import Data
from cdarel.cdm.estimator import WEAK_PRIOR, Estimator, Maximum, WeakPrior
from cdarel.cdm.layout import Layout
from cdarel.cdm.recipe import Recipe
from cdarel.cdm.settings import Settings
from cdarel.cdm.starts import Search
from cdarel.engine.em import Estimate
from cdarel.inputs import QMatrix

# Close maxima are worth a notice if they change so many diagnoses.
_LEAST_CHANGED, _LEAST_SHARE_CHANGED = 2, 0.01


class MaximumLikelihood(Recipe):
    """`prior` varies the weak prior, if the settings ask for one."""

    def __init__(
        self,
        qmatrix: QMatrix,
        settings: Settings,
        prior: WeakPrior = WEAK_PRIOR,
        anchors: Anchors | None = None,
    ) -> None:
        if anchors:
            settings = anchors.with_old_rules(qmatrix, settings)
        super().__init__(qmatrix, settings, anchors)
        self.prior = prior
        self._last: Estimator | None = None

    def calibrate(
        self, data: Data, start: Calibration | None = None, threads: int | None = None
    ) -> Calibration:
        estimator = self._estimator(data)
        search, starts = Search(estimator, data.patterns, threads), self.settings.starts
        if starts is not None:
            search.try_random_starts(starts)
        elif self.settings.accelerate and search.best.converged and search.is_at_risk(data.size):
            if start is None:
                search.try_until_settled()
            elif start.layout is estimator.layout:
                # A refit would else cost a whole search. From the parent's maximum alone the
                # refits vary too little; the better of the two runs varies as a search does.
                search.try_near(start.table)
        # Nobody reads a refit's notices.
        rivals = search.finish_rivals() if start is None else []
        best = search.best
        classifier = _classifier(estimator, best)
        notices = [*_shortfalls(search), *_disagreement(estimator, best, rivals, data)]
        estimation = Estimation(
            best.loglik,
            estimator.free_parameters,
            best.converged,
            best.iterations,
            search.logliks,
            tuple(notices),
            Maximum(estimator, best),
        )
        anchors = self.anchors.items if self.anchors else ()
        return Calibration(estimator.layout, self.settings, classifier, estimation, anchors=anchors)

    def layout(self, data: Data) -> Layout:
        last = self._last
        if last and last.layout.items is data.items:
            return last.layout
        return Layout(self.qmatrix, self.settings, data.items)

    def _estimator(self, data: Data) -> Estimator:
        """Refits of like data share one, which takes as long to build as a small fit."""
        last, layout = self._last, self.layout(data)
        examinees = data.size if self.settings.prior else 0
        if not (last and last.layout is layout and last.examinees == examinees):
            held = self.anchors.without_residual(layout) if self.anchors else None
            last = Estimator(layout, self.settings, examinees, self.prior, held)
            self._last = last
        return last


def _classifier(estimator: Estimator, estimate: Estimate) -> Classifier:
    layout, within = estimator.layout, estimator.within_classes(estimate.parameters)
    return Classifier(
        Classes(layout.space, layout.class_of, within, layout.classes), estimate.table
    )


def _shortfalls(search: Search) -> Iterator[str]:
    if not search.best.converged:
        yield (
            f"The fit did not converge in {search.best.iterations:,} iterations, so every figure "
            "is provisional. Raise max_iter, or steady the fit with the weak prior."
        )
    if search.cut_short:
        runs = len(search.logliks)
        yield (
            f"A higher maximum of the likelihood may exist: to save time, the search ended after "
            f"{runs} start{'s' * (runs > 1)}. To search on, set starts to {max(3 * runs, 10)}."
        )


def _disagreement(
    estimator: Estimator, best: Estimate, rivals: list[Estimate], data: Data
) -> Iterator[str]:
    """Names the rival that changes the most diagnoses, if it changes enough to matter."""
    if not rivals:
        return
    kept, *others = (_classifier(estimator, e).diagnose(data, Rule()) for e in [best, *rivals])
    changed = [int(data.sample.counts @ (other != kept)) for other in others]
    most, rival = max(zip(changed, rivals, strict=True), key=lambda pair: pair[0])
    if most >= max(_LEAST_CHANGED, _LEAST_SHARE_CHANGED * data.size):
        yield (
            "The starts disagree: a second maximum is only "
            f"{abs(best.objective - rival.objective):.2f} lower in log-likelihood than the one "
            f"that was kept, and under it {most:,} of {data.size:,} diagnoses differ "
            f"({most / data.size:.0%}). The data hardly choose between the two; a simpler model, "
            "the weak prior or more examinees may settle it."
        )

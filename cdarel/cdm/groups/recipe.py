"""Calibration in several groups: common items, and each group its own shares."""

from dataclasses import replace

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.data import Data
from cdarel.cdm.groups.estimator import NO_PULL, PULL, Blocks, fit_groups
from cdarel.cdm.recipe import Recipe

_ITEMS_COMMON = (
    "The fit's own shares by group take every item as fair. To compare the groups, use those of "
    "assess, which tests the items first."
)
_POOLED = (
    "With so many attributes the groups are calibrated as one. Each group's own mastery rates come "
    "from assess, which tests the items first."
)


class InGroups(Recipe):
    """The classifier has the pooled shares, so that equal answers earn equal diagnoses."""

    def __init__(self, pooled: Recipe) -> None:
        super().__init__(pooled.qmatrix, pooled.settings, pooled.anchors)
        self.pooled = pooled

    def calibrate(
        self, data: Data, start: Calibration | None = None, threads: int | None = None
    ) -> Calibration:
        pooled = self.pooled.calibrate(data, start, threads)
        if not data.groups:
            return pooled
        estimation, classifier = pooled.estimation, pooled.classifier
        if not pooled.layout.space.is_listed:
            remarks = (*estimation.remarks, _POOLED)
            return replace(pooled, estimation=estimation._replace(remarks=remarks))
        plain = estimation.maximum and not pooled.settings.prior
        found = fit_groups(pooled, Blocks.of(data), pull=NO_PULL if plain else PULL)
        parameters = found.parameters
        if estimation.maximum:
            sizes = found.blocks.sizes
            classifier = found.classifier(0, sizes @ found.shares / sizes.sum())
        else:
            parameters += estimation.parameters - found.estimator.free_parameters
        notices = estimation.notices
        if estimation.converged and not found.estimate.converged:
            notices += (
                f"The groups' shares did not converge in {found.estimate.iterations:,} "
                "iterations. Raise max_iter, or steady the fit with the weak prior.",
            )
        estimation = estimation._replace(
            loglik=found.loglik,
            parameters=parameters,
            converged=estimation.converged and found.estimate.converged,
            iterations=estimation.iterations + found.estimate.iterations,
            start_logliks=(found.loglik,),
            notices=notices,
            remarks=(*estimation.remarks, _ITEMS_COMMON),
        )
        shares = dict(zip(data.groups.names, found.shares, strict=True))
        return replace(pooled, classifier=classifier, estimation=estimation, group_shares=shares)

"""A fixed calibration on other examinees: its items stay, and their shares are estimated."""

from dataclasses import replace

import numpy as np

from cdarel.cdm.calibration import Calibration, Estimation
from cdarel.cdm.data import Data
from cdarel.cdm.estimator import Maximum
from cdarel.cdm.groups.estimator import Blocks, fit_groups
from cdarel.cdm.recipe import Recipe
from cdarel.cdm.unlisted.network import Network
from cdarel.cdm.unlisted.refitting import among
from cdarel.engine.likelihood import expected_counts
from cdarel.support.typing import Flags


class FixedItems(Recipe):
    """The data must be in the calibration's order of items.

    The result describes these examinees, and still gives the fixed calibration's diagnoses. The
    chances of the `drifted` items are estimated anew.
    """

    def __init__(self, calibration: Calibration, drifted: Flags | None = None) -> None:
        super().__init__(calibration.layout.qmatrix, calibration.settings)
        self.calibration, self.drifted = calibration, drifted

    def calibrate(
        self, data: Data, start: Calibration | None = None, threads: int | None = None
    ) -> Calibration:
        fixed = self.calibration
        if isinstance(fixed.classifier, Network):
            moved = among(fixed.classifier, data.patterns, self.drifted)
            loglik, network = moved.loglik(data.patterns), moved.diagnosing_by(fixed.classifier)
            free = np.diff(fixed.layout.cell_starts)[[] if self.drifted is None else self.drifted]
            estimation = Estimation(
                loglik, 2 * moved.space.width + int(free.sum()), True, 0, (loglik,)
            )
            return replace(fixed, classifier=network, estimation=estimation)
        everyone, every_item = (
            Blocks.of(replace(data, groups=None)),
            np.ones(fixed.layout.steps, bool),
        )
        found = fit_groups(fixed, everyone, self.drifted, held=every_item)
        own = found.own_classifier(0)
        counts, loglik = expected_counts(data.patterns, own.table)
        estimate = replace(found.estimate, table=own.table, counts=counts, loglik=loglik)
        estimation = Estimation(
            loglik, found.parameters, estimate.converged, estimate.iterations, (loglik,),
            maximum=Maximum(found.estimator, estimate) if own.nodes == 1 else None,
        )  # fmt: skip
        classifier = own.diagnosing_by(fixed.classifier)
        return replace(fixed, classifier=classifier, estimation=estimation, group_shares={})

"""From what the user passes to a check, to the evidence that it is checked on."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from cdarel.cdm.checks.evidence import Evidence
from cdarel.cdm.checks.limits import check_effort
from cdarel.cdm.checks.unlisted import NetworkEvidence
from cdarel.cdm.classification import Classification
from cdarel.cdm.fixed import FixedItems
from cdarel.cdm.model import Model
from cdarel.cdm.operational import CohortFit
from cdarel.cdm.result import Fit
from cdarel.estimation.fitting import recipe_for
from cdarel.support.errors import CdarelError, check_flag, check_type
from cdarel.support.parallel import counting_steps
from cdarel.support.typing import Flags

Checked = Fit | Classification

_MOST_CALIBRATION_NOISE = 2


def read_source(source: Checked) -> Checked:
    """A saved model at work on a cohort is checked as it was saved."""
    if isinstance(source, Model):
        raise CdarelError(
            "This needs answers, which a saved model does not hold. Pass "
            "model.classify(responses), or a fit."
        )
    check_type("What is checked", source, Checked, "the result of cdarel.fit or of classify")
    return source.classification if isinstance(source, CohortFit) else source


def fixed_steps(source: Checked) -> Flags:
    """Those that the source's own answers did not calibrate."""
    calibration, ladders = source.calibration, source.calibration.layout.ladders
    fixed = np.isin(ladders.items, calibration.anchors) | isinstance(source, Classification)
    return fixed[ladders.item_of[calibration.layout.items.order]]


@contextmanager
def examining(
    source: Checked, effort: float = 1.0, progress: bool = True, refit: bool = True
) -> Iterator[Evidence]:
    """Validate a public call, and show its progress. A new cohort gets its own shares.

    One that far outnumbers the calibration's sample would show that sample's errors as faults of
    the items. With `refit`, such a cohort gets its own calibration.
    """
    source = read_source(source)
    effort, calibration, data = check_effort(effort), source.calibration, source.data
    kind = Evidence if calibration.layout.space.is_listed else NetworkEvidence
    with counting_steps("Checking", "steps", check_flag("progress", progress)):
        evidence = kind(calibration, data, fixed_steps(source), effort)
        if not isinstance(source, Classification):
            yield evidence
        elif refit and np.median(evidence.calibration_noise) > _MOST_CALIBRATION_NOISE:
            own = recipe_for(calibration.layout.qmatrix, calibration.settings).calibrate(data)
            yield kind(own, data, ~evidence.fixed, effort, " refitted to this cohort")
        else:
            own = FixedItems(calibration).calibrate(data)
            yield kind(own, data, evidence.fixed, effort, " on a new cohort")

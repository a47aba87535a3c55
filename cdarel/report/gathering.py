"""All that a report shows beyond its assessment. Nothing after this fits, checks or plans."""

from dataclasses import dataclass

from cdarel.cdm.checks import Checks, StandardErrors, check, standard_errors
from cdarel.cdm.result import Fit
from cdarel.irt.fitting import fit_validated
from cdarel.irt.result import IrtFit
from cdarel.planning.planning import plan
from cdarel.planning.result import Plan
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.checking import with_dif
from cdarel.reliability.verdicts import sample_shortfall
from cdarel.support.errors import CdarelError


@dataclass(frozen=True, eq=False)
class Evidence:
    result: Assessment
    checks: Checks
    errors: StandardErrors
    one_ability: IrtFit | None
    plan: Plan | None  # there is none without a verdict


def gather(result: Assessment, target: float, checks: Checks | None) -> Evidence:
    fit, seed = result.fit, result.estimates.request.seed
    advice = None if result.shortfall else plan(result, target=target, seed=seed)
    checks = with_dif(checks or check(fit), result)
    return Evidence(result, checks, standard_errors(fit), _one_ability(fit), advice)


def _one_ability(fit: Fit) -> IrtFit | None:
    """AIC and BIC compare only models estimated from the same answers, and from enough of them."""
    held = fit._is_fixed or fit.calibration.anchors
    if held or fit.calibration.group_shares or sample_shortfall(fit):
        return None
    try:
        return fit_validated(fit.responses, "2pl", tol=1e-3)
    except CdarelError:
        return None  # too few items, or graded ones

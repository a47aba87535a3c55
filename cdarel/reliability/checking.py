"""The checks of a fit, joined by what its assessment found."""

from copy import copy

from cdarel.cdm.checks import Checks
from cdarel.cdm.groups.findings import dif_problems
from cdarel.reliability.assessment import Assessment


def with_dif(checks: Checks, result: Assessment) -> Checks:
    """The fit alone does not know of groups that were given only to `assess`."""
    checks = copy(checks)
    if groups := result.estimates.groups:
        unfair = dif_problems(groups.item_tests, groups.names)
        checks.problems = list(dict.fromkeys([*unfair, *checks.problems]))
    return checks

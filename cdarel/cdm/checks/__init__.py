"""Standard errors of a diagnostic fit, and checks that its model and Q-matrix suit the data."""

from cdarel.cdm.checks.conditions import Identifiability, identifiability
from cdarel.cdm.checks.items import item_fit
from cdarel.cdm.checks.limits import Unavailable
from cdarel.cdm.checks.margins import M2, m2
from cdarel.cdm.checks.pairs import item_pairs, srmsr
from cdarel.cdm.checks.persons import person_fit
from cdarel.cdm.checks.suggestions import pvaf, suggest_rows
from cdarel.cdm.checks.summary import Checks, check
from cdarel.cdm.checks.uncertainty import StandardErrors, standard_errors

__all__ = [
    "M2",
    "Checks",
    "Identifiability",
    "StandardErrors",
    "Unavailable",
    "check",
    "identifiability",
    "item_fit",
    "item_pairs",
    "m2",
    "person_fit",
    "pvaf",
    "srmsr",
    "standard_errors",
    "suggest_rows",
]

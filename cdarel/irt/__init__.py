"""Item response theory: one continuous ability, as the baseline for a diagnosis."""

from cdarel.irt.fitting import fit, fit_validated
from cdarel.irt.result import IrtFit

__all__ = ["IrtFit", "fit", "fit_validated"]

"""Item response theory: one continuous ability, as the baseline for a diagnosis."""

from cdarel.irt.fitting import fit, fit_validated
from cdarel.irt.known_abilities import Invariance, ItemCurve, check_invariance, fit_curve
from cdarel.irt.ogive import OgiveFit, normal_ogive
from cdarel.irt.rasch import RaschFit, fit_rasch
from cdarel.irt.result import IrtFit
from cdarel.irt.sparse import SparseFit, fit_sparse

__all__ = [
    "Invariance",
    "IrtFit",
    "ItemCurve",
    "OgiveFit",
    "RaschFit",
    "SparseFit",
    "check_invariance",
    "fit",
    "fit_curve",
    "fit_rasch",
    "fit_sparse",
    "fit_validated",
    "normal_ogive",
]

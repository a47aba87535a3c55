"""Reliability of cognitive diagnostic assessments.

Names are imported when they are first used, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cdarel.errors import CdarelError, CdarelWarning
from cdarel.version import __version__

if TYPE_CHECKING:
    from cdarel import datasets, irt, reliability, simulation
    from cdarel.cdm.checks import check, identifiability, standard_errors
    from cdarel.cdm.fitting import fit
    from cdarel.cdm.model import Model, load
    from cdarel.cdm.result import Fit
    from cdarel.comparison import compare
    from cdarel.reliability.assessing import assess
    from cdarel.reliability.assessment import Assessment
    from cdarel.reliability.cut_score import pass_fail
    from cdarel.reliability.planning import plan
    from cdarel.report import plots
    from cdarel.report.writing import write_report

__all__ = [
    "Assessment", "CdarelError", "CdarelWarning", "Fit", "Model", "__version__", "assess", "check",
    "compare", "datasets", "fit", "identifiability", "irt", "load", "pass_fail", "plan", "plots",
    "reliability", "simulation", "standard_errors", "write_report",
]  # fmt: skip

_MODULES = {name: name for name in ("datasets", "irt", "reliability", "simulation")}
_MODULES["plots"] = "report.plots"
_HOMES = {
    "Assessment": "reliability.assessment",
    "Fit": "cdm.result",
    "Model": "cdm.model",
    "assess": "reliability.assessing",
    "check": "cdm.checks",
    "compare": "comparison",
    "fit": "cdm.fitting",
    "identifiability": "cdm.checks",
    "load": "cdm.model",
    "pass_fail": "reliability.cut_score",
    "plan": "reliability.planning",
    "standard_errors": "cdm.checks",
    "write_report": "report.writing",
}


def _import(name: str) -> Any:
    if name in _HOMES:
        globals()[name] = getattr(import_module(f"cdarel.{_HOMES[name]}"), name)
    elif name in _MODULES:
        globals()[name] = import_module(f"cdarel.{_MODULES[name]}")
    else:
        raise AttributeError(f"module 'cdarel' has no attribute {name!r}")
    return globals()[name]


if not TYPE_CHECKING:
    __getattr__ = _import


def __dir__() -> list[str]:
    return __all__

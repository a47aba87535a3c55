"""Reliability of cognitive diagnostic assessments.

Names are imported when they are first used, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cdarel.errors import CdarelError, CdarelWarning
from cdarel.version import __version__

if TYPE_CHECKING:
    from cdarel import datasets, irt, reliability, simulation
    from cdarel.cdm.fitting import fit
    from cdarel.cdm.model import Model, load
    from cdarel.cdm.result import Fit

_HOMES = {
    "assess": "reliability.assessing",
    "fit": "cdm.fitting",
    "Fit": "cdm.result",
    "load": "cdm.model",
    "plan": "reliability.planning",
    "Model": "cdm.model",
}

__all__ = [
    "CdarelError",
    "CdarelWarning",
    "Fit",
    "Model",
    "__version__",
    "assess",
    "datasets",
    "fit",
    "irt",
    "load",
    "plan",
    "reliability",
    "simulation",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        globals()[name] = getattr(import_module(f"cdarel.{_HOMES[name]}"), name)
        return globals()[name]
    if name in __all__:
        return import_module(f"cdarel.{name}")
    raise AttributeError(f"module 'cdarel' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

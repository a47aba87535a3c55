"""A study's factors: their defaults, their levels, and the range that each may take."""

import json
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.classifier import DEFAULT_THRESHOLD
from cdarel.cdm.settings import DEFAULTS
from cdarel.support.errors import CdarelError, check_between, listed
from cdarel.support.typing import Floats

MOST_CONDITIONS = MOST_ITEMS = 10_000
MOST_EXAMINEES, MOST_ANSWERS = 10**7, 10**8
PAPER_RANGE = (0.15, 0.25)

# With their defaults. K and J default to those of the Q-matrix.
FACTORS: dict[str, Any] = {
    "K": None,
    "rho": 0.5,
    "J": None,
    "N": 1000,
    "qmatrix": "paper",
    "population": "none",
    "steps": 1,
    "levels": False,
    "guess": PAPER_RANGE,
    "slip": PAPER_RANGE,
    "mastery_rate": 0.5,
    "true_model": "dina",
    "hierarchy": "none",
    "residual": 0.0,
    "continuous": 0.0,
    "missing": 0.0,
    "groups": 1,
    "impact": 0.0,
    "dif_items": 0.0,
    "dif_guess": 0.0,
    "dif_slip": 0.0,
    "q_errors": 0.0,
    "fit_qmatrix": "true",
    "model": "true",
    "fit_hierarchy": True,
    "fit_groups": True,
    "structure": DEFAULTS.structure,
    "prior": "none",
    "protocol": "default",
    "max_iter": DEFAULTS.max_iter,
    "starts": "auto",
    "rule": "map",
    "threshold": DEFAULT_THRESHOLD,
}
# The least and the most, both included.
RANGES = {
    "rho": (0, 0.9999),
    "residual": (0, 10),
    "continuous": (0, 100),
    "missing": (0, 0.95),
    "impact": (-5, 5),
    "dif_items": (0, 1),
    "dif_guess": (-1, 1),
    "dif_slip": (-1, 1),
    "q_errors": (0, 0.5),
}


def levels_of(name: str, value: Any) -> list[Any]:
    """In plain types."""
    many = isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim)
    if many and not len(value[:1]):
        raise CdarelError(f"{name} has no levels. Give it a value, or leave it out.")
    if many and len(value[: MOST_CONDITIONS + 1]) > MOST_CONDITIONS:
        raise CdarelError(f"{name} has more levels than the limit of {MOST_CONDITIONS:,}.")
    value = plain(name, value)
    # A range and a hierarchy are lists themselves.
    if many and name in ("guess", "slip"):
        many = any(isinstance(level, list) for level in value)
    elif many and name == "hierarchy":
        many = not (isinstance(value[0], list) and value[0] and isinstance(value[0][0], str))
    if many and len(set(map(name_of, value))) < len(value):
        raise CdarelError(f"{name} lists a level twice: {value!r}.")
    return value if many else [value]


def plain(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping | pd.Series):
        return {str(key): plain(name, inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(name, inner) for inner in value]
    if not isinstance(value, str | int | float | None):
        raise CdarelError(
            f"{name} takes numbers, words or lists of them, not {type(value).__name__}."
        )
    return value


def read_number(name: str, value: Any) -> float:
    least, most = RANGES[name]
    if (
        isinstance(value, Real)
        and not isinstance(value, bool)
        and value <= most
        and not value < least
    ):
        return float(value) + 0.0
    raise CdarelError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}.")


def read_rates(rates: Any, attributes: Sequence[str]) -> Floats:
    """From one mastery rate, a list in the attributes' order, or a dict by attribute."""
    if isinstance(rates, dict) and rates.keys() == set(attributes):
        rates = [rates[attribute] for attribute in attributes]
    elif not isinstance(rates, list | dict):
        rates = [rates] * len(attributes)
    if isinstance(rates, dict) or len(rates) != len(attributes):
        raise CdarelError(
            f"mastery_rate needs a value for each of {listed(attributes)}, not {rates!r}."
        )
    return np.array([check_between("mastery_rate", rate, 0, 1) for rate in rates])


def name_of(levels: Any) -> str:
    """The same text for the same level or condition."""
    return json.dumps(levels, sort_keys=True)

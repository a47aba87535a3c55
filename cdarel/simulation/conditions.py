"""A study's factors, crossed into validated conditions."""

import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np

from cdarel.cdm.assumed import check_population
from cdarel.cdm.layout import Layout
from cdarel.cdm.profiles import check_attribute_count
from cdarel.cdm.settings import DEFAULTS, Settings, read_settings
from cdarel.inputs import QMatrix, read_qmatrix
from cdarel.simulation.generators import PAPER_RANGE, read_ranges
from cdarel.simulation.qmatrices import BUILT_IN, built_in, first_items
from cdarel.support.errors import CdarelError, check_between, check_choice, check_count

# With their defaults. K and J default to those of the Q-matrix.
FACTORS: dict[str, Any] = {
    "K": None,
    "rho": 0.5,
    "J": None,
    "N": 1000,
    "qmatrix": "paper",
    "guess": PAPER_RANGE,
    "slip": PAPER_RANGE,
    "mastery_rate": 0.5,
    "true_model": "dina",
    "hierarchy": "none",
    "model": "true",
    "fit_hierarchy": True,
    "structure": "free",
    "prior": "none",
    "protocol": "default",
    "max_iter": DEFAULTS.max_iter,
}
# Conditions that agree on these and on the Q-matrix get the same data, which pairs their results.
_GENERATING = ("rho", "N", "guess", "slip", "mastery_rate", "true_model", "hierarchy")
PROTOCOLS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {"tol": 1e-3, "accelerate": False, "monotone": False},
}


@dataclass(frozen=True, eq=False)
class Condition:
    levels: dict[str, Any]  # by factor, in plain types
    qmatrix: QMatrix
    truth: Settings
    fitted: Settings

    @property
    def stream(self) -> int:
        """Depends on what generates the data, and not on what else the study holds."""
        generating = [self.levels[name] for name in _GENERATING]
        return zlib.crc32(json.dumps([generating, self.qmatrix.values.tolist()]).encode())


def cross(factors: Mapping[str, Any], folder: Path) -> list[Condition]:
    """Q-matrix files are looked for in `folder`."""
    given = {**FACTORS, **factors}
    tests = list(_tests(given.pop("qmatrix"), given.pop("K"), given.pop("J"), folder))
    levels = {name: _levels(name, value) for name, value in given.items()}
    conditions = [
        _condition({**own, **dict(zip(levels, chosen, strict=True))}, qmatrix)
        for own, qmatrix in tests
        for chosen in product(*levels.values())
    ]
    return sorted(conditions, key=lambda c: [c.levels[name] for name in ("K", "rho", "J", "N")])


def _levels(name: str, value: Any) -> list[Any]:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    many = isinstance(value, list | tuple | range)
    if many and not value:
        raise CdarelError(f"{name} has no levels. Give it a value, or leave it out.")
    # A range and a hierarchy are lists themselves.
    if many and name in ("guess", "slip"):
        many = any(isinstance(level, list | tuple) for level in value)
    elif many and name == "hierarchy":
        many = not (
            isinstance(value[0], list | tuple) and value[0] and isinstance(value[0][0], str)
        )
    levels = list(value) if many else [value]
    if len(set(map(repr, levels))) < len(levels):
        raise CdarelError(f"{name} lists a level twice: {value!r}.")
    return levels


def _tests(sources: Any, sizes: Any, lengths: Any, folder: Path) -> Iterator[tuple[dict, QMatrix]]:
    if not isinstance(sources, Mapping):
        many = _levels("qmatrix", sources) if isinstance(sources, list | tuple) else [sources]
        sources = {
            str(s) if isinstance(s, str | Path) else f"Q{i + 1}": s for i, s in enumerate(many)
        }
    named = [s for s in sources.values() if isinstance(s, str) and s in BUILT_IN]
    counts = [] if sizes is None else [check_count("K", k, least=1) for k in _levels("K", sizes)]
    check_attribute_count(max(counts, default=0))
    found = set()
    for (name, source), length in product(sources.items(), _levels("J", lengths)):
        items = None if length is None else check_count("J", length, least=1)
        if isinstance(source, str) and source in BUILT_IN:
            whole = [built_in(source, count, items) for count in counts or [3]]
        else:
            whole = [read_qmatrix(folder / source if isinstance(source, str | Path) else source)]
        for qmatrix in (first_items(each, items, name) for each in whole):
            found.add(len(qmatrix.attributes))
            yield {"K": len(qmatrix.attributes), "J": len(qmatrix.items), "qmatrix": name}, qmatrix
    if counts and not named and found != set(counts):
        raise CdarelError(
            f"K = {counts}, but the Q-matrices have {sorted(found)} attributes. Leave K out."
        )


def _condition(levels: dict[str, Any], qmatrix: QMatrix) -> Condition:
    levels["N"] = check_count("N", levels["N"], least=2)
    levels["rho"] = 0.0 if levels["rho"] == 0 else check_between("rho", levels["rho"], 0, 1)
    check_population(levels["rho"], levels["mastery_rate"])
    levels["guess"], levels["slip"] = read_ranges(levels["guess"], levels["slip"]).tolist()
    hierarchy = levels["hierarchy"]
    if isinstance(hierarchy, str):
        linear = check_choice("hierarchy", hierarchy, ("none", "linear")) == "linear"
        hierarchy = list(pairwise(qmatrix.attributes)) if linear else None
    if not isinstance(levels["fit_hierarchy"], bool):
        raise CdarelError(f"fit_hierarchy must be true or false, not {levels['fit_hierarchy']!r}.")
    truth = read_settings(qmatrix, levels["true_model"], hierarchy=hierarchy)
    levels["prior"] = check_choice("prior", levels["prior"] or "none", ("none", "weak"))
    fitted = read_settings(
        qmatrix,
        levels["true_model"] if levels["model"] == "true" else levels["model"],
        structure=levels["structure"],
        hierarchy=hierarchy if levels["fit_hierarchy"] else None,
        prior=None if levels["prior"] == "none" else levels["prior"],
        max_iter=levels["max_iter"],
        **PROTOCOLS[check_choice("protocol", levels["protocol"], PROTOCOLS)],
    )
    Layout(qmatrix, fitted)  # refuses a test past the size limits
    return Condition({name: levels[name] for name in FACTORS}, qmatrix, truth, fitted)

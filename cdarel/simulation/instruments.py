"""The tests that a study gives: their Q-matrices, and any population that a model describes."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdarel.cdm.calibration import Calibration, Estimation
from cdarel.cdm.profiles import HIGHEST_LEVEL, check_attribute_count
from cdarel.estimation.fitting import as_model
from cdarel.inputs import QMatrix, read_qmatrix
from cdarel.simulation import qmatrices
from cdarel.simulation.factors import MOST_CONDITIONS, MOST_ITEMS, levels_of
from cdarel.support.errors import CdarelError, check_count

INSTRUMENT_FACTORS = ("qmatrix", "population", "K", "J", "steps", "levels", "fit_qmatrix")
MOST_STEPS = 20


class Instrument(NamedTuple):
    levels: dict[str, Any]  # of the factors above
    qmatrix: QMatrix
    given: QMatrix  # to the fit
    population: Calibration | None


def read_instruments(factors: Mapping[str, Any], folder: Path, others: int) -> list[Instrument]:
    """Each is crossed with `others` combinations of the remaining factors."""
    real = not (isinstance(factors["population"], str) and factors["population"] == "none")
    key = "population" if real else "qmatrix"
    sources, fitted = (_named(name, factors[name], folder) for name in (key, "fit_qmatrix"))
    sizes, *shapes = (levels_of(name, factors[name]) for name in ("K", "J", "steps", "levels"))
    counts = [] if sizes == [None] else [check_count("K", size, least=1) for size in sizes]
    check_attribute_count(max(counts, default=0))
    tests = [
        (name, count)
        for name, source in sources.items()
        for count in ((counts or [3]) if isinstance(source, str) else [0])
    ]
    conditions = others * math.prod(map(len, (tests, fitted, *shapes)))
    check_count("The number of conditions", conditions, 1, MOST_CONDITIONS)

    instruments = []
    for (name, count), length, steps, levels in product(tests, *shapes):
        items = None if length is None else check_count("J", length, 1, MOST_ITEMS)
        population = _read_population(sources[name]) if real else None
        if population:
            qmatrix = qmatrices.first_items(population.layout.qmatrix, items, name)
        else:
            qmatrix = _read_shaped(sources[name], name, count, items, steps, levels)
        own = {"qmatrix": name, "population": name if real else "none", "steps": steps}
        own |= {"K": len(qmatrix.attributes), "J": len(qmatrix.items), "levels": levels}
        for label, source in fitted.items():
            given = qmatrix if isinstance(source, str) else _read_given(source, label, qmatrix)
            instruments.append(Instrument(own | {"fit_qmatrix": label}, qmatrix, given, population))
    found = {instrument.levels["K"] for instrument in instruments}
    if counts and not any(count for _, count in tests) and found != set(counts):
        raise CdarelError(
            f"K = {counts}, but the Q-matrices have {sorted(found)} attributes. Leave K out."
        )
    return instruments


def _named(factor: str, sources: Any, folder: Path) -> dict[str, Any]:
    """By label. Text stays only for a built-in name, and a file becomes a path."""
    if not isinstance(sources, Mapping):
        many = sources if isinstance(sources, list | tuple) else [sources]
        prefix = "population " if factor == "population" else "Q"
        labels = [
            os.fspath(source) if isinstance(source, str | os.PathLike) else f"{prefix}{place + 1}"
            for place, source in enumerate(many)
        ]
        if len(set(labels)) < len(labels):
            raise CdarelError(f"{factor} lists a level twice: {labels!r}.")
        sources = dict(zip(labels, many, strict=True))
    if not sources:
        raise CdarelError(f"{factor} has no levels. Give it a value, or leave it out.")
    built_in = {"qmatrix": qmatrices.BUILT_IN, "fit_qmatrix": ("true",)}.get(factor, ())
    return {
        str(label): folder / source
        if isinstance(source, str | os.PathLike) and source not in built_in
        else source
        for label, source in sources.items()
    }


def _read_population(source: Any) -> Calibration:
    return replace(as_model("population", source).calibration, estimation=Estimation())


def _read_shaped(
    source: Any, name: str, attributes: int, items: int | None, steps: Any, levels: Any
) -> QMatrix:
    if isinstance(source, str):
        if levels is True:
            raise CdarelError("For a built-in Q-matrix, give levels as their number, such as 3.")
        whole = qmatrices.built_in(source, attributes, items)
    else:
        whole = read_qmatrix(source, levels=levels is True)
    qmatrix = qmatrices.first_items(whole, items, name)
    if not isinstance(levels, bool):
        qmatrix = qmatrices.with_levels(
            qmatrix, check_count("levels", levels, 2, HIGHEST_LEVEL + 1)
        )
    return qmatrices.with_steps(qmatrix, check_count("steps", steps, 1, MOST_STEPS))


def _read_given(source: Any, name: str, true: QMatrix) -> QMatrix:
    """Matched to the true Q-matrix by name. A row for a whole item serves each of its steps."""
    given = qmatrices.as_frame(read_qmatrix(source, levels=bool(true.values.max() > 1)))
    wanted = qmatrices.as_frame(true)
    rows = wanted.index if given.index.nlevels > 1 else wanted.index.get_level_values("item")
    if set(given.columns) != set(wanted.columns) or not pd.Index(rows).isin(given.index).all():
        raise CdarelError(
            f"The fit_qmatrix {name!r} must have the true Q-matrix's items and attributes, under "
            f"the same names, such as {true.items[0]} and {true.attributes[0]}."
        )
    values = np.ascontiguousarray(given.loc[rows, wanted.columns], np.int8)
    if not qmatrices.has_every_level(values, true.values.max(axis=0)):
        raise CdarelError(
            f"With J = {len(true.items)}, the fit_qmatrix {name!r} must ask for every attribute, "
            "and for the levels that the true one has."
        )
    return replace(true, values=values)

"""Random profiles, item parameters and responses."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.assumed import (
    assumed_cells,
    check_population,
    check_quality,
    normal_shares,
    read_item_values,
)
from cdarel.cdm.cohort import Cohort, Roster
from cdarel.cdm.layout import Layout
from cdarel.cdm.profiles import check_attribute_count, read_hierarchy
from cdarel.cdm.result import Fit
from cdarel.cdm.settings import ModelChoice, read_settings
from cdarel.engine.draw import draw_answers, draw_classes
from cdarel.inputs import QMatrix, read_qmatrix
from cdarel.support.errors import CdarelError, check_count, listed
from cdarel.support.typing import Floats, Integers

Seed = int | np.random.Generator | None
PAPER_RANGE = (0.15, 0.25)


def profiles(
    examinees: int,
    attributes: int | Sequence[str],
    rho: float = 0.0,
    *,
    mastery_rate: float = 0.5,
    hierarchy: Any = None,
    seed: Seed = None,
) -> pd.DataFrame:
    """Examinees × attributes of 0 and 1: normals with correlation `rho`, cut at `mastery_rate`.

    Under a hierarchy, the permitted profiles keep their relative shares.
    """
    count, rng = check_count("examinees", examinees, least=1), np.random.default_rng(seed)
    if isinstance(attributes, int | np.integer):
        attributes = [f"A{k + 1}" for k in range(check_count("attributes", attributes, least=1))]
    names = tuple(map(str, attributes))
    if read_hierarchy(hierarchy, names):
        alone = QMatrix(np.eye(len(names), dtype=np.int8), names, names)
        layout = Layout(alone, read_settings(alone, hierarchy=hierarchy))
        drawn = draw_classes(normal_shares(layout, rho, mastery_rate), count, rng)
        return pd.DataFrame(layout.space.values(layout.space.profiles[drawn]), columns=names)
    cut, normals = check_population(rho, mastery_rate), rng.standard_normal((count, len(names) + 1))
    latent = math.sqrt(rho) * normals[:, :1] + math.sqrt(1 - rho) * normals[:, 1:]
    return pd.DataFrame((latent > cut).astype(int), columns=names)


def item_parameters(
    qmatrix: Any, guess: Any = PAPER_RANGE, slip: Any = PAPER_RANGE, *, seed: Seed = None
) -> pd.DataFrame:
    """Guess and slip by item: each one number, or drawn uniformly from a (low, high) range."""
    items, ranges = read_qmatrix(qmatrix).items, read_ranges(guess, slip)
    values = draw_item_values(ranges, len(items), np.random.default_rng(seed))
    return pd.DataFrame(values.T, pd.Index(items, name="item"), ["guess", "slip"])


def responses(
    profiles: Any, qmatrix: Any, items: Any, model: ModelChoice = "dina", *, seed: Seed = None
) -> pd.DataFrame:
    """Examinees × items of 0 and 1, given `items` with columns guess and slip.

    Under a model with partial credit, success rises in even steps from guess to 1 − slip.
    """
    needs = read_qmatrix(qmatrix)
    layout, cells, places = read_world(profiles, needs, items, model)
    answers = draw_world(layout, cells, places, np.random.default_rng(seed))
    index = profiles.index if isinstance(profiles, pd.DataFrame) else None
    return pd.DataFrame(answers.astype(int), index, needs.items)


def read_ranges(guess: Any, slip: Any) -> Floats:
    """(guess, slip) × (low, high)."""
    ranges = []
    for name, value in (("guess", guess), ("slip", slip)):
        ends = list(value) if isinstance(value, list | tuple) else [value, value]
        numbers = all(isinstance(end, int | float) and 0 <= end < 1 for end in ends)
        if not (numbers and len(ends) == 2 and ends[0] <= ends[1]):
            raise CdarelError(
                f"{name} must be a probability or a range [low, high], not {value!r}."
            )
        ranges.append(ends)
    check_quality(ranges[0][1], ranges[1][1])
    return np.array(ranges, float)


def draw_item_values(ranges: Floats, items: int, rng: np.random.Generator) -> Floats:
    return rng.uniform(ranges[:, :1], ranges[:, 1:], (2, items)).clip(1e-9)


def draw_world(
    truth: Layout, cells: Floats, places: Integers, rng: np.random.Generator
) -> Integers:
    """Examinees × items in the user's order, for the profiles at `places`."""
    success = cells[truth.cell_by_class[truth.items.positions]]
    return draw_answers(success, truth.class_of[places], rng)


def make_cohort(truth: Layout, cells: Floats, places: Integers, fit: Fit) -> Cohort:
    """Examinees with the profiles at `places` in `truth`, in the order that `fit` uses."""
    success = cells[truth.cell_by_class[truth.items.positions[fit.data.items.order]]]
    masks = fit.calibration.layout.space.masks(truth.space.values(truth.space.profiles[places]))
    return Cohort(Roster.of(fit.data), success, truth.class_of[places], masks)


def read_world(
    profiles: Any, qmatrix: QMatrix, items: Any, model: ModelChoice
) -> tuple[Layout, Floats, Integers]:
    """The true layout, its cells, and each examinee's place among its profiles."""
    names = list(qmatrix.attributes)
    check_attribute_count(len(names))
    if isinstance(profiles, pd.DataFrame) and not isinstance(profiles.columns, pd.RangeIndex):
        labels = [str(label) for label in profiles.columns]
        if sorted(labels) == sorted(names):
            profiles = profiles.iloc[:, [labels.index(name) for name in names]]
        elif labels != [f"A{k + 1}" for k in range(len(labels))]:
            raise CdarelError(f"The profiles have {listed(labels)}, the Q-matrix {listed(names)}.")
    bits = np.asarray(profiles)
    if (
        bits.ndim != 2
        or bits.shape[1] != len(names)
        or not bits.size
        or not np.isin(bits, (0, 1)).all()
    ):
        raise CdarelError(f"The profiles must be examinees × {len(names)} attributes of 0 and 1.")
    if not hasattr(items, "keys") or not {"guess", "slip"} <= set(items.keys()):
        raise CdarelError("The item parameters need the columns guess and slip.")
    guess, slip = (read_item_values(n, items[n], qmatrix.items) for n in ("guess", "slip"))
    bits = bits.astype(np.int64)
    truth = Layout(qmatrix, read_settings(qmatrix, model), known=bits)
    return (
        truth,
        assumed_cells(truth, guess, slip),
        truth.space.profiles.searchsorted(truth.space.masks(bits)),
    )

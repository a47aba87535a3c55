"""Random profiles, item parameters and responses, for loops of your own."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from cdarel.cdm.assumed import assumed_cells, check_quality, read_item_values
from cdarel.cdm.ladders import Ladders
from cdarel.cdm.layout import Layout
from cdarel.cdm.profiles import HIGHEST_LEVEL, ProfileSpace, read_hierarchy
from cdarel.cdm.settings import RULES, ModelChoice, Settings, read_settings
from cdarel.cdm.skills import Skills
from cdarel.engine.draw import draw_answers, draw_classes
from cdarel.inputs import QMatrix, read_qmatrix
from cdarel.simulation.factors import (
    MOST_ANSWERS,
    MOST_EXAMINEES,
    MOST_ITEMS,
    PAPER_RANGE,
    plain,
    read_number,
    read_rates,
)
from cdarel.simulation.qmatrices import can_list
from cdarel.simulation.user_code.returned import as_profiles
from cdarel.support.errors import CdarelError, check_count, listed
from cdarel.support.typing import Floats, Integers

Seed = int | np.random.Generator | None
_CHANCES_AT_ONCE = 2**21


def profiles(
    examinees: int,
    attributes: int | Sequence[str],
    rho: float = 0.0,
    *,
    mastery_rate: Any = 0.5,
    hierarchy: Any = None,
    levels: int = 2,
    seed: Seed = None,
) -> pd.DataFrame:
    """Draw profiles by cutting correlated normal skills.

    Args:
        examinees: how many.
        attributes: their number, or their names.
        rho: the correlation of any two skills, from 0 to below 1.
        mastery_rate: the share who have an attribute: one number, or a list or dict of them.
        hierarchy: pairs of names, the prerequisite first. The permitted profiles keep their
            relative shares.
        levels: of each attribute, counting 0. At a rate of 0.5 they are equally common.
        seed: a whole number or a numpy generator.

    Returns:
        Examinees × attributes: 0 or 1, or the level.

    Example:
        >>> from cdarel import simulation
        >>> people = simulation.profiles(20_000, ["add", "carry"], mastery_rate=[0.8, 0.3], seed=0)
        >>> people.mean().round(1).tolist()
        [0.8, 0.3]
    """
    count, rng = check_count("examinees", examinees, 1, MOST_EXAMINEES), read_seed(seed)
    if isinstance(attributes, Collection) and is_list_like(attributes):
        names = tuple(map(str, attributes))
    else:
        names = tuple(
            f"A{k + 1}" for k in range(check_count("attributes", attributes, 1, MOST_ITEMS))
        )
    if not names or len(set(names)) < len(names):
        raise CdarelError("The attributes need names, and no name twice.")
    check_count("Examinees × attributes", count * len(names), 1, MOST_ANSWERS)
    tops = np.full(len(names), check_count("levels", levels, 2, HIGHEST_LEVEL + 1) - 1)
    rho, rates = read_number("rho", rho), read_rates(plain("mastery_rate", mastery_rate), names)
    skills = Skills.of(rho, rates, tops)
    if pairs := read_hierarchy(hierarchy, names):
        alone = QMatrix(np.diag(tops).astype(np.int8), names, names)
        space = ProfileSpace.of(alone, pairs, np.argsort(names))
        permitted = space.values(space.profiles)
        return pd.DataFrame(
            permitted[draw_classes(skills.shares(permitted), count, rng)], columns=names
        )
    return pd.DataFrame(skills.profiles_of(skills.draw(count, rng)), columns=names)


def item_parameters(
    qmatrix: Any,
    guess: Any = PAPER_RANGE,
    slip: Any = PAPER_RANGE,
    *,
    levels: bool = False,
    seed: Seed = None,
) -> pd.DataFrame:
    """Draw each item's guess and slip.

    Args:
        qmatrix: items × attributes, as for `cdarel.fit`.
        guess: one number, or a range (low, high) to draw from uniformly.
        slip: likewise.
        levels: an entry of the Q-matrix above 1 is the level that the item needs.
        seed: a whole number or a numpy generator.

    Returns:
        The columns guess and slip, by item, or by step if items are graded.

    Example:
        >>> from cdarel import simulation
        >>> simulation.item_parameters([[1, 0], [0, 1], [1, 1]], slip=0.1)["slip"].tolist()
        [0.1, 0.1, 0.1]
    """
    index = Ladders.of(read_qmatrix(qmatrix, levels=levels)).index()
    values = draw_item_values(read_ranges(guess, slip), len(index), read_seed(seed))
    return pd.DataFrame(values.T, index, ["guess", "slip"])


def responses(
    profiles: Any,
    qmatrix: Any,
    items: Any,
    model: ModelChoice = "dina",
    *,
    levels: bool = False,
    seed: Seed = None,
) -> pd.DataFrame:
    """Draw the answers of examinees whose profiles are known.

    The chance rises from guess to 1 − slip. Under A-CDM, LLM and R-RUM it does so in even steps on
    the model's link. Under G-DINA it follows the square of the share of the item's attributes
    that are mastered, so that they interact. Another seed gives a retest on the same items.

    Args:
        profiles: examinees × attributes.
        qmatrix: items × attributes, as for `cdarel.fit`.
        items: a table or dict with guess and slip, as `item_parameters` returns.
        model: the rule, or one for each item, as for `cdarel.fit`.
        levels: an entry of the Q-matrix above 1 is the level that the item needs.
        seed: a whole number or a numpy generator.

    Returns:
        Examinees × items: 0 or 1, or the score.

    Example:
        >>> from cdarel import simulation
        >>> exact = {"guess": 0, "slip": 0}
        >>> simulation.responses([[1, 0]], [[1, 0], [0, 1], [1, 1]], exact, seed=0).to_numpy()
        array([[1, 0, 0]])
    """
    needs = read_qmatrix(qmatrix, levels=levels)
    known, rng = read_profiles(profiles, needs), read_seed(seed)
    # With many attributes, nearly every examinee has a column of chances of their own.
    blocks = 1 if can_list(needs) else -(-len(known) * len(needs.values) // _CHANCES_AT_ONCE)
    scores = np.vstack(
        [
            draw_scores(Ladders.of(needs), *read_chances(block, needs, items, model), rng)
            for block in np.array_split(known, blocks)
        ]
    )
    index = profiles.index if isinstance(profiles, pd.DataFrame) else None
    return pd.DataFrame(scores.astype(int), index, needs.items)


def read_seed(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise CdarelError(
            f"seed must be a whole number or a numpy generator, not {seed!r}."
        ) from None


def read_ranges(guess: Any, slip: Any) -> Floats:
    """(guess, slip) × (low, high)."""
    ranges = []
    for name, value in (("guess", guess), ("slip", slip)):
        ends = list(value) if isinstance(value, list | tuple) else [value, value]
        numbers = all(isinstance(end, int | float | np.floating) and 0 <= end < 1 for end in ends)
        if not (numbers and len(ends) == 2 and ends[0] <= ends[1]):
            raise CdarelError(
                f"{name} must be a probability or a range [low, high], not {value!r}."
            )
        ranges.append(ends)
    check_quality(ranges[0][1], ranges[1][1])
    return np.array(ranges, float)


def draw_item_values(ranges: Floats, items: int, rng: np.random.Generator) -> Floats:
    return rng.uniform(ranges[:, :1], ranges[:, 1:], (2, items)).clip(1e-9)


def read_true_rules(qmatrix: QMatrix, model: Any, hierarchy: Any = None) -> Settings:
    settings = read_settings(qmatrix, model, hierarchy=hierarchy)
    if not set(settings.rules) <= RULES.keys() - {"flexible", "auto"}:
        raise CdarelError(f"{model!r} can be fitted, but generates no answers. Name a rule.")
    return settings


def draw_scores(
    ladders: Ladders, chances: Floats, columns: Integers, rng: np.random.Generator
) -> Integers:
    """Examinees × items, from steps × columns."""
    answers = draw_answers(chances, columns, rng)
    ladders.stop_at_failures(answers, np.arange(len(chances)))
    return ladders.to_scores(answers)


def read_chances(
    known: Integers, qmatrix: QMatrix, items: Any, model: ModelChoice
) -> tuple[Floats, Integers]:
    """Steps × columns, and the column of each of the `known` profiles."""
    layout = Layout(qmatrix, read_true_rules(qmatrix, model), known=known)
    guess, slip = _read_items(items, layout.ladders)
    cells, own = assumed_cells(layout, guess, slip), layout.items.order[layout.cell_items]
    saturated = np.array([RULES[rule] == RULES["gdina"] for rule in layout.rules])
    interacting = guess[own] + (1 - slip - guess)[own] * layout.cell_progress() ** 2
    cells = np.where(saturated[layout.cell_items], interacting, cells)
    places = layout.space.profiles.searchsorted(layout.space.masks(known))
    return cells[layout.cell_by_class[layout.items.positions]], layout.class_of[places]


def read_profiles(profiles: Any, qmatrix: QMatrix) -> Integers:
    names = list(qmatrix.attributes)
    if isinstance(profiles, pd.DataFrame) and not isinstance(profiles.columns, pd.RangeIndex):
        labels = [str(label) for label in profiles.columns]
        if sorted(labels) == sorted(names):
            profiles = profiles.iloc[:, [labels.index(name) for name in names]]
        elif labels != [f"A{k + 1}" for k in range(len(labels))]:
            raise CdarelError(f"The profiles have {listed(labels)}, the Q-matrix {listed(names)}.")
        profiles = profiles.to_numpy()
    rows = len(profiles) if isinstance(profiles, Collection) and is_list_like(profiles) else 0
    known = as_profiles(profiles, max(rows, 1), qmatrix, "The profiles")
    check_count("Examinees × items", len(known) * len(qmatrix.values), 1, MOST_ANSWERS)
    return known


def _read_items(items: Any, ladders: Ladders) -> list[Floats]:
    if not hasattr(items, "keys") or not {"guess", "slip"} <= set(items.keys()):
        raise CdarelError("The item parameters need the columns guess and slip.")
    if isinstance(items, pd.DataFrame) and items.index.nlevels > 1:
        items = items.reindex(ladders.index()).reset_index(drop=True)
    return [read_item_values(name, items[name], ladders.names) for name in ("guess", "slip")]

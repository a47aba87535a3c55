"""Items' chances from the forms in which they are published."""

import csv
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import expit

from cdarel.cdm.assumed import check_quality
from cdarel.cdm.effects import Effects
from cdarel.cdm.layout import Layout
from cdarel.cdm.profiles import labels_of
from cdarel.engine.regression import EDGE, LOG, LOGIT
from cdarel.inputs.cells import is_flat, number, text
from cdarel.inputs.sources.delimited import read_text_frame
from cdarel.support.errors import CdarelError, check_choice, listed
from cdarel.support.typing import Floats

_OTHER_NAMES = {"guessing": "guess", "g": "guess", "slipping": "slip", "s": "slip"}
_LABELS = ("item", "step", "term", "profile")
# Rounding may take a published chance, or a sum of effects, this far beyond what is possible.
_ROUNDING = 0.011

Items: TypeAlias = pd.DataFrame | pd.Series | Mapping


def read_labelled(source: Any, what: str) -> pd.DataFrame:
    """A table whose columns `item`, `step`, `term` or `profile` have become its index."""
    if isinstance(source, str | os.PathLike):
        try:
            source = read_text_frame(Path(source))
        except (OSError, ValueError, csv.Error) as error:
            raise CdarelError(f"Cannot read the {what} as a CSV file: {error}") from error
        source = source.rename(columns={"Unnamed: 0": ""})
    usual = {name: _OTHER_NAMES.get(text(name).lower(), text(name).lower()) for name in source}
    frame = source.rename(columns=usual)
    labels = [name for name in _LABELS if name in frame] or [name for name in frame if not name]
    return frame.set_index(labels) if labels else frame


def read_items_table(items: Any) -> Items:
    if isinstance(items, np.ndarray) and items.ndim == 2 and items.shape[1] == 2:
        items = pd.DataFrame(items, columns=["guess", "slip"])
    if isinstance(items, Mapping) and {"guess", "slip"} <= items.keys():
        return {"guess": items["guess"], "slip": items["slip"]}
    if isinstance(items, str | os.PathLike | pd.DataFrame):
        items = read_labelled(items, "item parameters")
        return items["estimate"] if "term" in items.index.names and "estimate" in items else items
    if not isinstance(items, Mapping | pd.Series):
        raise CdarelError(
            "items must be a table of guess and slip or of chances by profile, the effects, or a "
            f"dict of chances by item, not {type(items).__name__}."
        )
    return items


def read_cells(layout: Layout, items: Items, link: str | None) -> Floats:
    if isinstance(items, pd.Series):
        by_step = _from_effects(layout, items, link)
    elif link is not None:
        raise CdarelError("link applies only to effects.")
    elif "guess" in items and "slip" in items:
        by_step = _from_guess_and_slip(layout, items)
    else:
        if isinstance(items, pd.DataFrame):
            items = {
                key: dict(zip(items.columns, row, strict=True))
                for key, row in zip(items.index, items.to_numpy(object), strict=True)
            }
        rows = _by_step(layout, items)
        by_step = [_from_chances(layout, step, row) for step, row in enumerate(rows)]
    cells = np.concatenate([by_step[step] for step in layout.items.order])
    return cells.clip(EDGE, 1 - EDGE)


def probabilities(what: str, values: Any, slack: float = 0) -> Floats:
    numbers = _numbers(values)
    if not ((numbers >= -slack) & (numbers <= 1 + slack)).all():
        raise CdarelError(f"The {what} must all be numbers from 0 to 1.")
    return numbers


def _numbers(values: Iterable[Any]) -> Floats:
    """NaN for whatever is no number."""
    return np.array([number(text(value).lower()) for value in values])


def profile_label(label: Any, digits: int) -> str:
    """Also from R's P(010), from a tuple, and from a number that has lost its leading zeros."""
    written = "".join(map(text, label)) if isinstance(label, tuple) else text(label)
    found = re.fullmatch(r"(?:[Pp]\()?(\d+)\)?", written)
    return found[1].zfill(digits) if found else written


def _by_step(layout: Layout, given: Mapping) -> list[Any]:
    """By name; or in the Q-matrix's order, if they are only counted from 0."""
    if list(given) == list(range(layout.steps)) and "0" not in layout.ladders.items:
        return list(given.values())
    ladders, by_name = layout.ladders, {}
    for key, value in given.items():
        item, height = key if isinstance(key, tuple) and len(key) == 2 else (key, 1)
        by_name[check_choice("item", text(item), ladders.items), text(height)] = value
    keys = [
        (ladders.items[item], str(h))
        for item, h in zip(ladders.item_of, ladders.heights, strict=True)
    ]
    if absent := [
        name for name, key in zip(ladders.names, keys, strict=True) if key not in by_name
    ]:
        raise CdarelError(f"No parameters are given for {listed(absent)}.")
    return [by_name[key] for key in keys]


def _from_guess_and_slip(layout: Layout, items: Items) -> list[Floats]:
    if (np.diff(layout.cell_starts) > 2).any():
        raise CdarelError(
            "Guess and slip fix the chances only under DINA or DINO. For another rule, give the "
            "chances by profile, or the effects."
        )
    columns = []
    for name in ("guess", "slip"):
        own = items[name]
        own = pd.Series(
            own if is_flat(own) or isinstance(own, Mapping) else [own] * layout.steps, dtype=object
        )
        if not own.index.is_unique or (
            isinstance(own.index, pd.RangeIndex) and len(own) != layout.steps
        ):
            raise CdarelError(f"Give one {name} for each of the Q-matrix's {layout.steps:,} rows.")
        columns.append(probabilities(f"values of {name}", _by_step(layout, own.to_dict())))
    check_quality(*columns)
    return list(np.column_stack([columns[0], 1 - columns[1]]))


def _from_chances(layout: Layout, step: int, row: Any) -> Floats:
    """By whole profile, or by the states of the step's own attributes."""
    space, name, place = layout.space, layout.ladders.names[step], layout.items.positions[step]
    if not isinstance(row, Mapping | pd.Series):
        raise CdarelError(
            f'Label the chances of {name} by the states of its attributes, such as "01".'
        )
    row, levels, needs = (
        pd.Series(row, dtype=object).dropna(),
        space.values(space.profiles),
        layout.qmatrix.values[step],
    )
    for states in (levels, (levels >= needs)[:, needs > 0] * 1):
        labels = labels_of(states)
        given = {profile_label(label, states.shape[1]): value for label, value in row.items()}
        if given.keys() >= set(labels):
            break
    else:
        raise CdarelError(
            f"{name} needs a guess and a slip, or a chance for every profile, or one for each "
            f"state of its attributes: {listed(sorted(set(labels)))}."
        )
    chances = probabilities(f"chances of {name}", [given[label] for label in labels])
    cell_of = layout.cell_of[place, layout.class_of]
    cells = np.bincount(cell_of, chances) / np.bincount(cell_of)
    if np.abs(cells[cell_of] - chances).max() > _ROUNDING:
        raise CdarelError(
            f"The chances of {name} differ between profiles that its row of the Q-matrix and the "
            f"rule {layout.rules[place]} treat alike. Check the order of the attributes."
        )
    return cells


def _from_effects(layout: Layout, effects: pd.Series, link: str | None) -> list[Floats]:
    if effects.index.nlevels < 2:
        raise CdarelError("Effects must be labelled by item and term, as effects() gives them.")
    by_item: dict[Any, dict[frozenset[str], Any]] = {}
    for (*item, term), value in effects.items():
        by_item.setdefault(item[0] if len(item) == 1 else tuple(item), {})[_factors(term)] = value
    by_step = []
    for step, given in enumerate(_by_step(layout, by_item)):
        own, name = Effects(layout, step, link), layout.ladders.names[step]
        cell_of = {_factors(term.name): term.cell for term in own.terms}
        if frozenset(["intercept"]) not in given or not given.keys() <= cell_of.keys():
            raise CdarelError(
                f"{name} needs an intercept, and can have no terms but "
                f"{listed((term.name for term in own.terms), 16)}."
            )
        added = np.zeros(len(own.below))
        added[[cell_of[term] for term in given]] = _numbers(given.values())
        sums = added + [added[below].sum() for below in own.below]
        chances = {LOGIT: expit, LOG: np.exp}.get(own.link, np.array)(sums)
        what = f"chances that the effects of {name} give (are they on another link?)"
        by_step.append(probabilities(what, chances, _ROUNDING))
    return by_step


def _factors(term: Any) -> frozenset[str]:
    return frozenset(re.split(r" × | or |\s*\*\s*", text(term)))

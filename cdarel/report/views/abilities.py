"""An item response model's items and curves."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cdarel.irt.result import IrtFit
from cdarel.report.views.table import Column, Table, count, share, table_of, with_errors
from cdarel.support.typing import Floats

MOST_CURVES = 60
_REACH = 3.5  # standard deviations
_SHARED = {"rasch": ["discrimination", "guessing"], "1pl": ["guessing"], "2pl": ["guessing"]}


class Curve(NamedTuple):
    item: str
    abilities: Floats
    fitted: Floats
    points: Floats  # rows of ability, proportion correct, and examinees as a share of the most


def item_curves(fit: IrtFit, names: list[str]) -> list[Curve]:
    abilities = np.linspace(-_REACH, _REACH, 43) * fit.ability_sd
    fitted = dict(zip(fit.items.index, fit.success_at(abilities), strict=True))
    every = fit.empirical_curves()
    items, values = (
        every["item"].to_numpy(),
        every[["ability", "proportion", "examinees"]].to_numpy(),
    )
    inside = abs(values[:, 0]) <= abilities[-1]
    points = (values[inside & (items == name)] for name in names)
    return [
        Curve(name, abilities, fitted[name], own / [1, 1, own[:, 2].max(initial=1)])
        for name, own in zip(names, points, strict=True)
    ]


def ability_shares(fit: IrtFit, edges: Floats) -> Floats:
    sample = fit._sample
    abilities = fit.abilities["ability"].to_numpy()[sample.rows].clip(edges[0], edges[-1])
    return np.histogram(abilities, edges, weights=sample.totals / sample.size)[0]


def item_table(fit: IrtFit, items: pd.DataFrame) -> Table:
    """`items` is the table of items.csv."""
    frame = items.drop(columns=_SHARED.get(fit.name, []))
    for name in fit.items.columns.intersection(frame.columns):
        if f"{name}_se" in frame:
            frame[name] = with_errors(frame[name], frame[f"{name}_se"])
    columns = {
        "answers": Column("answers", "How many examinees answered it.", write=count),
        "discrimination": Column("slope", "The discrimination: how sharply success rises."),
        "difficulty": Column("difficulty", "The ability at which its curve is halfway up."),
        "guessing": Column("guessing", "The chance of success at the lowest abilities."),
        "infit": Column("infit", "Observed over expected scatter around the curve; 1 is expected."),
        "outfit": Column(
            "outfit",
            "The same, but swayed more by examinees far from its difficulty. With few answers, "
            "both stray from 1 by chance.",
        ),
    }
    if frame["answers"].nunique() == 1:
        del columns["answers"]
    return table_of(frame, columns, "± gives the standard error, where there is one.", "items.csv")


def decision_table(decisions: pd.Series) -> Table:
    columns = {
        "pass_rate": ("pass", "The examinees whose estimated ability reaches the cut."),
        "accuracy": ("right", "How often the decision is right."),
        "retest": ("retest agrees", "How often a second sitting would give the same decision."),
        "accuracy_tpr": ("sensitivity", "The share who pass, of those truly at or above the cut."),
        "accuracy_tnr": ("specificity", "The share who fail, of those truly below it."),
    }
    frame = decisions.to_frame(f"{decisions.name:g}").T.rename_axis("cut")
    return table_of(frame, {name: Column(*texts, write=share) for name, texts in columns.items()})

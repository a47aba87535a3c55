"""The checks' findings as sentences that a teacher can act on."""

from collections.abc import Iterator

import pandas as pd

from cdarel.cdm.checks.conditions import LEAST_ITEMS, Identifiability
from cdarel.cdm.checks.margins import M2
from cdarel.cdm.result import Fit
from cdarel.support.errors import listed

# A finding must be both unlikely by chance and large enough to matter.
_LEVEL = 0.01
_LARGE_RMSEA2 = 0.045
_LARGE_SRMSR = 0.05
_LARGE_RESIDUAL = 0.1
_WEAK_DISCRIMINATION = 0.1
_MOST_NAMED = 5


def find_problems(
    fit: Fit,
    m2: M2 | None,
    srmsr: float | None,
    items: pd.DataFrame,
    pairs: pd.DataFrame | None,
    suggestions: pd.DataFrame | None,
    conditions: Identifiability,
) -> list[str]:
    """The most serious first. An item is named for its likeliest cause, not for every symptom."""
    miskeyed = items.index[items["miskeyed"]]
    wrong_rows = pd.DataFrame() if suggestions is None else suggestions[suggestions["clear"]]
    explained = miskeyed.union(wrong_rows.index, sort=False)
    return [
        *_keys(miskeyed),
        *_design(conditions),
        *_overall(m2, srmsr),
        *_rows(wrong_rows),
        *_misfits(fit, items.drop(explained)),
        *([] if pairs is None else _pairs(pairs, explained)),
        *_weak_items(items.drop(explained)),
    ]


def _keys(miskeyed: pd.Index) -> Iterator[str]:
    if len(miskeyed):
        yield (
            f"Check the answer key of {listed(miskeyed, 20)}: examinees who do well on the other "
            "items are marked right there less often than those who do badly. Correct the key or "
            "leave the item out, and fit again before acting on anything else."
        )


def _design(conditions: Identifiability) -> Iterator[str]:
    counts = conditions.attributes["items"]
    if conditions.identified is False:
        yield " ".join(filter(None, [conditions.verdict, *conditions.failures, conditions.remedy]))
    elif (counts < LEAST_ITEMS).any():
        yield (
            f"Fewer than {LEAST_ITEMS} items measure {listed(counts.index[counts < LEAST_ITEMS])}, "
            "which is little to tell mastery from luck. Add items."
        )


def _overall(m2: M2 | None, srmsr: float | None) -> Iterator[str]:
    if m2 and m2.p < _LEVEL / 10 and (m2.rmsea2 > _LARGE_RMSEA2 or (srmsr or 0) > _LARGE_SRMSR):
        yield (
            f"The model does not reproduce how the items go together (M2 p < {_LEVEL / 10:g}, "
            f"RMSEA2 {m2.rmsea2:.3f}), so its diagnoses and their reliability are in doubt. "
            "Review the Q-matrix, and compare other models."
        )


def _rows(wrong_rows: pd.DataFrame) -> Iterator[str]:
    if wrong_rows.empty:
        return
    gains = wrong_rows["suggested_pvaf"] - wrong_rows["pvaf"]
    order = gains.sort_values(ascending=False, kind="stable").index
    for item, row in wrong_rows.loc[order[:_MOST_NAMED]].iterrows():
        claims = [f"needs {row['add']}"] if row["add"] else []
        claims += [f"does not need {row['drop']}"] if row["drop"] else []
        yield (
            f"The answers suggest that {item} {' and '.join(claims)}. If its content agrees, "
            f"change its row of the Q-matrix from {row['row']} to {row['suggested']}."
        )
    if len(order) > _MOST_NAMED:
        yield f"The answers also suggest other rows for {listed(order[_MOST_NAMED:])}."


def _misfits(fit: Fit, items: pd.DataFrame) -> Iterator[str]:
    worst = items[items["misfit"]].sort_values("rmsd", ascending=False, kind="stable")
    if len(worst):
        other = "" if fit.name in ("gdina", "lcdm") else ", or try the G-DINA model"
        yield (
            f"The model misjudges some profiles' chances on {listed(worst.index)} (RMSD up to "
            f"{worst['rmsd'].iloc[0]:.2f}). Review which attributes are needed there{other}."
        )


def _pairs(pairs: pd.DataFrame, explained: pd.Index) -> Iterator[str]:
    odd = pairs[(pairs["p_adjusted"] < _LEVEL) & (pairs["residual"].abs() > _LARGE_RESIDUAL)]
    odd = odd[~odd.index.isin(explained, "first") & ~odd.index.isin(explained, "second")]
    for sign, how, advice in (
        (1, "more", "Look for a shared passage, a giveaway, or a skill that the Q-matrix lacks."),
        (-1, "less", "Check that both items need the attributes that the Q-matrix gives them."),
    ):
        names = [f"{first} with {second}" for first, second in odd.index[sign * odd["z"] > 0]]
        if names:
            yield (
                f"Some items go together {how} than their attributes explain: "
                f"{listed(names, _MOST_NAMED)}. {advice}"
            )


def _weak_items(items: pd.DataFrame) -> Iterator[str]:
    weak = items.index[items["discrimination"] < _WEAK_DISCRIMINATION]
    if len(weak):
        yield (
            f"Masters do hardly better than others on {listed(weak)} (by less than "
            f"{_WEAK_DISCRIMINATION:.0%}). Such an item adds little: revise or replace it."
        )

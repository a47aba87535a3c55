"""The tables that go into CSV files."""

from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.classification import Classification
from cdarel.irt.covariance import MOST_ITEMS
from cdarel.irt.result import IrtFit
from cdarel.reliability.assessment import Assessment
from cdarel.report.standing import standings
from cdarel.support.spreadsheet import csv_text

# More decimals would bring back exponents, such as 1e-05, and tell nothing about one person.
_EXAMINEE_DECIMALS = 4
_DECIMALS = 8


def with_labels(table: pd.DataFrame) -> pd.DataFrame:
    """The index as leading columns. Rows without ids are numbered from 1, as in a file."""
    if table.index.nlevels == 1 and table.index.name is None:
        index = table.index
        counted = isinstance(index, pd.RangeIndex) and index.equals(pd.RangeIndex(len(index)))
        table = table.set_axis(index + 1 if counted else index).rename_axis(
            "row" if counted else "id"
        )
    return table.reset_index(allow_duplicates=True)


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    """A table by examinee, to be read by people."""
    return table.round(_EXAMINEE_DECIMALS)


def plain_csv(table: pd.DataFrame) -> str:
    """With no number in scientific notation."""
    table = table.copy()
    for place in np.flatnonzero(table.dtypes == "float64"):
        table.isetitem(place, table.iloc[:, place].map(_positional, na_action="ignore"))
    return csv_text(table)


def _positional(value: float) -> str:
    return np.format_float_positional(round(value, _DECIMALS) + 0.0, trim="-")


def examinee_table(
    cohort: Classification, rule: str, threshold: Any, exact: bool = False
) -> pd.DataFrame:
    """An examinee without answers gets no diagnosis, which a reader might take for a real one."""
    silent, summary = cohort.answered.to_numpy() == 0, cohort.examinees(rule, threshold)
    found = standings(cohort, rule, threshold)
    chances: dict[str, np.ndarray] = {}
    diagnoses = cohort.profiles(rule, threshold).astype("Int8")
    diagnoses.columns = [f"{'level' if s.top > 1 else 'mastered'}_{s.attribute}" for s in found]
    for each in found:
        name = f"probability_{each.attribute}"
        by_level = {f"{name}_level_{level}": own for level, own in enumerate(each.chances.T)}
        chances |= by_level if each.top > 1 else {name: each.chances[:, 1]}
    probabilities = pd.DataFrame(chances, summary.index)
    words = pd.DataFrame(
        {f"feedback_{s.attribute}": s.words for s in found}, summary.index, dtype=object
    )
    probabilities = probabilities if exact else rounded(probabilities)
    summary.loc[silent, "profile"] = diagnoses.loc[silent] = probabilities.loc[silent] = None
    table = pd.concat([summary, diagnoses, probabilities, words], axis=1)
    # Categories are made safe for a spreadsheet once each, not once a row.
    texts = ["profile", "status", "undetermined", *words]
    return with_labels(table.astype(dict.fromkeys(texts, "category")))


def index_table(result: Assessment) -> pd.DataFrame:
    """With groups, their rows follow and name the `group`, and for a difference its `versus`."""
    if not result.estimates.groups:
        return result.tidy()
    return pd.concat([result.tidy(), result.groups, result.group_differences], ignore_index=True)


def summary_table(result: Assessment) -> pd.DataFrame:
    """The rows for a whole summary have no `value`."""
    return pd.concat([result.summaries, result.by_value])[result.by_value.columns]


def irt_item_table(fit: IrtFit) -> pd.DataFrame:
    parts = [fit.items, fit.item_fit]
    if fit.n_items <= MOST_ITEMS:
        parts.insert(1, fit.standard_errors.dropna(axis=1, how="all").add_suffix("_se"))
    return pd.concat(parts, axis=1).assign(answers=fit._sample.counts @ (fit._sample.answers >= 0))

"""The tables that go into CSV files."""

from typing import Any

import pandas as pd

from cdarel.cdm.classification import Classification
from cdarel.irt.result import IrtFit
from cdarel.reliability.assessment import Assessment


def with_labels(table: pd.DataFrame, unnamed: str = "id") -> pd.DataFrame:
    """The index as leading columns. Rows without ids are numbered from 1, as in a file."""
    if table.index.nlevels == 1 and table.index.name is None:
        index = table.index
        counted = isinstance(index, pd.RangeIndex) and index.equals(pd.RangeIndex(len(index)))
        table = table.set_axis(index + 1 if counted else index).rename_axis(
            "row" if counted else unnamed
        )
    return table.reset_index(allow_duplicates=True)


def examinee_table(cohort: Classification, rule: str, threshold: Any) -> pd.DataFrame:
    """An examinee without answers gets no diagnosis, which a reader might take for a real one."""
    silent, summary = cohort.answered.to_numpy() == 0, cohort.examinees(rule, threshold)
    mastered = cohort.profiles(rule, threshold).astype("Int8").add_prefix("mastered_")
    probabilities = cohort.mastery.add_prefix("probability_").copy()
    summary.loc[silent, "profile"] = mastered.loc[silent] = probabilities.loc[silent] = None
    return with_labels(pd.concat([summary, mastered, probabilities], axis=1))


def index_table(result: Assessment) -> pd.DataFrame:
    """With groups, their rows follow and name the `group`, and for a difference its `versus`."""
    if not result.estimates.groups:
        return result.tidy()
    return pd.concat([result.tidy(), result.groups, result.group_differences], ignore_index=True)


def irt_item_table(fit: IrtFit) -> pd.DataFrame:
    errors = fit.standard_errors.dropna(axis=1, how="all").add_suffix("_se")
    return pd.concat([fit.items, errors, fit.item_fit], axis=1)

"""Plain-language verdicts on each attribute, and when the sample supports none."""

import math
from typing import NamedTuple

import pandas as pd

from cdarel.cdm.result import Fit

EXAMINEES_PER_PARAMETER = 3
_GRADES = ((0.9, "dependable"), (0.8, "fair"), (0.0, "weak"))
_MANY_TIES = 0.05
_LARGE_OPTIMISM = 0.03
_FEW_ITEMS = 5
_WEAK_DISCRIMINATION = 0.4
# The share of a blind guess's errors below which the test adds little.
_LITTLE_GAIN = 0.2


class Verdict(NamedTuple):
    attribute: str
    grade: str
    accuracy: float
    lower: float
    upper: float
    retest: float
    undetermined: float
    limit: str

    @property
    def sentence(self) -> str:
        return (
            f"{self.grade.capitalize()}. The diagnosis is right for {percent(self.accuracy)} of "
            f"examinees, and a retest would agree for {percent(self.retest)}. {self.limit}"
        )


def percent(share: float) -> str:
    """Never rounded to a certainty."""
    return "over 99%" if share >= 0.995 else "under 1%" if 0 < share < 0.005 else f"{share:.0%}"


def sample_shortfall(fit: Fit) -> str | None:
    weights, counts = fit.data.sample.weights, fit.data.sample.counts
    size = fit.n_examinees if weights is None else fit.n_examinees**2 / (counts * weights**2).sum()
    needed = EXAMINEES_PER_PARAMETER * fit.n_parameters
    if size >= needed:
        return None
    settings, remedies = fit.calibration.settings, [f"about {needed:,} examinees or more"]
    if settings.structure == "free" and fit.calibration.layout.classes > 4 * len(fit.attributes):
        remedies.append("a higher-order structure, a hierarchy or fewer attributes")
    if len(fit.calibration.cells) > 2 * fit.n_items:
        remedies.append("a simpler model such as DINA")
    worth = "" if weights is None else f" (worth {math.floor(size):,} under these weights)"
    return (
        f"No verdict: {fit.n_examinees:,} examinees{worth} are too few for {fit.n_parameters:,} "
        "parameters, so the indices overstate the reliability by an unknown amount. "
        f"What would help: {'; or '.join(remedies)}."
    )


def verdicts_of(
    fit: Fit, tidy: pd.DataFrame, table: pd.DataFrame, leading: tuple[str, ...]
) -> list[Verdict]:
    accuracy, retest = leading
    ends = tidy[(tidy["index"] == accuracy) & (tidy["level"] == "attribute")]
    verdicts = []
    for (name, row), lower, upper in zip(
        table.iterrows(), ends["lower"], ends["upper"], strict=True
    ):
        # Graded as it is printed, so that "90%" is never called less than dependable.
        grade = next(grade for least, grade in _GRADES if round(row[accuracy], 2) >= least)
        blind = max(row["mastery_rate"], 1 - row["mastery_rate"])
        limit = _limit(fit, name, row, row[accuracy], grade)
        if (
            min(row[accuracy], row["accuracy"]) - blind <= _LITTLE_GAIN * (1 - blind)
            or blind > 0.999
        ):
            usual = "master" if row["mastery_rate"] > 0.5 else "non-master"
            grade = "uninformative"
            limit = f"Calling everyone a {usual} would be right for {percent(blind)}. {limit}"
        verdicts.append(
            Verdict(
                name, grade, row[accuracy], lower, upper, row[retest], row["undetermined"], limit
            )
        )
    return verdicts


def _limit(fit: Fit, name: str, row: pd.Series, accuracy: float, grade: str) -> str:
    measures = (fit.qmatrix[name] == 1) & fit.data.items.answered[fit.data.items.positions]
    count, alone = measures.sum(), (measures & (fit.qmatrix.sum(axis=1) == 1)).sum()
    items = f"{count} item{'s' * int(count != 1)}"
    gap = (1 - fit.items["guess"] - fit.items["slip"])[measures].mean()
    if row["undetermined"] > _MANY_TIES or (name in fit.inseparable and row["undetermined"] > 0):
        cause = "No item measures it alone, so the" if not alone else "The"
        return (
            f"{cause} answers leave it undetermined for {percent(row['undetermined'])} of "
            "examinees; a fixed rule decides for them, which inflates retest agreement."
        )
    if row["accuracy"] - accuracy > _LARGE_OPTIMISM:
        return f"Limited by the small sample: {fit.n_examinees:,} examinees calibrate it roughly."
    if count < _FEW_ITEMS:
        return f"Limited by having only {items}."
    if gap < _WEAK_DISCRIMINATION:
        return (
            f"Limited by weak items: on its {items}, masters do only {100 * gap:.0f} percentage "
            "points better than others."
        )
    if not alone:
        return f"Limited by having no item of its own: all {count} need other attributes too."
    if grade == "dependable":
        return f"Nothing serious limits it: {items}, {alone} measuring it alone."
    return f"Limited by the test's length: {items}, {alone} measuring it alone."

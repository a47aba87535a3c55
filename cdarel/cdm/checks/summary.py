"""Every check of a fit at once."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import pandas as pd

from cdarel.cdm.checks.conditions import conditions_of
from cdarel.cdm.checks.evidence import Evidence
from cdarel.cdm.checks.examining import Checked, examining
from cdarel.cdm.checks.items import item_table
from cdarel.cdm.checks.limits import Unavailable
from cdarel.cdm.checks.margins import M2, margin_test
from cdarel.cdm.checks.pairs import pair_residuals, root_mean_square
from cdarel.cdm.checks.persons import person_fit
from cdarel.cdm.checks.problems import Findings, p_text
from cdarel.cdm.checks.suggestions import every_pvaf, suggested_rows
from cdarel.cdm.checks.tables import PairTables
from cdarel.cdm.groups.dif import between_groups, drift_of
from cdarel.cdm.groups.findings import COMPARED_IN_DRIFT
from cdarel.cdm.groups.purifying import TooManyCells
from cdarel.cdm.result import Fit
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import listed

Outcome = TypeVar("Outcome")

_PAIRS_SHOWN = 10
_SHOWN_AS = {
    "m2": "M2",
    "srmsr": "SRMSR",
    "pairs": "the pairs",
    "suggestions": "the search for better rows",
    "pvaf": "the table of PVAF",
    "drift": "the tests of drift",
    "dif": "the tests of DIF",
}


class Checks(Displayable):
    """The result of `cdarel.check`. A check that could not be made is None.

    Attributes:
        title: the model that was checked.
        problems: sentences to act on, the most serious first.
        remarks: sentences on what was found, but is too small or too uncertain to act on.
        m2: the test of overall fit.
        srmsr: the typical error in the correlation of two items.
        items: as from `item_fit`.
        pairs: as from `item_pairs`.
        suggestions: as from `suggest_rows`.
        pvaf: as from `pvaf`.
        persons: as from `cdarel.person_fit`.
        drift: as from `cdarel.dif`, for a new cohort or a fit with anchors; otherwise None.
        identifiability: as from `cdarel.identifiability`.
        skipped: by the name of each check that could not be made, the reason.

    Example:
        >>> import cdarel
        >>> checks = cdarel.check(cdarel.fit(*cdarel.datasets.fraction()))
        >>> print(checks.problems[0])
        The Q-matrix does not meet the Gu–Xu conditions...
    """

    def __init__(self, fit: Checked, evidence: Evidence, persons: pd.DataFrame) -> None:
        self.title, self.persons, tables = evidence.title, persons, PairTables(evidence)
        self.skipped: dict[str, str] = {}
        self.m2 = self._attempt(lambda: margin_test(tables), "m2")
        self.pairs = self._attempt(lambda: pair_residuals(tables), "srmsr", "pairs")
        self.srmsr = None if self.pairs is None else root_mean_square(self.pairs)
        self.items, self.identifiability = item_table(evidence), conditions_of(evidence)
        self.suggestions = self._attempt(lambda: suggested_rows(evidence), "suggestions")
        self.pvaf = self._attempt(lambda: every_pvaf(evidence), "pvaf")
        if self.suggestions is not None:
            # Any attribute seems to matter to an item that is scored the wrong way round.
            self.suggestions["clear"] &= ~self.items["miskeyed"]
        known = fit._drift_tests if isinstance(fit, Fit) else None
        drift = known or self._attempt(lambda: drift_of(fit, fit.data), "drift")
        dif = None
        if evidence.data.groups:
            dif = self._attempt(lambda: between_groups(evidence.calibration, evidence.data), "dif")
        self.drift = drift.table(COMPARED_IN_DRIFT) if drift else None
        findings = Findings(self, evidence, drift, dif)
        self.problems, self.remarks = findings.problems, findings.remarks
        self._marked = findings.marked

    @cached_property
    def overall(self) -> pd.Series:
        """`m2`, `df`, `p`, `rmsea2` and `srmsr`; NaN where skipped."""
        values = [*(self.m2 or [math.nan] * 4), self.srmsr]
        return pd.Series(values, ["m2", *M2._fields[1:], "srmsr"], float, "value")

    @property
    def conclusion(self) -> str:
        """One sentence, to stand above the problems and the remarks."""
        subject, count = "The checks" + " that ran" * bool(self.skipped), len(self.problems)
        if count:
            return f"{subject} found {count} problem{'s' * (count > 1)} to act on."
        if self.remarks:
            return f"{subject} call for no change to the test, with these reservations."
        return f"{subject} found no problem."

    def _attempt(self, run: Callable[[], Outcome], *names: str) -> Outcome | None:
        try:
            return run()
        except (Unavailable, TooManyCells) as reason:
            self.skipped |= dict.fromkeys(names, str(reason))
            return None

    def blocks(self, full: bool) -> list[Block]:
        blocks: list[Block] = [f"Checks of {self.title}"]
        if m2 := self.m2:
            blocks.append(
                f"M2 {m2.statistic:,.1f} on {m2.df:,} df, {p_text(m2.p)}, RMSEA2 {m2.rmsea2:.3f}"
            )
        if self.srmsr is not None:
            blocks.append(f"SRMSR {self.srmsr:.3f}")
        findings = [*self.problems, *self.remarks]
        if self._marked and not any(line.startswith(self._marked) for line in findings):
            blocks.append(self._marked)
        if full:
            blocks += [*self.identifiability.blocks(full), self.items]
            if self.pairs is not None:
                worst = self.pairs.head(_PAIRS_SHOWN)
                blocks += [f"The {len(worst)} of {len(self.pairs):,} pairs that fit worst", worst]
            if self.drift is not None:
                blocks += ["Drift from the calibration", self.drift]
            if self.suggestions is not None:
                changed = self.suggestions.query("row != suggested")
                heading = "Other rows that fit as well or, if clear, better"
                blocks += [heading, changed] if len(changed) else []
        blocks += [self.conclusion, *self.problems]
        blocks += ["Also found:"] * bool(self.problems and self.remarks) + self.remarks
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.skipped.items():
            by_reason.setdefault(reason, []).append(_SHOWN_AS[name])
        return [*blocks, *(f"Skipped {listed(names)}: {why}" for why, names in by_reason.items())]


def check(fit: Checked, *, effort: float = 1.0, progress: bool = True) -> Checks:
    """Check a model, its items, its Q-matrix and its examinees, and say what is wrong.

    Args:
        fit: the result of `cdarel.fit`, or of `classify` to check a calibration on a new cohort.
        effort: multiplies the limits on time and memory, beyond which a check is skipped. At
            most 100.
        progress: show it on standard error, once the work has taken a second.

    Returns:
        The findings in plain words, and the tables behind them.

    Example:
        >>> import cdarel
        >>> checks = cdarel.check(cdarel.fit(*cdarel.datasets.ecpe()))
        >>> checks.problems
        []
        >>> print(checks.remarks[0])
        M2 rejects the model as exactly true (p < 0.001), but the misfit is small...
    """
    with examining(fit, effort, progress) as evidence:
        return Checks(fit, evidence, person_fit(fit, progress=progress))

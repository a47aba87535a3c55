"""Every check of a fit at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import pandas as pd

from cdarel.cdm.checks.conditions import Identifiability, identifiability
from cdarel.cdm.checks.items import item_fit
from cdarel.cdm.checks.limits import Unavailable, check_arguments
from cdarel.cdm.checks.margins import M2, margin_test
from cdarel.cdm.checks.pairs import pair_residuals, root_mean_square
from cdarel.cdm.checks.problems import find_problems
from cdarel.cdm.checks.suggestions import pvaf, suggest_rows
from cdarel.cdm.checks.tables import PairTables
from cdarel.cdm.result import Fit
from cdarel.support.display import Block, Displayable

Outcome = TypeVar("Outcome")

_PAIRS_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Checks(Displayable):
    """A check that is None has its reason in `skipped`, under the same name."""

    title: str
    m2: M2 | None
    srmsr: float | None
    items: pd.DataFrame
    pairs: pd.DataFrame | None
    suggestions: pd.DataFrame | None
    pvaf: pd.DataFrame | None
    identifiability: Identifiability
    skipped: dict[str, str]
    problems: list[str]  # the most serious first

    @cached_property
    def overall(self) -> pd.Series:
        """`m2`, `df`, `p`, `rmsea2` and `srmsr`; NaN where skipped."""
        values = [*(self.m2 or [math.nan] * 4), self.srmsr]
        return pd.Series(values, ["m2", *M2._fields[1:], "srmsr"], float, "value")

    def blocks(self, full: bool) -> list[Block]:
        blocks: list[Block] = [f"Checks of {self.title}"]
        if self.m2:
            p = "< 0.001" if self.m2.p < 0.001 else f"= {self.m2.p:.3f}"
            blocks.append(
                f"M2 {self.m2.statistic:,.1f} on {self.m2.df:,} df, p {p}, "
                f"RMSEA2 {self.m2.rmsea2:.3f}"
            )
        if self.srmsr is not None:
            blocks.append(f"SRMSR {self.srmsr:.3f}")
        if full:
            blocks += [*self.identifiability.blocks(full), self.items]
            if self.pairs is not None:
                blocks += ["The item pairs that fit worst", self.pairs.head(_PAIRS_SHOWN)]
            if self.suggestions is not None:
                changed = self.suggestions.query("row != suggested")
                blocks += ["Suggested rows", changed] if len(changed) else []
        blocks += self.problems or ["The checks that ran found no problem."]
        return [*blocks, *(f"Skipped {name}: {reason}" for name, reason in self.skipped.items())]


def check(fit: Fit, *, effort: float = 1.0) -> Checks:
    """Check a fit's model, items and Q-matrix, and say in plain words what is wrong.

    effort: multiplies the limits on time and memory, beyond which a check is skipped.
    """
    check_arguments(fit, effort)
    tables, skipped = PairTables(fit, effort), {}

    def attempt(run: Callable[[], Outcome], *names: str) -> Outcome | None:
        try:
            return run()
        except Unavailable as reason:
            skipped.update(dict.fromkeys(names, str(reason)))
            return None

    m2 = attempt(lambda: margin_test(tables), "m2")
    pairs = attempt(lambda: pair_residuals(tables), "srmsr", "pairs")
    suggestions = attempt(lambda: suggest_rows(fit, effort=effort), "suggestions")
    every_row = attempt(lambda: pvaf(fit, effort=effort), "pvaf")
    srmsr = None if pairs is None else root_mean_square(pairs)
    items, conditions = item_fit(fit), identifiability(fit)
    if suggestions is not None:
        # Any attribute seems to matter to an item that is scored the wrong way round.
        suggestions["clear"] &= ~items["miskeyed"]
    problems = find_problems(fit, m2, srmsr, items, pairs, suggestions, conditions)
    return Checks(
        fit.title, m2, srmsr, items, pairs, suggestions, every_row, conditions, skipped, problems
    )

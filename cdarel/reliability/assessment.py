"""The result of `assess`, under the user's labels."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.classifier import Rule
from cdarel.cdm.result import Fit
from cdarel.reliability.formulas.catalogue import ADJUSTED, MEANINGS, PAPERS, PLAIN, in_order
from cdarel.reliability.formulas.confusion import accuracy_by_profile, confusion_matrix
from cdarel.reliability.formulas.indices import Values, why_undefined
from cdarel.reliability.formulas.moments import Tally
from cdarel.reliability.refits.groups import Groups
from cdarel.reliability.tables import WHOLE_PROFILE, names_in, readable, tidy_table
from cdarel.reliability.verdicts import Verdict, sample_shortfall, verdicts_of
from cdarel.support.display import Block, Displayable, model_facts, without_nan
from cdarel.support.errors import CdarelError, listed
from cdarel.support.typing import Floats


@dataclass(eq=False)
class Findings:
    """What `assess` computed."""

    values: Values
    tally: Tally
    rule: Rule
    replicates: int
    seed: int
    clusters: int
    margins: Values = field(default_factory=lambda: Values({}, {}))
    groups: Groups | None = None
    monte_carlo_error: Floats | None = None
    unconverged: int = 0
    refits_withheld: bool = False

    @property
    def freedom(self) -> int:
        """The degrees of freedom of a variance over refits."""
        return min(self.replicates, self.clusters or self.replicates) - 1


class Assessment(Displayable):
    def __init__(self, fit: Fit, findings: Findings) -> None:
        self.fit, self.findings = fit, findings
        self.rule, self.replicates = str(findings.rule), findings.replicates

    @cached_property
    def attributes(self) -> pd.DataFrame:
        """Attributes × indices."""
        values = self.findings.values.attribute
        names = in_order(list(values))
        table = np.array([values[name] for name in names]).T
        index = pd.Index(self.fit.attributes, name="attribute")
        return pd.DataFrame(table, index, pd.Index(names, name="index"))

    @cached_property
    def pattern(self) -> pd.Series:
        """The indices of the whole profile."""
        values = self.findings.values.pattern
        names = pd.Index(in_order(list(values)), name="index")
        return pd.Series([float(values[name]) for name in names], names, name="pattern")

    def tidy(self) -> pd.DataFrame:
        """A row per index, with columns level, attribute, index, estimate, lower and upper."""
        return tidy_table(self.fit.attributes, self.findings.values, self.findings.margins)

    @cached_property
    def by_profile(self) -> pd.DataFrame:
        """By true profile: its share, the share diagnosed so, and how often it is recognised."""
        return accuracy_by_profile(self.findings.tally)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """True profile × diagnosis; each row sums to 1."""
        return confusion_matrix(self.findings.tally)

    @cached_property
    def groups(self) -> pd.DataFrame:
        """As `tidy()`, by group."""
        return self._grouped().table(self.fit.attributes, self.findings.freedom)

    @cached_property
    def group_differences(self) -> pd.DataFrame:
        """As `tidy()`, for `group` minus `versus`."""
        return self._grouped().differences(self.fit.attributes, self.findings.freedom)

    @property
    def monte_carlo_error(self) -> pd.Series:
        """The standard error that simulation leaves in `retest_refit`."""
        errors = self.findings.monte_carlo_error
        if errors is None:
            raise CdarelError("retest_refit needs refits. Set replicates above 0.")
        labels = [*self.fit.attributes, WHOLE_PROFILE]
        return pd.Series(errors, labels, name="retest_refit")

    @cached_property
    def shortfall(self) -> str | None:
        """Why the sample supports no verdict, and what would help; None if it supports one."""
        return sample_shortfall(self.fit)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """One per attribute, or none if there is a `shortfall`."""
        return (
            []
            if self.shortfall
            else verdicts_of(self.fit, self.tidy(), self.attributes, self.leading)
        )

    @cached_property
    def undefined(self) -> dict[tuple[str, str], str]:
        """Why each index that is NaN is so, by (attribute or "whole profile", index)."""
        table = self.attributes
        places = [(table.index[k], table.columns[i], k) for k, i in np.argwhere(table.isna())]
        places += [(WHOLE_PROFILE, name, 0) for name in self.pattern.index[self.pattern.isna()]]

        def reason(name: str, k: int) -> str:
            if name in ADJUSTED:
                return "the sample is too small for the model"
            if name not in MEANINGS:
                return "your function returned no number"
            return why_undefined(self.findings.tally.moments, k)

        return {(where, name): reason(name, k) for where, name, k in places}

    @cached_property
    def notices(self) -> list[str]:
        notices = [*filter(None, [self.shortfall]), *self.fit.notices]
        by_cause: dict[tuple[str, str], list[str]] = {}
        for (where, name), reason in self.undefined.items():
            if name not in ADJUSTED:
                by_cause.setdefault((where, reason), []).append(name)
        for (where, reason), names in by_cause.items():
            notices.append(f"Undefined for {where}, because {reason}: {listed(names, 4)}.")
        if self.findings.refits_withheld:
            notices.append(
                "With more parameters than examinees, refits would give no valid interval, so "
                "none were run."
            )
        if self.findings.unconverged:
            notices.append(
                f"{self.findings.unconverged:,} of {2 * self.replicates:,} refits did not "
                "converge. They are counted as they stood."
            )
        return notices

    @property
    def leading(self) -> tuple[str, ...]:
        """The best accuracy and retest indices that were computed."""
        return ADJUSTED if self.replicates and not self.shortfall else PLAIN

    def to_dict(self) -> dict[str, Any]:
        """Plain types for JSON; an undefined number is None."""
        fit, findings = self.fit, self.findings
        document = {
            "model": {**model_facts(fit), "inseparable": list(fit.inseparable)},
            "attributes": self.attributes.to_dict("index"),
            "pattern": self.pattern.to_dict(),
            "rule": self.rule,
            "replicates": self.replicates,
            "seed": findings.seed,
            "verdicts": {verdict.attribute: verdict.sentence for verdict in self.verdicts},
            "notices": self.notices,
        }
        if self.replicates:
            document["intervals"] = self.tidy().to_dict("records")
            document["retest_refit_monte_carlo_error"] = self.monte_carlo_error.to_dict()
        if findings.groups:
            document["groups"] = self.groups.to_dict("records")
            document["group_differences"] = self.group_differences.to_dict("records")
        return without_nan(document)

    def _grouped(self) -> Groups:
        if self.findings.groups is None:
            raise CdarelError("There are no groups. Pass group= to assess.")
        return self.findings.groups

    def index_blocks(self, full: bool = False) -> list[Block]:
        """The tables alone, without the fit's headline or any notice."""
        tidy = self.tidy()
        own = [name for name in names_in(tidy) if name not in MEANINGS]
        adjusted = self.leading == ADJUSTED
        caveat = "" if adjusted else ", NOT adjusted for the sample's size"
        interval = " [95% interval]" if self.replicates else ""
        blocks: list[Block] = [
            f"How often the diagnosis ({self.rule}) is right, and a retest agrees"
            f"{caveat}{interval}",
            readable(tidy, [*self.leading, *self.tie_index], intervals=True),
        ]
        if full:
            blocks += [
                "All indices",
                readable(tidy, names_in(tidy), intervals=True).T,
            ]
        else:
            blocks += ["Agreement between posterior draws", readable(tidy, list(PAPERS))]
            if own:
                blocks += ["Your own indices", readable(tidy, own, intervals=True)]
        return [*blocks, *self.group_blocks()]

    def group_blocks(self) -> list[Block]:
        if not self.findings.groups:
            return []
        names = [*PLAIN, *self.tie_index]
        return [
            "By group, not adjusted",
            readable(self.groups, names, intervals=True),
            "Differences",
            readable(self.group_differences, names, intervals=True),
        ]

    @property
    def tie_index(self) -> list[str]:
        """What must stand beside a retest value: the undetermined share, if there is any."""
        return ["undetermined"] if self.findings.values.pattern["undetermined"] > 0 else []

    def verdict_lines(self) -> list[str]:
        return [f"{verdict.attribute}: {verdict.sentence}" for verdict in self.verdicts]

    def blocks(self, full: bool) -> list[Block]:
        verdicts = self.verdict_lines() if full else []
        return [*self.fit.headline(), "", *self.index_blocks(full), *verdicts, *self.notices]

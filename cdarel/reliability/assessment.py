"""The result of `assess`, under the user's labels."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.result import Fit
from cdarel.reliability.estimating import Estimates, has_too_few_examinees
from cdarel.reliability.formulas.catalogue import ADJUSTED, MEANINGS, PAPERS, PLAIN, in_order
from cdarel.reliability.formulas.confusion import accuracy_by_profile, confusion_matrix
from cdarel.reliability.formulas.indices import why_undefined
from cdarel.reliability.formulas.moments import agreement_tables
from cdarel.reliability.refits.groups import Groups
from cdarel.reliability.summary_tables import (
    SummaryEstimate,
    by_value_table,
    overall_table,
    summary_blocks,
)
from cdarel.reliability.tables import WHOLE_PROFILE, names_in, readable, tidy_table
from cdarel.reliability.verdicts import Verdict, sample_shortfall, verdicts_of
from cdarel.support.display import Block, Displayable, model_facts, without_nan
from cdarel.support.errors import CdarelError, listed


class Assessment(Displayable):
    """The result of `cdarel.assess`.

    Attributes:
        fit: the fit that was assessed.
        rule: the decision rule, in words.
        replicates: the refits in each set that were asked for.

    Example:
        >>> import cdarel
        >>> result = cdarel.assess(cdarel.fit(*cdarel.datasets.ecpe()), replicates=0)
        >>> result.attributes["accuracy"].round(2).tolist()
        [0.91, 0.86, 0.91]
    """

    def __init__(self, fit: Fit, estimates: Estimates) -> None:
        self.fit, self.estimates = fit, estimates
        self.rule, self.replicates = str(estimates.request.rule), estimates.request.replicates

    @cached_property
    def attributes(self) -> pd.DataFrame:
        """Attributes × indices."""
        values = self.estimates.values.attribute
        names = in_order(list(values))
        table = np.array([values[name] for name in names]).T
        index = pd.Index(self.fit.attributes, name="attribute")
        return pd.DataFrame(table, index, pd.Index(names, name="index"))

    @cached_property
    def pattern(self) -> pd.Series:
        """The indices of the whole profile."""
        values = self.estimates.values.pattern
        names = pd.Index(in_order(list(values)), name="index")
        return pd.Series([float(values[name]) for name in names], names, name="pattern")

    def tidy(self) -> pd.DataFrame:
        """Every index with its 95% interval, where it has one.

        Returns:
            A row per index, with the columns level, attribute, index, estimate, lower and upper.

        Example:
            >>> import cdarel
            >>> tidy = cdarel.assess(cdarel.fit(*cdarel.datasets.ecpe()), replicates=0).tidy()
            >>> tidy["level"].unique().tolist()
            ['attribute', 'pattern']
        """
        return tidy_table(self.fit.attributes, self.estimates.values, self.estimates.intervals)

    @cached_property
    def summaries(self) -> pd.DataFrame:
        """The reliability of the number of attributes mastered, of levels, bands and your own.

        A row per summary and index, with the columns summary, index, estimate, lower and upper.
        """
        return overall_table(self._summary_estimates)

    @cached_property
    def by_value(self) -> pd.DataFrame:
        """As `summaries`, at each true `value`: its share, accuracy and standard error."""
        return by_value_table(self._summary_estimates)

    @cached_property
    def _summary_estimates(self) -> list[SummaryEstimate]:
        tally, summaries = self.estimates.tally, self.estimates.request.summaries
        plain = agreement_tables(tally.posteriors, tally.decisions, summaries)
        return [SummaryEstimate(*pair) for pair in zip(summaries, plain, strict=True)]

    @cached_property
    def by_profile(self) -> pd.DataFrame:
        """By true profile: its share, the share diagnosed so, and how often it is recognised."""
        return accuracy_by_profile(self.estimates.tally)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """True profile × diagnosis; each row sums to 1."""
        return confusion_matrix(self.estimates.tally)

    @cached_property
    def groups(self) -> pd.DataFrame:
        """As `tidy()`, by group."""
        return self._grouped().table(self.fit.attributes, self.estimates.freedom)

    @cached_property
    def group_differences(self) -> pd.DataFrame:
        """As `tidy()`, for `group` minus `versus`."""
        return self._grouped().differences(self.fit.attributes, self.estimates.freedom)

    @property
    def monte_carlo_error(self) -> pd.Series:
        """The standard error that simulation leaves in `retest_refit`."""
        errors = self.estimates.monte_carlo_error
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
            return why_undefined(self.estimates.tally.moments, k)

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
        if self.replicates and has_too_few_examinees(self.fit):
            notices.append(
                "With more parameters than examinees, resamples give no valid interval, so "
                "the plain indices have none."
            )
        if self.estimates.unconverged:
            notices.append(
                f"{self.estimates.unconverged:,} of {self.estimates.refits:,} refits did not "
                "converge. They are counted as they stood."
            )
        return notices

    @property
    def leading(self) -> tuple[str, ...]:
        """The best accuracy and retest indices that were computed."""
        return ADJUSTED if self.replicates and not self.shortfall else PLAIN

    def to_dict(self) -> dict[str, Any]:
        """The result as `cdarel assess --json` prints it.

        Returns:
            Plain types, with None for an undefined number.

        Example:
            >>> import cdarel
            >>> result = cdarel.assess(cdarel.fit(*cdarel.datasets.ecpe()), replicates=0)
            >>> result.to_dict()["model"]["examinees"]
            2922
        """
        fit, estimates = self.fit, self.estimates
        document = {
            "model": {**model_facts(fit), "inseparable": list(fit.inseparable)},
            "attributes": self.attributes.to_dict("index"),
            "pattern": self.pattern.to_dict(),
            "summaries": self.summaries.to_dict("records"),
            "by_value": self.by_value.to_dict("records"),
            "rule": self.rule,
            "replicates": self.replicates,
            "seed": estimates.request.seed,
            "verdicts": {verdict.attribute: verdict.sentence for verdict in self.verdicts},
            "notices": self.notices,
        }
        if estimates.refits:
            document["intervals"] = self.tidy().to_dict("records")
            document["retest_refit_monte_carlo_error"] = self.monte_carlo_error.to_dict()
        if estimates.groups:
            document["groups"] = self.groups.to_dict("records")
            document["group_differences"] = self.group_differences.to_dict("records")
        return without_nan(document)

    def _grouped(self) -> Groups:
        if self.estimates.groups is None:
            raise CdarelError("There are no groups. Pass group= to assess.")
        return self.estimates.groups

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
        blocks += summary_blocks(self.summaries, self.by_value if full else None)
        return [*blocks, *self.group_blocks()]

    def group_blocks(self) -> list[Block]:
        if not self.estimates.groups:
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
        return ["undetermined"] if self.estimates.values.pattern["undetermined"] > 0 else []

    def verdict_lines(self) -> list[str]:
        return [f"{verdict.attribute}: {verdict.sentence}" for verdict in self.verdicts]

    def blocks(self, full: bool) -> list[Block]:
        verdicts = self.verdict_lines() if full else []
        return [*self.fit.headline(), "", *self.index_blocks(full), *verdicts, *self.notices]

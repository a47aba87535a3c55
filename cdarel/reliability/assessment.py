"""The result of `assess`, under the user's labels."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.groups.findings import COMPARED_IN_DRIFT, drift_sentences, little_power
from cdarel.cdm.result import Fit, dina_of_auto
from cdarel.reliability.estimating import Estimates, estimate_indices, has_too_few_examinees
from cdarel.reliability.formulas.catalogue import (
    ADJUSTED,
    JUDGED,
    MEANINGS,
    PLAIN,
    in_order,
)
from cdarel.reliability.formulas.confusion import accuracy_by_profile, confusion_matrix
from cdarel.reliability.formulas.indices import why_undefined
from cdarel.reliability.group_tables import gap_table, item_sentences
from cdarel.reliability.printing import index_blocks
from cdarel.reliability.refits.groups import Groups
from cdarel.reliability.summary_tables import (
    SummaryEstimate,
    by_value_table,
    estimate_summaries,
    overall_table,
)
from cdarel.reliability.tables import WHOLE_PROFILE, tidy_table
from cdarel.reliability.verdicts import Verdict, of_whole_profile, sample_shortfall, verdicts_of
from cdarel.support.display import Block, Displayable, model_facts, without_nan
from cdarel.support.errors import CdarelError, listed


class Assessment(Displayable):
    """The result of `cdarel.assess`.

    Attributes:
        fit: the fit that was assessed.
        rule: the decision rule, in words.
        replicates: the refits in each set that were asked for; by default, the resamples run.

    Example:
        >>> import cdarel
        >>> result = cdarel.assess(cdarel.fit(*cdarel.datasets.ecpe()), replicates=0)
        >>> result.attributes["accuracy"].round(2).tolist()
        [0.91, 0.86, 0.91]
    """

    def __init__(self, fit: Fit, estimates: Estimates) -> None:
        self.fit, self.estimates = fit, estimates
        request = estimates.request
        self.rule = str(request.rule)
        self.replicates = (request.thrifty and estimates.resamples) or request.replicates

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
        found = self.estimates
        return estimate_summaries(found.request.summaries, found.tally, found.trials)

    @cached_property
    def dina(self) -> "Assessment | None":
        """Under the model "auto": DINA's own plain indices, whichever model was chosen."""
        fit = dina_of_auto(self.fit)
        if not fit:
            return None
        request = replace(self.estimates.request, replicates=0, custom={})
        return Assessment(fit, estimate_indices(fit, request))

    @cached_property
    def by_profile(self) -> pd.DataFrame:
        """By true profile: its share, the share diagnosed so, and how often it is recognised.

        A model that lists no profiles gives the 256 commonest.
        """
        return accuracy_by_profile(self.estimates.tally, self.estimates.trials)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """True profile × diagnosis; each row sums to 1."""
        return confusion_matrix(self.estimates.tally, self.estimates.trials)

    @cached_property
    def groups(self) -> pd.DataFrame:
        """As `tidy()`, by group."""
        return self._grouped().table()

    @cached_property
    def group_differences(self) -> pd.DataFrame:
        """As `tidy()`, for `group` minus `versus`."""
        return self._grouped().differences()

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """The differences in mastery rate, or in mean level, with their direction.

        A row per attribute and pair of groups: which is `higher` `than` which, the `gap` with
        `lower` and `upper`, and whether it is `clear` of chance, given the number of pairs.
        """
        return gap_table(self._grouped(), self.group_differences)

    @cached_property
    def dif(self) -> pd.DataFrame:
        """The tests of the items between the groups, as `cdarel.dif` gives them."""
        return self._grouped().item_tests.table(self._grouped().names)

    @cached_property
    def dif_findings(self) -> list[str]:
        """What those tests found and what it changes, in words; empty without groups."""
        groups = self.estimates.groups
        return item_sentences(groups, self.estimates.request.rule) if groups else []

    @cached_property
    def drift(self) -> pd.DataFrame:
        """As `dif`, between a fixed calibration or anchors and these examinees."""
        if not self.estimates.drift:
            raise CdarelError("Drift needs a saved model's classification, or a fit with anchors.")
        return self.estimates.drift.table(COMPARED_IN_DRIFT)

    @cached_property
    def drift_findings(self) -> list[str]:
        """What those tests found, in words; empty if no item is held fixed."""
        tests = self.estimates.drift
        if not tests:
            return []
        clear = ["No item was found to have drifted.", *little_power(tests, COMPARED_IN_DRIFT)]
        return drift_sentences(tests) or clear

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
        """Why there is no verdict, as in a small sample with `replicates=0`; otherwise None."""
        return None if self.estimates.judgement else sample_shortfall(self.fit)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """One per attribute, or none if there is a `shortfall`."""
        judgement = self.estimates.judgement
        return [] if self.shortfall else verdicts_of(self.fit, self.tidy(), judgement)

    @cached_property
    def profile_verdict(self) -> str | None:
        """From six attributes, if the whole profile is mostly wrong: how much of it is right."""
        accuracy, space = self.pattern[self.leading[0]], self.fit.calibration.layout.space
        return of_whole_profile(space, accuracy, self.estimates.trials)

    @cached_property
    def halves(self) -> pd.DataFrame:
        """How often the diagnoses from two halves of the test agree, by attribute and in whole.

        The columns: `observed`, `expected` by the judge, and expected by the fitted `model`.
        """
        judgement = self.estimates.judgement
        if not (judgement and judgement.halves):
            raise CdarelError("The halves come with the judge. Set replicates above 0.")
        return judgement.halves.table(self.fit.attributes)

    @cached_property
    def undefined(self) -> dict[tuple[str, str], str]:
        """Why each index that is NaN is so, by (attribute or "whole profile", index)."""
        table = self.attributes
        places = [(table.index[k], table.columns[i], k) for k, i in np.argwhere(table.isna())]
        places += [(WHOLE_PROFILE, name, 0) for name in self.pattern.index[self.pattern.isna()]]

        def reason(name: str, k: int) -> str:
            if name in JUDGED:
                return "hardly anyone has the attribute, or hardly anyone lacks it"
            if name not in MEANINGS:
                return "your function returned no number"
            return why_undefined(self.estimates.tally.moments, k)

        return {(where, name): reason(name, k) for where, name, k in places}

    @cached_property
    def notices(self) -> list[str]:
        """What a reader should know: of the fit, the judge, undefined indices and the refits."""
        notices = [*filter(None, [self.shortfall]), *self.fit.notices]
        if judgement := self.estimates.judgement:
            notices += [notice for notice in judgement.notices if notice not in notices]
        by_cause: dict[tuple[str, str], list[str]] = {}
        for (where, name), reason in self.undefined.items():
            by_cause.setdefault((where, reason), []).append(name)
        for (where, reason), names in by_cause.items():
            notices.append(f"Undefined for {where}, because {reason}: {listed(names, 4)}.")
        if self.replicates and has_too_few_examinees(self.fit):
            notices.append(
                "With more parameters than examinees, resamples give no valid interval, so "
                "only the adjusted indices have one."
            )
        if self.replicates and (survey := self.estimates.data.replicates):
            notices.append(f"The intervals allow for the survey's design, by {survey.title}.")
        if self.estimates.unconverged:
            notices.append(
                f"{self.estimates.unconverged:,} of {self.estimates.refits:,} refits did not "
                "converge. They are counted as they stood."
            )
        return notices

    @property
    def leading(self) -> tuple[str, ...]:
        """The best accuracy and retest indices that were computed."""
        return ADJUSTED if self.estimates.judgement else PLAIN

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
        if self.profile_verdict:
            document["profile_verdict"] = self.profile_verdict
        if self.dina:
            own = self.dina.to_dict()
            document["dina"] = {key: own[key] for key in ("model", "attributes", "pattern")}
        if estimates.judgement:
            document["intervals"] = self.tidy().to_dict("records")
            document["halves"] = self.halves.to_dict("index")
        if estimates.monte_carlo_error is not None:
            document["retest_refit_monte_carlo_error"] = self.monte_carlo_error.to_dict()
        if estimates.groups:
            document["groups"] = self.groups.to_dict("records")
            document["group_differences"] = self.group_differences.to_dict("records")
            document["gaps"] = self.gaps.to_dict("records")
            document["dif"] = self.dif.reset_index().to_dict("records")
            document["dif_findings"] = self.dif_findings
        if estimates.drift:
            document["drift"] = self.drift.reset_index().to_dict("records")
            document["drift_findings"] = self.drift_findings
        return without_nan(document)

    def _grouped(self) -> Groups:
        if self.estimates.groups is None:
            raise CdarelError("There are no groups. Pass group= to assess.")
        return self.estimates.groups

    @property
    def tie_index(self) -> list[str]:
        """What must stand beside a retest value: the undetermined share, if there is any."""
        return ["undetermined"] if self.estimates.values.pattern["undetermined"] > 0 else []

    def blocks(self, full: bool) -> list[Block]:
        return [*self.fit.headline(), "", *index_blocks(self, full), *self.notices]

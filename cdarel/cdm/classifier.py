"""Decision rules applied to response patterns. Arrays only, in the layout's order."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cdarel.cdm.decision_kernels import TIE, ClassSummary, likeliest, mastery_of, summarise_classes
from cdarel.cdm.profiles import to_masks
from cdarel.engine.likelihood import ClassTable, chunks, padded, posterior
from cdarel.engine.patterns import Patterns
from cdarel.support.errors import check_between, check_choice
from cdarel.support.typing import Floats, Integers

DECISION_RULES = ("map", "eap", "mle")


class Rule(NamedTuple):
    name: str = "map"
    threshold: float = 0.5

    def __str__(self) -> str:
        return f"EAP above {self.threshold:g}" if self.name == "eap" else self.name.upper()


def read_rule(name: str, threshold: float) -> Rule:
    name = check_choice("decision rule", str(name).lower(), DECISION_RULES)
    return Rule(name, check_between("threshold", threshold, 0, 1))


@dataclass(frozen=True, eq=False)
class Classes:
    """How the columns of a posterior stand for profiles."""

    profiles: Integers  # ascending masks
    class_of: Integers
    within: Floats  # each profile's share of its class
    ranks: Integers
    attributes: int
    count: int

    @cached_property
    def summary(self) -> ClassSummary:
        return self._summarise(self.within)

    @cached_property
    def _without_prior(self) -> ClassSummary:
        return self._summarise(np.ones(len(self.profiles)))

    def _summarise(self, within: Floats) -> ClassSummary:
        return summarise_classes(
            self.profiles, self.class_of, within, self.ranks, self.attributes, padded(self.count)
        )

    def mastery(self, by_class: Floats) -> Floats:
        return mastery_of(by_class, self.summary.attributes)

    def decide(self, by_class: Floats, rule: Rule) -> tuple[Integers, Integers]:
        """Masks of the decisions and of the undetermined attributes; MLE takes likelihoods."""
        if rule.name == "eap":
            excess = self.mastery(by_class) - rule.threshold
            return to_masks(excess > TIE), to_masks(np.abs(excess) <= TIE)
        return likeliest(by_class, self.summary if rule.name == "map" else self._without_prior)


@dataclass(frozen=True, eq=False)
class Classifier:
    classes: Classes
    table: ClassTable

    def evidence(self, patterns: Patterns, rule: Rule) -> Floats:
        """What `rule` decides from: the posterior, under a flat prior for MLE."""
        table = self.table
        if rule.name == "mle":
            table = table._replace(shares=(np.arange(len(table.shares)) < self.classes.count) * 1.0)
        return posterior(patterns, table)

    def decide(self, patterns: Patterns, rule: Rule) -> tuple[Integers, Integers]:
        decisions, undetermined = np.empty((2, len(patterns.codes)), np.int64)
        for rows in self.chunks(patterns):
            evidence = self.evidence(patterns.rows(rows), rule)
            decisions[rows], undetermined[rows] = self.classes.decide(evidence, rule)
        return decisions, undetermined

    def mastery(self, patterns: Patterns) -> Floats:
        result = np.empty((len(patterns.codes), self.classes.attributes))
        for rows in self.chunks(patterns):
            result[rows] = self.classes.mastery(posterior(patterns.rows(rows), self.table))
        return result

    def chunks(self, patterns: Patterns) -> list[slice]:
        return chunks(len(patterns.codes), len(self.table.shares))

"""Decision rules applied to response patterns. Arrays only, with profiles as masks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdarel.cdm.data import Data
from cdarel.cdm.decision_kernels import TIE, ClassSummary, likeliest, mastery_of, summarise_classes
from cdarel.cdm.profiles import ProfileSpace, to_masks
from cdarel.engine.likelihood import ClassTable, chunks, expected_counts, padded, posterior
from cdarel.engine.patterns import Patterns
from cdarel.support.arithmetic import ratio
from cdarel.support.errors import CdarelError, check_between, check_choice, listed
from cdarel.support.typing import Flags, Floats, Integers

DECISION_RULES = ("map", "eap", "mle")
DEFAULT_THRESHOLD = 0.5
# A larger table takes the mean over its nodes.
MOST_NODE_CELLS = 2**22


class Rule(NamedTuple):
    name: str = "map"
    threshold: float | tuple[float, ...] = DEFAULT_THRESHOLD  # one, or one for each attribute

    def __str__(self) -> str:
        if self.name != "eap":
            return self.name.upper()
        return f"EAP above {listed((f'{p:g}' for p in np.ravel(self.threshold)), 60)}"


def read_rule(name: str, threshold: Any, attributes: tuple[str, ...] | None = None) -> Rule:
    """Given the `attributes`, the threshold may be a sequence in their order, or a mapping."""
    name = check_choice("decision rule", str(name).lower(), DECISION_RULES)
    if attributes is None or not pd.api.types.is_list_like(threshold):
        return Rule(name, check_between("threshold", threshold, 0, 1))
    if name != "eap":
        raise CdarelError(f"Thresholds apply to the rule eap, not {name}. Choose that rule.")
    if isinstance(threshold, Mapping | pd.Series):
        what = "attribute among the thresholds"
        given = {check_choice(what, str(key), attributes): p for key, p in threshold.items()}
        threshold = [given.get(attribute, DEFAULT_THRESHOLD) for attribute in attributes]
    values = tuple(check_between("threshold", p, 0, 1) for p in threshold)
    if len(values) != len(attributes):
        raise CdarelError(f"Found {len(values)} thresholds for {len(attributes)} attributes.")
    return Rule(name, values)


def decide_by_mastery(
    space: ProfileSpace, mastery: Floats, rule: Rule
) -> tuple[Integers, Integers]:
    """Masks of the bits above their thresholds, and of those on them."""
    excess = mastery - np.broadcast_to(rule.threshold, len(space.levels))[space.owners]
    return to_masks(excess > TIE), to_masks(np.abs(excess) <= TIE)


@dataclass(frozen=True, eq=False)
class Classes:
    """How the columns of a posterior stand for profiles."""

    space: ProfileSpace
    class_of: Integers  # by profile
    within: Floats  # each profile's share of its class
    count: int

    @staticmethod
    def distinct(space: ProfileSpace) -> "Classes":
        """A class for each profile."""
        count = len(space.profiles)
        return Classes(space, np.arange(count), np.ones(count), count)

    @cached_property
    def summary(self) -> ClassSummary:
        return self._summarise(self.within)

    @cached_property
    def _without_prior(self) -> ClassSummary:
        return self._summarise(np.ones(len(self.within)))

    def _summarise(self, within: Floats) -> ClassSummary:
        space = self.space
        return summarise_classes(
            space.profiles, self.class_of, within, space.tie_ranks, space.width, padded(self.count)
        )

    def mastery(self, by_class: Floats) -> Floats:
        """Rows × bits."""
        return mastery_of(by_class, self.summary.attributes)

    def decide(self, by_class: Floats, rule: Rule) -> tuple[Integers, Integers]:
        """Masks of the decisions and of the undetermined attributes; MLE takes likelihoods."""
        if rule.name == "eap":
            return decide_by_mastery(self.space, self.mastery(by_class), rule)
        return likeliest(by_class, self.summary if rule.name == "map" else self._without_prior)


@dataclass(frozen=True, eq=False)
class Classifier:
    """With a residual ability, the table has the classes once for each of its `nodes` in turn."""

    classes: Classes
    table: ClassTable
    nodes: int = 1
    # The one that gives the diagnoses, if not this: a saved model's, on a cohort with other shares.
    operational: "Classifier | None" = None

    @property
    def joint_shares(self) -> Floats:
        """Nodes × classes."""
        return self.table.shares[: self.nodes * self.classes.count].reshape(self.nodes, -1)

    @property
    def node_weights(self) -> Floats:
        return self.joint_shares.sum(axis=1)

    @property
    def work(self) -> int:
        """What one examinee costs, in columns of a table."""
        return len(self.table.shares)

    @property
    def rates(self) -> Floats:
        """By bit: the share of the population who hold it."""
        return self.classes.summary.attributes[:, : self.classes.count] @ self.joint_shares.sum(0)

    def diagnosing_by(self, operational: "Classifier") -> "Classifier":
        return replace(self, operational=operational)

    def on_steps(self, steps: Flags) -> "Classifier":
        """The one that diagnoses, on these steps alone. A chance of ½ weighs nothing."""
        if self.operational:
            return self.operational.on_steps(steps)
        success = np.where(steps[:, None], self.table.success, 0.5)
        return replace(self, table=self.table._replace(success=success))

    def with_shares(self, by_class: Floats) -> "Classifier":
        """The same items and nodes in a population with other shares of the classes."""
        joint = np.outer(self.node_weights, by_class).ravel()
        shares = np.zeros(len(self.table.shares))
        shares[: len(joint)] = joint
        return Classifier(self.classes, self.table._replace(shares=shares), self.nodes)

    def with_profile_shares(self, shares: Floats) -> "Classifier":
        """As `with_shares`, also within each class."""
        classes = self.classes
        by_class = np.bincount(classes.class_of, shares)
        if classes.count < len(shares):
            within = ratio(shares, by_class[classes.class_of], classes.within)
            classes = replace(classes, within=within)
        return Classifier(classes, self.with_shares(by_class).table, self.nodes)

    def posterior(self, patterns: Patterns) -> Floats:
        """Patterns × padded classes."""
        by_column, count = posterior(patterns, self.table), self.classes.count
        if self.nodes == 1:
            return by_column
        by_class = np.zeros((len(by_column), padded(count)))
        for node in range(self.nodes):
            by_class[:, :count] += by_column[:, node * count : (node + 1) * count]
        return by_class

    def decide(self, patterns: Patterns, rule: Rule) -> tuple[Integers, Integers]:
        """By pattern, as `Classes.decide`."""
        if self.operational:
            return self.operational.decide(patterns, rule)
        source = self.with_shares(np.ones(self.classes.count)) if rule.name == "mle" else self
        decisions, undetermined = np.empty((2, len(patterns.codes)), np.int64)
        for rows in self.chunks(patterns):
            evidence = source.posterior(patterns.rows(rows))
            decisions[rows], undetermined[rows] = self.classes.decide(evidence, rule)
        return decisions, undetermined

    def diagnose(self, data: Data, rule: Rule) -> Integers:
        """A mask for each row of the sample."""
        return self.decide(data.patterns, rule)[0][data.row_of]

    def mastery(self, patterns: Patterns) -> Floats:
        """Patterns × bits."""
        result = np.empty((len(patterns.codes), self.classes.space.width))
        for rows in self.chunks(patterns):
            result[rows] = self.classes.mastery(self.posterior(patterns.rows(rows)))
        return result

    def draw_profiles(self, patterns: Patterns, rng: np.random.Generator) -> Integers:
        """For each pattern, a mask from its posterior. Every profile must be a class."""
        places = []
        for rows in self.chunks(patterns):
            edges = self.posterior(patterns.rows(rows)).cumsum(axis=1)
            places.append((edges < rng.random((len(edges), 1)) * edges[:, -1:]).sum(axis=1))
        return self.classes.space.profiles[np.concatenate(places)]

    def loglik(self, patterns: Patterns) -> float:
        return float(expected_counts(patterns, self.table)[1])

    def chunks(self, patterns: Patterns) -> list[slice]:
        return chunks(len(patterns.codes), len(self.table.shares))

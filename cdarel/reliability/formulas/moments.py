"""The few weighted means from which every index follows, gathered without a whole posterior."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cdarel.cdm.classifier import Classes, Classifier, Rule
from cdarel.cdm.data import Data
from cdarel.cdm.layout_kernels import number_distinct
from cdarel.cdm.profiles import ProfileSpace
from cdarel.cdm.unlisted.network import Network
from cdarel.engine.likelihood import padded
from cdarel.engine.patterns import Patterns
from cdarel.reliability.formulas import moment_kernels as kernels
from cdarel.reliability.formulas.posteriors import Posteriors, posteriors_of
from cdarel.reliability.formulas.rehearsal import (
    Rehearsal,
    certainty,
    examinees_for,
    marginal_sums,
)
from cdarel.reliability.formulas.summaries import Summary, level_summaries
from cdarel.support.arithmetic import ratio
from cdarel.support.typing import Floats, Integers

_MOST_JOINT_CELLS = 2**22
_NO_LEVELS = np.empty(0)


class Moments(NamedTuple):
    """Rows and entries are named in `moment_kernels`. Leading axes may run over refits."""

    attribute: Floats  # moments × attributes; of reaching level 1, where there are levels
    pattern: Floats
    levels: Floats  # attributes × `agreement_tables`; empty if no attribute has levels

    def unknown(self) -> "Moments":
        return Moments(*(np.full_like(part, np.nan) for part in self))


@dataclass(frozen=True, eq=False)
class Tally:
    moments: Moments
    posteriors: "Posteriors | Marginals"
    # By row:
    decisions: Integers
    mastery: Floats  # × attributes
    consistency: Floats  # empty where no profile is listed


class Marginals(NamedTuple):
    """What stands in for the posteriors of a model that lists no profiles."""

    space: ProfileSpace
    patterns: Patterns
    rehearsal: Rehearsal
    certainty: float  # the mean chance of the diagnosed profile, as far as it is known


def tally_data(classifier: Classifier, data: Data, rule: Rule, refit: bool = False) -> Tally:
    """Where a part must be simulated, a `refit` makes do with fewer examinees."""
    if not isinstance(classifier, Network):
        return tally_patterns(classifier, data.patterns, rule)
    space, patterns = classifier.space, data.patterns
    mastery, decisions, undetermined = classifier.survey(patterns, rule)
    sums, pattern = marginal_sums(mastery, decisions, patterns.weights), np.zeros(4)
    count = examinees_for(classifier, data.size if refit else None)
    rehearsal = Rehearsal.of(classifier, data, rule, count)
    rehearsal.complete(sums, pattern)
    moments = Moments(sums[:, space.first_bits], pattern, _NO_LEVELS)
    _add_ties(moments, space, undetermined, patterns.weights)
    sure = np.nan if refit else certainty(classifier, patterns, decisions)
    marginals = Marginals(space, patterns, rehearsal, sure)
    return Tally(moments, marginals, decisions, mastery[:, space.first_bits], np.empty(0))


def retried(kept: Tally, classifier: Classifier) -> Moments:
    """The same examinees and decisions under another posterior. Only accuracy may be read."""
    old, decisions = kept.posteriors, kept.decisions
    assert old.patterns
    if isinstance(old, Posteriors):
        posteriors = replace(posteriors_of(classifier, old.patterns), by_node=None)
        return tally(posteriors, decisions, 0 * decisions).moments
    assert isinstance(classifier, Network)
    sums = marginal_sums(classifier.mastery(old.patterns), decisions, old.patterns.weights)
    change = certainty(classifier, old.patterns, decisions) / old.certainty
    return Moments(sums[:, old.space.first_bits], kept.moments.pattern * change, _NO_LEVELS)


def tally_patterns(classifier: Classifier, patterns: Patterns, rule: Rule) -> Tally:
    posteriors = posteriors_of(classifier, patterns)
    if rule.name == "mle" or classifier.operational:
        return tally(posteriors, *classifier.decide(patterns, rule))
    return tally(posteriors, *posteriors.decide(rule))


def tally(posteriors: Posteriors, decisions: Integers, undetermined: Integers) -> Tally:
    classes, weights = posteriors.classes, posteriors.weights
    space, count, summary = classes.space, classes.space.width, classes.summary
    by_class, decided = np.zeros((2, count + 1, padded(classes.count)))
    sums, pattern = np.zeros((8, count)), np.zeros(4)
    mastery, consistency = np.empty((len(weights), count)), np.empty(len(weights))
    for rows in posteriors.chunks():
        block = posteriors[rows]
        mastery[rows] = classes.mastery(block)
        kernels.add_posteriors(
            block, mastery[rows], weights[rows], summary.purity, by_class, sums, consistency[rows]
        )
    for masks, joint in joint_by_decision(posteriors, decisions):
        kernels.add_decisions(joint, masks, decided)
        pattern[kernels.ACCURACY] += mass_on_decision(classes, masks, joint).sum()
    kernels.finish(by_class, decided, summary.attributes, sums, pattern)
    pattern[kernels.CONSISTENCY] = (weights * consistency).sum()
    everyone = weights.sum()
    levels = _NO_LEVELS
    if space.has_levels:
        levels = np.array(
            agreement_tables(posteriors, decisions, level_summaries(space, padded=True))
        )
    moments = Moments(sums[:, space.first_bits] / everyone, pattern / everyone, levels)
    if posteriors.by_node:
        finer = tally(posteriors.by_node, decisions, undetermined).moments
        for row in (kernels.PARALLEL, kernels.BOTH):
            moments.attribute[row] = finer.attribute[row]
        moments.pattern[kernels.RETEST] = finer.pattern[kernels.RETEST]
    _add_ties(moments, space, undetermined, weights)
    return Tally(moments, posteriors, decisions, mastery[:, space.first_bits], consistency)


def _add_ties(
    moments: Moments, space: ProfileSpace, undetermined: Integers, weights: Floats
) -> None:
    in_doubt = kernels.share_set(undetermined, weights, space.attribute_masks)
    moments.attribute[kernels.UNDETERMINED] = in_doubt[:-1]
    moments.pattern[kernels.TIED] = in_doubt[-1]


def agreement_tables(
    posteriors: Posteriors, decisions: Integers, summaries: Sequence[Summary]
) -> list[Floats]:
    """For each summary of the profile, its tables of truth × report and of report × report.

    The second conditions on the whole profile, on which the answers depend, not on the summary.
    """
    posteriors = posteriors.by_node or posteriors
    classes, tables = posteriors.classes, []
    by_report = [np.zeros((len(summary.values), classes.count)) for summary in summaries]
    for masks, joint in joint_by_decision(posteriors, decisions):
        for summary, mass in zip(summaries, by_report, strict=True):
            mass += np.eye(len(mass))[summary.of(masks)].T @ joint[:, : classes.count]
    for summary, mass in zip(summaries, by_report, strict=True):
        places = summary.of(classes.space.profiles) * classes.count + classes.class_of
        truth = np.bincount(places, classes.within, mass.size).reshape(mass.shape)
        tables.append(np.array([truth, ratio(mass, mass.sum(axis=0), 0)]) @ mass.T / mass.sum())
    return tables


def joint_by_decision(
    posteriors: Posteriors, decisions: Integers
) -> Iterator[tuple[Integers, Floats]]:
    """Yield distinct decisions and their weighted posterior mass by class, in bounded blocks."""
    numbers, firsts = np.empty((2, len(decisions)), np.int64)
    count = number_distinct(decisions, numbers, firsts)
    masks, width = decisions[firsts[:count]], padded(posteriors.classes.count)
    step = max(_MOST_JOINT_CELLS // width, 1)
    for first in range(0, count, step):
        joint = np.zeros((min(step, count - first), width))
        members = np.flatnonzero(numbers // step == first // step) if count > step else None
        for part in posteriors.chunks(None if members is None else len(members)):
            rows = part if members is None else members[part]
            targets = numbers[rows] - first
            kernels.add_rows(posteriors[rows], posteriors.weights[rows], targets, joint)
        yield masks[first : first + step], joint


def mass_on_decision(classes: Classes, masks: Integers, joint: Floats) -> Floats:
    """Per decision, the mass on that very profile; none if the profile is not permitted."""
    places = classes.space.profiles.searchsorted(masks) % len(classes.space.profiles)
    share = classes.within[places] * (classes.space.profiles[places] == masks)
    return joint[np.arange(len(masks)), classes.class_of[places]] * share


def stack(moments: list[Moments]) -> Moments:
    return Moments(*map(np.array, zip(*moments, strict=True)))

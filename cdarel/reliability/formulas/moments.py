"""The few weighted means from which every index follows, gathered without a whole posterior."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from cdarel.cdm.classifier import Classes, Classifier, Rule
from cdarel.cdm.layout_kernels import number_distinct
from cdarel.cdm.profiles import tie_ranks
from cdarel.engine.likelihood import ClassTable, chunks, padded, posterior
from cdarel.engine.patterns import Patterns
from cdarel.reliability.formulas import moment_kernels as kernels
from cdarel.support.typing import Floats, Integers

_MOST_JOINT_CELLS = 2**22


class Moments(NamedTuple):
    """Rows and entries are named in `moment_kernels`. Leading axes may run over refits."""

    attribute: Floats  # moments × attributes
    pattern: Floats

    @staticmethod
    def unknown(attributes: int) -> "Moments":
        return Moments(np.full((8, attributes), np.nan), np.full(4, np.nan))


@dataclass(frozen=True, eq=False)
class Posteriors:
    """Weighted rows of a posterior, which `compute` gives for a slice or an array of rows."""

    classes: Classes
    weights: Floats
    compute: Callable[[slice | Integers], Floats]

    @cached_property
    def _whole(self) -> Floats | None:
        return self.compute(slice(None)) if len(self.chunks()) == 1 else None

    def chunks(self, rows: int | None = None) -> list[slice]:
        return chunks(len(self.weights) if rows is None else rows, padded(self.classes.count))

    def __getitem__(self, rows: slice | Integers) -> Floats:
        return self.compute(rows) if self._whole is None else self._whole[rows]

    def decide(self, rule: Rule) -> tuple[Integers, Integers]:
        parts = [self.classes.decide(self[rows], rule) for rows in self.chunks()]
        decisions, undetermined = map(np.concatenate, zip(*parts, strict=True))
        return decisions, undetermined


def posteriors_of(classifier: Classifier, patterns: Patterns) -> Posteriors:
    compute = partial(_posterior_rows, patterns, classifier.table)
    return Posteriors(classifier.classes, patterns.weights, compute)


def _posterior_rows(patterns: Patterns, table: ClassTable, rows: slice | Integers) -> Floats:
    return posterior(patterns.rows(rows), table)


def posteriors_of_array(
    values: Floats, weights: Floats, masks: Integers, attributes: list[str]
) -> Posteriors:
    """`masks` are the profiles of the columns of `values`."""
    order, count = masks.argsort(), len(masks)
    ranks = tie_ranks(masks[order], attributes)
    classes = Classes(masks[order], order, np.ones(count), ranks, len(attributes), count)

    def compute(rows: slice | Integers) -> Floats:
        chosen = values[rows]
        block = np.zeros((len(chosen), padded(count)))
        block[:, :count] = chosen
        return block

    return Posteriors(classes, weights, compute)


@dataclass(frozen=True, eq=False)
class Tally:
    moments: Moments
    posteriors: Posteriors
    # By row:
    decisions: Integers
    mastery: Floats
    consistency: Floats


def tally_patterns(classifier: Classifier, patterns: Patterns, rule: Rule) -> Tally:
    posteriors = posteriors_of(classifier, patterns)
    decided = classifier.decide(patterns, rule) if rule.name == "mle" else posteriors.decide(rule)
    return tally(posteriors, *decided)


def tally(posteriors: Posteriors, decisions: Integers, undetermined: Integers) -> Tally:
    classes, weights = posteriors.classes, posteriors.weights
    count, summary = classes.attributes, classes.summary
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
    moments = Moments(sums / everyone, pattern / everyone)
    in_doubt = kernels.share_set(undetermined, weights, count)
    moments.attribute[kernels.UNDETERMINED], moments.pattern[kernels.TIED] = (
        in_doubt[:-1],
        in_doubt[-1],
    )
    return Tally(moments, posteriors, decisions, mastery, consistency)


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
    places = classes.profiles.searchsorted(masks) % len(classes.profiles)
    share = classes.within[places] * (classes.profiles[places] == masks)
    return joint[np.arange(len(masks)), classes.class_of[places]] * share


def stack(moments: list[Moments]) -> Moments:
    return Moments(*map(np.array, zip(*moments, strict=True)))

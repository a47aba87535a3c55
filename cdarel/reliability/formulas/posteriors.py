"""Rows of a posterior, from a classifier or from an array, computed a piece at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from cdarel.cdm.classifier import Classes, Classifier, Rule
from cdarel.cdm.profiles import ProfileSpace
from cdarel.engine.likelihood import chunks, padded
from cdarel.engine.patterns import Patterns
from cdarel.support.typing import Floats, Integers


@dataclass(frozen=True, eq=False)
class Posteriors:
    """Weighted rows of a posterior, which `compute` gives for a slice or an array of rows."""

    classes: Classes
    weights: Floats
    compute: Callable[[slice | Integers], Floats]
    patterns: Patterns | None = None  # the rows' answers, where they are known
    # With a residual ability: the same rows over each class at each node. An examinee keeps their
    # ability at a retest, so whatever compares two sittings must condition on it.
    by_node: "Posteriors | None" = None

    @cached_property
    def _whole(self) -> Floats | None:
        return self.compute(slice(None)) if len(self.chunks()) == 1 else None

    def chunks(self, rows: int | None = None) -> list[slice]:
        columns = padded((self.by_node or self).classes.count)
        return chunks(len(self.weights) if rows is None else rows, columns)

    def __getitem__(self, rows: slice | Integers) -> Floats:
        return self.compute(rows) if self._whole is None else self._whole[rows]

    def decide(self, rule: Rule) -> tuple[Integers, Integers]:
        parts = [self.classes.decide(self[rows], rule) for rows in self.chunks()]
        decisions, undetermined = map(np.concatenate, zip(*parts, strict=True))
        return decisions, undetermined


def posteriors_of(classifier: Classifier, patterns: Patterns) -> Posteriors:
    classes, nodes, by_node = classifier.classes, classifier.nodes, None
    if nodes > 1:
        space = replace(classes.space, profiles=np.tile(classes.space.profiles, nodes))
        class_of = (classes.class_of + classes.count * np.arange(nodes)[:, None]).ravel()
        finer = Classes(space, class_of, np.tile(classes.within, nodes), nodes * classes.count)
        by_node = posteriors_of(Classifier(finer, classifier.table), patterns)
    compute = partial(_posterior_rows, classifier, patterns)
    return Posteriors(classes, patterns.weights, compute, patterns, by_node)


def _posterior_rows(classifier: Classifier, patterns: Patterns, rows: slice | Integers) -> Floats:
    return classifier.posterior(patterns.rows(rows))


def posteriors_of_array(
    values: Floats, weights: Floats, masks: Integers, attributes: list[str]
) -> Posteriors:
    """`masks` are the profiles of the columns of `values`."""
    order, count = masks.argsort(), len(masks)
    classes = Classes(ProfileSpace.of_masks(attributes, masks[order]), order, np.ones(count), count)

    def compute(rows: slice | Integers) -> Floats:
        chosen = values[rows]
        block = np.zeros((len(chosen), padded(count)))
        block[:, :count] = chosen
        return block

    return Posteriors(classes, weights, compute)

"""The answers that a recipe calibrates on: read once, and packed in a canonical order."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from cdarel.cdm.ladders import Ladders
from cdarel.cdm.layout_kernels import item_signatures
from cdarel.cdm.replicate_weights import ReplicateWeights, SurveyOptions, read_replicates
from cdarel.engine.patterns import Patterns, by_item
from cdarel.engine.sample import Sample, take_sample
from cdarel.inputs import Responses
from cdarel.support.arithmetic import ratio
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Flags, Floats, Integers

MOST_GROUPS = 30
LEAST_CLUSTERS = 5


@dataclass(frozen=True, eq=False)
class ItemOrder:
    """The order of the steps inside, which no reordering of the input changes.

    Resampled and simulated data keep their parent's, so that their profiles are comparable.
    """

    order: Integers  # for each place, the user's step there
    answered: Flags  # by place

    @staticmethod
    def of(names: tuple[str, ...], sample: Sample | None = None) -> "ItemOrder":
        if sample:
            signatures = item_signatures(by_item(sample.answers), sample.counts)
        else:
            signatures = np.ones(len(names))
        order, marks = signatures.argsort(), signatures.tolist()
        if len(set(marks)) < len(marks):
            order = np.array(sorted(range(len(names)), key=lambda step: (marks[step], names[step])))
        return ItemOrder(order, signatures[order] > 0)

    @cached_property
    def positions(self) -> Integers:
        """For each of the user's steps, its place."""
        return self.order.argsort()


class Membership(NamedTuple):
    """Groups or clusters, numbered in the order of their names."""

    codes: Integers  # by row of the sample
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Data:
    responses: Responses  # every row as it was read, with scores by item
    ladders: Ladders
    sample: Sample  # the rows that inform a fit, with answers by step in the user's order
    items: ItemOrder
    patterns: Patterns
    row_of: Integers  # by row of the sample: its pattern
    groups: Membership | None = None
    clusters: Membership | None = None
    replicates: ReplicateWeights | None = None

    @staticmethod
    def of(responses: Responses, ladders: Ladders, items: ItemOrder | None = None) -> "Data":
        """`items` is the order of a calibration that these data must suit."""
        answers = ladders.to_steps(responses.values)
        sample = take_sample(answers, responses.weights, responses.frequencies)
        items = items or ItemOrder.of(ladders.names, sample)
        return Data(responses, ladders, sample, items, *sample.pack(items.order))

    @property
    def size(self) -> int:
        """Examinees."""
        return self.sample.size

    @cached_property
    def has_missing(self) -> bool:
        """Whether an item went unanswered; a step that nobody could reach is not missing."""
        if self.ladders.graded:
            return bool(self.sample.answers.T[self.ladders.firsts].min() < 0)
        return self.patterns.radix == 3

    @cached_property
    def canonical_rows(self) -> Integers:
        """The sample's rows, with those that are alike in every way side by side."""
        memberships = [each.codes for each in (self.clusters, self.groups) if each]
        weights = [] if self.sample.weights is None else [self.sample.weights]
        return np.lexsort([*memberships, *weights, self.row_of])

    @cached_property
    def examinee_rows(self) -> Integers:
        """Each examinee's row of the sample, in the canonical order."""
        return self.canonical_rows.repeat(self.sample.counts[self.canonical_rows].astype(np.int64))

    @property
    def effective_size(self) -> float:
        """Kish's: as many equal weights as would be as precise."""
        if self.sample.weights is None:
            return float(self.size)
        return self.size**2 / float(self.squares.sum())

    @property
    def freedom(self) -> int | None:
        """The degrees of freedom that clusters or replicate weights leave to a variance."""
        if self.replicates:
            return self.replicates.freedom
        return len(self.clusters.names) - 1 if self.clusters else None

    def design_effect(self, values: Floats) -> float:
        """Of the clusters or replicate weights, on the mean of values by row; at least 1."""
        sample, replicates = self.sample, self.replicates
        scores = (values - np.average(values, weights=sample.totals)) * sample.totals
        variance = independent = ratio(scores**2, sample.counts, 0).sum() + 1e-12
        if replicates:
            variance = replicates.scale * sum((own @ scores) ** 2 for own in replicates.factors)
        elif self.clusters:
            sums = np.bincount(self.clusters.codes, scores)
            variance = sums @ sums * len(sums) / (len(sums) - 1)
        return max(float(variance / independent), 1.0)

    def answer_counts(self) -> dict[str, float]:
        """By item: how many answered it, or as many equal weights as would be as precise."""
        sample, items = self.sample, self.ladders.items
        if not self.has_missing:
            return dict.fromkeys(items, round(float(self.effective_size), 1))
        answered = (sample.answers.T >= 0)[self.ladders.firsts]
        if sample.weights is None and sample.size == len(sample.counts):
            counts = np.array([np.count_nonzero(rows) for rows in answered], float)
        else:
            sums = (np.einsum("jn,n->j", answered, each) for each in (sample.totals, self.squares))
            counts = ratio(next(sums) ** 2, next(sums), 0).round(1)
        return dict(zip(items, counts.tolist(), strict=True))

    @cached_property
    def squares(self) -> Floats:
        """By row of the sample: the sum of its examinees' squared weights."""
        sample = self.sample
        return sample.counts if sample.weights is None else sample.totals * sample.weights

    def labelled(
        self, group: Any = None, cluster: Any = None, **survey: Unpack[SurveyOptions]
    ) -> "Data":
        """With groups and clusters, each from a column name, a Series or an array."""
        replicates = read_replicates(self.responses, self.sample, survey) if survey else None
        if group is None and cluster is None and replicates is None:
            return self
        if cluster is not None and replicates:
            raise CdarelError("Replicate weights already allow for clusters. Leave cluster out.")
        return replace(
            self,
            groups=self._membership(group, "group", 2, MOST_GROUPS) or self.groups,
            clusters=self._membership(cluster, "cluster", LEAST_CLUSTERS, self.size)
            or self.clusters,
            replicates=replicates or self.replicates,
        )

    def replicated(self, number: int) -> "Data":
        """Under one set of the replicate weights."""
        assert self.replicates
        factors, sample = self.replicates.factors[number].astype(float), self.sample
        weights = factors if sample.weights is None else sample.weights * factors
        weighted = replace(self, sample=replace(sample, weights=weights))
        return weighted.recounted(sample.counts * (factors > 0))

    def recounted(self, counts: Floats) -> "Data":
        """A resample or a subset: the sample's rows, each taken `counts` times."""
        size, weights = int(counts.sum()), self.sample.weights
        totals = np.bincount(self.row_of, counts if weights is None else counts * weights)
        if weights is not None:
            scale = size / totals.sum()
            weights, totals = weights * scale, totals * scale
        sample = replace(self.sample, counts=counts, weights=weights, size=size)
        # A row that is not taken may point at any pattern.
        row_of = np.maximum((totals > 0).cumsum() - 1, 0)[self.row_of]
        return replace(self, sample=sample, patterns=self.patterns.weighted(totals), row_of=row_of)

    def _membership(self, spec: Any, what: str, least: int, most: int) -> Membership | None:
        if spec is None:
            return None
        codes, labels = pd.factorize(self.responses.labels(spec, what)[self.sample.rows])
        names = [str(label) for label in labels]
        if not least <= len(names) <= max(least, most):
            limit = f"at least {least}" if len(names) < least else f"at most {most}"
            raise CdarelError(
                f"The {what} column has {len(names):,} different values; it needs {limit}."
            )
        order = np.argsort(names)
        return Membership(order.argsort()[codes], tuple(names[place] for place in order))

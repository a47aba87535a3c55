"""A fit's examinees in a canonical order, for resampling and simulating them."""

from dataclasses import dataclass

import numpy as np

from cdarel.cdm.result import Fit
from cdarel.support.typing import Floats, Integers


@dataclass(frozen=True, eq=False)
class SamplingUnits:
    """A unit is the examinees who share a response pattern, a weight, a group and a cluster."""

    rows: Integers  # one of the sample's rows for each unit
    patterns: Integers
    counts: Integers
    weights: Floats  # per examinee
    groups: Integers | None
    clusters: Integers | None

    def resample(self, rng: np.random.Generator) -> Integers:
        """Each unit's count in a resample of examinees, or of whole clusters."""
        if self.clusters is not None:
            count = self.clusters.max() + 1
            picks = np.bincount(rng.integers(count, size=count), minlength=count)
            return self.counts * picks[self.clusters]
        size = self.counts.sum()
        members = np.repeat(np.arange(len(self.counts)), self.counts)
        return np.bincount(members[rng.integers(size, size=size)], minlength=len(self.counts))

    def pattern_weights(self, counts: Integers, group: int | None = None) -> Floats:
        """Rescaled as a fit's weights are, to sum to the examinees of all groups."""
        weights = counts * self.weights
        weights *= counts.sum() / weights.sum()
        return np.bincount(
            self.patterns, weights if group is None else weights * (self.groups == group)
        )


def units_of(
    fit: Fit, groups: Integers | None = None, clusters: Integers | None = None
) -> SamplingUnits:
    """`groups` and `clusters` number the sample's rows from 0."""
    sample = fit.sample
    keys = [key for key in (clusters, groups, sample.weights, fit.row_of) if key is not None]
    order = np.lexsort(keys)
    starts = np.flatnonzero(np.any([np.diff(key[order], prepend=-1) for key in keys], axis=0))
    rows = order[starts]
    return SamplingUnits(
        rows,
        fit.row_of[rows],
        np.add.reduceat(sample.counts[order], starts).astype(np.int64),
        np.ones(len(rows)) if sample.weights is None else sample.weights[rows],
        None if groups is None else groups[rows],
        None if clusters is None else clusters[rows],
    )

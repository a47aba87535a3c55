"""The normal skills behind simulated profiles: a level is reached where a skill passes its cut."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr, ndtri

from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Floats, Integers

_FACTOR = np.linspace(-6, 6, 241)
_CELLS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Skills:
    """Standard normals that one common factor gives the correlation `rho`.

    Profiles are rows of levels. Where only some are permitted, they keep their relative shares.
    """

    rho: float
    cuts: list[Floats]  # by attribute: −∞, where each level above 0 begins, and ∞

    @staticmethod
    def of(rho: float, rates: Floats, tops: Integers, shift: float = 0.0) -> "Skills":
        """At a rate of 0.5 an attribute's levels are equally common. `shift` moves the means."""
        even = [ndtri(np.linspace(0, 1, top + 2)) for top in tops]
        return Skills(rho, [c - ndtri(rate) - shift for c, rate in zip(even, rates, strict=True)])

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Examinees × attributes."""
        normals = rng.standard_normal((count, len(self.cuts) + 1))
        return math.sqrt(self.rho) * normals[:, :1] + math.sqrt(1 - self.rho) * normals[:, 1:]

    def profiles_of(self, skills: Floats) -> Integers:
        passed = [cuts.searchsorted(own) for cuts, own in zip(self.cuts, skills.T, strict=True)]
        return np.transpose(passed) - 1

    @property
    def mastery_rates(self) -> Floats:
        """Where every profile is permitted."""
        return ndtr([-cuts[1] for cuts in self.cuts])

    def of_attributes(self, attributes: Integers) -> "Skills":
        return Skills(self.rho, [self.cuts[k] for k in attributes])

    def shares(self, profiles: Integers) -> Floats:
        parts = np.array_split(profiles, -(-len(profiles) * len(_FACTOR) // _CELLS_AT_ONCE))
        totals = np.concatenate([self._with_factor(part).sum(axis=1) for part in parts])
        return totals / totals.sum()

    def behind(self, profiles: Integers, rng: np.random.Generator) -> Floats:
        """Examinees × attributes: skills drawn given these examinees' profiles."""
        uniform, factor = rng.random((len(profiles), len(self.cuts) + 1)), np.empty(len(profiles))
        distinct, place_of = np.unique(profiles, axis=0, return_inverse=True)
        members = np.split(place_of.ravel().argsort(), np.bincount(place_of.ravel()).cumsum()[:-1])
        for edges, own in zip(self._with_factor(distinct).cumsum(axis=1), members, strict=True):
            factor[own] = _FACTOR[edges.searchsorted(uniform[own, -1] * edges[-1])]
        skills = np.empty(profiles.shape)
        for k, cuts in enumerate(self.cuts):
            ends = cuts[profiles[:, k]], cuts[profiles[:, k] + 1]
            low, high = (self._below(end, factor) for end in ends)
            own = ndtri((low + (high - low) * uniform[:, k]).clip(1e-16, 1 - 1e-16))
            skills[:, k] = (math.sqrt(self.rho) * factor + math.sqrt(1 - self.rho) * own).clip(
                *ends
            )
        return skills

    def blend(self, skills: Floats, slope: float, profiles: Integers, success: Floats) -> Floats:
        """Items × examinees: the chances, if each level is reached in part, by a logistic curve.

        An examinee is then a mixture of the profiles, whose chances are the columns of `success`.
        """
        chances = []
        for part in np.array_split(skills, -(-len(skills) * len(profiles) // _CELLS_AT_ONCE)):
            weights = np.ones((len(profiles), len(part)))
            for k, cuts in enumerate(self.cuts):
                weights *= np.diff(expit(slope * (cuts[:, None] - part[:, k])), axis=0)[
                    profiles[:, k]
                ]
            chances.append(success @ weights / weights.sum(axis=0))
            checkpoint()
        return np.hstack(chances)

    def _below(self, cuts: Floats, factor: Floats) -> Floats:
        return ndtr((cuts - math.sqrt(self.rho) * factor) / math.sqrt(1 - self.rho))

    def _with_factor(self, profiles: Integers) -> Floats:
        """Profiles × the factor's nodes, in proportion to their joint probability."""
        joint = np.tile(np.exp(-(_FACTOR**2) / 2), (len(profiles), 1))
        for cuts, levels in zip(self.cuts, profiles.T, strict=True):
            joint *= np.diff(self._below(cuts[:, None], _FACTOR), axis=0)[levels]
        return joint

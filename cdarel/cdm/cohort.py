"""Simulated examinees, who are given the test as the real ones were."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cdarel.cdm.data import Data, Membership
from cdarel.engine.draw import draw_answers, draw_classes
from cdarel.engine.patterns import pack
from cdarel.engine.sample import Sample
from cdarel.inputs import MISSING, Responses
from cdarel.support.typing import Flags, Floats, Integers


@dataclass(frozen=True, eq=False)
class Roster:
    """What simulated examinees take over from real ones: weight, group and unanswered items."""

    like: Data
    size: int
    weights: Floats | None
    groups: Membership | None
    gaps: Flags | None  # steps in the canonical order × examinees

    @staticmethod
    def of(like: Data) -> "Roster":
        """The very examinees of the data, in their canonical order."""
        return Roster._from_rows(like, like.examinee_rows, like.sample.weights)

    @staticmethod
    def drawn(like: Data, size: int, rng: np.random.Generator) -> "Roster":
        """New examinees from the population that the weights describe, so without weights."""
        if not (like.has_missing or like.groups):
            return Roster(like, size, None, None, None)
        rows = like.canonical_rows
        return Roster._from_rows(
            like, rows[draw_classes(like.sample.totals[rows], size, rng)], None
        )

    @staticmethod
    def _from_rows(like: Data, rows: Integers, weights: Floats | None) -> "Roster":
        ladders, gaps = like.ladders, None
        if like.has_missing:
            first_steps = ladders.firsts[ladders.item_of][like.items.order]
            gaps = (like.sample.answers.T < 0)[first_steps].take(rows, axis=1)
        groups = like.groups and Membership(like.groups.codes[rows], like.groups.names)
        return Roster(like, len(rows), None if weights is None else weights[rows], groups, gaps)

    def collect(self, answers: Integers) -> Data:
        """Data from answers to every step (examinees × steps, canonical order), blanked in place.

        The sample's gaps on a ladder depend on its answers, so they are never copied.
        """
        ladders, items = self.like.ladders, self.like.items
        if self.gaps is not None:
            answers.T[...] |= self.gaps.view(np.int8) * np.int8(MISSING)
        ladders.stop_at_failures(answers, items.positions)
        as_given = answers.T[items.positions].T
        sample = Sample(slice(None), as_given, np.ones(self.size), self.weights, self.size)
        responses = Responses(
            ladders.to_scores(as_given), pd.RangeIndex(self.size), ladders.items, self.weights
        )
        return Data(responses, ladders, sample, items, *pack(answers, sample.totals), self.groups)


@dataclass(frozen=True, eq=False)
class Cohort:
    """Examinees whose true profiles are known, and who can sit the test any number of times."""

    roster: Roster
    success: Floats  # steps in the canonical order × columns
    columns: Integers  # each examinee's column of `success`
    profiles: Integers  # each examinee's mask

    def administer(self, rng: np.random.Generator) -> Data:
        return self.roster.collect(draw_answers(self.success, self.columns, rng))

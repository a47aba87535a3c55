"""Simulated administrations of a test, and how far their diagnoses agree."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cdarel.cdm.classifier import Classifier, Rule
from cdarel.cdm.estimator import Estimator
from cdarel.cdm.result import classifier_of
from cdarel.engine.draw import draw_answers
from cdarel.engine.patterns import Patterns, pack
from cdarel.reliability.formulas.moment_kernels import pairwise_agreement, share_set
from cdarel.support.typing import Floats, Integers


class Administration(NamedTuple):
    patterns: Patterns
    row_of: Integers

    def decisions(self, classifier: Classifier, rule: Rule) -> Integers:
        return classifier.decide(self.patterns, rule)[0][self.row_of]

    def refit(self, estimator: Estimator) -> tuple[Classifier, bool]:
        """A calibration on these answers alone, and whether it converged."""
        estimate = estimator.run(self.patterns, threads=1)[0]
        return classifier_of(estimator, estimate), estimate.converged


@dataclass(frozen=True, eq=False)
class Cohort:
    """Examinees whose true profiles are known. Items and masks are in the layout's order."""

    success: Floats  # items × columns
    columns: Integers  # each examinee's column of `success`
    profiles: Integers  # each examinee's mask
    weights: Floats
    attributes: int
    like: Integers | None = None  # examinees × items, negative where an answer is to be missing

    def administer(self, rng: np.random.Generator) -> Administration:
        answers = draw_answers(self.success, self.columns, rng, self.like)
        return Administration(*pack(answers, self.weights))

    def accuracy(self, decisions: Integers) -> Floats:
        """By attribute, then for the pattern."""
        return 1 - share_set(decisions ^ self.profiles, self.weights, self.attributes)

    def agreement(self, decisions: list[Integers]) -> Floats:
        """Over all pairs of administrations: by attribute, then for the pattern."""
        if len(decisions) == 2:
            return 1 - share_set(decisions[0] ^ decisions[1], self.weights, self.attributes)
        by_examinee = np.stack(decisions, axis=1)
        by_examinee.sort(axis=1)
        return pairwise_agreement(by_examinee, self.weights, self.attributes)

"""The accuracy and retest agreement that a model implies, under MAP with ties split evenly."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cdarel.cdm.classifier import Classes, Classifier, Rule
from cdarel.cdm.decision_kernels import TIE
from cdarel.cdm.profiles import ProfileSpace
from cdarel.engine.draw import draw_answers, draw_classes
from cdarel.engine.likelihood import make_table, pattern_probabilities
from cdarel.engine.patterns import Patterns, pack
from cdarel.reliability.formulas.indices import headline
from cdarel.reliability.formulas.moment_kernels import SQUARE, share_set
from cdarel.reliability.formulas.moments import Posteriors, posteriors_of, tally
from cdarel.support.parallel import generator
from cdarel.support.typing import Floats, Integers

# Every response pattern is listed if patterns × profiles are no more than this.
_MOST_EXACT_CELLS = 2**21
_MOST_EXAMINEES, _LEAST_EXAMINEES = 400_000, 20_000
# The simulated examinees × profiles that a forecast aims at.
_SIMULATED_CELLS = 2**26
_STREAM = 500


class Forecast(NamedTuple):
    values: Floats  # (accuracy, retest) × (the attributes, then the pattern)
    errors: Floats  # their Monte Carlo standard errors, at most; 0 if exact
    sharpness: Floats  # mean squared mastery probability, which any useful item raises


@dataclass(frozen=True, eq=False)
class PlannedTest:
    """A test and its population. Every profile is a class, as added items may separate any."""

    success: Floats  # items × profiles
    shares: Floats
    space: ProfileSpace

    @property
    def exact(self) -> bool:
        return 2 ** len(self.success) * len(self.space.profiles) <= _MOST_EXACT_CELLS

    @property
    def examinees(self) -> int:
        """How many a simulated forecast takes."""
        return min(
            max(_SIMULATED_CELLS // len(self.space.profiles), _LEAST_EXAMINEES), _MOST_EXAMINEES
        )

    def with_item(self, needs: int, guess: float, slip: float) -> "PlannedTest":
        row = np.where(self.space.profiles & needs == needs, 1 - slip, guess)
        return replace(self, success=np.vstack([self.success, row]))

    def without_item(self, item: int) -> "PlannedTest":
        """The item stays as a coin toss, so that the others keep their random numbers."""
        success = self.success.copy()
        success[item] = 0.5
        return replace(self, success=success)

    def forecast(self, seed: int, examinees: int | None = None) -> Forecast:
        """Tests that differ in an item share their random numbers under one seed."""
        classifier = Classifier(Classes.distinct(self.space), make_table(self.success, self.shares))
        if self.exact:
            return self._enumerate(classifier)
        return self._simulate(classifier, seed, examinees or self.examinees)

    def _enumerate(self, classifier: Classifier) -> Forecast:
        items = len(self.success)
        answers = (np.arange(2**items) >> np.arange(items)[:, None] & 1).astype(np.int8)
        patterns = pack(answers.T, merge=False)[0]
        chances = pattern_probabilities(patterns, classifier.table)
        rows, decisions = _ties(posteriors_of(classifier, patterns), np.arange(2**items))
        split = patterns.rows(rows)._replace(weights=(chances / np.bincount(rows))[rows])
        moments = tally(posteriors_of(classifier, split), decisions, 0 * decisions).moments
        values = headline(moments)
        return Forecast(values, np.zeros_like(values), moments.attribute[SQUARE])

    def _simulate(self, classifier: Classifier, seed: int, examinees: int) -> Forecast:
        # An even number, so that an added item leaves the other items' random numbers in place.
        truth = draw_classes(self.shares, examinees // 2 * 2, generator(seed, _STREAM))

        def sit(number: int) -> tuple[Posteriors, Integers]:
            rng = generator(seed, _STREAM, number)
            patterns: Patterns = pack(draw_answers(self.success, truth, rng), merge=False)[0]
            posteriors = posteriors_of(classifier, patterns)
            decisions, undetermined = posteriors.decide(Rule())
            rows, options = _ties(posteriors, np.flatnonzero(undetermined))
            tied, firsts, counts = np.unique(rows, return_index=True, return_counts=True)
            decisions[tied] = options[firsts + rng.integers(counts)]
            return posteriors, decisions

        posteriors, first = sit(0)
        # Accuracy from the posteriors is less noisy than a count of hits.
        moments = tally(posteriors, first, 0 * first).moments
        retest = 1 - share_set(first ^ sit(1)[1], posteriors.weights, self.space.attribute_masks)
        values = np.array([headline(moments)[0], retest])
        return Forecast(
            values, np.sqrt(values * (1 - values) / len(truth)), moments.attribute[SQUARE]
        )


def _ties(posteriors: Posteriors, chosen: Integers) -> tuple[Integers, Integers]:
    """A row number and a mask for each likeliest profile of each chosen row."""
    rows, places = [chosen[:0]], [chosen[:0]]
    for part in posteriors.chunks(len(chosen)):
        block = posteriors[chosen[part]]
        row, place = np.nonzero(block >= block.max(axis=1, keepdims=True) * (1 - TIE))
        rows.append(chosen[part][row])
        places.append(place)
    return np.concatenate(rows), posteriors.classes.space.profiles[np.concatenate(places)]

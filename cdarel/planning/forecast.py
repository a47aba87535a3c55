"""The accuracy and retest agreement of a planned test."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cdarel.cdm.classifier import Classifier
from cdarel.cdm.decision_kernels import TIE
from cdarel.engine.likelihood import pattern_probabilities
from cdarel.engine.patterns import Patterns, pack
from cdarel.planning.examinees import Examinees
from cdarel.planning.footing import Footing
from cdarel.planning.planned_test import PlannedTest
from cdarel.reliability.formulas.indices import headline
from cdarel.reliability.formulas.moments import tally
from cdarel.reliability.formulas.posteriors import posteriors_of
from cdarel.reliability.refits.retesting import agreement
from cdarel.support.arithmetic import ratio
from cdarel.support.parallel import available_cores, checkpoint, generator, in_threads
from cdarel.support.typing import Floats, Integers

# Every response pattern is listed if patterns × profiles are no more than this.
_MOST_EXACT_CELLS = 2**21
# Simulated examinees: the most to forecast a level, the most for a change, and the least.
_MOST_FOR_LEVEL, _MOST_FOR_CHANGE, _LEAST_EXAMINEES = 250_000, 50_000, 8_000
# Within those limits, examinees × (columns of the table, and its steps) aim at this. Where the
# least would pass it, or for a level four times it, the least falls too, down to a quarter.
_SIMULATED_CELLS = 2**25
_STREAM = 701


class Forecast(NamedTuple):
    values: Floats  # (accuracy, retest) × (the attributes, then the pattern)
    errors: Floats  # their Monte Carlo standard errors, at most; 0 if exact


class Forecaster:
    """Where there is a verdict, a forecast is its figure, changed as a simulation says."""

    def __init__(self, test: PlannedTest, footing: Footing, seed: int) -> None:
        self.test, self.footing, self.seed = test, footing, seed
        self.space, self.split_ties = test.calibration.layout.space, footing.verdict is None
        cost = test.classifier.work + test.calibration.layout.steps
        most = _MOST_FOR_LEVEL if footing.verdict is None else _MOST_FOR_CHANGE
        allowed = _SIMULATED_CELLS * (4 if footing.verdict is None else 1)
        least = np.clip(allowed // cost, _LEAST_EXAMINEES // 4, _LEAST_EXAMINEES)
        self._size = int(np.clip(_SIMULATED_CELLS // cost, least, most))

    @cached_property
    def examinees(self) -> Examinees:
        footing = self.footing
        if footing.worlds and footing.data:
            return Examinees.from_worlds(
                footing.worlds, self.test, footing.data, self._size, self.seed
            )
        return Examinees.from_model(self.test, footing.data, self._size, self.seed)

    @cached_property
    def baseline(self) -> Forecast:
        if (verdict := self.footing.verdict) is not None:
            return Forecast(verdict, np.zeros_like(verdict))
        if self.is_exact(self.test):
            return _enumerate(self.test)
        return self.measure(self._present_diagnoses)

    def is_exact(self, test: PlannedTest) -> bool:
        patterns = math.prod(_score_counts(test))
        listable = self.space.is_listed and patterns * self.space.count <= _MOST_EXACT_CELLS
        return listable and self.footing.verdict is None and test.calibration.classifier.nodes == 1

    def forecast(self, test: PlannedTest) -> Forecast:
        if not test.added:
            return self.baseline
        if self.is_exact(test):
            return _enumerate(test)
        return self.measure(self._diagnose(test, len(self.examinees)))

    def loss_without(self, item: int, share: float) -> Floats:
        """As `Forecast.values`, from this share of the simulated examinees."""
        shorter = self.test.without(item)
        if self.is_exact(shorter):
            return self.baseline.values - _enumerate(shorter).values
        count = int(share * len(self.examinees))
        before = self._present_diagnoses[:, :count]
        return self.measure(before).values - self.measure(self._diagnose(shorter, count)).values

    def measure(self, diagnoses: Integers) -> Forecast:
        """From sittings × the first examinees. The errors are those that all of them would give."""
        size, count = len(self.examinees), diagnoses.shape[1]
        truth = self.examinees.profiles[:count]
        values = self._rates(diagnoses, truth)
        if (verdict := self.footing.verdict) is None:
            return Forecast(values, np.sqrt(values * (1 - values) / size))
        before = self._present_diagnoses[:, :count]
        # The verdict's share of errors shrinks as the simulated share does, so it stays above 0.
        factor = ratio(1 - verdict, 1 - self._rates(before, truth), 1)
        changed = 1 - agreement(self.space, diagnoses, before).mean(axis=0)
        errors = factor * np.sqrt(np.array([changed, 2 * changed]) / size)
        return Forecast((verdict + factor * (values - self._rates(before, truth))).clip(0), errors)

    @cached_property
    def _present_diagnoses(self) -> Integers:
        return self._diagnose(self.test, len(self.examinees))

    def _rates(self, diagnoses: Integers, truth: Integers) -> Floats:
        accuracy = agreement(self.space, diagnoses, truth[None]).mean(axis=0)
        return np.array([accuracy, agreement(self.space, diagnoses[:1], diagnoses[1:])[0]])

    def _diagnose(self, test: PlannedTest, count: int) -> Integers:
        """Sittings × the first examinees."""
        classifier, sittings = test.classifier, self.examinees.sit(test, count)
        parts = classifier.chunks(sittings[0])

        def decide(task: tuple[int, int]) -> Integers:
            checkpoint(1)
            patterns = sittings[task[0]].rows(parts[task[1]])
            decisions, undetermined = classifier.decide(patterns, self.footing.rule)
            if self.split_ties and not self.space.is_listed:
                coins = generator(self.seed, _STREAM, *task).integers(2**62, size=len(decisions))
                decisions ^= undetermined & coins
            elif self.split_ties and undetermined.any():
                rows, options = _ties(classifier, patterns, np.flatnonzero(undetermined))
                tied, firsts, counts = np.unique(rows, return_index=True, return_counts=True)
                luck = generator(self.seed, _STREAM, *task).random(len(decisions))[tied]
                decisions[tied] = options[firsts + (luck * counts).astype(int)]
            return decisions

        tasks = list(np.ndindex(len(sittings), len(parts)))
        done = list(in_threads(decide, tasks, available_cores()))
        return np.concatenate(done).reshape(len(sittings), count)


def _score_counts(test: PlannedTest) -> list[int]:
    """By item, the added ones too: how many scores it has."""
    steps = np.bincount(test.calibration.layout.ladders.item_of)
    return [*(steps + 1).tolist(), *[2] * len(test.added)]


def _enumerate(test: PlannedTest) -> Forecast:
    layout, classifier, counts = test.calibration.layout, test.classifier, _score_counts(test)
    scores, present = (
        np.indices(counts, np.int8).reshape(len(counts), -1),
        len(layout.ladders.items),
    )
    steps = layout.ladders.to_steps(scores[:present].T).T[layout.items.order]
    patterns = pack(np.vstack([steps, scores[present:]]).T, merge=False)[0]
    chances = pattern_probabilities(patterns, classifier.table)
    rows, decisions = _ties(classifier, patterns, np.arange(len(chances)))
    split = patterns.rows(rows)._replace(weights=(chances / np.bincount(rows))[rows])
    values = headline(tally(posteriors_of(classifier, split), decisions, 0 * decisions).moments)
    return Forecast(values, np.zeros_like(values))


def _ties(
    classifier: Classifier, patterns: Patterns, chosen: Integers
) -> tuple[Integers, Integers]:
    """A row number and a mask for each likeliest profile of each chosen row."""
    rows, places = [], []
    for part in classifier.chunks(patterns.rows(chosen)):
        block = classifier.posterior(patterns.rows(chosen[part]))
        row, place = np.nonzero(block >= block.max(axis=1, keepdims=True) * (1 - TIE))
        rows.append(chosen[part][row])
        places.append(place)
    return np.concatenate(rows), classifier.classes.space.profiles[np.concatenate(places)]

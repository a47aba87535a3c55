"""A quick stand-in for a forecast, on which one added item after another can be tried.

It keeps only each examinee's plausible profiles, so that an item costs little at many attributes.
"""

from itertools import chain

import numpy as np

from cdarel.engine.likelihood import chunks
from cdarel.planning.examinees import SITTINGS
from cdarel.planning.forecast import Forecast, Forecaster
from cdarel.planning.panel_kernels import add_answers, expected_credit
from cdarel.planning.planned_test import PlannedTest
from cdarel.support.parallel import checkpoint, generator
from cdarel.support.typing import Floats, Integers

# A profile is plausible if it is this likely beside the likeliest. Few profiles are all kept.
_PLAUSIBLE, _FEW_PROFILES, _MOST_PROFILES = 1e-3, 32, 2048
# No more examinees join once there are these many cells, or this many probabilities were sifted.
_MOST_CELLS, _MOST_SIFTED = 2**20, 2**25
_LEAST_EXAMINEES = 1000
# Kinds of item are compared on so many examinees.
_CHOOSERS = 2000
_TIE_BREAK = 1e-7
_STREAM = 702


class Panel:
    def __init__(self, forecaster: Forecaster, test: PlannedTest) -> None:
        self.added, self._forecaster, self._new = test.added, forecaster, test.new_items
        self._examinees, space, rule = (
            forecaster.examinees,
            forecaster.space,
            forecaster.footing.rule,
        )
        self._thresholds = np.empty(0)
        if rule.name == "eap":
            self._thresholds = np.broadcast_to(rule.threshold, len(space.levels))[space.owners]
        self._sift(test)
        choosing = self._starts[: min(self._count, _CHOOSERS) + 1]
        truth = self._examinees.profiles[: len(choosing) - 1].repeat(np.diff(choosing))
        self._choosing, self._errors = choosing, self._masks[: choosing[-1]] ^ truth
        self._decisions = np.empty(SITTINGS * self._count, np.int64)
        # A coin toss changes no weight, and gives the present decisions.
        self._answer(np.zeros(len(self._decisions), np.int8), 0, 0.5, 0.5)

    def forecast(self) -> Forecast:
        return self._forecaster.measure(self._decisions.reshape(SITTINGS, -1))

    def best_kind(self, gaps: Floats) -> int:
        """The kind that most raises the probability of the truth, where the `gaps` are widest.

        One item may change no decision and still be a step forward, so hits are not counted.
        """
        new, masks = self._new, [*self._forecaster.space.attribute_masks.tolist(), -1]
        credits = np.zeros(len(self._errors))
        for mask, gap in zip(masks, gaps, strict=True):
            if gap:
                credits += gap * (self._errors & mask == 0)
        cells = self._choosing, self._masks, self._weights, credits
        scores = [
            expected_credit(*cells, needs, new.guess, new.slip, chances)
            for needs, chances in zip(new.needs.tolist(), self._examinees.chances, strict=True)
        ]
        return int(np.round(scores, 9).argmax())

    def add(self, kind: int) -> None:
        checkpoint(1)
        answers = self._examinees.answers_to(kind, self.added.count(kind), self._count)
        self._answer(answers.ravel(), int(self._new.needs[kind]), self._new.guess, self._new.slip)
        self.added += (kind,)

    def _answer(self, answers: np.ndarray, needs: int, guess: float, slip: float) -> None:
        cells = self._starts, self._masks, self._weights
        add_answers(*cells, answers, needs, guess, slip, self._thresholds, self._decisions)

    def _sift(self, test: PlannedTest) -> None:
        """List the plausible profiles of every examinee at the first sitting, then the second."""
        forecaster, classifier = self._forecaster, test.classifier
        space, count = forecaster.space, len(forecaster.space.profiles)
        if forecaster.footing.rule.name == "mle":
            classifier = classifier.with_shares(np.ones(count))
        affordable = max(
            _MOST_SIFTED // (SITTINGS * len(classifier.table.shares)), _LEAST_EXAMINEES
        )
        sittings = self._examinees.sit(test, min(affordable, len(self._examinees)))
        found: list[list[tuple[np.ndarray, ...]]] = [[] for _ in sittings]
        self._count = cells = 0
        for rows in chunks(len(sittings[0].codes), SITTINGS * 2 * len(classifier.table.shares)):
            checkpoint(1)
            for patterns, parts in zip(sittings, found, strict=True):
                block = classifier.posterior(patterns.rows(rows))[:, :count]
                parts.append(_plausible(block))
                cells += len(parts[-1][1])
            self._count += len(block)
            if cells >= _MOST_CELLS and self._count >= _LEAST_EXAMINEES:
                break
        sizes, places, weights = map(np.concatenate, zip(*chain(*found), strict=True))
        self._starts, self._masks = np.r_[0, sizes.cumsum()], space.profiles[places]
        ranks = space.tie_ranks[places] / count
        if forecaster.split_ties:
            ranks = generator(forecaster.seed, _STREAM).random(len(places))
        self._weights = weights * (1 - _TIE_BREAK * ranks)


def _plausible(posterior: Floats) -> tuple[Integers, Integers, Floats]:
    """How many profiles each row keeps, their places, and their probabilities."""
    places = np.broadcast_to(np.arange(posterior.shape[1]), posterior.shape)
    if posterior.shape[1] > _MOST_PROFILES:
        places = posterior.argpartition(-_MOST_PROFILES, axis=1)[:, -_MOST_PROFILES:]
        posterior = np.take_along_axis(posterior, places, axis=1)
    floor = _PLAUSIBLE * (posterior.shape[1] > _FEW_PROFILES)
    kept = posterior > floor * posterior.max(axis=1, keepdims=True)
    return kept.sum(axis=1), places[kept], posterior[kept]

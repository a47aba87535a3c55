"""The panel of a model that lists no profiles. It keeps each examinee's odds by attribute."""

import numpy as np

from cdarel.cdm.profiles import to_bits
from cdarel.cdm.unlisted.network import Network
from cdarel.planning.forecast import Forecast, Forecaster
from cdarel.planning.planned_test import PlannedTest
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Floats

# Kinds of item are compared on the first so many examinees of the panel.
_EXAMINEES, _CHOOSERS = 10_000, 2000
_SURE = 1e-12


class MarginalPanel:
    """As `Panel`. Kind k needs bit k alone, and is taken to tell nothing of the other bits."""

    def __init__(self, forecaster: Forecaster, test: PlannedTest, network: Network) -> None:
        self.added, self._forecaster, self._new = test.added, forecaster, test.new_items
        self._examinees, space, rule = forecaster.examinees, network.space, forecaster.footing.rule
        self._count = min(len(self._examinees), _EXAMINEES)
        source = network.without_prior if rule.name == "mle" else network
        surveys = [source.survey(own, rule) for own in self._examinees.sit(test, self._count)]
        mastery = np.array([survey[0] for survey in surveys]).clip(_SURE, 1 - _SURE)
        self._odds, self._decisions = mastery / (1 - mastery), np.array([s[1] for s in surveys])
        thresholds = rule.threshold if rule.name == "eap" else 0.5
        self._thresholds = np.broadcast_to(thresholds, space.width)[space.owners]

    def forecast(self) -> Forecast:
        return self._forecaster.measure(self._decisions)

    def best_kind(self, gaps: Floats) -> int:
        space, guess, slip = self._forecaster.space, self._new.guess, self._new.slip
        odds = self._odds[0, :_CHOOSERS]
        held = to_bits(self._examinees.profiles[: len(odds)], np.arange(space.width))
        chances = self._examinees.chances[:, : len(odds)].T

        def credit(factor: float) -> Floats:
            return np.where(held, odds * factor, 1) / (1 + odds * factor)

        after = chances * credit((1 - slip) / guess) + (1 - chances) * credit(slip / (1 - guess))
        now = credit(1)
        worth = gaps[space.owners] + gaps[-1] * now.prod(axis=1, keepdims=True) / now
        return int((worth * (after - now)).sum(axis=0).round(9).argmax())

    def add(self, kind: int) -> None:
        checkpoint(1)
        guess, slip, odds = self._new.guess, self._new.slip, self._odds[..., kind]
        answers = self._examinees.answers_to(kind, self.added.count(kind), self._count)
        odds *= np.where(answers, (1 - slip) / guess, slip / (1 - guess))
        mastered = (odds / (1 + odds) > self._thresholds[kind]).astype(np.int64)
        self._decisions = self._decisions & ~(1 << kind) | mastered << kind
        self.added += (kind,)

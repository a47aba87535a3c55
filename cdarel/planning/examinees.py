"""Simulated examinees, who sit the test twice and can answer any item that is added to it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cdarel.cdm.cohort import Roster
from cdarel.cdm.data import Data
from cdarel.cdm.flexible.world import World
from cdarel.engine.draw import draw_answers
from cdarel.engine.patterns import Patterns, pack
from cdarel.inputs import MISSING
from cdarel.planning.planned_test import PlannedTest
from cdarel.support.parallel import checkpoint, generator
from cdarel.support.typing import Floats, Integers

SITTINGS = 2
_STREAM = 700


@dataclass(frozen=True, eq=False)
class Examinees:
    """Any first few of them are a random sample. Tests that are compared share their answers."""

    profiles: Integers
    answers: Integers  # sittings × the present steps × examinees
    chances: Floats  # kinds of new item × examinees
    seed: int

    @staticmethod
    def from_model(test: PlannedTest, like: Data | None, count: int, seed: int) -> "Examinees":
        """Of the calibration's own population. Without `like`, they take every item."""
        calibration, rng = test.calibration, generator(seed, _STREAM)
        profiles, success, columns = calibration.draw(count, rng)
        answers = np.array([draw_answers(success, columns, rng).T for _ in range(SITTINGS)])
        _administer(answers, test, like, rng)
        return Examinees(profiles, answers, test.new_items.success(profiles), seed)

    @staticmethod
    def from_worlds(
        worlds: Sequence[World], test: PlannedTest, like: Data, count: int, seed: int
    ) -> "Examinees":
        """Of each of the judge's worlds in turn."""
        new, steps, rng = test.new_items, test.calibration.layout.steps, generator(seed, _STREAM)
        each = -(-count // len(worlds))
        profiles = np.empty((each, len(worlds)), np.int64)
        answers = np.empty((SITTINGS, steps, *profiles.shape), np.int8)
        chances = np.empty((len(new.needs), *profiles.shape))
        for number, world in enumerate(worlds):
            checkpoint(1)
            profiles[:, number], success = new.added_to(world).examinees(each, rng)
            chances[..., number] = success[steps:]
            for sitting in answers:
                sitting[..., number] = draw_answers(success[:steps], np.arange(each), rng).T
        truth, sittings = profiles.ravel(), answers.reshape(SITTINGS, steps, -1)
        _administer(sittings, test, like, rng)
        stated = new.as_stated(chances.reshape(len(chances), -1), truth)
        return Examinees(truth, sittings, stated, seed)

    def __len__(self) -> int:
        return len(self.profiles)

    def answers_to(self, kind: int, earlier: int, count: int) -> Integers:
        """Sittings × the first examinees, on an item that follows so many `earlier` of its kind."""
        noise = generator(self.seed, _STREAM, kind, earlier).random((count, SITTINGS), np.float32)
        return np.ascontiguousarray(self.chances[kind, :count] > noise.T, np.int8)

    def sit(self, test: PlannedTest, count: int) -> list[Patterns]:
        """By sitting, a pattern for each of the first examinees."""
        blocks, earlier = [self.answers[..., :count]], Counter[int]()
        for kind in test.added:
            checkpoint()
            blocks.append(self.answers_to(kind, earlier[kind], count)[:, None])
            earlier[kind] += 1
        return [pack(sitting.T, merge=False)[0] for sitting in np.concatenate(blocks, axis=1)]


def _administer(
    answers: Integers, test: PlannedTest, like: Data | None, rng: np.random.Generator
) -> None:
    """Blank what the design would not have given, and the steps above a failure."""
    layout = test.calibration.layout
    gaps = Roster.drawn(like, answers.shape[-1], rng).gaps if like else None
    if gaps is not None:
        answers |= gaps.view(np.int8) * np.int8(MISSING)
    for sitting in answers:
        layout.ladders.stop_at_failures(sitting.T, layout.items.positions)

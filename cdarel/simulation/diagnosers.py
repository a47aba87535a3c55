"""What diagnoses simulated examinees: a fitted model, or a user's own classifier."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from cdarel.cdm.classifier import Rule
from cdarel.cdm.data import Data
from cdarel.cdm.groups.recipe import InGroups
from cdarel.cdm.profiles import ProfileSpace
from cdarel.cdm.result import Fit
from cdarel.cdm.settings import Settings
from cdarel.estimation.fitting import recipe_for
from cdarel.inputs import QMatrix, Responses
from cdarel.simulation.qmatrices import as_frame
from cdarel.simulation.user_code.returned import as_profiles
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Integers


class Diagnoser(Protocol):
    """Diagnoses are masks of `space`, one for each row of the answers."""

    data: Data  # the calibration sample
    space: ProfileSpace

    def own(self) -> Integers:
        """Of the calibration sample."""

    def fixed(self, sitting: Data) -> Integers:
        """By the sample's calibration."""

    def refitted(self, sitting: Data) -> tuple[Integers, bool]:
        """By a calibration on these answers alone, and whether that converged."""


class FittedModel:
    def __init__(self, qmatrix: QMatrix, settings: Settings, data: Data, rule: Rule) -> None:
        recipe = recipe_for(qmatrix, settings)
        recipe = InGroups(recipe) if data.groups else recipe
        calibration = replace(recipe.calibrate(data, threads=1), answer_counts=data.answer_counts())
        self.fit, self.rule = Fit(recipe, data, calibration), rule
        self.data, self.space = data, calibration.layout.space

    def own(self) -> Integers:
        return self.space.masks(self.fit.profiles(*self.rule).to_numpy())

    def fixed(self, sitting: Data) -> Integers:
        return self.fit.calibration.classifier.diagnose(sitting, self.rule)

    def refitted(self, sitting: Data) -> tuple[Integers, bool]:
        calibration = self.fit.recipe.calibrate(sitting, self.fit.calibration, threads=1)
        return calibration.classifier.diagnose(sitting, self.rule), calibration.estimation.converged


class OwnClassifier:
    """`function(responses, qmatrix, rng)` gives profiles, or a function from responses to them."""

    def __init__(
        self, function: Callable[..., Any], data: Data, qmatrix: QMatrix, rng: np.random.Generator
    ) -> None:
        self.function, self.data, self.qmatrix, self.rng = function, data, qmatrix, rng
        nobody = np.zeros((1, len(qmatrix.attributes)), np.int64)
        self.space = ProfileSpace.of(qmatrix, (), data.items.order, known=nobody)
        self._needs = as_frame(qmatrix)
        self._calibrated = function(answer_frame(data.responses), self._needs.copy(), rng)

    def own(self) -> Integers:
        return self._masks(self._calibrated, answer_frame(self.data.responses))

    def fixed(self, sitting: Data) -> Integers:
        answers, size = answer_frame(sitting.responses), len(self.data.responses.values)
        if callable(self._calibrated):
            return self._masks(self._calibrated, answers)
        # It may learn from those whom it diagnoses, so it never sees more of them than the sample.
        starts = range(0, len(answers), size)
        cohorts = (answers.take(np.arange(first, first + size) % len(answers)) for first in starts)
        return np.concatenate([self._anew(cohort) for cohort in cohorts])[: len(answers)]

    def refitted(self, sitting: Data) -> tuple[Integers, bool]:
        return self._anew(answer_frame(sitting.responses)), True

    def _anew(self, answers: pd.DataFrame) -> Integers:
        checkpoint()
        answers = answers.reset_index(drop=True)
        return self._masks(self.function(answers.copy(), self._needs.copy(), self.rng), answers)

    def _masks(self, result: Any, answers: pd.DataFrame) -> Integers:
        profiles = result(answers) if callable(result) else result
        what = "Your classifier's profiles"
        return self.space.masks(as_profiles(profiles, len(answers), self.qmatrix, what))


def answer_frame(responses: Responses) -> pd.DataFrame:
    """A missing answer is NaN."""
    values = responses.values.astype(int)
    scores = np.where(values < 0, np.nan, values) if values.min() < 0 else values
    return pd.DataFrame(scores, columns=pd.Index(responses.items, name="item"), copy=False)

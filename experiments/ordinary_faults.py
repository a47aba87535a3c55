"""Made-up tests with the faults of real ones, which lie outside the judge's own model."""

from enum import Enum
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, logit

ITEMS, ATTRIBUTES = 28, 4
_GUESSERS, _BLIND_SUCCESS = 0.15, 0.25
_TOO_SLOW = 0.35
_PASSAGES, _PASSAGE_SD = 4, 1.2
_FOLLOW_ON_AGREEMENT = 0.9
_NEED_THE_OMITTED = 0.4
_BANK, _ADAPTIVE_LENGTH = 60, 16


class Fault(Enum):
    NONE = "none"
    DIFFICULTY = "continuous skills, and items that differ in difficulty"
    FOLLOW_ON = "a follow-on item agrees with its first part for 90%"
    GUESSERS = "15% guess throughout"
    TIME_LIMIT = "35% run out of time, and the rest counts as wrong"
    PASSAGES = "four passages, with an effect of 1.2 logits"
    OMITTED_SKILL = "40% of the items need a skill that the Q-matrix omits"
    ADAPTIVE = "an adaptive test gives 16 of 60 items"


class FaultyTest:
    """Its items follow DINA, DINO and equal addition at random. Skills correlate 0.5."""

    def __init__(self, fault: Fault, rng: np.random.Generator) -> None:
        self.fault, self.rng = fault, rng
        items = _BANK if fault is Fault.ADAPTIVE else ITEMS
        self.q_vectors = np.zeros((items, ATTRIBUTES), int)
        for item, row in enumerate(self.q_vectors):
            several = rng.choice(ATTRIBUTES, rng.integers(2, 4), replace=False)
            row[item % ATTRIBUTES if item < 3 * ATTRIBUTES else several] = 1
        if fault is Fault.FOLLOW_ON:
            self.q_vectors[-1] = self.q_vectors[0]
        self.qmatrix = pd.DataFrame(self.q_vectors).add_prefix("A").add_prefix("I", axis=0)
        self.rules = rng.integers(3, size=items)
        self.guess, self.slip = rng.uniform(0.08, 0.25, (2, items))
        self.slopes = rng.lognormal(np.log(3), 0.3, items)
        self.thresholds = rng.normal(0, 0.6, items)
        self.need_the_omitted = rng.random(items) < _NEED_THE_OMITTED
        self.places = rng.permutation(items)

    def skills(self, count: int) -> np.ndarray:
        """Examinees × attributes, and last the omitted skill."""
        general = self.rng.normal(size=(count, 1))
        return (general + self.rng.normal(size=(count, ATTRIBUTES + 1))) / np.sqrt(2)

    def profiles(self, skills: np.ndarray, mastery_rates: pd.Series) -> np.ndarray:
        """On continuous skills, the masters are the calibration's own share of the best."""
        skills = skills[:, :ATTRIBUTES]
        if self.fault is Fault.DIFFICULTY:
            return skills > np.quantile(skills, 1 - mastery_rates, axis=0).diagonal()
        return skills > 0

    def answers(self, skills: np.ndarray) -> pd.DataFrame:
        rng, count, items = self.rng, len(skills), len(self.q_vectors)
        success = self._success(skills)
        if self.fault is Fault.GUESSERS:
            success[rng.random(count) < _GUESSERS] = _BLIND_SUCCESS
        if self.fault is Fault.PASSAGES:
            effects = rng.normal(0, _PASSAGE_SD, (count, _PASSAGES))
            success = expit(logit(success) + effects[:, self.places % _PASSAGES])
        if self.fault is Fault.TIME_LIMIT:
            reached = rng.integers(items // 2, items, count)
            success[(self.places >= reached[:, None]) & (rng.random((count, 1)) < _TOO_SLOW)] = 0
        answers = (rng.random(success.shape) < success).astype(float)
        if self.fault is Fault.FOLLOW_ON:
            agrees = rng.random(count) < _FOLLOW_ON_AGREEMENT
            answers[:, -1] = np.where(agrees, answers[:, 0], 1 - answers[:, 0])
        if self.fault is Fault.ADAPTIVE:
            answers[~self._given_adaptively(answers)] = np.nan
        return pd.DataFrame(answers, columns=self.qmatrix.index)

    def _success(self, skills: np.ndarray) -> np.ndarray:
        """Examinees × items."""
        degrees = 1.0 * (skills[:, None, :ATTRIBUTES] > 0)
        if self.fault is Fault.DIFFICULTY:
            leads = skills[:, None, :ATTRIBUTES] - self.thresholds[:, None]
            degrees = expit(self.slopes[:, None] * leads)
        by_rule = [
            (degrees**self.q_vectors).prod(axis=2),
            1 - ((1 - degrees) ** self.q_vectors).prod(axis=2),
            (degrees * self.q_vectors).sum(axis=2) / self.q_vectors.sum(axis=1),
        ]
        command = np.choose(self.rules, by_rule)
        if self.fault is Fault.OMITTED_SKILL:
            command[(skills[:, -1:] < 0) & self.need_the_omitted] = 0
        return self.guess + (1 - self.guess - self.slip) * command

    def _given_adaptively(self, answers: np.ndarray) -> np.ndarray:
        """Next comes the item whose success varies most over the examinee's posterior."""
        table = self._success(np.array(list(product((-1, 1), repeat=ATTRIBUTES))))
        posterior = np.full((len(answers), len(table)), 1 / len(table))
        given, everyone = np.zeros(answers.shape, bool), np.arange(len(answers))
        for _ in range(_ADAPTIVE_LENGTH):
            variances = posterior @ table**2 - (posterior @ table) ** 2
            # A random factor spreads the exposure, so that every item can be calibrated.
            appeal = variances * self.rng.uniform(0.3, 1, variances.shape)
            items = np.where(given, -1, appeal).argmax(axis=1)
            given[everyone, items] = True
            is_right = answers[everyone, items, None] == 1
            posterior *= np.where(is_right, table.T[items], 1 - table.T[items])
            posterior /= posterior.sum(axis=1, keepdims=True)
        return given

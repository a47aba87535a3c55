"""A made-up test whose every chance is known, for groups, cohorts and sittings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit


@dataclass
class Test:
    """Half of the items need one attribute, and the rest two or three."""

    __test__ = False  # not one of pytest's

    qmatrix: pd.DataFrame
    guess: np.ndarray
    slip: np.ndarray
    rules: np.ndarray  # 0 for DINA, 1 for DINO and 2 for additive
    residual: float  # the logits that one standard deviation of general ability adds to any item
    rng: np.random.Generator

    @classmethod
    def draw(cls, seed, items=24, attributes=4, mixed=False, residual=0.0):
        rng = np.random.default_rng(seed)
        q = np.zeros((items, attributes), int)
        for item in range(items):
            several = rng.choice(attributes, min(rng.integers(2, 4), attributes), replace=False)
            q[item, item % attributes if item < items / 2 else several] = 1
        names = [f"i{j + 1}" for j in range(items)], [f"A{k + 1}" for k in range(attributes)]
        rules = rng.integers(3 if mixed else 1, size=items)
        return cls(
            pd.DataFrame(q, *names), *rng.uniform(0.1, 0.3, (2, items)), rules, residual, rng
        )

    def people(self, count, shift=0.0):
        """Profiles and general abilities. `shift` moves every skill, in standard deviations."""
        general, own = np.split(self.rng.normal(size=(count, 1 + self.qmatrix.shape[1])), [1], 1)
        general = general + np.reshape(shift, (-1, 1)) * 2**0.5
        return (general + own > 0) * 1, general

    def answers(self, people, guess=0.0, chance=0.0, logits=0.0, missing=0.0):
        """`guess`, `chance` and `logits` are added to the items' own."""
        profiles, general = people
        q, low = self.qmatrix.to_numpy(), self.guess + guess
        share = profiles @ q.T / q.sum(axis=1)
        progress = np.choose(self.rules, [share == 1, share > 0, share])
        chances = (low + (1 - self.slip - low) * progress + chance).clip(0.01, 0.99)
        chances = expit(logit(chances) + self.residual * general + logits)
        answers = (self.rng.random(chances.shape) < chances) * 1.0
        answers[self.rng.random(chances.shape) < missing] = np.nan
        return pd.DataFrame(answers, columns=self.qmatrix.index)

    def later(self, people, learning=0.4, forgetting=0.05):
        profiles, general = people
        has = self.rng.random(profiles.shape) < np.where(profiles, 1 - forgetting, learning)
        return has * 1, general

    def on(self, items, value):
        """By item: `value` at these places, and else 0."""
        return value * np.isin(np.arange(len(self.qmatrix)), items)

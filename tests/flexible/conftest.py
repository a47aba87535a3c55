import numpy as np
import pandas as pd
import pytest
from obvious import random_qmatrix
from scipy import special


class World:
    """A known truth, written without the package. Item j follows rules[j % len(rules)]."""

    def __init__(self, items, attributes, rules=("dina",), residual=0, slope=None, seed=0):
        self.rng = np.random.default_rng(seed)
        self.q = random_qmatrix(items, attributes, self.rng)
        self.rules = np.resize(rules, items)
        self.guess, self.slip = self.rng.uniform(0.08, 0.22, (2, items))
        self.residual, self.slope = residual, slope

    def examinees(self, count):
        """True profiles, and the answers of two sittings."""
        normal, q = self.rng.normal, self.q.to_numpy()
        skills = (normal(size=(count, 1)) + normal(size=(count, q.shape[1]))) / 2**0.5
        degrees = (special.expit(self.slope * skills) if self.slope else 1.0 * (skills > 0))[
            :, None
        ]
        command = np.select(
            [self.rules == "dina", self.rules == "dino"],
            [(degrees**q).prod(axis=2), 1 - ((1 - degrees) ** q).prod(axis=2)],
            (degrees * q).sum(axis=2) / q.sum(axis=1),
        )
        logits = special.logit(self.guess + (1 - self.guess - self.slip) * command)
        chances = special.expit(logits + self.residual * normal(size=(count, 1)))
        sittings = (self.rng.random(chances.shape) < chances for _ in range(2))
        return (skills > 0) * 1, *(pd.DataFrame(x * 1, columns=self.q.index) for x in sittings)

    def answers(self, count):
        return self.examinees(count)[1]

    def real(self, fit, **rule):
        """The true profiles of new examinees, and the fit's two diagnoses of them."""
        truth, *sittings = self.examinees(10_000)
        return truth, *(fit.classify(x).profiles(**rule).to_numpy() for x in sittings)

    def accuracy(self, fit):
        truth, first, _ = self.real(fit)
        return (truth == first).all(axis=1).mean()


@pytest.fixture(scope="session")
def world():
    return World

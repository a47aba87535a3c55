"""Made-up tests under many designs, for the experiments on checks and on planning."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from made_up_test import Test
from scipy.special import expit

import cdarel

SKILL_SLOPE = 3


class Design(NamedTuple):
    name: str
    items: int = 24
    attributes: int = 4
    mixed: bool = False  # DINA, DINO and additive items
    residual: float = 0.0  # in logits
    continuous: bool = False  # a skill is at hand with the logistic of 3 × its distance from a cut
    missing: float = 0.0
    booklet: int = 0  # neighbouring items for each examinee, if not all
    graded: bool = False  # items are joined two by two into ladders
    levels: bool = False  # attributes are joined two by two into one with two levels
    weighted: bool = False
    model: str = "dina"


class Population:
    """One test of a design, and any number of its examinees."""

    def __init__(self, design, seed):
        self.design = design
        self.test = Test.draw(seed, design.items, design.attributes, design.mixed, design.residual)
        self.rng, rows = self.test.rng, self.test.qmatrix
        if design.levels:
            rows.iloc[:, ::2] &= 1 - rows.iloc[:, 1::2].to_numpy()
            rows = rows.iloc[:, ::2] + 2 * rows.iloc[:, 1::2].to_numpy()
        if design.graded:
            steps = np.arange(design.items)
            rows = rows.set_axis([f"i{1 + step // 2}" for step in steps])
            rows.insert(0, "step", 1 + steps % 2)
        self.qmatrix = rows.copy()

    def skills(self, count):
        """Standard normal skills that are mastered above 0, and a residual ability."""
        common, residual = self.rng.normal(size=(2, count, 1))
        skills = (common + self.rng.normal(size=(count, self.design.attributes))) / 2**0.5
        if self.design.levels:
            skills = skills[:, ::2].repeat(2, axis=1) + [0.45, -0.45] * (skills.shape[1] // 2)
        return skills, residual

    def profiles(self, people):
        held = (people[0] > 0) * 1
        return held[:, ::2] + held[:, 1::2] if self.design.levels else held

    def degrees(self, people):
        return expit(SKILL_SLOPE * people[0]) if self.design.continuous else (people[0] > 0) * 1.0

    def steps(self, people):
        """Answers to every step, before the design hides any."""
        degrees = self.degrees(people)

        def answers():
            return self.test.answers(((self.rng.random(degrees.shape) < degrees) * 1, people[1]))

        if not self.design.continuous:
            return answers()
        return pd.DataFrame({item: answers()[item] for item in self.test.qmatrix.index})

    def administer(self, steps):
        design, scores = self.design, steps
        if design.graded:
            scores = steps.iloc[:, ::2] * (1 + steps.iloc[:, 1::2].to_numpy())
            scores = scores.set_axis(self.qmatrix.index.unique(), axis=1)
        count, items = scores.shape
        seen = self.rng.random(scores.shape) >= design.missing
        if design.booklet:
            order = np.random.default_rng(0).permutation(items)
            seen &= (order - self.rng.integers(items, size=(count, 1))) % items < design.booklet
        return scores.where(seen)

    def answers(self, count):
        return self.administer(self.steps(self.skills(count)))

    def fit(self, answers, qmatrix=None, **options):
        design, qmatrix = self.design, self.qmatrix if qmatrix is None else qmatrix
        if design.weighted:
            options["weights"] = self.rng.lognormal(0, 0.6, len(answers))
        return quiet_fit(answers, qmatrix, design.model, levels=design.levels, **options)


def quiet_fit(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cdarel.CdarelWarning)
        return cdarel.fit(*arguments, progress=False, **options)

"""The data that the benchmark times, and how it times."""

import statistics
import time
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

import cdarel
from cdarel import simulation
from cdarel.datasets import Dataset

_LEAST_SECONDS = 0.7


def seconds(call: Callable[[], object], warm_up: bool = True) -> float:
    """The median over calls that fill most of a second, after one call to warm up."""
    if warm_up:
        call()
    times: list[float] = []
    while sum(times) < _LEAST_SECONDS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


@cache
def simulated(
    examinees: int, items: int, attributes: int, model: str = "dina", chain: bool = False
) -> Dataset:
    """Two items on each attribute alone, the rest on two or three; ρ = 0.5."""
    rng = np.random.default_rng([examinees, items, attributes])
    names = [f"A{k + 1}" for k in range(attributes)]
    q = pd.DataFrame(0, [f"I{j + 1}" for j in range(items)], names)
    for item in range(items):
        several = rng.choice(attributes, rng.integers(2, 4), replace=False)
        q.iloc[item, item % attributes if item < 2 * attributes else several] = 1
    hierarchy = list(pairwise(names)) if chain else None
    profiles = simulation.profiles(examinees, names, 0.5, hierarchy=hierarchy, seed=rng)
    parameters = simulation.item_parameters(q, seed=rng)
    return Dataset(simulation.responses(profiles, q, parameters, model, seed=rng), q)


@cache
def one_ability(examinees: int, items: int) -> Dataset:
    rng = np.random.default_rng([examinees, items])
    logits = rng.uniform(0.7, 2, items) * (rng.normal(size=(examinees, 1)) - rng.normal(size=items))
    answers = pd.DataFrame((rng.logistic(size=logits.shape) < logits) * 1).add_prefix("I")
    return Dataset(answers, pd.DataFrame({"A1": 1}, answers.columns))


@cache
def graded(examinees: int, items: int, attributes: int, steps: int) -> Dataset:
    """Ladders of consecutive simulated items. The Q-matrix has R's columns Item and Cat."""
    cleared, q = simulated(examinees, items * steps, attributes)
    scores = cleared.to_numpy().reshape(examinees, items, steps).cumprod(axis=2).sum(axis=2)
    q = q.reset_index(drop=True)
    labels = pd.DataFrame({"Item": q.index // steps + 1, "Cat": q.index % steps + 1})
    return Dataset(pd.DataFrame(scores, columns=range(1, items + 1)), labels.join(q))


@cache
def with_levels(examinees: int, items: int, attributes: int) -> Dataset:
    """Levels 0, 1 and 2, equally common. Items ask for level 1 and level 2 in turn."""
    rng, q = np.random.default_rng([examinees, items]), simulated(1, items, attributes).qmatrix
    q = q.mul(1 + np.arange(items) // attributes % 2, axis=0)
    latent = rng.normal(size=(examinees, 1)) + rng.normal(size=(examinees, attributes))
    able = (np.digitize(latent, [-0.61, 0.61])[:, None] >= q.to_numpy()).all(axis=2)
    guess, slip = rng.uniform(0.15, 0.25, (2, items))
    answers = rng.random(able.shape) < np.where(able, 1 - slip, guess)
    return Dataset(pd.DataFrame(answers * 1, columns=q.index), q)


class Design(NamedTuple):
    examinees: int
    items: int
    attributes: int
    alone: int  # items on each attribute alone, before the rest are drawn
    most: int  # attributes that an item may need
    errors: tuple[float, float]  # the range of guess and slip
    rho: float

    def __str__(self) -> str:
        low, high = self.errors
        return f"{self.examinees:,} × {self.items}, {self.attributes}; {low}–{high}; ρ = {self.rho}"

    def draw(self, rng: np.random.Generator, mixed: bool = False) -> Dataset:
        """Mastery rates lie between about 0.3 and 0.7.

        The items follow DINA or, if `mixed`, DINA, DINO and equal addition in turn.
        """
        examinees, items, attributes = self[:3]
        needs = np.zeros((items, attributes), int)
        for item, row in enumerate(needs):
            several = rng.choice(attributes, rng.integers(1, self.most + 1), replace=False)
            row[item % attributes if item < self.alone * attributes else several] = 1
        skills = np.sqrt(self.rho) * rng.normal(size=(examinees, 1))
        skills = skills + np.sqrt(1 - self.rho) * rng.normal(size=(examinees, attributes))
        progress = (skills > rng.uniform(-0.5, 0.5, attributes)) @ needs.T / needs.sum(axis=1)
        rules = np.arange(items) % 3 if mixed else 0
        command = np.choose(rules, [progress == 1, progress > 0, progress])
        guess, slip = rng.uniform(*self.errors, (2, items))
        success = guess + (1 - slip - guess) * command
        answers = pd.DataFrame((rng.random(success.shape) < success) * 1)
        answers = answers.add_prefix("I")
        return Dataset(answers, pd.DataFrame(needs, answers.columns).add_prefix("A"))


# Nothing was tuned on these.
FRESH_SEED = 4181
FRESH_DESIGNS = (
    Design(200, 15, 3, 2, 2, (0.1, 0.3), 0.3),
    Design(6000, 21, 3, 1, 3, (0.05, 0.35), 0.6),
    Design(600, 18, 4, 1, 3, (0.05, 0.25), 0.5),
    Design(100_000, 26, 4, 2, 3, (0.1, 0.3), 0.7),
    Design(1200, 32, 5, 1, 3, (0.1, 0.35), 0.4),
    Design(12_000, 60, 5, 3, 2, (0.15, 0.35), 0.5),
    Design(2500, 36, 6, 2, 4, (0.05, 0.3), 0.2),
    Design(900, 28, 7, 1, 3, (0.05, 0.2), 0.5),
    Design(30_000, 42, 7, 2, 3, (0.1, 0.3), 0.6),
    Design(4000, 33, 8, 1, 2, (0.1, 0.25), 0.3),
    Design(1800, 44, 9, 2, 3, (0.05, 0.3), 0.7),
    Design(2400, 48, 10, 1, 4, (0.1, 0.3), 0.4),
)


def fresh_workloads() -> dict[str, Dataset]:
    rng = np.random.default_rng(FRESH_SEED)
    return {str(design): design.draw(rng) for design in FRESH_DESIGNS}


def mixed_workloads() -> dict[str, Dataset]:
    rng = np.random.default_rng(FRESH_SEED + 1)
    return {str(design): design.draw(rng, mixed=True) for design in FRESH_DESIGNS}


def dina_workloads() -> dict[str, Dataset]:
    sizes = [(1000, 20, 5), (100_000, 30, 5), (5000, 50, 10)]
    real = {"ECPE": cdarel.datasets.ecpe(), "fraction": cdarel.datasets.fraction()}
    return real | {f"{n:,} × {j}, {k}": simulated(n, j, k) for n, j, k in sizes}

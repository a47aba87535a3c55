"""Classifiers made for small samples, as the study runner takes them. Each returns a function."""

from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd

Diagnoser = Callable[[pd.DataFrame], np.ndarray]
_MOST_ROUNDS = 100


def _profiles(qmatrix: pd.DataFrame) -> np.ndarray:
    return np.array(list(product([0, 1], repeat=qmatrix.shape[1])))


def _ideal(qmatrix: pd.DataFrame) -> np.ndarray:
    """Profiles × items: DINA's answers without error."""
    return (_profiles(qmatrix)[:, None] >= qmatrix.to_numpy()).all(axis=2) * 1.0


def _nearest(responses: pd.DataFrame, targets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In squared distance, with ties broken at random."""
    distances = (targets**2).sum(axis=1) - 2 * responses.to_numpy(float) @ targets.T
    return (distances + 1e-9 * rng.random(distances.shape)).argmin(axis=1)


def npc(responses: pd.DataFrame, qmatrix: pd.DataFrame, rng: np.random.Generator) -> Diagnoser:
    """Chiu and Douglas (2013): the profile whose ideal answers are nearest."""
    return lambda new: _profiles(qmatrix)[_nearest(new, _ideal(qmatrix), rng)]


def gnpc(responses: pd.DataFrame, qmatrix: pd.DataFrame, rng: np.random.Generator) -> Diagnoser:
    """Chiu, Sun and Bian (2018): as NPC, with each middle cell's target learned."""
    profiles, targets, rows = _profiles(qmatrix), _ideal(qmatrix), qmatrix.to_numpy()
    cells = (profiles[:, None] & rows) @ (1 << np.arange(rows.shape[1]))
    places, answers = _nearest(responses, targets, rng), responses.to_numpy(float)
    for _ in range(_MOST_ROUNDS):
        for item, own in enumerate(cells.T):
            for cell in set(own[places]) - {0, own.max()}:
                targets[own == cell, item] = answers[own[places] == cell, item].mean()
        places, before = _nearest(responses, targets, rng), places
        if (places == before).all():
            break
    return lambda new: profiles[_nearest(new, targets, rng)]


def rdina(responses: pd.DataFrame, qmatrix: pd.DataFrame, rng: np.random.Generator) -> Diagnoser:
    """Nájera et al. (2023): DINA with one error rate and even shares.

    Its likeliest profile is NPC's, so this gives each attribute its likelier state instead.
    """
    profiles, ideal = _profiles(qmatrix), _ideal(qmatrix)

    def weigh(answers: pd.DataFrame, rate: float) -> tuple[np.ndarray, np.ndarray]:
        given = answers.to_numpy(float)
        errors = given @ (1 - ideal).T + (1 - given) @ ideal.T
        weights = (rate / (1 - rate)) ** errors
        return weights / weights.sum(axis=1, keepdims=True), errors

    rate = 0.2
    for _ in range(_MOST_ROUNDS):
        posterior, errors = weigh(responses, rate)
        rate = (posterior * errors).sum() / responses.size
    return lambda new: (weigh(new, rate)[0] @ profiles > 0.5) * 1

"""Real long tests as a yardstick for short forms of them.

The long test's skills come from a model that shares nothing with cdarel's: a normal ogive with
correlated skills, sampled as in Albert (1992). Every item must measure one skill.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special, stats

from cdarel.datasets import Dataset

SHIPPED = Path(__file__).parents[1] / "data"
_WARM_UP, _DRAWS, _SPACING = 200, 40, 5
_ITEM_PRIOR_SD = 2.0


@dataclass(frozen=True)
class LongTest:
    responses: pd.DataFrame
    qmatrix: pd.DataFrame
    skills: np.ndarray  # draws × examinees × attributes

    @staticmethod
    def read(folder: Path, rng: np.random.Generator) -> "LongTest":
        qmatrix = pd.read_csv(folder / "qmatrix.csv", index_col=0)
        responses = pd.read_csv(folder / "responses.csv.gz")[qmatrix.index]
        responses = responses.dropna(how="all").reset_index(drop=True)
        skills = sample_skills(responses.to_numpy(float), qmatrix.to_numpy(), rng)
        return LongTest(responses, qmatrix, skills)

    def short_form(self, examinees: int, items: int, rng: np.random.Generator) -> Dataset:
        """So many random examinees, and so many random items of each skill."""
        by_skill = [self.qmatrix.index[self.qmatrix[skill] == 1] for skill in self.qmatrix]
        chosen = np.concatenate([rng.choice(names, items, replace=False) for names in by_skill])
        answered = self.responses[chosen].dropna(how="all")
        sample = answered.sample(min(examinees, len(answered)), random_state=rng)
        return Dataset(sample, self.qmatrix.loc[chosen])

    def hits(self, diagnoses: pd.DataFrame, mastery_rates: pd.Series) -> np.ndarray:
        """Draws × examinees × attributes: whether the diagnosis is right.

        Skills are matters of degree, so the masters are the calibration's own share of the best.
        """
        skills = self.skills[:, diagnoses.index]
        ranks = (stats.rankdata(skills, axis=1) - 0.5) / len(diagnoses)
        return (ranks > 1 - mastery_rates.to_numpy()) == diagnoses.to_numpy(bool)


def sample_skills(answers: np.ndarray, qmatrix: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draws × examinees × attributes. NaN is a missing answer."""
    signs = np.nan_to_num(2 * answers - 1)
    skill_of = qmatrix.argmax(axis=1)
    examinees, attributes = len(answers), qmatrix.shape[1]
    skills = stats.zscore(signs @ qmatrix)
    intercepts, slopes = np.zeros(len(qmatrix)), np.ones(len(qmatrix))
    draws = []
    for _ in range(_WARM_UP + _DRAWS * _SPACING):
        latent = _latent_answers(intercepts + slopes * skills[:, skill_of], signs, rng)
        intercepts, slopes = _items(latent, skills[:, skill_of], rng)
        scatter = np.eye(attributes) + skills.T @ skills
        precision = stats.wishart.rvs(examinees + attributes, np.linalg.inv(scatter), 1, rng)
        loadings = slopes[:, None] * qmatrix
        covariance = np.linalg.inv(precision + loadings.T @ loadings)
        noise = rng.multivariate_normal(np.zeros(attributes), covariance, examinees)
        # Only the order of the examinees is used, so the scale may be pinned freely.
        skills = stats.zscore((latent - intercepts) @ loadings @ covariance + noise)
        draws.append(skills)
    return np.array(draws[_WARM_UP::_SPACING])


def _latent_answers(means: np.ndarray, signs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Normal, and above 0 where the answer was right."""
    mass = np.where(signs == 0, 1, special.ndtr(signs * means))
    deviates = special.ndtri((rng.random(means.shape) * mass).clip(1e-300))
    return means - np.where(signs == 0, 1, signs) * deviates


def _items(
    latent: np.ndarray, skills: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Intercepts and slopes. They are independent, since each skill has mean 0 and variance 1."""
    precision = len(latent) + 1 / _ITEM_PRIOR_SD**2
    sums = np.array([latent.sum(axis=0), (latent * skills).sum(axis=0)])
    intercepts, slopes = rng.normal(sums / precision, precision**-0.5)
    return intercepts, slopes

"""Simulated answers, and slow, obvious versions of the marginal model."""

import numpy as np
from scipy.special import expit, logsumexp

GRID = np.linspace(-7, 7, 1401)


def chances(theta, a, b, c=0.0):
    """Abilities × items."""
    return c + (1 - c) * expit(a * (np.asarray(theta)[:, None] - b))


def answers(seed, examinees, items, a=None, c=0.0, missing=0.0):
    rng = np.random.default_rng(seed)
    a = rng.uniform(0.7, 1.8, items) if a is None else a
    p = chances(rng.normal(size=examinees), a, rng.uniform(-1.5, 1.5, items), c)
    return np.where(rng.random(p.shape) < missing, np.nan, rng.random(p.shape) < p)


def log_likelihoods(x, theta, a, b, c=0.0):
    """Examinees × abilities."""
    p = chances(theta, a, b, c).clip(1e-300, 1 - 1e-16)
    return (x == 1) @ np.log(p).T + (x == 0) @ np.log1p(-p).T


def marginals(x, a, b, c=0.0, sd=1.0, grid=GRID):
    """Each examinee's log-likelihood and EAP, on a fine even grid."""
    joint = log_likelihoods(x, grid * sd, a, b, c) - grid**2 / 2 - logsumexp(-(grid**2) / 2)
    total = logsumexp(joint, axis=1)
    return total, np.exp(joint - total[:, None]) @ grid * sd


def jacobian(function, at, step=1e-4):
    """By central differences, with the parameters along the last axis."""
    changes = [function(at + shift) - function(at - shift) for shift in step * np.eye(len(at))]
    return np.stack(changes, axis=-1) / (2 * step)

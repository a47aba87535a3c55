"""Slow, obvious versions of what the package computes, and random tests to run them on."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

R_VALUES = json.loads((Path(__file__).parent / "r_values.json").read_text())
PAPER_PROTOCOL = {"tol": 1e-3, "accelerate": False, "monotone": False}


def all_profiles(attributes):
    return np.array(list(itertools.product((0, 1), repeat=attributes)))


def bits(labels):
    return np.array([[int(digit) for digit in label] for label in labels])


def dina_table(q, profiles, guess, slip):
    q = np.asarray(q)
    able = q @ np.asarray(profiles).T == q.sum(axis=1)[:, None]
    return np.where(able, 1 - np.reshape(slip, (-1, 1)), np.reshape(guess, (-1, 1)))


def random_qmatrix(items, attributes, rng):
    q = np.zeros((items, attributes), int)
    for item in range(items):
        size = min(attributes, rng.integers(2, 4))
        alone = item < 2 * attributes
        q[item, item % attributes if alone else rng.choice(attributes, size, replace=False)] = 1
    names = [f"i{j}" for j in range(items)], [f"a{k}" for k in range(attributes)]
    return pd.DataFrame(q, *names)


def random_test(examinees, items, attributes, seed=0, missing=0.0, quality=(0.1, 0.25)):
    """Responses, the Q-matrix and the true profiles."""
    rng = np.random.default_rng(seed)
    q = random_qmatrix(items, attributes, rng)
    truth = (rng.normal(size=(examinees, 1)) + rng.normal(size=(examinees, attributes)) > 0) * 1
    chances = dina_table(q, truth, *rng.uniform(*quality, (2, items))).T
    answers = (rng.random(chances.shape) < chances) * 1.0
    answers[rng.random(chances.shape) < missing] = np.nan
    return pd.DataFrame(answers, columns=q.index), q, truth


def posterior_and_logliks(answers, success, shares):
    answers, success = np.asarray(answers, float), np.asarray(success)
    joint = (answers == 1) @ np.log(success) + (answers == 0) @ np.log1p(-success)
    joint = joint + np.log(np.asarray(shares))
    logliks = special.logsumexp(joint, axis=1)
    return np.exp(joint - logliks[:, None]), logliks


def dina_em(answers, q, weights=None, tol=1e-9, pseudo_examinees=0, pseudo_answers=0):
    """Plain EM from the paper's start. Returns guess, slip, the shares and the log-likelihood."""
    answers, profiles = np.asarray(answers, float), all_profiles(q.shape[1])
    weights = np.ones(len(answers)) if weights is None else weights / weights.mean()
    able = dina_table(q, profiles, 0, 0)
    guess, slip, shares = *np.full((2, len(q)), 0.2), np.full(len(profiles), 1 / len(profiles))
    change = np.inf
    while True:
        table = dina_table(q, profiles, guess, slip)
        posterior, logliks = posterior_and_logliks(answers, table, shares)
        if change < tol:
            return guess, slip, shares, weights @ logliks
        posterior = posterior * weights[:, None]
        right, wrong = (answers == 1).T @ posterior, (answers == 0).T @ posterior

        def mode(rare, common):
            return (rare.sum(1) + pseudo_answers / 4) / ((rare + common).sum(1) + pseudo_answers)

        before = np.concatenate([guess, slip, shares])
        guess, slip = mode(right * (1 - able), wrong * (1 - able)), mode(wrong * able, right * able)
        shares = posterior.sum(0) + pseudo_examinees
        shares = shares / shares.sum()
        change = np.abs(np.concatenate([guess, slip, shares]) - before).max()


def tetrachoric(table):
    """Of a 2 × 2 table of probabilities, by SciPy's bivariate normal."""
    cuts = stats.norm.ppf([table[0].sum(), table[:, 0].sum()])

    def gap(rho):
        return stats.multivariate_normal.cdf(cuts, cov=[[1, rho], [rho, 1]]) - table[0, 0]

    return optimize.brentq(gap, -0.99999, 0.99999, xtol=1e-10)


def implied_performance(success, shares, profiles):
    """(accuracy, retest) × (attributes, pattern) of MAP with ties split, over every pattern."""
    answers = all_profiles(len(success))[:, :, None]
    likelihood = np.where(answers, success, 1 - success).prod(axis=1)
    joint = likelihood * shares
    best = np.isclose(joint, joint.max(axis=1, keepdims=True), rtol=1e-9, atol=0)
    given = likelihood.T @ (best / best.sum(axis=1, keepdims=True))
    says = given @ profiles
    accuracy = [*shares @ np.where(profiles, says, 1 - says), shares @ given.diagonal()]
    return np.array([accuracy, [*shares @ (says**2 + (1 - says) ** 2), shares @ (given**2).sum(1)]])


def graded_test(examinees, seed=0, missing=0.0, steps=(2, 3, 1, 2, 1, 3, 1, 2)):
    """Scores, a Q-matrix with a row for each step, and the true profiles."""
    cleared, q, truth = random_test(examinees, sum(steps), 3, seed)
    items = np.repeat([f"item{j}" for j in range(len(steps))], steps)
    scores = cleared.T.groupby(items).cumprod().groupby(items).sum().T
    scores = scores.mask(np.random.default_rng(seed).random(scores.shape) < missing)
    q.index = pd.Index(items, name="item")
    q.insert(0, "step", q.groupby("item").cumcount() + 1)
    return scores, q, truth


def levels_test(examinees, seed=0, tops=(2, 3, 1)):
    """Responses, a Q-matrix of levels, and the true levels."""
    rng, count = np.random.default_rng(seed), len(tops)
    alone = [
        level * np.eye(count, dtype=int)[k] for k in range(count) for level in range(1, tops[k] + 1)
    ]
    pairs = [alone[j] + alone[-1] for j in range(len(alone) - tops[-1])]
    q = pd.DataFrame([*alone * 3, *pairs]).add_prefix("a").add_prefix("i", axis=0)
    latent = stats.norm.cdf(
        (rng.normal(size=(examinees, 1)) + rng.normal(size=(examinees, count))) / 2**0.5
    )
    truth = (latent * (np.array(tops) + 1)).astype(int)
    able = (truth[:, None] >= q.to_numpy()).all(axis=2)
    guess, slip = rng.uniform(0.1, 0.25, (2, len(q)))
    answers = rng.random(able.shape) < np.where(able, 1 - slip, guess)
    return pd.DataFrame(answers * 1, columns=q.index), q, truth

"""Simulated tests for the checks, drawn without the package's own generators."""

import itertools
import warnings

import numpy as np
import pandas as pd

import cdarel

CHAIN = [("A", "B"), ("B", "C")]


def qmatrix(attributes=3, items=15):
    """Two single-attribute items for each attribute, then every pair and single in turn."""
    singles = np.eye(attributes, dtype=int)
    pairs = [a + b for a, b in itertools.combinations(singles, 2)]
    rows = itertools.chain(singles, singles, itertools.cycle([*pairs, *singles]))
    names = [f"q{n + 1}" for n in range(items)]
    return pd.DataFrame(
        list(itertools.islice(rows, items)), names, [*"ABCDEFGHIJKLMNO"][:attributes]
    )


def profiles(rng, examinees, attributes, chain=False, correlation=0.4):
    if chain:
        return rng.integers(attributes + 1, size=(examinees, 1)) > np.arange(attributes)
    common, own = rng.normal(size=(examinees, 1)), rng.normal(size=(examinees, attributes))
    return np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own > 0


def answers(rng, q, mastered, rule="dina", low=0.2, high=0.8):
    share = mastered @ q.to_numpy().T / q.to_numpy().sum(axis=1)
    progress = {"dina": share == 1, "dino": share > 0}.get(rule, share)
    right = rng.random(share.shape) < low + (high - low) * progress
    return pd.DataFrame(right.astype(float), columns=q.index)


def simulate(seed, examinees=1000, attributes=3, items=15, rule="dina", chain=False):
    rng, q = np.random.default_rng(seed), qmatrix(attributes, items)
    return answers(rng, q, profiles(rng, examinees, attributes, chain), rule), q


def in_booklets(responses, blocks=4):
    """Each examinee sees two neighbouring blocks, so opposite blocks never meet."""
    booklet, block = np.arange(len(responses))[:, None], np.arange(responses.shape[1])
    return responses.where((block - booklet) % blocks < 2)


def fit(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cdarel.CdarelWarning)
        return cdarel.fit(*arguments, **options)

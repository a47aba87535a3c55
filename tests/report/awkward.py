"""Tests whose names and shapes are hard on a page."""

import re
from html import unescape

import numpy as np
import pandas as pd
from obvious import random_test

import cdarel

LONG_NAMES = [
    "Subtracting_mixed_numbers_with_borrowing_from_the_whole_number_part_{}",
    "能够在分数减法中正确地从整数部分借位并且化简最终结果的能力{}",
    "Finding a common denominator for two or more unlike fractions, part {}",
    "WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW{}",
]


def text_of(page):
    bare = re.sub(r"<style.*?</style>|<[^>]*>", " ", page.replace("<wbr>", ""), flags=re.S)
    return " ".join(unescape(bare).split())


def long_names(count):
    return [LONG_NAMES[k % 4].format(k) for k in range(count)]


def long_named_test(examinees, items, attributes):
    answers, q, _ = random_test(examinees, items, attributes)
    q.columns, q.index = long_names(attributes), [f"Q{name}" for name in long_names(items)]
    answers.columns, answers.index = q.index, [f"P{name}" for name in long_names(examinees)]
    return answers, q


def graded_fit_with_levels(examinees=400):
    """Attribute A has three levels above 0 and B has one; four items give partial credit."""
    rng = np.random.default_rng(0)
    rows = [[1, 0], [2, 0], [3, 0], [0, 1]] * 4 + [[1, 1], [2, 1]] * 2
    q = pd.DataFrame(rows, [f"i{j}" for j in range(20)], ["A", "B"])
    truth = rng.integers([4, 2], size=(examinees, 2))
    chances = np.where((truth[:, None] >= q.to_numpy()).all(axis=2), 0.9, 0.15)
    first, second = rng.random((2, *chances.shape)) < chances
    scores = first * (1 + second * (np.arange(20) >= 16))
    return cdarel.fit(pd.DataFrame(scores, columns=q.index), q, graded=True, levels=True)


def two_sittings():
    """The same pupils on two forms, so nobody has really changed."""
    answers, q = long_named_test(300, 30, 3)
    first, second = answers.iloc[:, ::2], answers.iloc[:, 1::2]
    fit = cdarel.fit(answers, q)
    return {
        "change": cdarel.transitions(first, second.iloc[5:], q, replicates=8),
        "retest": cdarel.agreement(fit.classify(first), fit.classify(second), replicates=8),
    }

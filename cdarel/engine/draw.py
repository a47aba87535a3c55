"""Random answers from a latent class model."""

import numpy as np

from cdarel.engine.jit import kernel
from cdarel.support.typing import Floats, Integers


def draw_classes(shares: Floats, count: int, rng: np.random.Generator) -> Integers:
    edges = shares.cumsum()
    return edges.searchsorted(rng.random(count) * edges[-1], side="right")


def draw_answers(success: Floats, classes: Integers, rng: np.random.Generator) -> Integers:
    """Examinees × items (int8), given items × classes."""
    items, count = len(success), len(classes)
    answers = np.empty((items, count), np.int8)
    step = max(2**18 // max(count, 1), 1)
    for first in range(0, items, step):
        block = answers[first : first + step]
        noise = rng.bit_generator.random_raw((block.size + 1) // 2).view(np.uint32)
        _compare(success[first : first + step], classes, noise, block)
    return answers.T


@kernel
def _compare(success: Floats, classes: Integers, noise: Integers, answers: Integers) -> None:
    count = len(classes)
    for item in range(len(answers)):
        own, chances, out = noise[item * count : (item + 1) * count], success[item], answers[item]
        for i in range(count):
            out[i] = own[i] < chances[np.uint64(classes[i])] * 2.0**32

"""The examinees' half of a diagnostic model: how probable each profile is, and its M-step.

Free structure: the parameters are the square roots of the classes' shares, on which a share of
zero is an ordinary point for the accelerator. Otherwise attributes are independent given an
ability, each with a logistic curve; plain independence is the case of one node and no slope.
"""

from typing import Any, NamedTuple

import numpy as np

from cdarel.engine.jit import kernel, nonallocating, subkernel
from cdarel.engine.linear import dot
from cdarel.engine.regression import LOGIT, improve, inverse_link
from cdarel.engine.simd import keep_loops_rolled
from cdarel.support.typing import Floats, Integers

LEAST_ROOT = 1e-8
# A tiny share that still grows moves by less than the tolerance; its root shows that it moves.
_ROOT_SLACK = 10.0


class Structure(NamedTuple):
    class_of: Integers  # by profile
    sizes: Floats  # profiles in each class
    nodes: Floats  # nodes × terms of the curves; no rows for the free structure
    node_weights: Floats
    pseudo_examinees: float  # per profile
    watch_roots: bool


@subkernel
def _by_node(structure: Structure, parameters: Floats) -> Floats:
    """The joint probability of each node and profile; a profile's number is its mask."""
    keep_loops_rolled()
    nodes, terms = structure.nodes.shape
    joint = np.empty((nodes, len(structure.class_of)))
    for node in range(nodes):
        joint[node, 0], size = structure.node_weights[node], 1
        for start in range(0, len(parameters), terms):
            p = inverse_link(dot(structure.nodes[node], parameters[start : start + terms]), LOGIT)
            for profile in range(size):
                joint[node, size + profile] = joint[node, profile] * p
                joint[node, profile] *= 1 - p
            size *= 2
    return joint


@subkernel
def _sum_nodes(structure: Structure, joint: Floats, shares: Floats) -> Floats:
    keep_loops_rolled()
    by_profile = np.empty(joint.shape[1])
    for c in range(len(shares)):
        shares[c] = 0.0
    for profile in range(len(by_profile)):
        by_profile[profile] = 0.0
        for node in range(len(joint)):
            by_profile[profile] += joint[node, profile]
        shares[structure.class_of[profile]] += by_profile[profile]
    return by_profile


@kernel
def profile_shares(structure: Structure, parameters: Floats, shares: Floats) -> Floats:
    """Under a structure with curves, fill the classes' shares and return the profiles'."""
    return _sum_nodes(structure, _by_node(structure, parameters), shares)


@subkernel
def fill_structure(structure: Structure, parameters: Floats, shares: Floats) -> float:
    """Fill the classes' shares, and return their log prior."""
    log_prior, sizes = 0.0, structure.sizes
    if len(structure.nodes):
        by_profile = profile_shares(structure, parameters, shares)
        for profile in range(len(by_profile) if structure.pseudo_examinees else 0):
            log_prior += np.log(by_profile[profile])
    else:
        scale = 1 / dot(parameters, parameters)
        for c in range(len(parameters)):
            shares[c] = scale * parameters[c] ** 2
        for c in range(len(parameters) if structure.pseudo_examinees else 0):
            log_prior += sizes[c] * np.log(shares[c] / sizes[c])
    return structure.pseudo_examinees * log_prior


@subkernel
def _maximise_curves(
    structure: Structure, counts: Floats, parameters: Floats, lower: Floats, upper: Floats
) -> None:
    keep_loops_rolled()
    nodes, terms = structure.nodes.shape
    joint, shares = _by_node(structure, parameters), np.empty(len(counts))
    by_profile = _sum_nodes(structure, joint, shares)
    for profile in range(len(by_profile)):
        c = structure.class_of[profile]
        scale = counts[c] / shares[c] + structure.pseudo_examinees / by_profile[profile]
        for node in range(nodes):
            joint[node, profile] *= scale
    link: Any = np.int64(LOGIT)  # as a constant, it would compile `improve` a second time
    masters, others, size = np.empty(nodes), np.empty(nodes), len(by_profile)
    for end in range(len(parameters), 0, -terms):
        size //= 2
        for node in range(nodes):
            masters[node], others[node] = 0.0, 0.0
            for profile in range(size):
                masters[node] += joint[node, size + profile]
                others[node] += joint[node, profile]
                joint[node, profile] += joint[node, size + profile]
        start = end - terms
        improve(
            structure.nodes, masters, others, link,
            parameters[start:end], lower[start:end], upper[start:end],
        )  # fmt: skip


@nonallocating
def maximise_structure(
    structure: Structure, counts: Floats, before: Floats, after: Floats,
    lower: Floats, upper: Floats,
) -> float:  # fmt: skip
    """Update `after`, a copy of `before`, and return the largest change in probability."""
    change, sizes = 0.0, structure.sizes
    if len(structure.nodes):
        _maximise_curves(structure, counts, after, lower, upper)
        for node in range(len(structure.nodes)):
            terms, weight = structure.nodes[node], np.sqrt(structure.node_weights[node])
            for start in range(0, len(after), len(terms)):
                old = inverse_link(dot(terms, before[start:]), LOGIT)
                new = inverse_link(dot(terms, after[start:]), LOGIT)
                change = max(change, weight * abs(new - old))
        return change
    everyone = structure.pseudo_examinees * len(structure.class_of)
    for c in range(len(after)):
        everyone += counts[c]
    for c in range(len(after)):
        share = (counts[c] + structure.pseudo_examinees * sizes[c]) / everyone
        after[c] = max(np.sqrt(share), LEAST_ROOT)
    root_weight = structure.watch_roots / _ROOT_SLACK
    for c in range(len(after)):
        factor = max((after[c] + before[c]) / sizes[c], root_weight)
        change = max(change, abs(after[c] - before[c]) * factor)
    return change

"""Belief propagation for a block of examinees, who are on the last axis so that loops vectorise."""

from typing import NamedTuple

import numpy as np

from cdarel.engine.jit import nonallocating, nonallocating_kernel
from cdarel.engine.simd import loop_log
from cdarel.support.typing import Floats, Integers

# Within a factor, odds beyond this count as this, so that a product of twelve cannot overflow.
_SURE = 1e15


class Graph(NamedTuple):
    """A factor is one or more steps, with a cell for each subset of the bits that they need."""

    edge_starts: Integers  # by factor
    edge_bits: Integers  # ascending within a factor
    cell_starts: Integers  # by factor
    member_starts: Integers  # by factor
    members: Integers  # steps
    member_cells: Integers  # for each member in turn, by cell of its factor: the step's own cell
    strongest: float  # the most that one message may multiply the odds by


class Beliefs(NamedTuple):
    """A message about a bit is a likelihood ratio. Every array has a last axis over examinees."""

    likelihoods: Floats  # factors' cells × nodes
    cells: Floats  # by factors' cell: its probability, times a constant
    messages: Floats  # by edge, to its bit
    odds: Floats  # by bit: the product of the messages to it
    priors: Floats  # by bit: the message from the general ability
    general: Floats  # by point of the general ability: its probability, times a constant
    node_messages: Floats  # factors × nodes
    nodes: Floats  # by node: its probability
    logliks: Floats  # Bethe's approximation, which is exact where the graph has no loop
    cavities: Floats  # working rows, as are the rest
    weights: Floats
    node_cavities: Floats
    sums: Floats


@nonallocating
def _fill(row: Floats, value: float) -> None:
    for i in range(len(row)):
        row[i] = value


@nonallocating
def _absorb(row: Floats, other: Floats, maximise: bool) -> None:
    if maximise:
        for i in range(len(row)):
            row[i] = row[i] if row[i] > other[i] else other[i]
    else:
        for i in range(len(row)):
            row[i] += other[i]


@nonallocating
def _add_logs(row: Floats, values: Floats, sign: float) -> None:
    for i in range(len(row)):
        row[i] += sign * loop_log(values[i])


@nonallocating_kernel
def fill_likelihoods(graph: Graph, chances: Floats, answers: Integers, likelihoods: Floats) -> None:
    """Of the answers to each factor's steps, given chances as cells × nodes."""
    place = 0
    for factor in range(len(graph.cell_starts) - 1):
        for member in range(graph.member_starts[factor], graph.member_starts[factor + 1]):
            given, fresh = answers[graph.members[member]], member == graph.member_starts[factor]
            for cell in range(graph.cell_starts[factor], graph.cell_starts[factor + 1]):
                for node in range(chances.shape[1]):
                    row, right = likelihoods[cell, node], chances[graph.member_cells[place], node]
                    for i in range(len(row)):
                        chance = right if given[i] > 0 else 1 - right if given[i] == 0 else 1.0
                        row[i] = chance if fresh else chance * row[i]
                place += 1


@nonallocating
def _begin(rates: Floats, point_weights: Floats, node_weights: Floats, beliefs: Beliefs) -> None:
    _fill(beliefs.logliks, 0.0)
    for edge in range(len(beliefs.messages)):
        _fill(beliefs.messages[edge], 1.0)
    for node in range(len(node_weights)):
        _fill(beliefs.nodes[node], node_weights[node])
        for factor in range(len(beliefs.node_messages) if len(node_weights) > 1 else 0):
            _fill(beliefs.node_messages[factor, node], 1.0)
    for bit in range(len(rates)):
        holding = lacking = 0.0
        for point in range(len(point_weights)):
            holding += point_weights[point] * rates[bit, point]
            lacking += point_weights[point] * (1 - rates[bit, point])
        _fill(beliefs.odds[bit], holding / lacking)
        _fill(beliefs.priors[bit], holding / lacking)


@nonallocating
def _mix_nodes(beliefs: Beliefs, factor: int, first: int, count: int, frozen: bool) -> None:
    """Weigh the factor's cells by their likelihoods over the nodes, and tell the nodes in turn."""
    whole = beliefs.sums[0]
    _fill(whole, 0.0)
    for node in range(len(beliefs.nodes)):
        cavity, belief = beliefs.node_cavities[node], beliefs.nodes[node]
        message, new = beliefs.node_messages[factor, node], beliefs.sums[2 + node]
        for i in range(len(cavity)):
            cavity[i], new[i] = belief[i] / message[i], 0.0
        for cell in range(count):
            likelihood, weight = beliefs.likelihoods[first + cell, node], beliefs.weights[cell]
            own = beliefs.cells[first + cell]
            for i in range(len(own)):
                part = likelihood[i] * weight[i]
                new[i] += part
                own[i] = part * cavity[i] + (own[i] if node else 0.0)
        for i in range(len(cavity)):
            whole[i] += new[i] * cavity[i]
    for node in range(0 if frozen else len(beliefs.nodes)):
        cavity, belief = beliefs.node_cavities[node], beliefs.nodes[node]
        message, new = beliefs.node_messages[factor, node], beliefs.sums[2 + node]
        for i in range(len(cavity)):
            message[i] = new[i] / whole[i]
            belief[i] = cavity[i] * message[i]
    for cell in range(count):
        own, weight = beliefs.cells[first + cell], beliefs.weights[cell]
        for i in range(len(own)):
            weight[i] = own[i]


@nonallocating
def _update_factor(graph: Graph, beliefs: Beliefs, factor: int, maximise: bool, last: bool) -> None:
    edge, first = graph.edge_starts[factor], graph.cell_starts[factor]
    bits, weights = graph.edge_starts[factor + 1] - edge, beliefs.weights
    _fill(weights[0], 1.0)
    for place in range(bits):
        odds, message = beliefs.odds[graph.edge_bits[edge + place]], beliefs.messages[edge + place]
        cavity = beliefs.cavities[place]
        for i in range(len(odds)):
            odds[i] /= message[i]
            cavity[i] = min(max(odds[i], 1 / _SURE), _SURE)
        for cell in range(1 << place):
            without, having = weights[cell], weights[cell + (1 << place)]
            for i in range(len(cavity)):
                having[i] = without[i] * cavity[i]
    if len(beliefs.nodes) > 1:
        _mix_nodes(beliefs, factor, first, 1 << bits, maximise)
    else:
        for cell in range(1 << bits):
            own, weight = beliefs.cells[first + cell], weights[cell]
            likelihood = beliefs.likelihoods[first + cell, 0]
            for i in range(len(own)):
                own[i] = weight[i] = weight[i] * likelihood[i]
    lacking, holding, scale = beliefs.sums[0], beliefs.sums[1], beliefs.sums[2]
    most, least = graph.strongest, 1 / graph.strongest
    # The two halves of the cells give the highest bit's message, and are then folded into one.
    for place in range(bits - 1, -1, -1):
        _fill(lacking, 0.0)
        _fill(holding, 0.0)
        for cell in range(1 << place):
            _absorb(lacking, weights[cell], maximise)
            _absorb(holding, weights[cell + (1 << place)], maximise)
            _absorb(weights[cell], weights[cell + (1 << place)], maximise)
        odds, message = beliefs.odds[graph.edge_bits[edge + place]], beliefs.messages[edge + place]
        cavity = beliefs.cavities[place]
        for i in range(len(odds)):
            message[i] = min(max(holding[i] / (lacking[i] * cavity[i]), least), most)
            odds[i] *= message[i]
        # The factor's likelihood, less what its messages carry.
        for i in range(len(odds) if last else 0):
            rest = lacking[i] + holding[i] if place == bits - 1 else scale[i]
            scale[i] = rest / (1 + cavity[i] * message[i])
    if last:
        _add_logs(beliefs.logliks, scale, 1.0)


@nonallocating
def _update_general(rates: Floats, point_weights: Floats, beliefs: Beliefs, last: bool) -> None:
    """`rates` are bits × points: the share who hold each bit there."""
    lacking, holding = beliefs.sums[0], beliefs.sums[1]
    for point in range(len(point_weights)):
        _fill(beliefs.general[point], point_weights[point])
    for bit in range(len(rates)):
        odds, prior, doubt = beliefs.odds[bit], beliefs.priors[bit], beliefs.cavities[bit]
        for i in range(len(odds)):
            odds[i] /= prior[i]
            doubt[i] = 1 / (1 + odds[i])
        for point in range(len(point_weights)):
            belief, rate = beliefs.general[point], rates[bit, point]
            for i in range(len(belief)):
                belief[i] *= rate + doubt[i] * (1 - 2 * rate)
        if last:
            _add_logs(beliefs.logliks, doubt, -1.0)
    if last:
        _fill(lacking, 0.0)
        for point in range(len(point_weights)):
            _absorb(lacking, beliefs.general[point], False)
        _add_logs(beliefs.logliks, lacking, 1.0)
    for bit in range(len(rates)):
        odds, prior, doubt = beliefs.odds[bit], beliefs.priors[bit], beliefs.cavities[bit]
        _fill(lacking, 0.0)
        _fill(holding, 0.0)
        for point in range(len(point_weights)):
            belief, rate = beliefs.general[point], rates[bit, point]
            for i in range(len(belief)):
                rest = belief[i] / (rate + doubt[i] * (1 - 2 * rate))
                lacking[i] += rest * (1 - rate)
                holding[i] += rest * rate
        for i in range(len(odds)):
            prior[i] = holding[i] / lacking[i]
            odds[i] *= prior[i]


@nonallocating_kernel
def propagate(
    graph: Graph, rates: Floats, point_weights: Floats, node_weights: Floats, beliefs: Beliefs,
    sweeps: int, maximise: bool,
) -> None:  # fmt: skip
    """From the population's beliefs; or to `maximise`, on from the present ones.

    That seeks the likeliest profile, with the two abilities' messages as they are.
    """
    if not maximise:
        _begin(rates, point_weights, node_weights, beliefs)
    for sweep in range(sweeps):
        last = sweep == sweeps - 1 and not maximise
        for factor in range(len(graph.cell_starts) - 1):
            # The message about a bit that stands alone never changes.
            alone = graph.cell_starts[factor + 1] - graph.cell_starts[factor] == 2
            if last or not alone or (not maximise and (sweep == 0 or len(node_weights) > 1)):
                _update_factor(graph, beliefs, factor, maximise, last)
        if not maximise:
            _update_general(rates, point_weights, beliefs, last)


@nonallocating_kernel
def fill_log_joint(
    graph: Graph, rates: Floats, point_weights: Floats, node_weights: Floats, likelihoods: Floats,
    masks: Integers, work: Floats, logs: Floats,
) -> None:  # fmt: skip
    """Of each examinee's answers together with the profile in `masks`, exactly."""
    total, product, products = work[0], work[1], work[2:]
    _fill(total, 0.0)
    for point in range(len(point_weights)):
        _fill(product, point_weights[point])
        for bit in range(len(rates)):
            rate = rates[bit, point]
            for i in range(len(masks)):
                product[i] *= rate if masks[i] >> bit & 1 else 1 - rate
        _absorb(total, product, False)
    for node in range(len(node_weights)):
        _fill(products[node], node_weights[node])
    _fill(logs, 0.0)
    _add_logs(logs, total, 1.0)
    for factor in range(len(graph.cell_starts) - 1):
        _fill(product, graph.cell_starts[factor])
        for edge in range(graph.edge_starts[factor], graph.edge_starts[factor + 1]):
            bit, worth = graph.edge_bits[edge], float(1 << edge - graph.edge_starts[factor])
            for i in range(len(masks)):
                product[i] += worth if masks[i] >> bit & 1 else 0.0
        _fill(total, 0.0)
        for node in range(len(node_weights)):
            own = products[node]
            for i in range(len(masks)):
                own[i] *= likelihoods[np.uint64(product[i]), node, i]
                total[i] += own[i]
        _add_logs(logs, total, 1.0)
        for node in range(len(node_weights)):
            own = products[node]
            for i in range(len(masks)):
                own[i] /= total[i]


@nonallocating_kernel
def count_masters(
    rates: Floats, beliefs: Beliefs, weights: Floats, first: int, points: Floats, masters: Floats
) -> None:
    """Add the expected examinees to a band's `points` and `masters`, from the `first` on."""
    total, at_point = beliefs.sums[0], beliefs.sums[1]
    _fill(total, 0.0)
    for point in range(len(beliefs.general)):
        _absorb(total, beliefs.general[point], False)
    for bit in range(len(rates)):
        odds, prior, evidence = beliefs.odds[bit], beliefs.priors[bit], beliefs.cavities[bit]
        for i in range(len(weights)):
            evidence[i] = odds[i] / prior[i]
    for point in range(len(beliefs.general)):
        belief = beliefs.general[point]
        examinees = 0.0
        for i in range(len(weights)):
            at_point[i] = weights[i] * belief[i] / total[i]
            examinees += at_point[i]
        points[first + point] += examinees
        for bit in range(len(rates)):
            rate, evidence = rates[bit, point], beliefs.cavities[bit]
            holders = 0.0
            for i in range(len(weights)):
                holders += at_point[i] * rate * evidence[i] / (rate * evidence[i] + 1 - rate)
            masters[bit, first + point] += holders


@nonallocating_kernel
def count_answers(
    graph: Graph,
    success: Floats,
    beliefs: Beliefs,
    answers: Integers,
    nodes: Floats,
    weights: Floats,
    cells: Floats,
) -> None:
    """Add to the steps' cells their expected answers, the right ones, and those that were due.

    `success` is cells × nodes, and `nodes` holds each examinee's posterior over them.
    """
    scale, answered = beliefs.sums[0], beliefs.sums[1]
    place = 0
    for factor in range(len(graph.cell_starts) - 1):
        first, end = graph.cell_starts[factor], graph.cell_starts[factor + 1]
        _fill(scale, 0.0)
        for cell in range(first, end):
            _absorb(scale, beliefs.cells[cell], False)
        for i in range(len(weights)):
            scale[i] = weights[i] / scale[i]
        for member in range(graph.member_starts[factor], graph.member_starts[factor + 1]):
            given = answers[graph.members[member]]
            for i in range(len(weights)):
                answered[i] = scale[i] if given[i] >= 0 else 0.0
            for cell in range(first, end):
                belief, step_cell = beliefs.cells[cell], graph.member_cells[place]
                for node in range(len(nodes)):
                    at_node = nodes[node]
                    count = right = 0.0
                    for i in range(len(weights)):
                        part = answered[i] * belief[i] * at_node[i]
                        count += part
                        right += part if given[i] > 0 else 0.0
                    cells[0, step_cell] += count
                    cells[1, step_cell] += right
                    cells[2, step_cell] += count * success[step_cell, node]
                place += 1

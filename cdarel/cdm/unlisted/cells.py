"""What a network says of each step's own cells, by which items are checked and refitted."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cdarel.cdm.profiles import bits_of, subsets_of, to_bits
from cdarel.cdm.unlisted.block import POINT_WEIGHTS, BeliefBlock
from cdarel.cdm.unlisted.network import Network
from cdarel.engine.patterns import Patterns
from cdarel.support.typing import Floats, Integers


class CellBeliefs(NamedTuple):
    """Cells × the patterns of one block."""

    block: BeliefBlock
    posterior: Floats
    chances: Floats  # of a right answer, at the examinee's own residual ability
    given: Integers  # the answer to the cell's step

    def without_own_answer(self, starts: Integers) -> Floats:
        """The posterior that the other steps' answers leave. Steps' cells begin at `starts`."""
        own = np.where(self.given > 0, self.chances, np.where(self.given, 1, 1 - self.chances))
        rest = self.posterior / own
        return rest / np.add.reduceat(rest, starts[:-1]).repeat(np.diff(starts), axis=0)


def cell_beliefs(network: Network, patterns: Patterns) -> Iterator[CellBeliefs]:
    """Every step must be in use."""
    from scipy.sparse import csr_array  # slow to import

    graph, sizes = network.graph, np.diff(network.cell_starts)
    ends = zip(graph.cell_starts, graph.cell_starts[1:], np.diff(graph.member_starts), strict=False)
    sources = np.concatenate([np.tile(np.arange(a, b), members) for a, b, members in ends])
    gather = csr_array((np.ones(len(sources)), (graph.member_cells, sources)))
    for block in network.blocks(patterns):
        posterior, chances = gather @ block.cells, network.parameters.chances @ block.nodes
        yield CellBeliefs(block, posterior, chances, block.answers.repeat(sizes, axis=0))


def cell_shares(network: Network) -> Floats:
    """By cell: the share of the population who are in it."""
    needs, rates = network.parameters.needs, network.rates_by_point
    every, masks = np.arange(len(rates)), np.concatenate(list(map(subsets_of, needs.tolist())))
    lacked = needs.repeat(np.diff(network.cell_starts)) & ~masks
    logs = to_bits(masks, every) @ np.log(rates) + to_bits(lacked, every) @ np.log(1 - rates)
    return np.exp(logs) @ POINT_WEIGHTS


def mean_products(network: Network, masks: list[int], functions: list[Floats]) -> Floats:
    """The population's mean of the product of every two functions, exactly.

    Each entry of `functions` has rows × the subsets of its mask × nodes. Given both abilities the
    bits are independent, so a function is a sum of orthonormal terms, one for each subset.
    """
    from scipy.sparse import csr_array, vstack

    subsets = [subsets_of(mask) for mask in masks]
    distinct, blocks = np.unique(np.concatenate(subsets)), []
    roots = np.sqrt(np.outer(network.node_weights, POINT_WEIGHTS))
    for mask, own, values in zip(masks, subsets, functions, strict=True):
        terms = values[..., None] * roots
        for place, rate in enumerate(network.rates_by_point[bits_of(mask)]):
            without, having = np.moveaxis(terms.reshape(-1, 2, 1 << place, *roots.shape), 1, 0)
            rise = having - without
            without += rate * rise
            having[...] = np.sqrt(rate * (1 - rate)) * rise
        columns = distinct.searchsorted(own)[:, None] * roots.size + np.arange(roots.size)
        at = np.arange(len(terms)).repeat(columns.size), np.tile(columns.ravel(), len(terms))
        blocks.append(csr_array((terms.ravel(), at), (len(terms), len(distinct) * roots.size)))
    matrix = vstack(blocks)
    return (matrix @ matrix.T).toarray()

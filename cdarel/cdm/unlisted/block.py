"""The beliefs about a block of examinees. Each gets the same sweeps, whoever else is there."""

from typing import NamedTuple

import numpy as np

from cdarel.cdm.classifier import Rule, decide_by_mastery
from cdarel.cdm.profiles import ProfileSpace
from cdarel.cdm.unlisted import belief_kernels as kernels
from cdarel.cdm.unlisted.belief_kernels import Beliefs, Graph
from cdarel.support.typing import Floats, Integers

# The general ability's values. At half a unit apart they resolve the steepest loading.
POINTS = np.linspace(-3, 3, 13)
POINT_WEIGHTS = np.exp(-(POINTS**2) / 2) / np.exp(-(POINTS**2) / 2).sum()
# That ability closes most of the loops. Within a band of it they matter little, so each band is
# propagated by itself, and they are mixed by their likelihoods.
_BANDS = slice(0, 5), slice(5, 8), slice(8, 13)
_SWEEPS, _MAXIMISING_SWEEPS = 3, 1
# A block holds about this many likelihoods, so that it stays in the processor's cache.
_BLOCK_CELLS, _LANES, _MOST_IN_BLOCK = 2**18, 64, 256


class _Band(NamedTuple):
    points: slice
    rates: Floats  # bits × its points
    beliefs: Beliefs


class BeliefBlock:
    """Arrays have a last axis over the examinees in `rows`, unless they say otherwise."""

    def __init__(self, graph: Graph, chances: Floats, node_weights: Floats, rates: Floats) -> None:
        """`rates` are bits × points: the share who hold each."""
        self._graph, self._chances, self._node_weights = graph, chances, node_weights
        self._rates, bits, nodes = rates, len(rates), len(node_weights)
        cells, factors = int(graph.cell_starts[-1]), len(graph.cell_starts) - 1
        fitting = _BLOCK_CELLS // (cells * nodes + 1) // _LANES * _LANES
        self.size = size = min(max(fitting, _LANES), _MOST_IN_BLOCK)

        def blank(*shapes: tuple[int, ...]) -> list[Floats]:
            return [np.empty((*shape, size)) for shape in shapes]

        widest = np.diff(graph.cell_starts).max(initial=1)
        self._likelihoods, *work = blank((cells, nodes), (bits,), (widest,), (nodes,), (2 + nodes,))
        self._bands = []
        for points in _BANDS if np.ptp(rates, axis=1).any() else [slice(None)]:
            own = blank(
                (cells,), graph.edge_bits.shape, (bits,), (bits,), POINTS[points].shape,
                (factors, nodes), (nodes,), (),
            )  # fmt: skip
            beliefs = Beliefs(self._likelihoods, *own, *work)
            self._bands.append(_Band(points, rates[:, points].copy(), beliefs))

    def believe(self, first: int, answers: Integers) -> None:
        """Of the examinees from row `first` on, whose answers are steps × examinees."""
        count = answers.shape[1]
        self.rows, self.answers, self._own = slice(first, first + count), answers, slice(count)
        self._padded = padded = np.full((len(answers), self.size), -1, np.int8)
        padded[:, :count] = answers
        kernels.fill_likelihoods(self._graph, self._chances, padded, self._likelihoods)
        self._propagate(_SWEEPS, False)
        logs = np.array([band.beliefs.logliks[:count] for band in self._bands])
        self.logliks: Floats = np.logaddexp.reduce(logs)
        self._shares = np.exp(logs - self.logliks)

    @property
    def mastery(self) -> Floats:
        """Examinees × bits."""
        lacking = self._mixed([1 / (1 + band.beliefs.odds) for band in self._bands])
        return np.maximum(1 - lacking.T, 0)

    @property
    def nodes(self) -> Floats:
        return self._mixed([band.beliefs.nodes for band in self._bands])

    @property
    def cells(self) -> Floats:
        """By factors' cell."""
        starts, each = self._graph.cell_starts, [band.beliefs.cells for band in self._bands]
        return self._mixed(
            [own / np.add.reduceat(own, starts[:-1]).repeat(np.diff(starts), 0) for own in each]
        )

    def count(self, weights: Floats, points: Floats, masters: Floats, cells: Floats) -> None:
        """Add the expected examinees: by point, as bits × points, and unless it is empty by cell.

        `cells` has three rows: the answers, the right ones, and the right ones expected.
        """
        padded = np.zeros(self.size)
        nodes = np.zeros((len(self._node_weights), self.size))
        nodes[:, self._own] = self.nodes
        for band, share in zip(self._bands, self._shares, strict=True):
            padded[self._own] = weights * share
            first = band.points.indices(len(points))[0]
            kernels.count_masters(band.rates, band.beliefs, padded, first, points, masters)
            if len(cells):
                kernels.count_answers(
                    self._graph, self._chances, band.beliefs, self._padded, nodes, padded, cells
                )

    def decide(self, space: ProfileSpace, rule: Rule) -> tuple[Integers, Integers]:
        """Unless by EAP, the likeliest of the bands' likeliest. That spoils the beliefs."""
        if rule.name == "eap":
            return decide_by_mastery(space, self.mastery, rule)
        self._propagate(_MAXIMISING_SWEEPS, True)
        odds = np.array([band.beliefs.odds[:, self._own].T for band in self._bands])
        masks, ties = decide_by_mastery(space, odds / (1 + odds), Rule("eap"))
        best = np.argmax([self.log_joint(own) for own in masks], axis=0)[None]
        return np.take_along_axis(masks, best, 0)[0], np.take_along_axis(ties, best, 0)[0]

    def log_joint(self, masks: Integers) -> Floats:
        """Of each examinee's answers together with a profile."""
        padded, logs = np.zeros(self.size, np.int64), np.empty(self.size)
        padded[self._own] = masks
        model = self._graph, self._rates, POINT_WEIGHTS, self._node_weights
        kernels.fill_log_joint(*model, self._likelihoods, padded, self._bands[0].beliefs.sums, logs)
        return logs[self._own]

    def _mixed(self, by_band: list[Floats]) -> Floats:
        return np.einsum("b...i,bi->...i", np.array(by_band)[..., self._own], self._shares)

    def _propagate(self, sweeps: int, maximise: bool) -> None:
        for points, rates, beliefs in self._bands:
            weights = POINT_WEIGHTS[points], self._node_weights
            kernels.propagate(self._graph, rates, *weights, beliefs, sweeps, maximise)

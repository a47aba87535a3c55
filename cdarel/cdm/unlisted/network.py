"""A classifier whose cost grows with the Q-matrix's entries, not with the number of profiles."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from cdarel.cdm.classifier import MOST_NODE_CELLS, Classes, Classifier, Rule
from cdarel.cdm.layout import Layout
from cdarel.cdm.profiles import ProfileSpace, to_bits, to_masks
from cdarel.cdm.unlisted.belief_kernels import Graph
from cdarel.cdm.unlisted.block import POINT_WEIGHTS, POINTS, BeliefBlock
from cdarel.cdm.unlisted.graph import graph_of, starts_of
from cdarel.engine.draw import draw_classes
from cdarel.engine.likelihood import chunks, make_table
from cdarel.engine.patterns import Patterns
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Flags, Floats, Integers

_LEAST_RATE = 1e-6
# A cell of a factor takes as long as this many columns of a table.
_WORK_PER_CELL = 4
_EVERY_STEP = slice(None)


class Parameters(NamedTuple):
    needs: Integers  # by step
    chances: Floats  # cells × nodes. A step's cells are the subsets of its bits, ascending
    node_weights: Floats
    centres: Floats  # by bit, as in the flexible model
    loadings: Floats
    used: Flags  # by step: whether its answers count


class Network(Classifier):
    """Attributes are independent given a general ability, and answers given attributes and node.

    It has no classes and no table, and refuses whatever asks for them.
    """

    def __init__(
        self, space: ProfileSpace, parameters: Parameters, operational: Classifier | None = None
    ) -> None:
        self.space, self.parameters = space, parameters
        vars(self).update(nodes=len(parameters.node_weights), operational=operational)

    @staticmethod
    def of(
        layout: Layout, chances: Floats, node_weights: Floats, centres: Floats, loadings: Floats
    ) -> "Network":
        used = np.ones(layout.steps, bool)
        return Network(
            layout.space, Parameters(layout.needs, chances, node_weights, centres, loadings, used)
        )

    @property
    def classes(self) -> NoReturn:
        raise self.space.refusal("This")

    @property
    def table(self) -> NoReturn:
        raise self.space.refusal("This")

    def __repr__(self) -> str:
        return f"Network({self.space.width} bits, {len(self.parameters.needs)} steps)"

    def changed(self, **parameters: Any) -> "Network":
        return Network(self.space, self.parameters._replace(**parameters))

    def with_steps(self, needs: Integers, chances: Floats) -> "Network":
        """With further steps at the end, whose `chances` have a last axis over the nodes."""
        old = self.parameters
        return self.changed(
            needs=np.append(old.needs, needs),
            chances=np.vstack([old.chances, chances.reshape(-1, self.nodes)]),
            used=np.append(old.used, np.ones(len(needs), bool)),
        )

    def diagnosing_by(self, operational: Classifier) -> "Network":
        return Network(self.space, self.parameters, operational)

    def on_steps(self, steps: Flags) -> Classifier:
        if self.operational:
            return self.operational.on_steps(steps)
        return self.changed(used=self.parameters.used & steps)

    @cached_property
    def graph(self) -> Graph:
        return graph_of(tuple(self.parameters.needs.tolist()), tuple(self.parameters.used.tolist()))

    @cached_property
    def cell_starts(self) -> Integers:
        return starts_of(1 << np.bitwise_count(self.parameters.needs).astype(np.int64))

    @property
    def node_weights(self) -> Floats:
        return self.parameters.node_weights

    @property
    def work(self) -> int:
        return _WORK_PER_CELL * int(self.graph.cell_starts[-1]) * (3 + self.nodes) // 4 + 1

    @cached_property
    def rates_by_point(self) -> Floats:
        """Bits × points: the share who hold each."""
        from scipy.special import ndtr  # slow to import

        centres, loadings = self.parameters.centres[:, None], self.parameters.loadings[:, None]
        rates = ndtr((centres + loadings * POINTS) / np.sqrt(1 - loadings**2))
        return rates.clip(_LEAST_RATE, 1 - _LEAST_RATE)

    @property
    def rates(self) -> Floats:
        return self.rates_by_point @ POINT_WEIGHTS

    @cached_property
    def without_prior(self) -> "Network":
        """Every profile is as likely as any other."""
        return self.changed(centres=0 * self.rates, loadings=0 * self.rates)

    def decide(self, patterns: Patterns, rule: Rule) -> tuple[Integers, Integers]:
        if self.operational:
            return self.operational.decide(patterns, rule)
        source = self.without_prior if rule.name == "mle" else self
        decisions, undetermined = np.empty((2, len(patterns.codes)), np.int64)
        for block in source.blocks(patterns):
            decisions[block.rows], undetermined[block.rows] = block.decide(self.space, rule)
        return decisions, undetermined

    def mastery(self, patterns: Patterns) -> Floats:
        result = np.empty((len(patterns.codes), self.space.width))
        for block in self.blocks(patterns):
            result[block.rows] = block.mastery
        return result

    def survey(self, patterns: Patterns, rule: Rule) -> tuple[Floats, Integers, Integers]:
        """What `mastery` and `decide` give, in one pass where that is possible."""
        if self.operational or rule.name == "mle":
            return self.mastery(patterns), *self.decide(patterns, rule)
        mastery = np.empty((len(patterns.codes), self.space.width))
        decisions, undetermined = np.empty((2, len(mastery)), np.int64)
        for block in self.blocks(patterns):
            mastery[block.rows] = block.mastery
            decisions[block.rows], undetermined[block.rows] = block.decide(self.space, rule)
        return mastery, decisions, undetermined

    def draw_profiles(self, patterns: Patterns, rng: np.random.Generator) -> Integers:
        """Each attribute by itself, which is near enough for a chain to start from."""
        mastery = self.mastery(patterns)
        return to_masks(rng.random(mastery.shape) < mastery)

    def best_fitting(self, patterns: Patterns) -> Integers:
        """Steps × patterns: the place in `chances` of the profile and node that fit best."""
        source, places = self.without_prior, []
        for block in source.blocks(patterns):
            nodes = block.nodes.argmax(axis=0)
            places.append(self.cells_of(block.decide(self.space, Rule())[0]) * self.nodes + nodes)
        return np.hstack(places)

    def chances_of(self, masks: Integers, patterns: Patterns) -> Floats:
        """The posterior chance of each of these profiles, whose last axis is over the patterns."""
        logs = np.empty(masks.shape)
        for block in self.blocks(patterns):
            joint = [block.log_joint(own) for own in masks[:, block.rows]]
            logs[:, block.rows] = np.array(joint) - block.logliks
        return np.exp(np.minimum(logs, 0))

    def tabulated(self, space: ProfileSpace) -> Classifier:
        """The same model, exactly, on a space that lists the profiles."""
        chances, weights = self.parameters.chances, self.parameters.node_weights
        if len(self.parameters.needs) * len(space.profiles) * self.nodes > MOST_NODE_CELLS:
            chances, weights = (chances @ weights)[:, None], np.ones(1)
        success = chances[self.cells_of(space.profiles)].swapaxes(1, 2)
        shares = np.outer(weights, self._shares_of(space.profiles)).ravel()
        table = make_table(success.reshape(len(success), -1), shares)
        return Classifier(Classes.distinct(space), table, len(weights))

    def loglik(self, patterns: Patterns) -> float:
        return float(sum(own.logliks @ patterns.weights[own.rows] for own in self.blocks(patterns)))

    def chunks(self, patterns: Patterns) -> list[slice]:
        return chunks(len(patterns.codes), patterns.items)

    def blocks(self, patterns: Patterns) -> Iterator[BeliefBlock]:
        """Each block is the one before, overwritten."""
        model = self.parameters
        block = BeliefBlock(self.graph, model.chances, model.node_weights, self.rates_by_point)
        for part in self.chunks(patterns):
            given = patterns.rows(part).answers().T
            for first in range(0, given.shape[1], block.size):
                checkpoint()
                block.believe(part.start + first, given[:, first : first + block.size])
                yield block

    def cells_of(self, masks: Integers, steps: slice | Integers = _EVERY_STEP) -> Integers:
        """Steps × profiles: the cell that each is in."""
        every = np.arange(self.space.width)
        needed = to_bits(self.parameters.needs[steps], every)
        worth = (needed << needed.cumsum(axis=1) >> 1).astype(np.float32)
        places = worth @ to_bits(masks, every).T.astype(np.float32)
        return places.astype(np.int32) + self.cell_starts[:-1][steps, None].astype(np.int32)

    def examinees(self, count: int, rng: np.random.Generator) -> tuple[Integers, Floats]:
        """New examinees: their masks, and steps × examinees chances of a right answer."""
        points = draw_classes(POINT_WEIGHTS, count, rng)
        masks = to_masks(rng.random((count, self.space.width)) < self.rates_by_point.T[points])
        nodes = draw_classes(self.parameters.node_weights, count, rng)
        return masks, self.parameters.chances.take(self.cells_of(masks) * self.nodes + nodes)

    def common_profiles(self) -> tuple[Integers, Floats]:
        """Masks and shares: the likeliest profile at each point, and those two bits from it."""
        flips = np.append(0, 1 << np.arange(self.space.width))
        masks = np.unique(
            to_masks(self.rates_by_point.T > 0.5)[:, None, None] ^ flips[:, None] ^ flips
        )
        return masks, self._shares_of(masks)

    def _shares_of(self, masks: Integers) -> Floats:
        bits, rates = to_bits(masks, np.arange(self.space.width)), self.rates_by_point
        return np.exp(bits @ np.log(rates) + (1 - bits) @ np.log(1 - rates)) @ POINT_WEIGHTS

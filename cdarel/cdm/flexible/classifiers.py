"""The classifier of some worlds: their mean chances and shares."""

from collections.abc import Sequence

import numpy as np

from cdarel.cdm.classifier import MOST_NODE_CELLS, Classes, Classifier
from cdarel.cdm.flexible.world import ABILITY_WEIGHTS, World, mean_success
from cdarel.cdm.layout import Layout
from cdarel.cdm.unlisted.network import Network
from cdarel.engine.likelihood import make_table
from cdarel.support.typing import Floats

# In logits: the standard deviation of a chance over the nodes.
_LEAST_NODE_SPREAD = 0.15


def mean_classifier(layout: Layout, worlds: Sequence[World], nodes: bool = True) -> Classifier:
    """A class for each profile at each node of ability. Nodes that are alike or too many merge."""
    if not layout.space.is_listed:
        return mean_network(layout, worlds)
    space, needs = layout.space, np.bitwise_or.reduce([world.needs for world in worlds])
    cells = space.profiles & needs[:, None]
    masks = np.unique(np.concatenate([np.unique(row) for row in cells]))
    by_node, weights = mean_success(worlds, masks), ABILITY_WEIGHTS
    by_node[~layout.items.answered] = 0.5
    if not nodes or cells.size * len(weights) > MOST_NODE_CELLS or _alike(by_node.swapaxes(1, 2)):
        by_node, weights = (weights @ by_node)[:, None], np.ones(1)
    success = np.take_along_axis(by_node, masks.searchsorted(cells)[:, None], axis=2)
    shares = np.mean([world.shares for world in worlds], axis=0)
    table = make_table(success.reshape(len(cells), -1), np.outer(weights, shares).ravel())
    return Classifier(Classes.distinct(space), table, len(weights))


def mean_network(layout: Layout, worlds: Sequence[World]) -> Network:
    chances, weights = chances_by_cell(layout, worlds), ABILITY_WEIGHTS
    chances[~layout.items.answered[layout.cell_items]] = 0.5
    if _alike(chances):
        chances, weights = (chances @ weights)[:, None], np.ones(1)
    centres, loadings = np.mean([(world.centres, world.loadings) for world in worlds], axis=0)
    return Network.of(layout, chances, weights, centres, loadings)


def _alike(chances: Floats) -> bool:
    """Whether the nodes, on the last axis, differ too little to move a diagnosis."""
    logits = np.log(chances / (1 - chances))
    deviations = logits - (logits @ ABILITY_WEIGHTS)[..., None]
    return (deviations**2 @ ABILITY_WEIGHTS).mean() < _LEAST_NODE_SPREAD**2


def chances_by_cell(layout: Layout, worlds: Sequence[World]) -> Floats:
    """The layout's cells × nodes: the mean chance of a right answer."""
    masks, places = np.unique(layout.cell_masks, return_inverse=True)
    return mean_success(worlds, masks)[layout.cell_items, :, places]

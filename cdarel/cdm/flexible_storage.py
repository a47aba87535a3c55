"""What a saved flexible model holds beyond any other: chances by node of ability, and rules.

One that lists no profiles holds each attribute's centre and loading in place of their shares.
"""

from typing import Any

import numpy as np

from cdarel.cdm.calibration import RULE_NAMES, Calibration
from cdarel.cdm.data import ItemOrder
from cdarel.cdm.layout import Layout
from cdarel.cdm.settings import Settings
from cdarel.cdm.unlisted.network import Network
from cdarel.support.typing import Floats


def to_document(calibration: Calibration) -> dict[str, Any]:
    """Steps follow the Q-matrix's rows."""
    layout, classifier = calibration.layout, calibration.classifier
    assert calibration.rule_probabilities is not None
    cells, labels, steps = calibration.cells_by_node, layout.space.labels(layout.cell_masks), []
    for step, place in enumerate(layout.items.positions):
        own = layout.cells_of_item(step)
        success = zip(labels[own], cells[own].tolist(), strict=True)
        rules = zip(RULE_NAMES, calibration.rule_probabilities[place].tolist(), strict=True)
        steps.append({"success_by_ability": dict(sorted(success)), "rules": dict(rules)})
    document = {"ability_weights": classifier.node_weights.tolist(), "steps": steps}
    if isinstance(classifier, Network):
        bits, parameters = layout.space.first_bits, classifier.parameters
        document["centres"] = parameters.centres[bits].tolist()
        document["loadings"] = parameters.loadings[bits].tolist()
        # The order in which the messages pass, so that the diagnoses are the very same.
        document["order"] = layout.items.order.tolist()
    return document


def stored_order(model: dict[str, Any]) -> ItemOrder | None:
    if "order" not in (document := model.get("flexible", {})):
        return None
    order, count = document["order"], len(document["steps"])
    if sorted(order) != list(range(count)):
        raise ValueError("its order of the items does not name each one once")
    return ItemOrder(np.array(order, np.int64), np.ones(count, bool))


def from_document(
    document: dict[str, Any], layout: Layout, settings: Settings, means: Floats, shares: Floats,
    **more: Any,
) -> Calibration:  # fmt: skip
    """`means` are the chances by cell, over the nodes."""
    weights, labels = np.array(document["ability_weights"], float), layout.space.labels
    cells, chances = np.empty((len(means), len(weights))), np.empty((layout.steps, len(RULE_NAMES)))
    for place, stored in zip(layout.items.positions, document["steps"], strict=True):
        own = layout.cells_of(place)
        cells[own] = [stored["success_by_ability"][key] for key in labels(layout.cell_masks[own])]
        chances[place] = [stored["rules"][name] for name in RULE_NAMES]
    if not (((cells > 0) & (cells < 1)).all() and (weights > 0).all()):
        raise ValueError("it holds a probability outside 0 to 1")
    if not np.allclose(cells @ weights, means) or not abs(weights.sum() - 1) < 1e-6:
        raise ValueError("its chances by ability do not average to its chances of success")
    if not layout.space.is_listed:
        network = _network(document, layout, cells, weights)
        return Calibration(layout, settings, network, rule_probabilities=chances, **more)
    return Calibration.from_cells(
        layout, settings, cells, shares, weights, rule_probabilities=chances, **more
    )


def _network(document: dict[str, Any], layout: Layout, cells: Floats, weights: Floats) -> Network:
    stored, space = np.array([document["centres"], document["loadings"]], float), layout.space
    if stored.shape != (2, space.width) or not (np.abs(stored) < [[np.inf], [1]]).all():
        raise ValueError("its centres and loadings do not fit its attributes")
    return Network.of(layout, cells, weights, *stored[:, space.owners])

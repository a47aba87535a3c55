"""What a saved flexible model holds beyond any other: chances by node of ability, and rules."""

from dataclasses import replace
from typing import Any

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classifier import Classifier
from cdarel.cdm.flexible.state_kernels import RULE_NAMES
from cdarel.engine.likelihood import make_table


def to_document(calibration: Calibration) -> dict[str, Any]:
    """Steps follow the Q-matrix's rows."""
    layout, joint = calibration.layout, calibration.classifier.joint_shares
    assert calibration.rule_chances is not None
    by_class = calibration.table.success[:, : joint.size].reshape(-1, *joint.shape)
    cells, labels = (
        np.empty((len(layout.cell_masks), len(joint))),
        layout.space.labels(layout.cell_masks),
    )
    cells[layout.cell_by_class] = by_class.swapaxes(1, 2)
    steps = []
    for step, place in enumerate(layout.items.positions):
        own = layout.cells_of_item(step)
        success = zip(labels[own], cells[own].tolist(), strict=True)
        rules = zip(RULE_NAMES, calibration.rule_chances[place].tolist(), strict=True)
        steps.append({"success_by_ability": dict(sorted(success)), "rules": dict(rules)})
    return {"ability_weights": joint.sum(axis=1).tolist(), "steps": steps}


def with_document(calibration: Calibration, document: dict[str, Any]) -> Calibration:
    """Restore the nodes and rules to a calibration that has only the nodes' means."""
    layout, weights = calibration.layout, np.array(document["ability_weights"], float)
    cells, labels = (
        np.empty((len(layout.cell_masks), len(weights))),
        layout.space.labels(layout.cell_masks),
    )
    chances = np.empty((layout.steps, len(RULE_NAMES)))
    for step, (place, stored) in enumerate(
        zip(layout.items.positions, document["steps"], strict=True)
    ):
        own = layout.cells_of_item(step)
        cells[own] = [stored["success_by_ability"][label] for label in labels[own]]
        chances[place] = [stored["rules"][name] for name in RULE_NAMES]
    if not (((cells > 0) & (cells < 1)).all() and (weights > 0).all()):
        raise ValueError("it holds a probability outside 0 to 1")
    if not np.allclose(cells @ weights, calibration.cells) or not abs(weights.sum() - 1) < 1e-6:
        raise ValueError("its chances by ability do not average to its chances of success")
    success = cells[layout.cell_by_class].swapaxes(1, 2).reshape(layout.steps, -1)
    shares = np.outer(weights, calibration.classifier.joint_shares).ravel()
    classifier = Classifier(
        calibration.classifier.classes, make_table(success, shares), len(weights)
    )
    return replace(calibration, classifier=classifier, rule_chances=chances)

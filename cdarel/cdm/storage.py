"""The saved model: JSON in the user's names, independent of how the engine lays a test out.

Each format version only adds optional keys to the one before, so one parser reads them all.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.flexible_storage import from_document, stored_order, to_document
from cdarel.cdm.layout import Layout
from cdarel.cdm.profiles import ProfileSpace, labels_of
from cdarel.cdm.settings import read_settings
from cdarel.inputs import QMatrix
from cdarel.support.errors import CdarelError
from cdarel.support.files import read_stored
from cdarel.support.typing import Floats
from cdarel.version import __version__

FORMAT_VERSION = 2
_CHOICES = ("hierarchy", "structure", "prior", "monotone")


def dumps(calibration: Calibration) -> str:
    space, settings = calibration.layout.space, calibration.settings
    document = {
        "format": "cdarel-model",
        "format_version": FORMAT_VERSION,
        "cdarel_version": __version__,
        "attributes": space.attributes,
        **{key: getattr(settings, key) for key in _CHOICES},
        "items": _items(calibration),
    }
    if space.is_listed:
        document["class_probabilities"] = _by_label(space, calibration.shares)
    if groups := calibration.group_shares:
        document["groups"] = {name: _by_label(space, shares) for name, shares in groups.items()}
    if calibration.anchors:
        document["anchors"] = calibration.anchors
    if calibration.answer_counts:
        document["answer_counts"] = dict(calibration.answer_counts)
    if calibration.vetted:
        document["vetted"] = True
    if calibration.rule_probabilities is not None:
        document["flexible"] = to_document(calibration)
    return json.dumps(document, ensure_ascii=False, indent=1) + "\n"


def _items(calibration: Calibration) -> list[dict[str, Any]]:
    """A graded item holds a list of `steps`, each with what a binary item holds itself."""
    layout = calibration.layout
    qmatrix, labels, steps = layout.qmatrix, layout.space.labels(layout.cell_masks), []
    for place, row in enumerate(labels_of(qmatrix.values)):
        own = layout.cells_of_item(place)
        success = zip(labels[own], calibration.cells[own].tolist(), strict=True)
        steps.append({"q": row, "success": dict(sorted(success))})
    items = []
    for item, (name, first) in enumerate(zip(qmatrix.items, layout.ladders.firsts, strict=True)):
        body = steps[first]
        if qmatrix.steps:
            ladder = steps[first : first + qmatrix.steps[item]]
            body = {"scores": qmatrix.scores[item], "steps": ladder}
        items.append({"name": name, "model": calibration.settings.rules[item], **body})
    return items


def _by_label(space: ProfileSpace, shares: Floats) -> dict[str, float]:
    return dict(zip(space.profile_labels, shares[space.display_order].tolist(), strict=True))


def read(path: Path) -> Calibration:
    document = read_stored(path, "model", FORMAT_VERSION)
    try:
        return _parse(document)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"{error} is absent" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise CdarelError(f"{path} is damaged: {cause}. Save the model again.") from error


def _parse(document: dict[str, Any]) -> Calibration:
    items = document["items"]
    steps = [step for item in items for step in item.get("steps", [item])]
    qmatrix = _qmatrix(items, steps, tuple(map(str, document["attributes"])))
    choices = {key: document[key] for key in _CHOICES}
    settings = read_settings(qmatrix, [item["model"] for item in items], **choices)
    layout = Layout(qmatrix, settings, stored_order(document))
    labels, cells = layout.space.labels(layout.cell_masks), np.empty(len(layout.cell_masks))
    for place, step in enumerate(steps):
        own = layout.cells_of_item(place)
        cells[own] = [step["success"][label] for label in labels[own]]
    if not ((cells > 0) & (cells < 1)).all():
        raise ValueError("it holds a probability outside 0 to 1")
    groups = {name: _shares(layout.space, own) for name, own in document.get("groups", {}).items()}
    anchors = tuple(document.get("anchors", ()))
    counts = {item: float(count) for item, count in document.get("answer_counts", {}).items()}
    if not {*anchors, *counts} <= set(qmatrix.items):
        raise ValueError("it names an item that it does not have")
    if not all(0 <= count < np.inf for count in counts.values()):
        raise ValueError("it holds an impossible number of answers")
    more: dict[str, Any] = {
        "group_shares": groups,
        "anchors": anchors,
        "answer_counts": counts,
        "vetted": document.get("vetted") is True,
    }
    shares = np.empty(0)
    if layout.space.is_listed:
        shares = _shares(layout.space, document["class_probabilities"])
    if settings.name == "flexible":
        return from_document(document["flexible"], layout, settings, cells, shares, **more)
    return Calibration.from_cells(layout, settings, cells, shares, **more)


def _qmatrix(items: list[Any], steps: list[Any], attributes: tuple[str, ...]) -> QMatrix:
    needs = np.array([list(map(int, step["q"])) for step in steps], np.int8)
    if needs.shape != (len(steps), len(attributes)) or not needs.any(axis=1).all():
        raise ValueError("its Q-matrix does not fit its attributes")
    names = tuple(str(item["name"]) for item in items)
    if not any("steps" in item for item in items):
        return QMatrix(needs, names, attributes)
    counts = tuple(len(item["steps"]) for item in items)
    scores = tuple(tuple(map(float, item["scores"])) for item in items)
    if min(counts) < 1 or counts != tuple(len(own) - 1 for own in scores):
        raise ValueError("an item's scores do not fit its steps")
    return QMatrix(needs, names, attributes, steps=counts, scores=scores)


def _shares(space: ProfileSpace, stored: dict[str, float]) -> Floats:
    shares = np.array([stored[label] for label in space.labels(space.profiles)], float)
    if not shares.min() >= 0:
        raise ValueError("it holds a probability outside 0 to 1")
    if not abs(shares.sum() - 1) < 1e-6:
        raise ValueError("its class probabilities do not sum to 1")
    return shares

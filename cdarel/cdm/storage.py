"""The saved model: JSON in the user's names, independent of how the engine lays a test out."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from cdarel.cdm.layout import Layout
from cdarel.cdm.settings import read_settings
from cdarel.inputs import QMatrix
from cdarel.support.errors import CdarelError
from cdarel.support.files import read_stored
from cdarel.support.typing import Floats
from cdarel.version import __version__

FORMAT_VERSION = 1


def dumps(layout: Layout, cells: Floats, profile_shares: Floats) -> str:
    qmatrix, settings = layout.qmatrix, layout.settings
    cell_labels, items = layout.labels(layout.cell_masks), []
    for place, name in enumerate(qmatrix.items):
        own = layout.cells_of_item(place)
        success = dict(sorted(zip(cell_labels[own], cells[own].tolist(), strict=True)))
        needs = "".join(map(str, qmatrix.values[place]))
        items.append({"name": name, "model": settings.rules[place], "q": needs, "success": success})
    shares = profile_shares[layout.display_order].tolist()
    document = {
        "format": "cdarel-model",
        "format_version": FORMAT_VERSION,
        "cdarel_version": __version__,
        "attributes": qmatrix.attributes,
        "hierarchy": settings.hierarchy,
        "structure": settings.structure,
        "prior": settings.prior,
        "monotone": settings.monotone,
        "items": items,
        "class_probabilities": dict(zip(layout.profile_labels, shares, strict=True)),
    }
    return json.dumps(document, ensure_ascii=False, indent=1) + "\n"


def read(path: Path) -> tuple[Layout, Floats, Floats]:
    document = read_stored(path, "model", FORMAT_VERSION)
    try:
        return _parse(document)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"{error} is absent" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise CdarelError(f"{path} is damaged: {cause}. Save the model again.") from error


def _parse(document: dict[str, Any]) -> tuple[Layout, Floats, Floats]:
    items, attributes = document["items"], tuple(map(str, document["attributes"]))
    needs = np.array([[int(bit, 2) for bit in item["q"]] for item in items], np.int8)
    if needs.shape != (len(items), len(attributes)) or not needs.any(axis=1).all():
        raise ValueError("its Q-matrix does not fit its attributes")
    qmatrix = QMatrix(needs, tuple(str(item["name"]) for item in items), attributes)
    choices = {key: document[key] for key in ("structure", "hierarchy", "prior", "monotone")}
    layout = Layout(qmatrix, read_settings(qmatrix, [item["model"] for item in items], **choices))
    labels, cells = layout.labels(layout.cell_masks), np.empty(len(layout.cell_masks))
    for place, item in enumerate(items):
        own = layout.cells_of_item(place)
        cells[own] = [item["success"][label] for label in labels[own]]
    stored = document["class_probabilities"]
    shares = np.array([stored[label] for label in layout.labels(layout.profiles)], float)
    if not (((cells > 0) & (cells < 1)).all() and shares.min() >= 0):
        raise ValueError("it holds a probability outside 0 to 1")
    if not abs(shares.sum() - 1) < 1e-6:
        raise ValueError("its class probabilities do not sum to 1")
    return layout, cells, shares

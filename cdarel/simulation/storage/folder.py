"""A study's folder: the names of its files, and its manifest."""

import json
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cdarel.simulation.factors import name_of
from cdarel.simulation.storage.store import DATABASE
from cdarel.support.errors import CdarelError, listed
from cdarel.support.files import read_stored, write_files
from cdarel.version import __version__

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
SUMMARIES = {
    "refit": "summary.csv",
    "fixed": "summary_fixed.csv",
    "accuracy": "summary_accuracy.csv",
    "new_accuracy": "summary_new_accuracy.csv",
    "new_retest": "summary_new_retest.csv",
}
OUTCOMES, RECOVERY, REPORT, TABLES = "outcomes.csv", "recovery.csv", "report.html", "tables.tex"
_FILES = (DATABASE, *SUMMARIES.values(), OUTCOMES, RECOVERY, REPORT, TABLES)
NEW_IN_FORMAT_2 = (
    SUMMARIES["new_accuracy"],
    SUMMARIES["new_retest"],
    OUTCOMES,
    RECOVERY,
    REPORT,
    TABLES,
)

# What a study of format 1 did. A folder that was begun so goes on so.
FORMAT_1_DEFAULTS = {
    "starts": 1,
    "truths": ["refit", "fixed", "accuracy"],
    "intervals": False,
    "recovery": False,
}

Design = dict[str, Any]


@dataclass(frozen=True)
class Manifest:
    document: dict[str, Any]

    @staticmethod
    def read(folder: Path) -> "Manifest":
        manifest = Manifest(read_stored(folder / MANIFEST, "study", FORMAT_VERSION))
        try:
            manifest._check()
        except (KeyError, TypeError, ValueError, AttributeError, IndexError):
            raise CdarelError(
                f"{folder / MANIFEST} is damaged. Restore it from a copy, or run the study into "
                "another folder."
            ) from None
        return manifest

    @property
    def format(self) -> int:
        return self.document["format_version"]

    @property
    def defaults(self) -> dict[str, Any]:
        """For the keys that a design leaves out, where they differ from today's."""
        return FORMAT_1_DEFAULTS if self.format == 1 else self.document["defaults"]

    @property
    def design(self) -> Design:
        own = {"custom_outcomes": {}, "truths": FORMAT_1_DEFAULTS["truths"]}
        return own | self.document["design"]

    @property
    def order(self) -> list[int]:
        """The conditions as the design crosses them. In the folder, later ones come last."""
        return self.document.get("order") or list(range(self.shape[0]))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.design["conditions"]), self.design["replications"]

    def write(self, folder: Path) -> None:
        text = json.dumps(self.document, indent=1, ensure_ascii=False) + "\n"
        write_files({folder / MANIFEST: text}, overwrite=True)

    def _check(self) -> None:
        design = self.design
        if not (
            sorted(self.order) == list(range(self.shape[0]))
            and range(design["replications"])
            and all({"K", "rho", "J", "N", "model"} <= c.keys() for c in design["conditions"])
            and all(isinstance(n, str) for n in (*design["indices"], *design["custom_indices"]))
            and set(design["truths"]) <= SUMMARIES.keys()
            and isinstance(self.document["versions"], list)
            and isinstance(self.defaults, dict)
            and isinstance(design["rule"] if self.format == 1 else "", str)
        ):
            raise ValueError


def current_versions() -> dict[str, str]:
    own = {"cdarel": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in ("numpy", "numba")}


def begin(folder: Path, design: Design) -> Manifest:
    """Claim a folder that holds no study."""
    if taken := [name for name in _FILES if (folder / name).exists()]:
        raise CdarelError(
            f"{folder} holds {listed(taken)} but no {MANIFEST}. Choose another folder."
        )
    manifest = manifest_of(as_stored(design), [], {}, [])
    manifest.write(folder)
    return manifest


def as_stored(design: Design) -> Design:
    return json.loads(json.dumps(design))


def manifest_of(design: Design, earlier: list[dict], defaults: dict, versions: list) -> Manifest:
    """Earlier conditions keep their places, which their replications are stored under."""
    conditions = {name_of(levels): levels for levels in (*earlier, *design["conditions"])}
    places, current = {name: place for place, name in enumerate(conditions)}, current_versions()
    document = {
        "format": "cdarel-study",
        "format_version": FORMAT_VERSION,
        "versions": versions if current in versions else [*versions, current],
        "defaults": defaults,
        "order": [places[name_of(levels)] for levels in design["conditions"]],
        "design": design | {"conditions": list(conditions.values())},
    }
    return Manifest(document)

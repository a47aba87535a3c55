"""A study's folder: its manifest, and whether a design may resume or extend it."""

import json
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cdarel.simulation.factors import FACTORS, name_of
from cdarel.simulation.store import DATABASE, set_aside
from cdarel.support.errors import CdarelError, listed
from cdarel.support.files import read_stored, write_files
from cdarel.version import __version__

FORMAT_VERSION = 2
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
_NEW_IN_FORMAT_2 = _FILES[4:]

# The first format that stores an index as it is defined today.
DEFINED_SINCE = {"accuracy_adjusted": 2, "retest_adjusted": 2}
# What a study of format 1 did. A folder that was begun so goes on so.
FORMAT_1_DEFAULTS = {
    "starts": 1,
    "truths": ["refit", "fixed", "accuracy"],
    "intervals": False,
    "recovery": False,
}
# New levels of a factor bring new entries in these.
_BY_LEVEL = {
    "qmatrices": "the Q-matrix",
    "populations": "the population",
    "custom_classifiers": "the code of your classifier",
    "custom_generators": "the code of your generator",
}
_OWN_CODE = {"custom_indices": "your own indices", "custom_outcomes": "your own outcomes"}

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
    manifest = _manifest(_plain(design), [], {}, [])
    manifest.write(folder)
    return manifest


def continued(folder: Path, stored: Manifest, design: Design, old_code: dict[str, str]) -> Manifest:
    """The manifest of a design that resumes or extends the stored one; any other is refused.

    `old_code` has the fingerprints of the user's indices as format 1 took them.
    """
    design, before = _plain(design), stored.design
    if changed := [n for n in before["indices"] if DEFINED_SINCE.get(n, 1) > stored.format]:
        raise CdarelError(
            f"{folder} cannot be resumed: the definition of {listed(changed)} has changed since "
            "it was begun, and old and new values are never mixed. Run the study into another "
            "folder. simulation.load_study still opens this one."
        )
    if stored.format == 1:
        before = _from_format_1(before, design, old_code)
    if differing := _differences(before, design):
        raise CdarelError(
            f"{folder} holds a different study: it differs in {listed(differing)}. A study may "
            "gain replications, or levels of a factor. For anything else choose another folder; "
            "results are never mixed or overwritten."
        )
    return _manifest(design, before["conditions"], stored.defaults, stored.document["versions"])


def update(folder: Path, stored: Manifest, manifest: Manifest) -> None:
    if stored.format == 1:
        # Files of these names in such a folder are the user's.
        for path in filter(Path.exists, (folder / name for name in _NEW_IN_FORMAT_2)):
            set_aside(path, "earlier")
    if manifest != stored:
        manifest.write(folder)


def _plain(design: Design) -> Design:
    return json.loads(json.dumps(design))


def _manifest(design: Design, earlier: list[dict], defaults: dict, versions: list) -> Manifest:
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


def _from_format_1(stored: Design, design: Design, old_code: dict[str, str]) -> Design:
    """Its decision rule was a setting, in words that round the threshold or leave it out."""
    rule, _, shown = stored["rule"].lower().partition(" above ")
    thresholds = (c["threshold"] for c in design["conditions"] if isinstance(c["threshold"], float))
    threshold = next((t for t in thresholds if shown in ("", f"{t:g}")), shown)
    implied = _plain(FACTORS) | {"starts": 1, "rule": rule, "threshold": threshold}
    code = {
        name: design["custom_indices"][name] if old_code.get(name) == digest else digest
        for name, digest in stored["custom_indices"].items()
    }
    return (
        {"newcomers": design["newcomers"], **FORMAT_1_DEFAULTS}
        | stored
        | {"custom_indices": code, "conditions": [implied | c for c in stored["conditions"]]}
    )


def _differences(stored: Design, design: Design) -> list[str]:
    differing = []
    for key, value in design.items():
        old = stored.get(key, {})
        if key == "conditions":
            differing += _lost_levels(old, value)
        elif key == "replications":
            differing += [f"replications, of which it has {old:,}"] * (value < old)
        elif key in _BY_LEVEL:
            differing += [f"{_BY_LEVEL[key]} {n!r}" for n in old if value.get(n, old[n]) != old[n]]
        elif key in _OWN_CODE and old != value:
            names = [name for name in old | value if old.get(name) != value.get(name)]
            differing.append(f"the code of {_OWN_CODE[key]} ({listed(names)})")
        elif old != value and not (isinstance(value, list) and set(old) == set(value)):
            differing.append(key)
    return differing


def _lost_levels(stored: list[dict], conditions: list[dict]) -> list[str]:
    if set(map(name_of, stored)) <= set(map(name_of, conditions)):
        return []
    lost = []
    for factor in FACTORS:
        levels = {name_of(condition[factor]) for condition in conditions}
        if gone := sorted({name_of(condition.get(factor)) for condition in stored} - levels):
            lost.append(f"{factor}, of which it has {listed(gone, 3)}")
    return lost or ["its conditions"]

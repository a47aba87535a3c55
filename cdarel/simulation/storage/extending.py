"""Whether a design may resume or extend the study in a folder."""

from pathlib import Path

from cdarel.simulation.factors import FACTORS, name_of
from cdarel.simulation.storage.folder import (
    FORMAT_1_DEFAULTS,
    NEW_IN_FORMAT_2,
    Design,
    Manifest,
    as_stored,
    manifest_of,
)
from cdarel.simulation.storage.store import set_aside
from cdarel.support.errors import CdarelError, listed

# The first format that stores an index or a model as it is defined today.
DEFINED_SINCE = {"accuracy_adjusted": 2, "retest_adjusted": 2, "flexible": 3, "auto": 3}
# New levels of a factor bring new entries in these.
_BY_LEVEL = {
    "qmatrices": "the Q-matrix",
    "populations": "the population",
    "custom_classifiers": "the code of your classifier",
    "custom_generators": "the code of your generator",
}
_OWN_CODE = {"custom_indices": "your own indices", "custom_outcomes": "your own outcomes"}


def continued(folder: Path, stored: Manifest, design: Design, old_code: dict[str, str]) -> Manifest:
    """The manifest of a design that resumes or extends the stored one; any other is refused.

    `old_code` has the fingerprints of the user's indices as format 1 took them.
    """
    design, before = as_stored(design), stored.design
    models = sorted({str(condition["model"]) for condition in before["conditions"]})
    methods = [*before["indices"], *models]
    if changed := [name for name in methods if DEFINED_SINCE.get(name, 1) > stored.format]:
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
    return manifest_of(design, before["conditions"], stored.defaults, stored.document["versions"])


def update(folder: Path, stored: Manifest, manifest: Manifest) -> None:
    if stored.format == 1:
        # Files of these names in such a folder are the user's.
        for path in filter(Path.exists, (folder / name for name in NEW_IN_FORMAT_2)):
            set_aside(path, "earlier")
    if manifest != stored:
        manifest.write(folder)


def _from_format_1(stored: Design, design: Design, old_code: dict[str, str]) -> Design:
    """Its decision rule was a setting, in words that round the threshold or leave it out."""
    rule, _, shown = stored["rule"].lower().partition(" above ")
    thresholds = (c["threshold"] for c in design["conditions"] if isinstance(c["threshold"], float))
    threshold = next((t for t in thresholds if shown in ("", f"{t:g}")), shown)
    implied = as_stored(FACTORS) | {"starts": 1, "rule": rule, "threshold": threshold}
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

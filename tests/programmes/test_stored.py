"""Models with groups and anchors that this release wrote must open whole in every later one."""

import json
from pathlib import Path

import pandas as pd
import pytest

import cdarel

STORED = Path(__file__).parents[1] / "stored"


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {path: value}
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    return {at: leaf for key, own in pairs for at, leaf in leaves(own, (*path, key)).items()}


@pytest.mark.parametrize("name", ["linked", "flexible"])
def test_all_that_was_stored_is_saved_again(name, tmp_path):
    path = STORED / f"model_format_2_{name}.json"
    model, stored = cdarel.load(path), json.loads(path.read_text())
    assert pd.DataFrame(stored["groups"]).to_dict() == model.group_probabilities.to_dict()
    model.save(tmp_path / "again.json")
    again = leaves(json.loads((tmp_path / "again.json").read_text()))
    del stored["cdarel_version"], stored["format_version"]
    assert {at: again[at] for at in leaves(stored)} == pytest.approx(leaves(stored))

"""Agreement with R on the ECPE data. The file of values names its source."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cdarel
from cdarel.cdm import checks

R = json.loads(Path(__file__).with_name("ecpe_from_r.json").read_text())


def ecpe(model):
    return cdarel.fit(*cdarel.datasets.ecpe(), model, monotone=False)


@pytest.mark.parametrize("model", ["dina", "gdina"])
def test_overall_fit(model):
    found, wanted = checks.check(ecpe(model)).overall, R[model]
    assert found["df"] == wanted["df"]
    assert_allclose(found[["m2", "rmsea2"]], [wanted["m2"], wanted["rmsea2"]], rtol=1e-3)
    assert found["srmsr"] == pytest.approx(wanted["srmsr"], abs=1e-5)


@pytest.mark.parametrize("name", ["guess", "slip"])
def test_standard_errors(name):
    found = checks.standard_errors(ecpe("dina")).items[f"{name}_se"]
    assert_allclose(found, R["dina"][f"{name}_se_outer_product"], rtol=1e-3)


def test_pvaf():
    fit = ecpe("gdina")
    found = checks.pvaf(fit)
    assert list(found) == list(R["pvaf"])
    assert_allclose(found, pd.DataFrame(R["pvaf"]), atol=5e-4)
    changed = checks.suggest_rows(fit).query("row != suggested")
    assert changed["suggested"].to_dict() == {"E9": "101", "E13": "101"}


def test_the_fraction_data_need_three_single_attribute_items():
    fit = cdarel.fit(*cdarel.datasets.fraction())
    assert "No item measures A2, A4 or A5 alone" in checks.check(fit).problems[0]
    shares = checks.standard_errors(fit).class_probabilities
    assert shares.loc[["00000", "11111"], "status"].tolist() == ["not identified", "ok"]

"""A programme's second year, from the command."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from made_up_test import Test

import cdarel
from cdarel.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    test, rows = Test.draw(61, 18, 3), np.arange(800)
    before = test.people(800, -0.5)
    design = {
        "id": rows + 1,
        "sex": np.where(rows % 2, "f", "m"),
        "zone": rows // 20,
        "half": rows // 10 % 2,
    }
    unfair = (rows % 2)[:, None] * test.on([0], 0.5)
    test.answers(before, guess=unfair).assign(**design).to_csv("first.csv", index=False)
    test.answers(test.later(before, 0.7)).assign(id=rows + 1).to_csv("second.csv", index=False)
    test.qmatrix.to_csv("q.csv", index_label="item")
    cdarel.fit("first.csv", "q.csv").save("model.json")

    def call(line, status=0):
        assert main(shlex.split(line)) == status, capsys.readouterr().err
        return capsys.readouterr()

    return call


def test_groups(run):
    line = "assess first.csv q.csv --model dina --replicates 4 --group sex --jackknife zone,half"
    printed = run(f"{line} --calibrate-groups --out out")
    assert "i1 (harder for m" in printed.out and " above " in printed.out
    assert "found no problem" not in printed.out
    assert list(cdarel.load("out/model.json").group_probabilities) == ["f", "m"]
    run("dif first.csv q.csv --group sex --out dif.csv")
    assert pd.read_csv("dif.csv").query("flagged")["item"].tolist() == ["i1"]


def test_a_saved_model_on_a_new_cohort(run):
    document = json.loads(run("assess second.csv model.json --replicates 0 --json").out)
    assert min(own["mastery_rate"] for own in document["attributes"].values()) > 0.65
    assert [row["item"] for row in document["drift"] if row["flagged"]] == ["i1"]
    run("assess model.json second.csv --replicates 4 --out out")
    saved, written = (
        cdarel.load(path).class_probabilities for path in ("model.json", "out/model.json")
    )
    pd.testing.assert_series_equal(saved, written)
    assert "unlike the calibration's" in run("classify model.json second.csv").err
    assert "fixed calibration" in run("assess second.csv model.json --model gdina", 2).err
    run("assess second.csv q.csv --anchors model.json --free i1,i2 --replicates 0 --out linked")
    assert len(cdarel.load("linked/model.json").anchors) == 16


def test_thresholds_by_attribute(run):
    run("classify model.json second.csv --rule eap --threshold A1=0.95,A3=0.1 --out own.csv")
    expected = cdarel.load("model.json").classify("second.csv").mastery > [0.95, 0.5, 0.1]
    np.testing.assert_array_equal(pd.read_csv("own.csv").filter(like="mastered_"), expected)
    assert (
        "Unknown attribute"
        in run("classify model.json second.csv --rule eap --threshold B=0.9", 2).err
    )


def test_two_sittings(run):
    document = json.loads(run("transitions first.csv second.csv q.csv --replicates 0 --json").out)
    assert (
        document["model"]["loglik"] == cdarel.transitions("first.csv", "second.csv", "q.csv").loglik
    )
    assert (
        "gain_reliability_adjusted"
        in run("transitions first.csv second.csv q.csv --replicates 4").out
    )
    run("transitions first.csv second.csv q.csv --replicates 0 --no-forgetting --out change")
    assert pd.read_csv("change/attributes.csv")["forgetting"].max() == 0
    printed = run("agreement first.csv second.csv model.json --replicates 4 --jackknife zone,half")
    assert "less than predicted" in printed.out and "rates moved" in printed.err
    document = json.loads(run("agreement first.csv first.csv q.csv --replicates 0 --json").out)
    assert document["agreement"]["whole profile"]["observed"] == 1


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}])
def test_a_model_from_files(run, style):
    model = cdarel.load("model.json")
    model.items.to_csv("items.csv", **style)
    model.effects().to_csv("effects.csv", **style)
    model.success_probabilities.to_csv("chances.csv", **style)
    model.class_probabilities.to_csv("shares.csv", **style)
    for name in ("items", "effects", "chances"):
        run(f"model q.csv {name}.csv shares.csv --out {name}.json")
        found = cdarel.load(f"{name}.json").classify("second.csv").mastery
        pd.testing.assert_frame_equal(found, model.classify("second.csv").mastery, atol=1e-6)

import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from obvious import R_VALUES, random_test

import cdarel
from cdarel.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs the command in a folder that holds r.csv and q.csv, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    answers, q, _ = random_test(300, 10, 3, missing=0.05)
    answers.insert(0, "pupil", [f"{i:04d}" for i in range(300)])
    answers.assign(school=np.arange(300) % 10, track=["A", "B", "C"] * 100).to_csv(
        "r.csv", index=False
    )
    q.rename_axis("item").to_csv("q.csv")

    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run


def test_json_is_one_object_with_the_promised_keys(run):
    document = json.loads(run("assess --example ecpe --json --replicates 0").out)
    expected = R_VALUES["ecpe"]["dina"]
    assert {"name": "dina", "converged": True, "examinees": 2922, "items": 28}.items() <= document[
        "model"
    ].items()
    assert document["model"]["loglik"] == pytest.approx(expected["loglik"], abs=0.01)
    assert document["attributes"]["cohesive"]["tetrachoric"] == pytest.approx(
        expected["tetrachoric"][1], abs=0.002
    )
    assert document["pattern"]["consistency"] == pytest.approx(
        expected["pattern_consistency"], abs=0.002
    )


def test_the_command_gives_what_python_gives(run):
    line = "--model gdina --hierarchy a0:a1:a2 --prior weak --rule eap --threshold 0.6 "
    line += "--seed 5 --replicates 8"
    document = json.loads(
        run(f"assess r.csv q.csv --json --group track --cluster school --compare 2pl {line}").out
    )
    fit = cdarel.fit(
        "r.csv", "q.csv", "gdina", hierarchy=[("a0", "a1"), ("a1", "a2")], prior="weak"
    )
    expected = cdarel.assess(
        fit, 8, 5, rule="eap", threshold=0.6, group="track", cluster="school"
    ).to_dict()
    assert {key: document[key] for key in expected} == expected
    assert len(document["comparison"]["models"]) == 2
    assert "checks" in document


def test_the_verdict_comes_first_and_notices_go_to_standard_error(run):
    printed = run("assess --example fraction --model dina --replicates 8 --full --compare dino")
    assert (
        printed.out.index("accuracy_adjusted")
        < printed.out.index("two halves")
        < printed.out.index("tetrachoric")
        < printed.out.index("M2")
    )
    assert "Read 536 examinees" in printed.out
    assert "cannot separate A2, A4 and A5" in printed.err


def test_assess_then_classify_and_plan_from_the_saved_model(run):
    run("assess r.csv q.csv --replicates 0 --out out")
    stored = pd.read_csv("out/examinees.csv", dtype={"pupil": str, "profile": str})
    again = pd.read_csv(
        io.StringIO(run("classify out/model.json r.csv").out), dtype={"pupil": str, "profile": str}
    )
    pd.testing.assert_frame_equal(again, stored)
    assert stored["pupil"][7] == "0007"
    assert (
        json.loads(run("classify out/model.json r.csv --json").out)["examinees"][7]["pupil"]
        == "0007"
    )
    plan = json.loads(run("plan out/model.json --target 0.95 --json").out)
    assert plan["reached"]
    assert len(plan["removal_costs"]) == 10
    assert "more item" in run("plan q.csv --target 0.9 --guess 0.25 --correlation 0.3").out


def test_an_examinee_without_answers_gets_no_diagnosis(run):
    run("assess r.csv q.csv --replicates 0 --out out")
    cohort = pd.read_csv("r.csv", dtype=str).head(2)
    cohort.loc[1, "i0":"i9"] = None
    cohort.to_csv("new.csv", index=False)
    present, absent = json.loads(run("classify out/model.json new.csv --json").out)["examinees"]
    assert absent["status"] == "no answers"
    assert absent["profile"] is absent["mastered_a0"] is absent["probability_a0"] is None
    assert present["mastered_a0"] == int(present["profile"][0])


def test_irt(run):
    document = json.loads(run("irt --example ecpe --model rasch --cut 0 --json --out out").out)
    assert document["model"]["loglik"] == pytest.approx(-42729.849, abs=0.02)  # R's mirt 1.46.1
    assert pd.read_csv("out/examinees.csv")["passed"].mean() == pytest.approx(
        document["pass_fail"]["pass_rate"]
    )
    assert "3 items" in run("irt r.csv --items i0,i1,i2 --model 1pl").out


def test_results_and_inputs_are_never_overwritten_unasked(run, tmp_path):
    run("assess r.csv q.csv --replicates 0 --out out")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert "--overwrite" in run("assess r.csv q.csv --replicates 0 --model dino --out out", 2).err
    assert (
        "one of the inputs" in run("classify out/model.json r.csv --out r.csv --overwrite", 2).err
    )
    assert "not a folder" in run("assess r.csv q.csv --out q.csv", 2).err
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before
    run("assess r.csv q.csv --replicates 0 --model dino --out out --overwrite")
    assert cdarel.load("out/model.json").name == "dino"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("assess r.csv", "RESPONSES QMATRIX"),
        ("assess absent.csv q.csv", "absent.csv"),
        ("assess r.csv q.csv --model x", "Unknown model"),
        ("assess r.csv q.csv --hierarchy a0", "PREREQUISITE:ATTRIBUTE"),
        ("assess r.csv q.csv --hierarchy a0>a1,a1>a0", "cycle"),
        ("assess r.csv q.csv --group age", "age"),
        ("assess r.csv q.csv --replicates -1", "replicates"),
        ("classify q.csv r.csv", "not a whole model"),
        ("plan q.csv --target 90", "target"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2(run, line, message):
    printed = run(line, 2)
    assert message in printed.err
    assert (printed.out, len(printed.err.splitlines())) == ("", 1)


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "cdarel", "--help"],
        capture_output=True,
        text=True,
    )
    assert "assess" in done.stdout
    assert "numpy" not in done.stderr

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from obvious import random_test

import cdarel
from cdarel import CdarelError
from cdarel.cdm import storage

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"model": "gdina", "hierarchy": [("A1", "A2")]},
        {"model": "llm"},
        {"model": "dino", "structure": "higher_order", "prior": "weak"},
    ],
)
def test_a_loaded_model_classifies_as_its_fit_does(tmp_path, options):
    answers, q = cdarel.datasets.fraction()
    fit = cdarel.fit(answers, q, **options)
    fit.save(tmp_path / "model.json")
    model = cdarel.load(tmp_path / "model.json")
    cohort = model.classify(answers[answers.columns[::-1]])
    pd.testing.assert_frame_equal(cohort.posterior, fit.posterior, atol=1e-12)
    for rule in ("map", "eap", "mle"):
        assert cohort.examinees(rule).equals(fit.examinees(rule))
    pd.testing.assert_series_equal(model.effects(), fit.effects())
    np.testing.assert_allclose(model.classify(answers.iloc[4]).mastery.iloc[0], fit.mastery.iloc[4])
    again, first = (
        json.loads(storage.dumps(each.calibration), parse_float=lambda text: round(float(text), 12))
        for each in (model, fit)
    )
    assert again == first


def test_format_1_opens():
    model = cdarel.load(STORED / "model_format_1.json")
    mastery = model.classify({"add": 1, "both": 0}).mastery.iloc[0]
    joint = np.array([0.4 * 0.2 * 0.9, 0.25 * 0.9 * 0.6, 0.35 * 0.9 * 0.2])
    np.testing.assert_allclose(mastery, [joint[1:].sum() / joint.sum(), joint[2] / joint.sum()])


def test_the_file_holds_no_examinee(tmp_path):
    answers, q, _ = random_test(100, 6, 2)
    answers.index = [f"secret{i}" for i in range(100)]
    assert "secret" not in storage.dumps(cdarel.fit(answers, q).calibration)


def test_saving_never_overwrites_unasked(tmp_path, ecpe_fit):
    path = tmp_path / "model.json"
    path.write_text("precious")
    with pytest.raises(CdarelError, match="exists already"):
        ecpe_fit.save(path)
    assert path.read_text() == "precious"
    ecpe_fit.save(path, overwrite=True)
    assert list(tmp_path.iterdir()) == [path]
    assert cdarel.load(path).items.equals(ecpe_fit.items)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(format_version=99), "Upgrade cdarel"),
        (lambda d: d.pop("format"), "not a whole model"),
        (lambda d: d.pop("items"), "'items' is absent"),
        (lambda d: d["items"][0]["success"].update({"00": 1.5}), "outside 0 to 1"),
        (lambda d: d["items"][0].update(q="101"), "damaged"),
        (lambda d: d["class_probabilities"].update({"00": 0.9}), "sum to 1"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, change, message):
    document = json.loads((STORED / "model_format_1.json").read_text())
    change(document)
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(CdarelError, match=message):
        cdarel.load(tmp_path / "model.json")


def test_a_stored_model_with_steps_and_levels_classifies_by_its_own_numbers():
    path = STORED / "model_format_2_graded.json"
    stored, model = json.loads(path.read_text()), cdarel.load(path)
    essay = stored["items"][0]
    assert [step["q"] for step in essay["steps"]] == ["10", "20"]
    first, second = (step["success"] for step in essay["steps"])
    # The middle score: the first step is cleared, and the second failed.
    joint = {
        label: share
        * first["10" if label >= "1" else "00"]
        * (1 - second["20" if label >= "2" else "00"])
        for label, share in stored["class_probabilities"].items()
    }
    posterior = model.classify({"essay": essay["scores"][1]}).posterior.iloc[0]
    assert posterior.to_dict() == pytest.approx(
        {k: v / sum(joint.values()) for k, v in joint.items()}
    )

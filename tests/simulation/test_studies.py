import json
import re

import numpy as np
import pandas as pd
import pytest

from cdarel import CdarelError
from cdarel.cli import main
from cdarel.simulation import Study, load_study
from cdarel.simulation.factors import FACTORS
from cdarel.simulation.summaries.tally import tally

SMALL = {"N": 60, "replications": 2, "indices": [], "truths": "new_accuracy", "newcomers": 60}


def test_the_summary_follows_from_the_replications(finished):
    results = load_study(finished)
    assert (results.finished, results.failed) == (16, 0)
    for truth, index in (("refit", "retest_refit"), ("fixed", "mine"), ("accuracy", "accuracy")):
        query = f"J == 10 and level == 'pattern' and index == '{index}'"
        rows, found = results.replications.query(query), results.table(truth).query(query).iloc[0]
        true, errors = rows[f"truth_{truth}"], rows["estimate"] - rows[f"truth_{truth}"]
        rmse = np.sqrt((errors**2).mean())
        expected = [
            true.mean(),
            errors.mean(),
            rmse,
            true.sem(),
            errors.sem(),
            (errors**2).sem() / (2 * rmse),
        ]
        np.testing.assert_allclose(found["truth":"rmse_se"].astype(float), expected)
    pd.testing.assert_frame_equal(pd.read_csv(finished / "summary.csv"), results.table())
    manifest = json.loads((finished / "manifest.json").read_text())
    assert (manifest["format_version"], manifest["design"]["seed"]) == (3, 0)
    assert "numpy" in manifest["versions"][0]


def test_pooled_errors_allow_for_conditions_that_share_their_data(finished):
    results = load_study(finished)
    rows = results.replications.query("level == 'pattern' and index == 'accuracy'")
    errors = (rows["estimate"] - rows["truth_new_accuracy"]).groupby(rows["replication"]).mean()
    pooled = results.table("new_accuracy", by=[]).query(
        "level == 'pattern' and index == 'accuracy'"
    )
    np.testing.assert_allclose(pooled[["bias", "bias_se"]].iloc[0], [errors.mean(), errors.sem()])


def test_batches_do_not_change_a_tally(monkeypatch):
    values = np.random.default_rng(0).random((40, 3))
    records = [(c, n, values[n, c]) for n in range(40) for c in range(3)]
    monkeypatch.setattr("cdarel.simulation.summaries.tally._BATCH", 10)
    (found,) = tally(records, lambda v: [(("x",), 0.5, v, v - 0.2, v + 0.2)], [np.arange(3)])
    covered = pd.DataFrame(abs(values - 0.5) <= 0.2)
    expected = [values.mean(0) - 0.5, covered.mean(), covered.sem(), [0.4] * 3]
    np.testing.assert_allclose(found[["bias", "coverage", "coverage_se", "width"]].T, expected)


def test_an_outcome_is_summarised_as_itself_and_recovery_agrees_with_it(tmp_path):
    def guesses(replication, rng):
        errors = replication.fit.items["guess"] - replication.true_items["guess"]
        return {"bias": errors.mean(), "square": (errors**2).mean()}

    design = SMALL | {"N": 2000, "replications": 25, "true_model": "gdina", "starts": 1}
    results = Study(**design, custom_outcomes={"guess": guesses}).run(tmp_path, jobs=1)
    outcomes, recovery = results.outcomes().set_index("outcome"), results.recovery()
    values = results.replication_outcomes.query("outcome == 'guess.bias'")["value"]
    expected = [values.mean(), values.std(), values.sem()]
    np.testing.assert_allclose(outcomes.loc["guess.bias", "mean":"mean_se"].astype(float), expected)
    expected = [values.mean(), values.sem(), outcomes.loc["guess.square", "mean"] ** 0.5]
    np.testing.assert_allclose(
        recovery.loc[0, ["bias", "bias_se", "rmse"]].astype(float), expected, atol=1e-7
    )
    assert recovery["parameter"].tolist() == ["guess", "slip", "between", "share", "mastery_rate"]
    assert recovery["coverage"][:4].between(0.9, 0.995).all()
    assert recovery["bias"].abs().max() < 0.01
    assert results.recovery(each=True).query("parameter == 'slip'")["name"].iloc[-1] == "I20"
    assert results.table().empty


def test_intervals_cover_each_attribute_under_the_true_model_alone(tmp_path):
    design = SMALL | {"N": 1000, "replications": 12, "indices": "accuracy", "newcomers": 20_000}
    results = Study(**design, refits=16, residual=[0, 1.5], starts=1).run(tmp_path, jobs=1)
    table = results.table().query("level == 'attribute'")
    assert table["coverage"].iloc[0] > 0.8 > 0.2 > table["coverage"].iloc[1]
    each = results.table(each=True).groupby("residual")[["bias", "coverage", "width"]].mean()
    np.testing.assert_allclose(each, table[each.columns])


def test_the_report_plots_each_factor_and_keeps_names_as_text(tmp_path):
    name = "<script>50% & $x_1$"
    study = Study(
        **SMALL | {"N": [60, 90]}, q_errors=[0, 0.1], custom_outcomes={name: lambda r, g: 1}
    )
    study.run(tmp_path, jobs=1)
    page, latex = ((tmp_path / file).read_text() for file in ("report.html", "tables.tex"))
    assert "<script" not in page
    assert re.findall(r'label="Bias of the parameters, by (\w+)', page) == ["N", "q_errors"]
    assert r"\textless{}script\textgreater{}50\% \& \$x\_1\$" in latex
    assert r"90 & 0.1 & 1.000 (0.000) \\" in latex


def test_a_report_of_many_conditions_pools_them_by_factor(tmp_path, monkeypatch):
    monkeypatch.setattr("cdarel.simulation.report.exhibits.MOST_ROWS", 3)
    one = {"one": lambda replication, rng: 1}
    Study(**SMALL | {"N": [60, 90]}, q_errors=[0, 0.1], custom_outcomes=one).run(tmp_path, jobs=1)
    assert r"q\_errors & 0.1 & 1.000 (0.000) \\" in (tmp_path / "tables.tex").read_text()


@pytest.mark.parametrize(
    "key", [*FACTORS, "seed", "indices", "truths", "custom_outcomes", "folder"]
)
def test_a_value_of_the_wrong_type_is_refused(key):
    for value in (object(), [[[None]]], {"a": 1.5}):
        with pytest.raises(CdarelError):
            Study(**{key: value})


def test_failures_and_unconverged_fits_are_counted(tmp_path):
    def fragile(fit, rng):
        return 1 / int(rng.random() < 0.5)

    study = Study(
        J=10,
        N=100,
        max_iter=2,
        replications=12,
        administrations=3,
        indices=["retest"],
        intervals=False,
        starts=1,
        custom_indices={"fragile": fragile},
    )
    results = study.run(tmp_path, jobs=1)
    table = results.table().query("level == 'pattern'").set_index("index")
    assert 0 < results.failed == table.loc["fragile", "failures"] < 12
    assert (table.loc["retest", "failures"], results.unconverged) == (0, 12 * 4)
    assert "fragile: ZeroDivisionError" in repr(results)


def test_other_models_hierarchies_and_own_qmatrices(tmp_path):
    q = pd.DataFrame(np.tile([[1, 0], [0, 1], [1, 1]], (3, 1)), columns=["x", "y"])
    study = Study(
        qmatrix={"own": q},
        N=400,
        true_model="gdina",
        model=["true", "dina"],
        hierarchy=[("y", "x")],
        fit_hierarchy=[True, False],
        guess=0.05,
        slip=0.05,
        replications=2,
        administrations=4,
        refits=4,
        indices=["accuracy"],
    )
    table = study.run(tmp_path, jobs=1).table("accuracy")
    assert len(table) == 8
    assert table["truth"].min() > 0.9
    assert table["rmse"].max() < 0.05


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("replicatons = 3", "Did you mean 'replications'"),
        ("n = 100", "Did you mean 'N'"),
        ("rho = [0.2, 1.5]", "rho must be"),
        ("K = 4", "K = 3 or 5"),
        ("J = 25", "has 20 items"),
        ("J = 2", "measures A3"),
        ("N = 'many'", "N must be"),
        ("guess = [0.3, 0.1]", "guess must be"),
        ("guess = 0.9", "masters would do worse"),
        ("indices = ['arcc']", "Did you mean 'arc'"),
        ("model = 'x'", "Unknown model"),
        ("rho = []", "no levels"),
        ("rho = [0.1, 0.1]", "twice"),
        ("qmatrix = 'absent.csv'", "absent.csv"),
        ("K = 20\nqmatrix = 'identified'", "limit"),
        ("custom_indices = {a = 'no.py:f'}", "Cannot find"),
        ("K = = 3", "line 1"),
        ("replications = 1000000000", "limit is 1,000,000"),
        ("refits = 1000000000", "limit"),
        ("newcomers = 1000000000", "limit"),
        ("J = 1000000000\nqmatrix = 'identified'", "limit is 10,000"),
        ("N = 1000000000", "limit"),
        ("N = 9000000\ntruths = 'new_accuracy'\nindices = []", "limit"),
        (f"N = {list(range(2, 200))}\nmax_iter = {list(range(2, 200))}", "number of conditions"),
        ("starts = 0", "starts must be"),
        ("q_errors = 0.9", "from 0 to 0.5"),
        ("K = 1\nqmatrix = 'identified'\nq_errors = 0.1", "Lower them"),
        ("mastery_rate = [[0.3, 0.4]]", "each of A1, A2 and A3"),
        ("missing = true", "missing must be"),
        ("rho = 2027-01-01", "not date"),
        ("threshold = [0.5, 0.7]", "only to rule"),
        ("dif_items = 0.2", "DIF needs both"),
        ("truths = 'fixed'", "No truth of the study suits accuracy"),
        ("true_model = 'flexible'", "flexible"),
        ("levels = 4\nJ = 3", "Raise J"),
        ("population = 'absent.json'", "absent.json"),
    ],
)
def test_a_mistake_in_a_config_is_named_before_any_work(tmp_path, capsys, line, message):
    (tmp_path / "study.toml").write_text(line)
    assert main(["study", str(tmp_path / "study.toml"), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()

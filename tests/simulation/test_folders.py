import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from cdarel import CdarelError
from cdarel.simulation import Study, load_study

STORED = Path(__file__).parents[1] / "stored"
FORMAT_1 = {"J": 5, "N": 100, "replications": 2, "administrations": 3, "indices": ["retest", "arc"]}


def execute(folder, script):
    with closing(sqlite3.connect(folder / "replications.sqlite")) as connection:
        connection.executescript(script)


def restore(name, folder):
    shutil.copy(STORED / name / "manifest.json", folder)
    execute(folder, (STORED / name / "replications.sql").read_text())
    return folder


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_more_replications_and_levels_extend_a_study(tmp_path, config, is_as_finished):
    whole = config.read_text()
    config.write_text(
        whole.replace("[5, 10]", "10").replace("replications = 8", "replications = 3")
    )
    assert Study.from_toml(config).run(tmp_path / "out", jobs=1).finished == 3
    config.write_text(whole)
    Study.from_toml(config).run(tmp_path / "out", jobs=1)
    assert (tmp_path / "calls").stat().st_size == 16
    assert is_as_finished(tmp_path / "out")


def test_a_factor_that_was_left_out_may_gain_levels(tmp_path):
    small = {"N": 60, "replications": 2, "indices": [], "truths": "new_accuracy", "newcomers": 60}
    first = Study(**small).run(tmp_path, jobs=1).outcomes()
    own = {"nobody": lambda responses, qmatrix, rng: [[0, 0, 0]] * len(responses)}
    then = Study(**small, q_errors=[0.1, 0], custom_classifiers=own).run(tmp_path, jobs=1)
    kept = then.outcomes().query("q_errors == 0 and model == 'true'")
    assert (then.finished, kept["mean"].tolist()) == (8, first["mean"].tolist())


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("study.toml", "N = 150", "N = 151", "differs in N, of which it has 150"),
        ("study.toml", "[5, 10]", "[5, 12]", "differs in J, of which it has 10"),
        ("study.toml", "replications = 8", "replications = 7", "replications, of which it has 8"),
        ("study.toml", "K = 3", "seed = 1", "differs in seed"),
        ("study.toml", "K = 3", "truths = ['fixed', 'accuracy']", "differs in truths"),
        ("mine.py", "0.01", "0.02", r"code of your own indices \(mine\)"),
    ],
)
def test_another_design_or_other_code_is_refused(
    tmp_path, config, finished, file, old, new, message
):
    out = shutil.copytree(finished, tmp_path / "out")
    edit(tmp_path / file, old, new)
    with pytest.raises(CdarelError, match=message):
        Study.from_toml(config).run(out, jobs=1)
    assert all((out / path.name).read_bytes() == path.read_bytes() for path in finished.iterdir())


def test_a_folder_of_other_results_is_refused(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(CdarelError, match=r"holds report\.html"):
        Study(replications=1).run(tmp_path, jobs=1)


def overwrite(data, start, count):
    return data[:start] + b"\xff" * count + data[start + count :]


@pytest.mark.parametrize(
    ("damage", "redone"),
    [
        ("UPDATE replications SET record = substr(record, 1, 50) WHERE number = 1", range(2, 3)),
        ("UPDATE replications SET record = replace(record, '0.7', '0.8') WHERE rowid = 3", [1]),
        ("UPDATE replications SET number = 99 WHERE rowid = 3", [1]),
        (lambda data: overwrite(data, 0, 3 * 4096), [0]),
        (lambda data: overwrite(data, len(data) // 2, 4096), range(1, 6)),
        (lambda data: data[: len(data) * 2 // 3], range(1, 10)),
        (lambda data: b"not a database", [16]),
    ],
)
def test_a_damaged_database_keeps_what_is_sound(
    tmp_path, config, finished, is_as_finished, damage, redone
):
    out = shutil.copytree(finished, tmp_path / "out")
    database = out / "replications.sqlite"
    database.write_bytes(damage(database.read_bytes())) if callable(damage) else execute(
        out, damage
    )
    damaged, opened = database.read_bytes(), load_study(out)
    assert 16 - opened.finished in redone
    assert "is damaged" in opened.summary()
    assert "was damaged" in repr(Study.from_toml(config).run(out, jobs=1))
    calls = tmp_path / "calls"
    assert (calls.stat().st_size if calls.exists() else 0) == 16 - opened.finished
    assert (out / "replications.damaged.sqlite").read_bytes()[100:] == damaged[100:]
    assert is_as_finished(out)


def test_a_damaged_manifest_is_named(tmp_path):
    edit(restore("study_format_1", tmp_path) / "manifest.json", '"conditions"', '"conditi0ns"')
    with pytest.raises(CdarelError, match=r"manifest\.json is damaged"):
        load_study(tmp_path)


@pytest.mark.parametrize("name", ["study_format_1", "study_format_2", "study_format_3"])
def test_a_stored_study_opens_whole(tmp_path, name):
    results = load_study(restore(name, tmp_path))
    tables = {"summary": results.table, "outcomes": results.outcomes, "recovery": results.recovery}
    for path in (STORED / name).glob("*.csv"):
        pd.testing.assert_frame_equal(tables[path.stem](), pd.read_csv(path), check_dtype=False)
    assert results.finished == results.planned
    assert not results.notices


def test_format_1_resumes_as_it_would_have_gone_on(tmp_path):
    execute(restore("study_format_1", tmp_path), "DELETE FROM replications WHERE number = 1")
    (tmp_path / "report.html").write_text("mine")
    table = Study(**FORMAT_1).run(tmp_path, jobs=1).table()
    stored = pd.read_csv(STORED / "study_format_1" / "summary.csv")
    pd.testing.assert_frame_equal(table, stored, atol=1e-4)
    assert (tmp_path / "report.earlier.html").read_text() == "mine"
    assert Study(**FORMAT_1 | {"N": [100, 50]}).run(tmp_path, jobs=1).finished == 4
    assert json.loads((tmp_path / "manifest.json").read_text())["format_version"] == 3


def test_format_2_with_a_model_that_changed_opens_but_does_not_resume(tmp_path):
    edit(
        restore("study_format_2", tmp_path) / "manifest.json", '"model": "true"', '"model": "auto"'
    )
    with pytest.raises(CdarelError, match="definition of auto has changed"):
        Study(model="auto").run(tmp_path, jobs=1)
    assert load_study(tmp_path).finished == 4


def test_format_1_with_an_index_that_changed_opens_but_does_not_resume(tmp_path):
    edit(restore("study_format_1", tmp_path) / "manifest.json", '"retest"', '"retest_adjusted"')
    with pytest.raises(CdarelError, match="definition of retest_adjusted has changed"):
        Study(**FORMAT_1 | {"indices": ["retest_adjusted", "arc"]}).run(tmp_path, jobs=1)
    assert load_study(tmp_path).finished == 2

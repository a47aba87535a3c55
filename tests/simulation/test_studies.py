import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

from cdarel import CdarelError
from cdarel.cli import main
from cdarel.simulation import Study, load_study
from cdarel.simulation.folder import open_store
from cdarel.simulation.user_code import fingerprint

CONFIG = """
K = 3
J = [5, 10]
N = 150
replications = 8
administrations = 6
refits = 4
[custom_indices]
mine = "mine.py:index"
"""
# Each call leaves a mark. TRAP makes the sixth one wait to be killed, or kill its own worker.
INDEX = """
import contextlib, os, pathlib, time

def index(fit, rng):
    folder = pathlib.Path(__file__).parent
    with (folder / "calls").open("a") as calls:
        calls.write("x")
    trap = folder / "TRAP"
    if trap.exists() and (folder / "calls").stat().st_size >= 6:
        with contextlib.suppress(FileNotFoundError):  # another worker sprang it first
            kind = trap.rename(folder / "sprung").read_text()
            os._exit(1) if kind == "exit" else time.sleep(120)
    return fit.posterior.max(axis=1).mean() + rng.normal(0, 0.01)
"""


def write_design(folder):
    (folder / "mine.py").write_text(INDEX)
    (folder / "study.toml").write_text(CONFIG)
    return folder / "study.toml"


def summaries(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.csv")}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    Study.from_toml(write_design(folder)).run(folder / "out", jobs=1)
    return folder / "out"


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
    assert (manifest["format_version"], manifest["design"]["seed"]) == (1, 0)
    assert "numpy" in manifest["versions"][0]


def test_two_jobs_give_the_same_bytes(tmp_path, finished):
    assert (
        main(["study", str(write_design(tmp_path)), "--out", str(tmp_path / "out"), "--jobs", "2"])
        == 0
    )
    assert summaries(tmp_path / "out") == summaries(finished)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_with_nothing_lost_or_repeated(tmp_path, finished, how):
    arguments = [
        "study",
        str(write_design(tmp_path)),
        "--out",
        str(tmp_path / "out"),
        "--jobs",
        "1",
    ]
    (tmp_path / "TRAP").write_text("wait")
    with subprocess.Popen(
        [sys.executable, "-m", "cdarel", *arguments],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (tmp_path / "sprung").exists() and process.poll() is None:
            time.sleep(0.02)
        with pytest.raises(CdarelError, match="another run"):
            Study.from_toml(arguments[1]).run(tmp_path / "out", jobs=1)
        process.send_signal(how)
        assert "Traceback" not in process.communicate()[1]
    assert load_study(tmp_path / "out").finished == 5
    assert main(arguments) == 0
    assert (tmp_path / "calls").stat().st_size == 16 + 1
    assert summaries(tmp_path / "out") == summaries(finished)


def test_a_local_worker_that_dies_costs_no_result(tmp_path, finished):
    study = Study.from_toml(write_design(tmp_path))
    (tmp_path / "TRAP").write_text("exit")
    with pytest.raises(CdarelError, match="A worker died"):
        study.run(tmp_path / "out", jobs=2)
    study.run(tmp_path / "out", jobs=1)
    assert summaries(tmp_path / "out") == summaries(finished)


def test_a_cluster_without_workers_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("cdarel.simulation.workers._WAIT_FOR_WORKER_SECONDS", 0.1)
    empty = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None)
    with empty, pytest.raises(CdarelError, match="no workers"):
        Study(replications=1).run(tmp_path, scheduler=empty.scheduler_address)


def test_dask_gives_the_same_bytes_though_a_worker_is_lost(tmp_path, finished):
    config = write_design(tmp_path)
    (tmp_path / "TRAP").write_text("exit")
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        arguments = ["--out", str(tmp_path / "out"), "--scheduler", cluster.scheduler_address]
        assert main(["study", str(config), *arguments]) == 0
    assert (tmp_path / "sprung").exists()
    assert summaries(tmp_path / "out") == summaries(finished)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("study.toml", "N = 150", "N = 151", "differs in N"),
        ("study.toml", "K = 3", "seed = 1", "differs in seed"),
        ("mine.py", "0.01", "0.02", "code of your own indices"),
    ],
)
def test_another_design_or_other_code_is_refused(tmp_path, finished, file, old, new, message):
    config, out = write_design(tmp_path), shutil.copytree(finished, tmp_path / "out")
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    with pytest.raises(CdarelError, match=message):
        Study.from_toml(config).run(out, jobs=1)
    assert all((out / path.name).read_bytes() == path.read_bytes() for path in finished.iterdir())


def test_a_fingerprint_sees_helpers_constants_and_closures():
    def of(source):
        namespace = {"__name__": "__main__"}
        exec(source, namespace)
        return fingerprint(namespace["index"])

    source = (
        "SCALE = 2\ndef helper(x): return x + 1\n"
        "def make(c): return lambda f, r: helper(SCALE * c)\nindex = make(5)"
    )
    assert of(source) == of("# a comment\n" + source)
    assert len({of(source), *(of(source.replace(old, "9")) for old in "215")}) == 4


def test_a_fingerprint_is_the_same_in_every_process():
    script = (
        "import numpy as np, pandas as pd; from cdarel.simulation.user_code import fingerprint\n"
        "TABLE, SKIP = pd.DataFrame({'a': [1.0]}), {'x', 'y', 'z'}\n"
        "print(fingerprint(lambda f, r: np.sum(TABLE) * (f.name in {'a', 'b', 'c'} or SKIP)))"
    )
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "123"
    }
    assert len(digests) == 1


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
        indices=["accuracy_adjusted"],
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
    ],
)
def test_a_mistake_in_a_config_is_named_before_any_work(tmp_path, capsys, line, message):
    (tmp_path / "study.toml").write_text(line)
    assert main(["study", str(tmp_path / "study.toml"), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_format_1_opens(tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "study_format_1"
    shutil.copy(stored / "manifest.json", tmp_path)
    sqlite3.connect(tmp_path / "replications.sqlite").executescript(
        (stored / "replications.sql").read_text()
    ).connection.close()
    pd.testing.assert_frame_equal(load_study(tmp_path).table(), pd.read_csv(stored / "summary.csv"))
    with open_store(tmp_path) as store:
        assert list(store.finished()) == [(0, 0), (0, 1)]

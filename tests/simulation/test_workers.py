import signal
import subprocess
import sys
import threading
import time

import dask
import pytest
from distributed import LocalCluster

from cdarel import CdarelError
from cdarel.cli import main
from cdarel.simulation import Study, load_study

HERE = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}


@pytest.fixture
def killer(config, finished):
    value = load_study(finished).replications.query("index == 'mine'")["estimate"].iloc[2]
    config.with_name("KILLER").write_text(f"{value:.9f}")
    return config.with_name("KILLER")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_with_nothing_lost_or_repeated(tmp_path, config, is_as_finished, how):
    arguments = ["study", str(config), "--out", str(tmp_path / "out"), "--jobs", "1"]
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
            Study.from_toml(config).run(tmp_path / "out", jobs=1)
        process.send_signal(how)
        assert "Traceback" not in process.communicate()[1]
    assert load_study(tmp_path / "out").finished == 5
    assert main(arguments) == 0
    assert (tmp_path / "calls").stat().st_size == 16 + 1
    assert is_as_finished(tmp_path / "out")


def test_a_replication_that_kills_local_workers_fails_alone(
    tmp_path, config, killer, is_as_finished
):
    (tmp_path / "TRAP").write_text("exit")
    results = Study.from_toml(config).run(tmp_path / "out", jobs=2)
    assert (results.finished, results.failed) == (16, 1)
    assert "killed its worker" in repr(results)
    assert Study.from_toml(config).run(tmp_path / "out", jobs=1).failed == 1
    killer.unlink()
    assert Study.from_toml(config).run(tmp_path / "out", jobs=2).failed == 0
    assert is_as_finished(tmp_path / "out")


def test_the_command_outlives_a_replication_that_kills_its_one_job(tmp_path, config, killer):
    assert main(["study", str(config), "--out", str(tmp_path / "out"), "--jobs", "1"]) == 0
    results = load_study(tmp_path / "out")
    assert (results.finished, results.failed) == (16, 1)


def test_a_replication_that_kills_dask_workers_fails_alone(tmp_path, config, killer, finished):
    # With no failure allowed, the tasks that merely wait on the dying worker are blamed too.
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, **HERE) as cluster,
    ):
        results = Study.from_toml(config).run(tmp_path / "out", scheduler=cluster.scheduler_address)
    assert (results.finished, results.failed) == (16, 1)
    whole = load_study(finished).replications
    assert results.replications.equals(
        whole.query("J != 5 or replication != 2").reset_index(drop=True)
    )


def test_a_cluster_of_one_thread_does_the_work_and_its_loss_is_named(tmp_path):
    def where(replication, rng):
        import distributed

        return len(distributed.get_worker().address)

    small = {"N": 50, "indices": [], "truths": "accuracy", "administrations": 2}
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **HERE) as cluster:
        address = cluster.scheduler_address
        study = Study(**small, replications=3, custom_outcomes={"where": where})
        assert study.run(tmp_path / "a", scheduler=address).failed == 0
        (closing := threading.Timer(0.5, cluster.close)).start()
        with pytest.raises(CdarelError, match="Lost the Dask scheduler"):
            Study(**small, replications=10**5).run(tmp_path / "b", scheduler=address)
        closing.join()


def test_a_cluster_without_workers_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("cdarel.simulation.workers.cluster._WAIT_FOR_WORKER_SECONDS", 0.1)
    with LocalCluster(n_workers=0, **HERE) as empty, pytest.raises(CdarelError, match="no workers"):
        Study(replications=1).run(tmp_path, scheduler=empty.scheduler_address)

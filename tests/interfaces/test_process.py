"""The command as a process: its output arrives whole, or its status says that it did not."""

import gc
import os
import resource
import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest

import cdarel
from cdarel.cli import main
from cdarel.engine.likelihood import chunks
from cdarel.support import parallel
from cdarel.support.parallel import checkpoint, counting_steps, in_threads, with_progress

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and limits")

# A command with the real frame and a body that is quick to start.
STAND_IN = """
import sys, types
from cdarel.cli import run
def execute(options): {}
sys.modules["cdarel.cli.commands.plan"] = types.SimpleNamespace(execute=execute)
sys.argv[1:] = ["plan"]
run()
"""
PRINT_BOTH = "print('note', file=sys.stderr); print('result')"


def start(*arguments, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, *map(str, arguments)], **streams | options)


def ending(process):
    out, err = process.communicate(timeout=300)
    assert "Traceback" not in (err or "") and "Exception ignored" not in (err or "")
    return process.returncode, out, err


@pytest.fixture
def pipe_without_reader():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_the_report_is_written_although_the_reader_left(tmp_path, pipe_without_reader):
    line = f"-m cdarel assess --example fraction --replicates 0 --out {tmp_path}"
    assert ending(start(*line.split(), stdout=pipe_without_reader))[0] == 141
    assert (tmp_path / "report.html").read_text().rstrip().endswith("</html>")


def test_without_files_to_write_it_ends_when_the_reader_leaves(pipe_without_reader):
    body = "print('result'); print('went on', file=sys.stderr)"
    assert ending(start("-c", STAND_IN.format(body), stdout=pipe_without_reader)) == (141, None, "")


def test_a_table_that_a_size_limit_cuts_is_a_failure(tmp_path, ecpe_fit):
    ecpe_fit.save(tmp_path / "model.json")
    cdarel.datasets.ecpe().responses.to_csv(tmp_path / "new.csv", index=False)
    with (tmp_path / "out.csv").open("w") as out:
        process = start(
            *["-m", "cdarel", "classify", tmp_path / "model.json", tmp_path / "new.csv"],
            stdout=out,
            env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        )
    status, _, err = ending(process)
    assert status == 1 and "The output is incomplete: File too large." in err


@pytest.mark.parametrize("line", [["-m", "cdarel", "--help"], ["-c", STAND_IN.format(PRINT_BOTH)]])
def test_a_full_disk_is_a_failure(line):
    with open("/dev/full", "w") as full:
        status, _, err = ending(start(*line, stdout=full))
    assert status == 1 and "No space left" in err


def test_closed_and_full_streams():
    line = "-c", STAND_IN.format(PRINT_BOTH)
    status, _, err = ending(start(*line, preexec_fn=lambda: os.close(1)))
    assert status == 1 and "incomplete" in err
    # Who closes standard error wants no notices, and least of all among the results.
    assert ending(start(*line, preexec_fn=lambda: os.close(2))) == (0, "result\n", "")
    with open("/dev/full", "w") as full:
        assert ending(start(*line, stderr=full)) == (1, "result\n", None)


def test_running_out_of_memory_is_one_message():
    status, _, err = ending(start("-c", STAND_IN.format("bytearray(2**60)")))
    assert status == 1 and err.startswith("cdarel: Out of memory") and err.count("\n") == 1


def test_a_long_fit_shows_progress_and_stops_at_ctrl_c(tmp_path):
    q = pd.DataFrame(np.vstack([np.eye(12, dtype=int)] * 2 + [np.ones((2, 12), int)]))
    q.add_prefix("A").to_csv(tmp_path / "q.csv", index=False)
    answers = pd.DataFrame(np.random.default_rng(0).integers(2, size=(1000, 26)))
    answers.add_prefix("I").to_csv(tmp_path / "x.csv", index=False)
    process = start(
        *["-m", "cdarel", "assess", tmp_path / "x.csv", tmp_path / "q.csv", "--model", "gdina"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert any("Fitting" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    status, _, err = ending(process)
    assert status == 130 and err.endswith("cdarel: interrupted.\n")


def test_the_command_leaves_its_host_as_it_was(capsys):
    def state():
        return gc.get_threshold(), sys.stdout, sys.unraisablehook, signal.getsignal(signal.SIGINT)

    before = state()
    assert main(["classify", "no such model", "no such file"]) == 2
    assert state() == before


def test_workers_stop_in_a_loop_over_chunks_when_their_pool_fails():
    looping, stopped = threading.Event(), threading.Event()

    def work(task):
        if task == "fail":
            looping.wait(10)
            raise ZeroDivisionError
        try:
            for _ in chunks(10**6, 2**16):
                looping.set()
                stopped.wait(0.01)
        except KeyboardInterrupt:
            stopped.set()

    with pytest.raises(ZeroDivisionError):
        list(in_threads(work, ["fail", "loop"], 2))
    assert stopped.wait(10)


@pytest.mark.parametrize("shown", [True, False])
def test_the_outermost_work_decides_whether_progress_shows(monkeypatch, capsys, shown):
    monkeypatch.setattr(parallel, "_QUIET_SECONDS", -1)
    with counting_steps("Outer", "steps", shown), counting_steps("Inner", "steps"):
        checkpoint(7)
        list(chunks(1000, 2**16))
        list(with_progress(range(3), "Tasks", 3, True))
    err = capsys.readouterr().err
    assert ("Outer: 7 steps" in err and "3/3" in err) if shown else not err
    assert "Inner" not in err and "Computing" not in err
    list(chunks(1000, 2**16))
    assert "Computing" in capsys.readouterr().err

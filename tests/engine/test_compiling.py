"""Tiny kernels stand in for the package's, since each case has to compile afresh."""

import os
import runpy
import signal
import sys
import threading
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import numba
import pytest
from numba.core import event
from numba.core.caching import IndexDataCacheFile
from numba.experimental import jitclass
from numba.extending import is_jitted

import cdarel
from cdarel.engine import jit
from cdarel.support.parallel import in_threads

OUTER = """
from cdarel.engine.jit import kernel
from inner_kernels import factor

@kernel
def scaled(value):
    return factor() * value
"""
INNER = """
from cdarel.engine.jit import subkernel

@subkernel
def factor():
    return {}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = tmp_path / "package" / "part"
    folder.mkdir(parents=True)
    (folder / "outer_kernels.py").write_text(OUTER)
    (folder / "inner_kernels.py").write_text(INNER.format(2))
    monkeypatch.setattr(jit, "_PACKAGE", folder.parent)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(folder)
    return folder


def as_a_new_process_would():
    jit._source_digest.cache_clear()
    for name in ("outer_kernels", "inner_kernels"):
        sys.modules.pop(name, None)
    return import_module("outer_kernels").scaled


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.9])
def test_a_damaged_cache_file_is_compiled_again_and_replaced(folder, suffix, kept):
    scaled = as_a_new_process_would()
    assert scaled(4) == 8
    (path,) = Path(scaled.stats.cache_path).glob(f"*.{suffix}")
    os.truncate(path, int(kept * path.stat().st_size))
    assert as_a_new_process_would()(4) == 8
    scaled = as_a_new_process_would()
    assert scaled(4) == 8 and scaled.stats.cache_hits


@pytest.mark.parametrize("step", ["_save_index", "_save_data"])
def test_a_cache_that_cannot_be_written_costs_only_time(folder, monkeypatch, step):
    def fail(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, step, fail)
    assert [as_a_new_process_would()(4) for _ in range(2)] == [8, 8]


@pytest.mark.skipif(sys.platform != "linux", reason="the fallback is found by XDG_CACHE_HOME")
@pytest.mark.parametrize("has_fallback", [True, False])
def test_an_upgrade_of_a_read_only_install_runs_the_new_code(folder, monkeypatch, has_fallback):
    blocked = folder / "__pycache__"
    blocked.touch()  # unlike a permission, this stops the administrator too
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str((folder if has_fallback else blocked) / "cache"))
    assert as_a_new_process_would()(4) == 8
    assert bool(list(folder.rglob("*.nbc"))) == has_fallback
    (folder / "inner_kernels.py").write_text(INNER.format(3))
    assert as_a_new_process_would()(4) == 12


def test_the_digest_covers_whatever_a_kernel_can_call():
    for found in walk_packages(cdarel.__path__, "cdarel."):
        if found.name.endswith("kernels"):
            module = import_module(found.name)
            for callee in filter(is_jitted, vars(module).values()):
                source = Path(callee.py_func.__code__.co_filename)
                assert source.parent.name == "engine" or source.match("*kernels.py")


class AtFirstPass(event.Listener):
    def __init__(self, act):
        self.acts = [act]

    def on_start(self, started):
        while self.acts:
            self.acts.pop()()

    def on_end(self, ended):
        pass


def test_an_interrupt_that_the_compiler_would_swallow_still_stops_it(folder):
    def interrupt_in_a_callback():
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            pytest.fail("LLVM's callbacks would drop this")

    scaled, usual = as_a_new_process_would(), signal.default_int_handler
    previous = signal.signal(signal.SIGINT, usual)
    listening = event.install_listener("numba:run_pass", AtFirstPass(interrupt_in_a_callback))
    with listening, pytest.raises(KeyboardInterrupt):
        scaled(4)
    assert signal.signal(signal.SIGINT, previous) is usual
    assert not scaled.signatures and scaled(4) == 8


def test_a_cancelled_worker_stops_compiling(folder):
    scaled = as_a_new_process_would()
    compiling, cancelled, stopped = (threading.Event() for _ in range(3))

    def work(task):
        if task == "fail":
            compiling.wait(10)
            raise ZeroDivisionError
        try:
            scaled(4)
        except KeyboardInterrupt:
            stopped.set()

    pause = AtFirstPass(lambda: (compiling.set(), cancelled.wait(10)))
    with event.install_listener("numba:run_pass", pause):
        with pytest.raises(ZeroDivisionError):
            list(in_threads(work, ["fail", "compile"], 2))
        cancelled.set()
        assert stopped.wait(10)


def test_other_code_compiles_as_before(ecpe_fit, tmp_path, capsys):
    @jitclass([("total", numba.int64)])
    class Counter:
        def __init__(self):
            self.total = 3

    made = {}
    exec("def double(x): return 2 * x", made)
    jit._announce_compiling.cache_clear()
    assert Counter().total == 3 and numba.njit(made["double"])(4) == 8
    script = tmp_path / "own.py"
    script.write_text("import numba\nhalf = numba.njit(cache=True)(lambda x: x / 2)")
    half = runpy.run_path(str(script))["half"]
    assert numba.config.CACHE_DIR or half.stats.cache_path == str(tmp_path / "__pycache__")
    assert not capsys.readouterr().err

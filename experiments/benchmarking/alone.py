"""The suites that time cdarel alone: every feature, its growth, and its inner loop."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pandas as pd
from benchmarking.workloads import one_ability, seconds, simulated
from common import HERE

import cdarel
from cdarel.engine.likelihood import expected_counts
from cdarel.engine.simd import WIDE, add_to, load, zeros
from cdarel.inputs import read_test


def _inputs() -> dict[str, tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]]:
    rng, booklets, chain = (
        np.random.default_rng(0),
        simulated(20_000, 120, 4),
        simulated(5000, 75, 25, chain=True),
    )
    return {
        "200 × 12, 3": (*simulated(200, 12, 3), {}),
        "2,000 × 400, 4": (*simulated(2000, 400, 4), {}),
        "4,000 × 40, 9": (*simulated(4000, 40, 9), {}),
        "30,000 × 24, 4, weights": (
            *simulated(30_000, 24, 4),
            {"weights": rng.gamma(4, size=30_000)},
        ),
        "20,000 × 120, 4, 85% missing": (
            booklets.responses.where(rng.random((20_000, 120)) > 0.85),
            booklets.qmatrix,
            {},
        ),
        "5,000 × 75, chain of 25": (*chain, {"hierarchy": list(pairwise(chain.qmatrix.columns))}),
    }


def features() -> pd.DataFrame:
    """Every feature in Python, in milliseconds"""
    return pd.DataFrame(
        {name: _feature_times(*test) for name, test in _inputs().items()}
    ).rename_axis("feature")


def _feature_times(
    answers: pd.DataFrame, q: pd.DataFrame, options: dict[str, Any]
) -> dict[str, float]:
    fit, array = cdarel.fit(answers, q, **options), np.ascontiguousarray(answers)
    plain = cdarel.assess(fit, 0)
    with tempfile.TemporaryDirectory() as folder:
        answers.to_csv(path := Path(folder, "responses.csv"), index=False)
        calls: dict[str, Callable[[], object]] = {
            "fit, DataFrames": partial(cdarel.fit, answers, q, **options),
            "fit, arrays": partial(cdarel.fit, array, q, **options),
            "fit, CSV file": partial(cdarel.fit, path, q, **options),
            "fit, G-DINA": partial(cdarel.fit, answers, q, "gdina", **options),
            "classify": lambda: fit.classify(answers).profiles(),
            "assess, no refits": lambda: cdarel.assess(fit, 0).attributes,
            "assess, default": partial(cdarel.assess, fit, progress=False),
            "check": partial(cdarel.check, fit),
            "standard_errors": lambda: cdarel.standard_errors(fit).items,
            "plan, forecast": lambda: cdarel.plan(fit).forecast,
            "irt.fit": partial(cdarel.irt.fit, answers, weights=options.get("weights")),
            "write_report": partial(cdarel.write_report, plain, folder, overwrite=True),
        }
        return {
            name: 1000 * seconds(call, warm_up=len(answers) < 1000) for name, call in calls.items()
        }


def _process(*arguments: object, **environment: str) -> dict[str, float]:
    # A small Python in between, or the child would be charged with this process's memory.
    measure = (
        "import resource, subprocess, sys; "
        "subprocess.run(sys.argv[1:], check=True, capture_output=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command, start = (
        [sys.executable, "-S", "-c", measure, sys.executable, "-m", "cdarel", *map(str, arguments)],
        time.perf_counter(),
    )
    done = subprocess.run(command, capture_output=True, check=True, env=os.environ | environment)
    return {"seconds": time.perf_counter() - start, "peak MB": int(done.stdout) // 1024}


def command() -> pd.DataFrame:
    """The command as a whole process"""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("responses.csv", "q.csv")]
        for table, path in zip(simulated(1_000_000, 40, 8), paths, strict=True):
            table.to_csv(path, index_label="item" if path.stem == "q" else "id")
        ecpe, model = ("--example", "ecpe"), Path(folder, "out", "model.json")
        grid = ("study", HERE / "paper_grid.toml", "--out")
        rows = {
            "--help": _process("--help"),
            "assess ECPE, first run (compiles)": _process("assess", *ecpe, NUMBA_CACHE_DIR=folder),
            "assess ECPE": _process("assess", *ecpe),
            "assess ECPE --out": _process("assess", *ecpe, "--out", model.parent),
            "classify ECPE": _process(
                "classify", model, HERE.parent / "data" / "ecpe_responses.csv"
            ),
            "plan ECPE --target 0.9": _process("plan", model, "--target", 0.9),
            "irt ECPE": _process("irt", *ecpe),
            "assess 1,000,000 × 40, 8 --replicates 0": _process(
                "assess", *paths, "--replicates", 0
            ),
            "study, the paper's grid, 1 job": _process(*grid, Path(folder, "one"), "--jobs", 1),
            "study, the paper's grid, 2 jobs": _process(*grid, Path(folder, "two"), "--jobs", 2),
        }
    return pd.DataFrame.from_dict(rows, "index").rename_axis("command")


def _time_and_memory(call: Callable[[], object]) -> dict[str, float]:
    taken = seconds(call)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"ms": 1000 * taken, "MB": peak / 2**20}


def large() -> pd.DataFrame:
    """Large inputs; memory is what the call allocates"""
    rng, (answers, q) = np.random.default_rng(0), simulated(1_000_000, 40, 8)
    learners, items = rng.integers(200_000, size=10**7), rng.integers(20_000, size=10**7)
    logits = rng.normal(size=200_000)[learners] - rng.normal(size=20_000)[items]
    log = learners, items, (rng.logistic(size=10**7) < logits) * 1
    with tempfile.TemporaryDirectory() as folder:
        answers.to_csv(path := Path(folder, "responses.csv"), index_label="id")
        calls = {
            "reading 1,000,000 × 40 with cdarel": partial(read_test, path, q),
            "reading it with pandas.read_csv": partial(pd.read_csv, path),
            "the sparse 1PL: 10,000,000 answers, 200,000 × 20,000": partial(
                cdarel.irt.fit_sparse, log
            ),
        }
        return pd.DataFrame({name: _time_and_memory(c) for name, c in calls.items()}).T.rename_axis(
            "job"
        )


def growth() -> pd.DataFrame:
    """Growth with examinees and with items; memory is what the call allocates"""
    rows = {}
    for examinees, items in ((20_000, 30), (200_000, 30), (20_000, 300)):
        data, single = simulated(examinees, items, 5), one_ability(examinees, items).responses
        calls = {
            "DINA and its indices": lambda data=data: cdarel.assess(
                cdarel.fit(*data), 0, draws=None
            ),
            "2PL": partial(cdarel.irt.fit, single),
        }
        for name, call in calls.items():
            rows[name, f"{examinees:,} × {items}"] = _time_and_memory(call)
    return pd.DataFrame.from_dict(rows, "index").rename_axis(["job", "N × J"]).sort_index()


@numba.njit
def _add_vectors(source: np.ndarray, target: np.ndarray, passes: int) -> None:
    for _ in range(passes):
        for at in range(0, len(source), WIDE):
            add_to(target, at, load(source, at, zeros(WIDE)))


def _cache_limit(floats: int) -> float:
    """The GB/s of a loop that only adds one aligned array to another: two reads and a write."""
    memory = np.zeros(2 * floats + 1024)
    source = memory[-memory.ctypes.data % 64 // 8 :]
    source, target = source[:floats], source[floats + 256 : 2 * floats + 256]
    return 3 * source.nbytes * 1000 / seconds(partial(_add_vectors, source, target, 1000)) / 1e9


def inner_loop() -> pd.DataFrame:
    """One E-step on one core, beside a loop that only adds one cached array to another"""
    limits = {
        "limit in 16 kB, GB/s": _cache_limit(2**10),
        "limit in 512 kB, GB/s": _cache_limit(2**15),
    }
    rows = {}
    for size in ((3000, 28, 3), (100_000, 30, 5), (5000, 50, 10)):
        fit = cdarel.fit(*simulated(*size))
        taken = seconds(partial(expected_counts, fit.data.patterns, fit.calibration.table))
        (patterns, width), classes = (
            fit.data.patterns.codes.shape,
            len(fit.calibration.table.shares),
        )
        # Each byte reads likelihoods, twice beyond 32 classes; all but the first update counts.
        accesses = width * (1 + (classes > WIDE)) + 2 * (width - 1)
        traffic = 8 * patterns * classes * accesses / taken / 1e9
        rows["{:,} × {}, {}".format(*size)] = {"ms": 1000 * taken, "GB/s": traffic, **limits}
    return pd.DataFrame.from_dict(rows, "index").rename_axis("N × J, K")

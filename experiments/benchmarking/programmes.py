"""Groups, DIF and two sittings, beside R."""

import json
import math
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from benchmarking.peers import Peers
from made_up_test import Test

import cdarel

_PEERS = {
    "groups": "R GDINA",
    "dif": "R GDINA",
    "dif, purified in R too": "R GDINA",
    "transitions": "R CDM",
}
# Examinees in each group or sitting, items and attributes.
_SIZES = ((600, 12, 3), (700, 24, 4), (5000, 30, 5))
_LEAST_SECONDS = 0.7


def programmes(peers: Peers) -> pd.DataFrame:
    """Groups, DIF on three unfair items, and transitions, from DataFrames, by CPU time"""
    rows = {}
    for task, peer in _PEERS.items():
        for size in _SIZES:
            tables, call = _workload(task, *size)
            own, result = _cpu_seconds(call), call()
            theirs, loglik = (
                _in_r(peers, task, tables) if peer in peers.versions else [math.nan] * 2
            )
            late = math.isinf(theirs)
            rows[task, "2 × {:,} × {}, {}".format(*size)] = {
                "times as fast": min(theirs, peers.patience) / own,
                "cdarel ms": 1000 * own,
                "R ms": f"over {1000 * peers.patience:,.0f}" if late else 1000 * theirs,
                "cdarel loglik": None if "dif" in task else f"{result:.3f}",
                "R loglik": None if math.isnan(loglik) else f"{loglik:.3f}",
            }
    return pd.DataFrame.from_dict(rows, "index").rename_axis(["task", "N × J, K"])


def _workload(
    task: str, examinees: int, items: int, attributes: int
) -> tuple[dict[str, pd.DataFrame], Callable[[], Any]]:
    test = Test.draw([examinees, items], items, attributes)
    people, q = test.people(examinees), test.qmatrix
    later, unfair = test.people(examinees, 0.4), test.on([1, items // 2, items - 1], 0.2)
    if task == "transitions":
        later, unfair = test.later(people), 0
    first, second = test.answers(people).astype(int), test.answers(later, unfair).astype(int)
    pooled = pd.concat([first, second], ignore_index=True)
    group = pd.Series(["a", "b"]).repeat(examinees).reset_index(drop=True)
    calls = {
        "groups": lambda: cdarel.fit(pooled, q, group=group).loglik,
        "dif": lambda: cdarel.dif(cdarel.fit(pooled, q), group),
        "transitions": lambda: cdarel.transitions(first, second, q, progress=False).loglik,
    }
    return {"first": first, "second": second, "qmatrix": q}, calls[task.split(",")[0]]


def _cpu_seconds(call: Callable[[], object]) -> float:
    call()
    times: list[float] = []
    while sum(times) < _LEAST_SECONDS:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return float(np.median(times))


def _in_r(peers: Peers, task: str, tables: dict[str, pd.DataFrame]) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_csv(f"{folder}/{name}.csv", index=False)
        command = [peers.rscript, Path(__file__).with_suffix(".R"), task, folder]
        try:
            done = subprocess.run(
                command, capture_output=True, text=True, timeout=peers.patience, check=True
            )
        except subprocess.TimeoutExpired:
            return [math.inf, math.nan]
    return json.loads(done.stdout.splitlines()[-1])

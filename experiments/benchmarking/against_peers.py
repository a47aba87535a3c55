"""The suites that time cdarel beside its peers."""

import math
import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from benchmarking.peers import Peers
from benchmarking.workloads import (
    dina_workloads,
    fresh_workloads,
    graded,
    mixed_workloads,
    one_ability,
    seconds,
    simulated,
    with_levels,
)
from common import HERE

import cdarel
from cdarel import reliability, simulation
from cdarel.cdm.classifier import Rule
from cdarel.cdm.cohort import Roster
from cdarel.datasets import Dataset
from cdarel.simulation.conditions import PROTOCOLS

_R_COMMAND = (
    "suppressMessages(library(CDM)); data(data.ecpe); cdm.est.class.accuracy("
    "din(data.ecpe$data[, -1], data.ecpe$q.matrix, progress = FALSE), version = 2)"
)


def _side_by_side(
    peers: Peers, task: str, data: Dataset, call: Callable[[], Any]
) -> dict[str, Any]:
    own, loglik, others = seconds(call), call().loglik, peers.time(task, data)
    row = {"cdarel ms": 1000 * own, "cdarel loglik": f"{loglik:.3f}"}
    for peer, (time, theirs) in others.items():
        late = math.isinf(time)
        row[f"{peer} ms"] = f"over {1000 * peers.patience:,.0f}" if late else 1000 * time
        row[f"{peer} loglik"] = None if late else f"{theirs:.3f}"
    fastest = min((min(time, peers.patience) for time, _ in others.values()), default=math.nan)
    return {"times the fastest": fastest / own, **row}


def _table(rows: dict[Any, dict[str, Any]], *names: str) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, "index").rename_axis(list(names))


def _dina_table(peers: Peers, workloads: dict[str, Dataset], heading: str) -> pd.DataFrame:
    rows = {
        name: _side_by_side(peers, "dina", data, partial(cdarel.fit, *data))
        for name, data in workloads.items()
    }
    return _with_geometric_mean(rows, heading)


def _with_geometric_mean(rows: dict[str, dict[str, Any]], heading: str) -> pd.DataFrame:
    ratios = [row["times the fastest"] for row in rows.values()]
    mean = {"times the fastest": np.exp(np.log(ratios).mean())}
    return _table(rows | {"geometric mean": mean}, heading)


def dina(peers: Peers) -> pd.DataFrame:
    """DINA through `cdarel.fit`, with DataFrames and default settings"""
    return _dina_table(peers, dina_workloads(), "N × J, K")


def fresh_dina(peers: Peers) -> pd.DataFrame:
    """The same on tests of other designs, on which nothing was tuned"""
    return _dina_table(peers, fresh_workloads(), "N × J, K; guess and slip; correlation")


def models(peers: Peers) -> pd.DataFrame:
    """The other models, not monotone, as the peers fit them"""
    rows = {}
    for model in ("dino", "gdina", "acdm", "llm", "rrum"):
        for name, data in {
            "ECPE": cdarel.datasets.ecpe(),
            "50,000 × 30, 5": simulated(50_000, 30, 5, model),
        }.items():
            row = _side_by_side(
                peers, model, data, partial(cdarel.fit, *data, model, monotone=False)
            )
            monotone = 1000 * seconds(partial(cdarel.fit, *data, model))
            rows[model, name] = {"monotone / free": monotone / row["cdarel ms"], **row}
    return _table(rows, "model", "data")


def flexible(peers: Peers) -> pd.DataFrame:
    """The flexible model beside the peers' G-DINA, on real answers and on tests of mixed rules"""
    real = {"ECPE": cdarel.datasets.ecpe(), "fraction": cdarel.datasets.fraction()}
    rows = {}
    for name, data in (real | mixed_workloads()).items():
        row = _side_by_side(peers, "gdina", data, partial(cdarel.fit, *data, "flexible"))
        auto = 1000 * seconds(partial(cdarel.fit, *data, "auto"))
        rows[name] = {**row, "auto, ms": auto}
    return _with_geometric_mean(rows, "N × J, K; guess and slip; correlation")


def scores(peers: Peers) -> pd.DataFrame:
    """Graded items and attributes with levels, not monotone"""
    tests = {
        ("graded", "1,000 × 10 of 2 steps, 4"): graded(1000, 10, 4, 2),
        ("graded", "10,000 × 12 of 3 steps, 5"): graded(10_000, 12, 5, 3),
        ("levels", "1,000 × 24, 3"): with_levels(1000, 24, 3),
        ("levels", "4,000 × 40, 5"): with_levels(4000, 40, 5),
    }
    rows = {}
    for (kind, name), data in tests.items():
        for model in ("dina", "gdina"):
            call = partial(cdarel.fit, *data, model, levels=kind == "levels", monotone=False)
            rows[kind, name, model] = _side_by_side(peers, f"{kind}_{model}", data, call)
    return _table(rows, "kind", "N × J, K", "model")


def irt(peers: Peers) -> pd.DataFrame:
    """The 2PL through `cdarel.irt.fit`"""
    sets = {"ECPE": cdarel.datasets.ecpe(), "100,000 × 40": one_ability(100_000, 40)}
    return _table(
        {
            name: _side_by_side(peers, "2pl", data, partial(cdarel.irt.fit, data.responses))
            for name, data in sets.items()
        },
        "data",
    )


def _cdm_seconds(peers: Peers, task: str, data: Dataset) -> float:
    return peers.time(task, data, only="R CDM").get("R CDM", [math.nan])[0]


def _ratio(own: float, theirs: float) -> dict[str, float]:
    return {"cdarel ms": 1000 * own, "R CDM ms": 1000 * theirs, "ratio": theirs / own}


def indices(peers: Peers) -> pd.DataFrame:
    """Indices without refits, beside `cdm.est.class.accuracy`"""
    rows = {}
    for name, data in {
        "ECPE": cdarel.datasets.ecpe(),
        "100,000 × 30, 5": simulated(100_000, 30, 5),
    }.items():
        fit, theirs = cdarel.fit(*data), _cdm_seconds(peers, "accuracy", data)
        calls = {"all of them, by assess": lambda fit=fit: cdarel.assess(fit, 0).attributes}
        for index in ("accuracy", "retest", "parallel_forms", "pattern_consistency", "prc", "prm"):
            calls[index] = partial(getattr(reliability, index), fit.posterior)
        for index in (
            "tetrachoric",
            "attribute_consistency",
            "squared_biserial",
            "information",
            "arc",
            "arm",
        ):
            calls[index] = partial(getattr(reliability, index), fit.mastery)
        rows |= {(name, index): _ratio(seconds(call), theirs) for index, call in calls.items()}
    return _table(rows, "data", "index")


def jobs(peers: Peers) -> pd.DataFrame:
    """Whole jobs"""
    ecpe = cdarel.datasets.ecpe()
    run = partial(subprocess.run, capture_output=True, check=True)
    command = [sys.executable, "-m", "cdarel", "assess", "--example", "ecpe", "--replicates", "0"]

    def process_seconds(arguments: list[str]) -> float:
        return statistics.median(seconds(partial(run, arguments)) for _ in range(5))

    in_r = (
        process_seconds([peers.rscript, "-e", _R_COMMAND])
        if "R CDM" in peers.versions
        else math.nan
    )
    rows = {
        "the command on ECPE without refits, beside an Rscript for fit and accuracy": _ratio(
            process_seconds(command), in_r
        ),
        "fit and default assess on ECPE, beside five `din` fits": _ratio(
            seconds(lambda: cdarel.assess(cdarel.fit(*ecpe))), 5 * _cdm_seconds(peers, "dina", ecpe)
        ),
        "a simulate, fit and classify step of the grid on one core, beside `din` alone": _ratio(
            *_grid_step(peers)
        ),
    }
    return _table(rows, "job")


def _grid_step(peers: Peers) -> np.ndarray:
    """Means over the 18 cells: cdarel's step, and `din` on one data set of the cell."""
    times, rng = [], np.random.default_rng(0)
    for condition in simulation.Study.from_toml(HERE / "paper_grid.toml").conditions:
        q, levels = condition.qmatrix, condition.levels
        people, items = (
            simulation.profiles(levels["N"], levels["K"], levels["rho"], seed=rng),
            simulation.item_parameters(q, seed=rng),
        )
        data = Dataset(simulation.responses(people, q, items, seed=rng), pd.DataFrame(q.values))
        fit = cdarel.fit(data.responses, q, **PROTOCOLS[levels["protocol"]])
        cohort = fit.calibration.cohort(Roster.of(fit.data), rng)

        def steps(cohort: Any = cohort, fit: Any = fit) -> None:
            for _ in range(50):
                sitting = cohort.administer(rng)
                fit.recipe.calibrate(sitting).classifier.diagnose(sitting, Rule())

        times.append((seconds(steps) / 50, _cdm_seconds(peers, "dina", data)))
    return np.mean(times, axis=0)

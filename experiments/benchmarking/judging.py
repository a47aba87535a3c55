"""The suites that time the default assessment, and its sampler, beside peers."""

import math
import subprocess
import tempfile
import time
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from benchmarking.peers import HERE, Peers, write_tables
from benchmarking.workloads import seconds, simulated
from scipy import signal, special

import cdarel
from cdarel.cdm.flexible.chain import Observed
from cdarel.cdm.flexible.chain_kernels import SAMPLING
from cdarel.cdm.flexible.sampling import start_chains
from cdarel.cdm.flexible.state_kernels import NOW
from cdarel.datasets import Dataset

_EXAMINEES, _TESTS = (1000, 10_000, 100_000), ((26, 4), (35, 7), (45, 10))
_MIXED = ("dina", "gdina", "acdm", "dino")
# One of these is the fastest at every size in the suite `dina`.
_FASTEST = ("PyPI mirt", "R GDINA")
_SWEEPS, _PEER_SWEEPS, _DISCARDED = 6000, 1000, 0.2


def _assess(data: Dataset, model: str) -> None:
    cdarel.assess(cdarel.fit(*data, model, progress=False), progress=False)


def _beside_a_fit(peers: Peers, data: Dataset) -> dict[str, float]:
    times = [own for peer in _FASTEST for own, _ in peers.time("dina", data, peer).values()]
    theirs = min(*times, peers.patience) if times else math.nan
    dina, auto = (seconds(partial(_assess, data, model)) for model in ("dina", "auto"))
    return {
        "share of the peer's time": dina / theirs, "under auto": auto / theirs,
        "cdarel ms": 1000 * dina, "under auto, ms": 1000 * auto, "peer ms": 1000 * theirs,
    }  # fmt: skip


def assessment(peers: Peers) -> pd.DataFrame:
    """A DINA fit and its default assessment, beside one DINA fit by the fastest peer"""
    rows = {}
    for truth in ("DINA", "mixed"):
        own = {}
        for size, (items, attributes) in product(_EXAMINEES, _TESTS):
            rules = "dina" if truth == "DINA" else (_MIXED * items)[:items]
            data = simulated(size, items, attributes, rules)
            own[truth, f"{size:,} × {items}, {attributes}"] = _beside_a_fit(peers, data)
        means = np.exp(np.log(pd.DataFrame(own.values())).mean())
        rows |= own | {(truth, "geometric mean"): means.to_dict()}
    for name, data in {
        "ECPE": cdarel.datasets.ecpe(),
        "fraction": cdarel.datasets.fraction(),
    }.items():
        rows["unknown", name] = _beside_a_fit(peers, data)
    return pd.DataFrame.from_dict(rows, "index").rename_axis(["true rules", "N × J, K"])


def effective_draws(draws: np.ndarray) -> np.ndarray:
    """By column, from Geyer's (1992) initial positive sequence of autocorrelations."""
    centred, count = draws - draws.mean(axis=0), len(draws)
    products = signal.fftconvolve(centred, centred[::-1], axes=0)[count - 1 :]
    correlations = products[: count - count % 2] / products[0]
    pairs = correlations[::2] + correlations[1::2]
    return count / (2 * (pairs * np.cumprod(pairs > 0, axis=0)).sum(axis=0) - 1)


def _own_chain(data: Dataset) -> tuple[np.ndarray, float]:
    fit, draws = cdarel.fit(*data), []
    runner = start_chains(fit.calibration.layout, Observed.of(fit.data, fit.n_examinees), 0, 1)[0]
    start = time.perf_counter()
    for _ in range(_SWEEPS // 2):
        runner.run(SAMPLING, 2)
        draws.append(special.expit(runner.chain.items.logits[NOW].ravel()))
    return np.array(draws), time.perf_counter() - start


def _peer_chain(peers: Peers, data: Dataset) -> tuple[np.ndarray, float] | None:
    with tempfile.TemporaryDirectory() as folder:
        paths, out = write_tables(data, folder), f"{folder}/draws.csv"
        command = [peers.rscript, HERE / "sampler.R", *paths, str(_PEER_SWEEPS), out]
        try:
            done = subprocess.run(command, capture_output=True, text=True, check=True)
        except (OSError, subprocess.CalledProcessError):
            print("R dina is not installed.")
            return None
        return pd.read_csv(out).to_numpy(), float(done.stdout)


def sampler(peers: Peers) -> pd.DataFrame:
    """Effective draws a second of the guesses and slips, on one core, beside R's `dina`"""
    rows = {}
    for name, data in {
        "1,000 × 26, 4": simulated(1000, 26, 4),
        "1,000 × 30, 5": simulated(1000, 30, 5),
        "ECPE": cdarel.datasets.ecpe(),
        "fraction": cdarel.datasets.fraction(),
    }.items():
        row = {}
        for who, chain in {"cdarel": _own_chain(data), "R dina": _peer_chain(peers, data)}.items():
            if chain:
                draws, taken = chain
                rates = effective_draws(draws[int(_DISCARDED * len(draws)) :]) / taken
                row |= {f"{who}, median": np.median(rates), f"{who}, least": rates.min()}
        rows[name] = {
            "times as many": row["cdarel, median"] / row.get("R dina, median", np.nan)
        } | row
    return pd.DataFrame.from_dict(rows, "index").rename_axis("N × J, K")

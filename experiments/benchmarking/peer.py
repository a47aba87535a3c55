"""peer.py PACKAGE TASK RESPONSES QMATRIX prints [seconds, log-likelihood] for a PyPI peer.

It stands alone, because a peer may need another Python than cdarel's.
"""

import json
import sys
import time
from importlib import import_module
from importlib.metadata import version

import numpy as np


def mirt_call(task, x, q):
    mirt = import_module("mirt")
    if task == "2pl":
        return lambda: mirt.fit_mirt(
            x, "2PL", compute_standard_errors=False
        ), lambda fit: fit.log_likelihood

    def loglik(result):
        model, shares = result
        p = model.probability(model.attribute_patterns).clip(1e-12, 1 - 1e-12).T
        return np.log(np.exp(x @ np.log(p) + (1 - x) @ np.log(1 - p)) @ shares).sum()

    if task in ("dina", "dino"):
        return lambda: mirt.fit_cdm(x, q, task.upper()), loglik
    rules = None if task == "gdina" else [task.upper()] * len(q)
    return lambda: import_module("mirt.models.cdm_advanced").fit_gdina(x, q, rules), loglik


def fast_mlsirm_call(task, x, q):
    peer, x = import_module("fast_mlsirm"), x.astype(float)
    call = (lambda: peer.fit_gdina(x, q)) if task == "gdina" else lambda: peer.fit_cdm(x, q, task)
    return call, lambda fit: fit.loglik_trace[-1]


def main(package, task, *paths):
    if task == "version":
        return version(package)
    x, q = (np.loadtxt(path, int, delimiter=",", skiprows=1, ndmin=2) for path in paths)
    call, loglik = {"mirt": mirt_call, "fast_mlsirm": fast_mlsirm_call}[package](task, x, q)
    times = []
    while sum(times) < 1.5:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return json.dumps([float(np.median(times[1:] or times)), float(loglik(result))])


if __name__ == "__main__":
    print(main(*sys.argv[1:]))

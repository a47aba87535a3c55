"""Time cdarel, beside each peer that is installed. docs/benchmarks.md gives the method."""

import argparse
import os
import platform
import sys
from pathlib import Path

from benchmarking import against_peers, alone
from benchmarking.growth import feature_growth
from benchmarking.judging import assessment, sampler
from benchmarking.peers import Peers
from benchmarking.programmes import programmes
from common import markdown, results_folder, write_manifest, write_page

WITH_PEERS = (
    against_peers.dina, against_peers.fresh_dina, assessment, sampler, against_peers.models,
    against_peers.flexible, against_peers.scores, against_peers.irt, against_peers.indices,
    against_peers.jobs, programmes,
)  # fmt: skip
ALONE = (alone.features, feature_growth, alone.command, alone.large, alone.growth, alone.inner_loop)


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next(
        (line.split(": ")[1] for line in lines if "model name" in line), platform.processor()
    )


def main() -> None:
    suites = {suite.__name__: suite for suite in (*WITH_PEERS, *ALONE)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites",
        nargs="*",
        default=["dina"],
        help=f"all, or some of {', '.join(suites)} (dina)",
    )
    parser.add_argument("--rscript", default="Rscript", help="the Rscript that has the R peers")
    parser.add_argument(
        "--python", default=sys.executable, help="the Python that has the PyPI peers"
    )
    parser.add_argument("--patience", type=float, default=30, help="seconds that a peer may take")
    options = parser.parse_args()
    peers = Peers(options.rscript, options.python, options.patience)
    everything, tables = options.suites == ["all"], {}
    if not everything and (unknown := set(options.suites) - set(suites)):
        parser.error(f"unknown suite {unknown.pop()}")
    for name in suites if everything else options.suites:
        suite, title = suites[name], suites[name].__doc__
        tables[title] = suite(peers) if suite in WITH_PEERS else suite()
        print(f"{title}\n\n{markdown(tables[title])}\n", flush=True)
    if everything:
        folder = results_folder("benchmark")
        write_manifest(folder, processor=processor(), cores=os.cpu_count(), peers=peers.versions)
        write_page(folder, "Benchmark", tables)


if __name__ == "__main__":
    main()

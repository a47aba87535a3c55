"""One small study, whose index counts its calls and can be made to hang or to kill its process."""

import pytest

from cdarel.simulation import Study

CONFIG = """
K = 3
J = [5, 10]
N = 150
replications = 8
administrations = 6
newcomers = 200
refits = 4
starts = 1
[custom_indices]
mine = "mine.py:index"
"""
# TRAP springs once, at the sixth call. While KILLER exists, one replication always dies.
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
    value = fit.posterior.max(axis=1).mean() + rng.normal(0, 0.01)
    if (folder / "KILLER").exists() and (folder / "KILLER").read_text() == f"{value:.9f}":
        os._exit(1)
    return value
"""


def write_design(folder):
    (folder / "mine.py").write_text(INDEX)
    (folder / "study.toml").write_text(CONFIG)
    return folder / "study.toml"


@pytest.fixture
def config(tmp_path):
    return write_design(tmp_path)


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    Study.from_toml(write_design(folder)).run(folder / "out", jobs=1)
    return folder / "out"


@pytest.fixture
def is_as_finished(finished):
    def tables(folder):
        return {p.name: p.read_bytes() for p in folder.iterdir() if p.suffix in (".csv", ".tex")}

    return lambda folder: tables(folder) == tables(finished)

"""How each feature's time and memory grow with ten times the examinees, and ten times the items.

Nothing here runs the flexible model's sampler, which has its own suite.
"""

import contextlib
import io
import tempfile
import time
import tracemalloc
from collections.abc import Callable

import numpy as np
import pandas as pd
from benchmarking.workloads import graded, one_ability, simulated

import cdarel
from cdarel.cdm.classifier import Rule
from cdarel.cli import main
from cdarel.inputs import read_test
from cdarel.reliability.estimating import Request, estimate_indices
from cdarel.simulation import Study

ATTRIBUTES = 4
SIZE = 2000, 24
# A class, for feedback.
PUPILS = 30

Call = Callable[[], object]


def feature_growth() -> pd.DataFrame:
    """CPU time and allocated memory at 2,000 × 24, and their factors at ten times the size"""
    examinees, items = SIZE
    base = _measured(examinees, items)
    larger = {
        "examinees": _measured(10 * examinees, items),
        "items": _measured(examinees, 10 * items),
    }
    factors = [(table / base).add_suffix(f" × at 10 × {name}") for name, table in larger.items()]
    return pd.concat([base, *factors], axis=1).rename_axis("feature")


def _measured(examinees: int, items: int) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        _write_files(examinees, items)
        calls = _in_python(examinees, items) | _by_command()
        return pd.DataFrame({name: _cost(call) for name, call in calls.items()}).T


def _cost(call: Call) -> dict[str, float]:
    """The first call, which may compile, counts for neither."""
    call()
    start = time.process_time()
    call()
    taken = time.process_time() - start
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"ms": 1000 * taken, "MB": peak / 2**20}


def _write_files(examinees: int, items: int) -> None:
    import pyreadstat

    answers, qmatrix = simulated(examinees, items, ATTRIBUTES)
    rows = np.arange(examinees)
    wide = answers.set_axis(pd.Index([f"p{row}" for row in rows], name="id"))
    labelled = wide.assign(
        sex=np.where(rows % 2, "f", "m"), zone=rows % 60 // 2, half=rows // 2 % 2
    )
    labelled.to_csv("wide.csv")
    wide.to_csv("answers.csv")
    wide[: PUPILS * examinees // SIZE[0]].to_csv("class.csv")
    wide.set_axis(np.roll(wide.index, 1)).rename_axis("id").to_csv("second.csv")
    wide.reset_index().melt("id", var_name="item", value_name="score").to_csv(
        "long.csv", index=False
    )
    labelled.to_excel("wide.xlsx")
    pyreadstat.write_sav(labelled.reset_index(), "wide.sav")
    _survey(wide).to_csv("survey.csv", float_format="%.5f")
    qmatrix.to_csv("q.csv", index_label="item")
    cdarel.fit(answers, qmatrix).save("model.json")


def _survey(answers: pd.DataFrame) -> pd.DataFrame:
    """With a weight, and 80 replicates of it under Fay's factor 0.5, as PISA has."""
    rng = np.random.default_rng(0)
    weights = rng.gamma(4, 5, len(answers))
    factors = rng.choice([0.5, 1.5], (160, 80))[np.arange(len(answers)) % 160]
    replicates = pd.DataFrame(weights[:, None] * factors, answers.index).add_prefix("w")
    return answers.assign(weight=weights).join(replicates)


def _in_python(examinees: int, items: int) -> dict[str, Call]:
    answers, qmatrix = simulated(examinees, items, ATTRIBUTES)
    single, ladders = (
        one_ability(examinees, items).responses,
        graded(examinees, items, ATTRIBUTES, 2),
    )
    fit, old = cdarel.fit("wide.csv", qmatrix), cdarel.fit(answers, qmatrix[: items // 2])
    second = fit.classify("second.csv")

    def survey() -> None:
        """The intervals of the plain indices, without the judge."""
        weighted = cdarel.fit("survey.csv", qmatrix, weights="weight")
        request = Request(Rule(), 80, 0, None, wanted=())
        estimate_indices(weighted, request, weighted.data.labelled(replicate_weights="w"))

    def study() -> None:
        design = Study(
            qmatrix="identified", K=ATTRIBUTES, N=examinees, J=items, q_errors=[0, 0.05],
            replications=2, administrations=10, refits=10,
        )  # fmt: skip
        with tempfile.TemporaryDirectory() as folder:
            design.run(folder, jobs=1, progress=False)

    return {
        **{
            f"read {name}": lambda name=name: read_test(name, "q.csv")
            for name in ("wide.csv", "long.csv", "wide.xlsx", "wide.sav")
        },
        "classify": lambda: cdarel.load("model.json").classify(answers).examinees(),
        "anchors": lambda: cdarel.fit(answers, qmatrix, anchors=old),
        "groups": lambda: cdarel.fit(answers, qmatrix, group=np.arange(examinees) % 2),
        "dif": lambda: cdarel.dif(fit, "sex"),
        "dif, jackknife": lambda: cdarel.dif(fit, "sex", jackknife=("zone", "half")),
        "replicate weights": survey,
        "transitions": lambda: cdarel.transitions(
            "wide.csv", "second.csv", qmatrix, replicates=0
        ).tables(),
        "agreement": lambda: cdarel.agreement(fit, second, replicates=0).tables(),
        "graded items": lambda: cdarel.assess(cdarel.fit(*ladders), 0).attributes,
        "feedback": lambda: cdarel.write_feedback(
            fit.classify("class.csv"), "pages", overwrite=True
        ),
        "2PL with errors": lambda: cdarel.irt.fit(single).summary(),
        "conditional Rasch": lambda: cdarel.irt.fit_rasch(single).summary(),
        "sparse 1PL": lambda: cdarel.irt.fit_sparse("long.csv"),
        "study and its report": study,
    }


def _by_command() -> dict[str, Call]:
    """Inside this process, so without the time that Python takes to start."""
    quick = "--replicates 0 --overwrite"
    lines = [
        f"assess wide.csv q.csv {quick} --out report",
        f"assess wide.csv model.json {quick} --group sex --jackknife zone,half",
        "classify model.json wide.csv --out diagnoses.csv --overwrite",
        "classify model.json wide.csv --json",
        "dif wide.csv q.csv --group sex",
        f"transitions wide.csv second.csv q.csv {quick} --out change",
        f"agreement wide.csv second.csv model.json {quick} --out retest",
        "irt answers.csv --cut 0 --overwrite --out ability",
    ]

    def run(line: str) -> None:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            if main(line.split()):
                raise RuntimeError(f"cdarel {line} failed")

    return {
        f"cdarel {line.replace(' --overwrite', '')}": lambda line=line: run(line) for line in lines
    }

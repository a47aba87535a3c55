"""Whatever stands in an argument, a public call either works or raises `CdarelError`."""

import inspect
import warnings
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import cdarel
from cdarel import irt, plots, reliability, simulation
from cdarel.inputs import ReadOptions
from cdarel.simulation.factors import FACTORS

BAD = {
    "huge": 10**400,
    "largest float": 1e308,
    "nan": np.nan,
    "infinity": np.inf,
    "negative": -1,
    "none": None,
    "complex": 1j,
    "word": "nonsense",
    "nul": "a\0b",
    "bytes": b"\xff",
    "object": object(),
    "empty": [],
    "words": ["map", "eap"],
    "huge list": [10**400, 1],
    "ragged": [[1, 0], [1]],
    "set": {1, 2},
    "dict": {"a": [1, 2]},
    "scalar array": np.array(0.5),
    "array": np.array([0.5, 0.7]),
    "array of words": np.array(["map", "eap"]),
    "cube": np.ones((2, 2, 2)),
    "series": pd.Series([1, 2]),
    "frame": pd.DataFrame({"a": [1.5, 2]}),
}
QMATRIX = pd.DataFrame(np.tile([[1, 0], [0, 1], [1, 1]], (2, 1)), list("uvwxyz"), ["A1", "A2"])
ITEMS = {"guess": 0.1, "slip": 0.2}
COUNTS = {"ability": [-1, 0, 0, 1], "correct": [5, 9, 10, 15], "total": 20}
LOG = ["ana", "ana", "ben"], ["q1", "q2", "q1"], [1, 1, 0]
READING = list(ReadOptions.__annotations__)
# Each gives the function, arguments that are sound, and keywords that its signature does not list.
CALLS = {
    "fit": lambda t: (cdarel.fit, [t.answers, QMATRIX], {"starts": 1}, READING),
    "classify": lambda t: (t.fit.classify, [t.answers], {}, [*READING, "weights"]),
    "profiles": lambda t: (t.fit.profiles, [], {}),
    "effects": lambda t: (t.fit.effects, [], {}),
    "save": lambda t: (t.fit.save, ["model.json", True], {}),
    "load": lambda t: (cdarel.load, ["model.json"], {}),
    "assess": lambda t: (cdarel.assess, [t.fit, 0], {"draws": None}),
    "write_report": lambda t: (cdarel.write_report, [t.agreement, "report"], {"overwrite": True}),
    "pass_fail": lambda t: (cdarel.pass_fail, [t.irt, 0], {}),
    "check": lambda t: (cdarel.check, [t.fit], {}),
    "standard_errors": lambda t: (cdarel.standard_errors, [t.fit], {}),
    "person_fit": lambda t: (cdarel.person_fit, [t.fit], {}),
    "identifiability": lambda t: (cdarel.identifiability, [QMATRIX], {}),
    "compare": lambda t: (cdarel.compare, [t.fit, t.irt], {"replicates": 0}),
    "dif": lambda t: (cdarel.dif, [t.fit, np.arange(80) % 2], {}),
    "plan": lambda t: (cdarel.plan, [QMATRIX], {}),
    "from_parameters": lambda t: (cdarel.from_parameters, [QMATRIX, ITEMS], {}),
    "agreement": lambda t: (cdarel.agreement, [t.fit, t.fit], {"replicates": 0}),
    "transitions": lambda t: (
        cdarel.transitions, [t.answers, t.answers, QMATRIX], {"replicates": 0}, READING,
    ),
    "write_feedback": lambda t: (
        cdarel.write_feedback, [t.fit.classify(t.answers[:2]), "pages"], {"overwrite": True},
    ),
    "item_curves": lambda t: (plots.item_curves, [t.irt, "u"], {}),
    "reliability.indices": lambda t: (reliability.indices, [t.fit.posterior], {}),
    "reliability.arc": lambda t: (reliability.arc, [t.fit.mastery, 10], {}),
    "irt.fit": lambda t: (irt.fit, [t.answers], {}, ["graded", "items", "scores"]),
    "estimate_abilities": lambda t: (t.irt.estimate_abilities, ["eap", t.answers], {}),
    "information": lambda t: (t.irt.information, [], {}),
    "success_at": lambda t: (t.irt.success_at, [0], {}),
    "fit_rasch": lambda t: (irt.fit_rasch, [t.answers], {}),
    "normal_ogive": lambda t: (irt.normal_ogive, [t.answers], {}),
    "fit_sparse": lambda t: (irt.fit_sparse, [LOG], {}, READING),
    "predict": lambda t: (irt.fit_sparse(LOG).predict, ["ana", "q1"], {}),
    "fit_curve": lambda t: (irt.fit_curve, [], COUNTS),
    "check_invariance": lambda t: (irt.check_invariance, [], COUNTS | {"groups": list("aabb")}),
    "simulation.profiles": lambda t: (simulation.profiles, [5, 2], {}),
    "item_parameters": lambda t: (simulation.item_parameters, [QMATRIX], {}),
    "responses": lambda t: (simulation.responses, [t.people, QMATRIX, ITEMS], {}),
    "retest_truth": lambda t: (
        simulation.retest_truth, [t.people, QMATRIX, ITEMS], {"administrations": 2, "starts": 1},
    ),
    "Study": lambda t: (simulation.Study, [], {}, list(FACTORS)),
    "from_toml": lambda t: (simulation.Study.from_toml, ["study.toml"], {}),
    "load_study": lambda t: (simulation.load_study, ["study"], {}),
    "table": lambda t: (t.study.table, [], {}),
    "recovery": lambda t: (t.study.recovery, [], {}),
}  # fmt: skip
# Each puts the value inside an argument.
INSIDE = {
    "answer": lambda t, v: cdarel.fit(spoilt(t.answers, v), QMATRIX),
    "score": lambda t, v: cdarel.fit(spoilt(t.answers, v), QMATRIX, graded=True),
    "entry": lambda t, v: cdarel.fit(t.answers, spoilt(QMATRIX, v), levels=True),
    "weight": lambda t, v: irt.fit(t.answers, "rasch", weights=[v, *[1] * 79]),
    "frequency": lambda t, v: t.fit.classify(t.answers, frequencies=[v, *[1] * 79]),
    "group": lambda t, v: cdarel.dif(t.fit, [v, v, *"ab" * 39]),
    "key": lambda t, v: t.fit.classify(t.answers, key=dict.fromkeys(QMATRIX.index, v)),
    "pass mark": lambda t, v: t.fit.classify(t.answers, pass_mark={"u": v}),
    "prerequisite": lambda t, v: cdarel.from_parameters(QMATRIX, ITEMS, hierarchy=[(v, "A1")]),
    "threshold": lambda t, v: cdarel.agreement(t.fit, t.fit, rule="eap", threshold=v, replicates=0),
    "diagnosis": lambda t, v: cdarel.agreement(spoilt(t.people, v), t.people),
    "guesses": lambda t, v: cdarel.from_parameters(QMATRIX, {"guess": v, "slip": 0.1}),
    "guess": lambda t, v: cdarel.from_parameters(QMATRIX, spoilt(t.fit.items, v)),
    "chances": lambda t, v: cdarel.from_parameters(QMATRIX, dict.fromkeys(QMATRIX.index, v)),
    "chance": lambda t, v: cdarel.from_parameters(QMATRIX, spoilt(t.fit.success_probabilities, v)),
    "effect": lambda t, v: cdarel.from_parameters(
        QMATRIX, spoilt(t.fit.effects(), v), None, "dina"
    ),
    "share": lambda t, v: cdarel.from_parameters(QMATRIX, ITEMS, {"00": v, "11": 0.5}),
    "true guess": lambda t, v: simulation.responses(t.people, QMATRIX, {"guess": v, "slip": 0.1}),
    "true profile": lambda t, v: simulation.responses(spoilt(t.people, v), QMATRIX, ITEMS),
    "learner": lambda t, v: irt.fit_sparse(([v, "ana", "ben"], *LOG[1:])),
    "logged answer": lambda t, v: irt.fit_sparse((*LOG[:2], [v, 1, 0])),
    "ability": lambda t, v: irt.fit_curve([v, 0, 1], [5, 10, 15], 20),
}


def spoilt(table, value):
    """A copy with the value in its first cell."""
    table = pd.DataFrame(table)
    cells = table.to_numpy(object, copy=True)
    cells[0, 0] = value
    return pd.DataFrame(cells, table.index, table.columns, object)


@pytest.fixture(scope="module")
def things(tmp_path_factory):
    people = simulation.profiles(80, 2, seed=0)
    answers = simulation.responses(people, QMATRIX, ITEMS, seed=0)
    study = simulation.Study(N=50, replications=1, indices=[], truths="accuracy", administrations=2)
    return SimpleNamespace(
        people=people,
        answers=answers,
        fit=cdarel.fit(answers, QMATRIX, starts=1),
        agreement=cdarel.agreement(people, people),
        irt=irt.fit(answers, "rasch"),
        study=study.run(tmp_path_factory.mktemp("study"), jobs=1),
    )


def escapes(call):
    """The error that is not cdarel's own, if there is one."""
    try:
        with warnings.catch_warnings(action="ignore", category=cdarel.CdarelWarning):
            call()
    except cdarel.CdarelError:
        return None
    except Exception as error:
        return error


@pytest.mark.parametrize("name", CALLS)
def test_no_raw_error_escapes(name, things, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function, positional, keywords, *more = CALLS[name](things)
    signature = inspect.signature(function)
    names = [n for n, p in signature.parameters.items() if "VAR" not in p.kind.name]
    sound = {} if name == "compare" else dict(zip(names, positional, strict=False))
    raw = {}
    for parameter in (*names, *(more[0] if more else ())):
        for kind, value in BAD.items():
            given = sound | keywords | {parameter: value}
            if error := escapes(partial(function, *positional[len(sound) :], **given)):
                raw[parameter, kind] = error
    assert not raw


@pytest.mark.parametrize("name", INSIDE)
def test_no_raw_error_escapes_from_inside_an_argument(name, things):
    errors = {kind: escapes(partial(INSIDE[name], things, value)) for kind, value in BAD.items()}
    assert not {kind: error for kind, error in errors.items() if error}

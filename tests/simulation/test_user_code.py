import functools
import os
import pickle
import shutil
import subprocess
import sys

import pytest

from cdarel import CdarelError
from cdarel.simulation import Study
from cdarel.simulation.user_code.fingerprints import bytecode_fingerprint, fingerprint
from cdarel.simulation.user_code.loading import Loader
from cdarel.simulation.user_code.packing import pack

SMALL = {"N": 60, "replications": 2, "indices": [], "truths": "new_accuracy", "newcomers": 60}
FILES = {
    "mine.py": '''
from __future__ import annotations
import functools, pickle
from dataclasses import dataclass
import numpy as np
import helpers
from kit.inner import two

TABLE = np.loadtxt(__file__.replace("mine.py", "table.txt"), ndmin=1)
SCALE = 10

@dataclass
class Box:
    size: int

@functools.cache
def size():
    """Of the box."""
    from late import three
    return pickle.loads(pickle.dumps(Box(three))).size

def index(fit, rng):
    return helpers.one + two * SCALE + size() * 100 + TABLE[0]
''',
    "helpers.py": "one = 1",
    "late.py": "three = 3",
    "kit/inner.py": "from .deep import two",
    "kit/deep.py": "two = 2",
    "table.txt": "4000",
}


def load(folder, file="", old="", new=""):
    (folder / "kit").mkdir(parents=True)
    for name, text in FILES.items():
        assert name != file or old in text
        (folder / name).write_text(text.replace(old, new) if name == file else text)
    return Loader(folder).functions("custom_indices", {"a": "mine.py:index"}, ())["a"]


def test_each_folder_has_its_own_modules_and_leaves_python_alone(tmp_path):
    path = list(sys.path)
    first, second = load(tmp_path / "a"), load(tmp_path / "b", "helpers.py", "1", "5")
    assert (first(None, None), second(None, None)) == (4321, 4325)
    assert sys.path == path
    assert not {"helpers", "mine", "late", "kit"} & sys.modules.keys()


def test_a_file_may_have_the_name_of_a_standard_module(tmp_path):
    (tmp_path / "statistics.py").write_text(
        "import statistics\nmean = lambda: statistics.mean([1, 3])"
    )
    assert Loader(tmp_path).functions("key", {"a": "statistics.py:mean"}, ())["a"]() == 2


def test_a_worker_needs_no_copy_of_the_code(tmp_path):
    parcel = pack(load(tmp_path))
    shutil.rmtree(tmp_path / "kit")
    for path in tmp_path.glob("*.py"):
        path.unlink()
    assert pickle.loads(parcel)(None, None) == 4321


def test_a_cached_function_of_a_script_travels():
    half = functools.cache(lambda number: number / 2)
    assert pickle.loads(pack(lambda: half(3)))() == 1.5


@pytest.mark.parametrize(
    ("file", "old", "new", "same"),
    [
        ("mine.py", "SCALE = 10", "SCALE  =  (10)  # a comment", True),
        ("mine.py", "Of the box", "Its size", True),
        ("mine.py", "SCALE = 10", "SCALE = 10\nimport os\nX = 1\ndef other(): return X", True),
        ("helpers.py", "1", "1  # a comment", True),
        ("mine.py", "SCALE = 10", "SCALE = 11", False),
        ("mine.py", "SCALE = 10", "SCALE = 10\nSCALE += 1", False),
        ("mine.py", "size: int", "size: int = 0", False),
        ("late.py", "3", "4", False),
        ("kit/deep.py", "2", "4", False),
        ("table.txt", "4", "5", False),
    ],
)
def test_a_file_is_known_by_the_source_that_it_needs(tmp_path, file, old, new, same):
    first, second = load(tmp_path / "a"), load(tmp_path / "b", file, old, new)
    assert (fingerprint(first) == fingerprint(second)) == same


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="format 1 hashed bytecode")
def test_an_index_keeps_the_fingerprint_that_format_1_gave_it(tmp_path):
    (tmp_path / "helper.py").write_text("def half(x): return x / 2")
    (tmp_path / "mine.py").write_text(
        "import numpy as np\nfrom helper import half\nSCALE = 2\n"
        "def index(fit, rng):\n    return half(SCALE) * np.mean(fit.mastery.to_numpy())"
    )
    index = Loader(tmp_path).functions("key", {"a": "mine.py:index"}, ())["a"]
    assert bytecode_fingerprint(index).startswith("c900cd236ee512e74435dcf6")


def test_a_fingerprint_sees_helpers_constants_and_closures():
    def of(source):
        namespace = {"__name__": "__main__"}
        exec(source, namespace)
        return fingerprint(namespace["index"])

    source = (
        "SCALE = 2\ndef helper(x): return x + 1\n"
        "def make(c): return lambda f, r: helper(SCALE * c)\nindex = make(5)"
    )
    assert of(source) == of("# a comment\n" + source)
    assert len({of(source), *(of(source.replace(old, "9")) for old in "215")}) == 4


def test_a_fingerprint_is_the_same_in_every_process():
    script = (
        "import numpy as np, pandas as pd\n"
        "from cdarel.simulation.user_code.fingerprints import fingerprint\n"
        "TABLE, SKIP = pd.DataFrame({'a': [1.0]}), {'x', 'y', 'z'}\n"
        "print(fingerprint(lambda f, r: np.sum(TABLE) * (f.name in {'a', 'b', 'c'} or SKIP)))"
    )
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "123"
    }
    assert len(digests) == 1


def test_a_generator_a_classifier_and_an_outcome_work_together(tmp_path):
    def generator(profiles, qmatrix, items, rng):
        profiles["A1"] = 1
        return profiles, 0.001 + 0.998 * (profiles @ qmatrix.T == qmatrix.sum(axis=1))

    def first_items(responses, qmatrix, rng):
        assert len(responses) == 60
        return responses.iloc[:, :3].to_numpy()

    def calibrated(responses, qmatrix, rng):
        return lambda new: 1 - new.iloc[:, :3].to_numpy()

    study = Study(
        **SMALL | {"newcomers": 150},
        model=["first", "wrong"],
        custom_generators={"exact": generator},
        custom_classifiers={"first": first_items, "wrong": calibrated},
        custom_outcomes={"rate": lambda replication, rng: replication.true_profiles.mean()},
    )
    means = study.run(tmp_path, jobs=1).outcomes().set_index(["outcome", "model"])["mean"]
    assert means["new_accuracy.pattern"].tolist() == pytest.approx([1, 0], abs=0.02)
    assert means["rate.A1"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("key", "function", "message"),
    [
        ("custom_generators", lambda p, q, items, rng: p @ q.T > 0, "and not the answers"),
        ("custom_generators", lambda p, q, items, rng: p, r"shape (120, 20)"),
        ("custom_classifiers", lambda x, q, rng: x.iloc[:, :3] / 2, "must be 0 or 1"),
        ("custom_classifiers", lambda x, q, rng: "101", "not str"),
        ("custom_outcomes", lambda replication, rng: "high", "must be a number"),
        ("custom_outcomes", lambda replication, rng: sys.exit(3), "own: SystemExit: 3"),
    ],
)
def test_a_wrong_return_is_a_failure_that_says_why(tmp_path, key, function, message):
    model = "own" if key == "custom_classifiers" else "dina"
    results = Study(**SMALL, model=model, **{key: {"own": function}}).run(tmp_path, jobs=1)
    assert results.failed == results.outcomes()["failures"].max() == 2
    assert message in results.notices[0]


def test_a_file_that_fails_is_named(tmp_path):
    with pytest.raises(CdarelError, match=r"mine\.py failed: NameError"):
        load(tmp_path, "helpers.py", "1", "unknown")

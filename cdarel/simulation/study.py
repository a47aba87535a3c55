"""A simulation study: its design, and running it into a folder."""

import hashlib
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.model import Model
from cdarel.cdm.profiles import labels_of
from cdarel.cdm.settings import RULES
from cdarel.inputs import QMatrix
from cdarel.reliability.assessing import MOST_REPLICATES
from cdarel.reliability.formulas.catalogue import ADJUSTED, JUDGED, MEANINGS, PAPERS
from cdarel.reliability.formulas.draws import DEFAULT_DRAWS, MOST_DRAWS
from cdarel.simulation.conditions import Condition, cross
from cdarel.simulation.factors import FACTORS, MOST_ANSWERS, MOST_EXAMINEES
from cdarel.simulation.procedure import Procedure
from cdarel.simulation.report import write_summaries
from cdarel.simulation.results import StudyResults
from cdarel.simulation.running import open_workers, replicate_all
from cdarel.simulation.storage.extending import continued, update
from cdarel.simulation.storage.folder import MANIFEST, Design, Manifest, begin
from cdarel.simulation.storage.store import DATABASE, open_store
from cdarel.simulation.summaries.observations import is_judged_against
from cdarel.simulation.truth import NEW_TRUTHS, OWN_TRUTHS, TRUTHS, check_administrations
from cdarel.simulation.user_code.fingerprints import bytecode_fingerprint, fingerprint
from cdarel.simulation.user_code.loading import Loader
from cdarel.simulation.user_code.packing import pack
from cdarel.support.errors import CdarelError, check_choice, check_count, check_flag, listed
from cdarel.support.files import PathLike, as_path

DEFAULT_INDICES = (*PAPERS, "retest", "retest_refit", "accuracy")
MOST_REPLICATIONS, MOST_IN_ALL = 10**6, 10**7
# With a residual ability, continuous skills, a user's generator or too many profiles to list, each
# answer has its own chance.
MOST_CHANCES = 25 * 10**6
_SETTINGS = ("replications", *(field.name for field in fields(Procedure)))


class Study:
    """A design that crosses factors into conditions; docs/studies.md explains every key.

    Your own functions go in by name, each as the function or as "file.py:function".

    Args:
        replications: per condition.
        seed: with the levels that generate the data, it decides every random number.
        administrations: the retests of the sample that give "refit", "fixed" and "accuracy".
        newcomers: the new examinees that give "new_accuracy" and "new_retest".
        draws: per examinee, for the bootstrap indices.
        refits: for `retest_refit` and for the indices' intervals.
        indices: the built-in indices to judge.
        truths: to judge them against. By default all, but "refit" only if an index needs it.
        intervals: whether the plain indices get intervals, as by default they do.
        recovery: whether the parameters are compared with the true ones, as by default they are.
        custom_indices: functions of (fit, rng), as for `cdarel.assess`.
        custom_outcomes: functions of (replication, rng) that return a number, or several in a dict.
        custom_classifiers: functions of (responses, qmatrix, rng) that return profiles. Their names
            are levels of `model`.
        custom_generators: functions of (profiles, qmatrix, items, rng) that return the chances of
            a right answer. Their names are levels of `true_model`.
        folder: where the files that the design names are looked for.
        **factors: such as N, J, true_model and q_errors, each with one level or a list of them.

    Attributes:
        conditions: each has the `levels` of all factors.

    Example:
        >>> from cdarel import simulation
        >>> simulation.Study(N=[100, 500], q_errors=[0, 0.1], model=["dina", "gdina"])
        Study of 8 conditions × 30 replications
    """

    def __init__(
        self,
        *,
        replications: int = 30,
        seed: int = 0,
        administrations: int = 200,
        newcomers: int = 10_000,
        draws: int = DEFAULT_DRAWS,
        refits: int = 96,
        indices: Sequence[str] = DEFAULT_INDICES,
        truths: Sequence[str] | None = None,
        intervals: bool | None = None,
        recovery: bool | None = None,
        custom_indices: Mapping[str, Any] | None = None,
        custom_outcomes: Mapping[str, Any] | None = None,
        custom_classifiers: Mapping[str, Any] | None = None,
        custom_generators: Mapping[str, Any] | None = None,
        folder: PathLike = ".",
        **factors: Any,
    ) -> None:
        _check_keys(factors)
        self.replications = check_count("replications", replications, 1, MOST_REPLICATIONS)
        load, models = (
            Loader(as_path(folder)).functions,
            ("true", "mixed", *RULES),
        )
        code = {
            "custom_indices": load("custom_indices", custom_indices, MEANINGS),
            "custom_outcomes": load(
                "custom_outcomes", custom_outcomes, (*TRUTHS, "sample_accuracy", "dif")
            ),
            "custom_classifiers": load("custom_classifiers", custom_classifiers, models),
            "custom_generators": load("custom_generators", custom_generators, models),
        }
        pack(code)
        self._code = {key: {n: fingerprint(f) for n, f in own.items()} for key, own in code.items()}
        self._old_code = {n: bytecode_fingerprint(f) for n, f in code["custom_indices"].items()}
        names = _read_indices(indices)
        open_keys = {"truths": truths, "intervals": intervals, "recovery": recovery}
        self._stated = {*factors, *(key for key, value in open_keys.items() if value is not None)}
        self._procedure = Procedure(
            check_count("seed", seed),
            check_administrations(administrations, 1),
            check_count("newcomers", newcomers, 2, MOST_EXAMINEES),
            check_count("draws", draws, 2, MOST_DRAWS),
            check_count("refits", refits, 2, MOST_REPLICATES),
            names,
            _read_truths(truths, [*names, *code["custom_indices"]]),
            check_flag("intervals", True if intervals is None else intervals),
            check_flag("recovery", True if recovery is None else recovery),
            **code,
        )
        self.conditions = cross(
            factors, as_path(folder), code["custom_generators"], code["custom_classifiers"]
        )
        check_count(
            "Conditions × replications", len(self.conditions) * replications, 1, MOST_IN_ALL
        )
        for condition in self.conditions:
            _check_size(condition, self._procedure)

    @classmethod
    def from_toml(cls, path: PathLike) -> "Study":
        """Read a design from a file.

        Args:
            path: its keys are this class's keywords. Other files are looked for beside it.

        Returns:
            The study.

        Example:
            >>> import pathlib, tempfile
            >>> from cdarel import simulation
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     _ = (path := pathlib.Path(folder, "study.toml")).write_text("N = [100, 500]")
            ...     simulation.Study.from_toml(path)
            Study of 2 conditions × 30 replications
        """
        file = as_path(path)
        try:
            config = tomllib.loads(file.read_text(encoding="utf-8-sig"))
            _check_keys(config)
            return cls(**config, folder=file.parent)
        except OSError as error:
            raise CdarelError(f"Cannot read {path}: {error.strerror}.") from error
        except (CdarelError, tomllib.TOMLDecodeError, UnicodeError) as error:
            raise CdarelError(f"{path}: {error}") from error

    def run(
        self,
        out: PathLike,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: bool = True,
        isolate: bool = False,
    ) -> StudyResults:
        """Run the replications that a folder does not hold yet, and write its summaries.

        Args:
            out: a new folder, or one of this study, or of one with fewer replications or levels.
            jobs: processes, by default one per core. The numbers do not depend on it.
            scheduler: the address of a Dask scheduler, whose workers then do the work.
            progress: show it on standard error, once the work has taken a second.
            isolate: give `jobs=1` a worker too, as the command does, so that a replication which
                kills its process only fails. Without one, a debugger reaches your own code.

        Returns:
            The results.

        Example:
            >>> import tempfile
            >>> from cdarel import simulation
            >>> study = simulation.Study(N=100, replications=2, indices="accuracy")
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     study.run(folder, jobs=1).failed
            0
        """
        folder, progress = as_path(out), check_flag("progress", progress)
        with open_workers(jobs, scheduler, check_flag("isolate", isolate)) as workers:
            if (folder / MANIFEST).exists():
                before = Manifest.read(folder)
            else:
                before = begin(folder, self._design(self._procedure, self.conditions))
            procedure, conditions = self._under(before.defaults)
            design = self._design(procedure, conditions)
            manifest = continued(folder, before, design, self._old_code)
            with open_store(folder, manifest.shape, writing=True, progress=progress) as store:
                update(folder, before, manifest)
                salvaged = len(store) if store.was_damaged else None
                placed = dict(zip(manifest.order, conditions, strict=True))
                replicate_all(procedure, placed, self.replications, store, workers, progress)
        results = StudyResults(folder, report=True, progress=progress)
        if salvaged is not None:
            results.notices.append(
                f"{DATABASE} was damaged, and has been set aside. Its {salvaged:,} sound "
                "replications were kept, and the rest redone."
            )
        write_summaries(results)
        return results

    def _under(self, defaults: Mapping[str, Any]) -> tuple[Procedure, list[Condition]]:
        """A folder keeps the defaults under which it was begun."""
        kept = {key: value for key, value in defaults.items() if key not in self._stated}
        starts, conditions = kept.pop("starts", None), self.conditions
        if starts:
            conditions = [condition.with_starts(starts) for condition in conditions]
        return replace(self._procedure, **kept), conditions

    def _design(self, procedure: Procedure, conditions: list[Condition]) -> Design:
        """All that decides the numbers."""
        tests = {condition.test_name: condition for condition in conditions}
        return {
            "replications": self.replications,
            **vars(procedure),
            **self._code,
            "qmatrices": {name: _described(c.qmatrix, c.given) for name, c in tests.items()},
            "populations": {
                c.levels["population"]: _digest(c.population)
                for c in tests.values()
                if c.population
            },
            "conditions": [condition.levels for condition in conditions],
        }

    def __repr__(self) -> str:
        return f"Study of {len(self.conditions):,} conditions × {self.replications:,} replications"


def _check_keys(keys: Mapping[str, Any]) -> None:
    known = {name.lower(): name for name in (*FACTORS, *_SETTINGS)}
    for key in keys:
        if key not in known.values() and key.lower() in known:
            raise CdarelError(f"Unknown key {key!r}. Did you mean {known[key.lower()]!r}?")
        check_choice("key", key, known.values())


def _names(what: str, given: Any, choices: Any) -> tuple[str, ...]:
    names = given if isinstance(given, list | tuple) else [given]
    return tuple(dict.fromkeys(check_choice(what, name, choices) for name in names))


def _read_indices(indices: Any) -> tuple[str, ...]:
    names = _names("index", indices, MEANINGS)
    if truthless := [name for name in names if name in JUDGED and name not in ADJUSTED]:
        raise CdarelError(
            f"A study has no truth for {listed(truthless)}. List accuracy_adjusted instead, and "
            "read it from replication.assessment in an outcome of your own."
        )
    return names


def _read_truths(truths: Any, indices: list[str]) -> tuple[str, ...]:
    if truths is None:
        refit = any(is_judged_against(name, "refit") for name in indices if name not in ADJUSTED)
        return TRUTHS if refit else TRUTHS[1:]
    chosen = _names("truth", truths, TRUTHS)
    if not chosen:
        raise CdarelError("truths is empty. List at least one, or leave it out.")
    if idle := [n for n in indices if not any(is_judged_against(n, truth) for truth in chosen)]:
        raise CdarelError(
            f"No truth of the study suits {listed(idle)}. Add one to truths, or shorten indices."
        )
    return tuple(truth for truth in TRUTHS if truth in chosen)


def _check_size(condition: Condition, procedure: Procedure) -> None:
    levels, truths = condition.levels, set(procedure.truths)
    if truths & set(OWN_TRUTHS):
        check_administrations(procedure.administrations, levels["N"])
    examinees = levels["N"] + procedure.newcomers * bool(truths & set(NEW_TRUTHS))
    own = levels["residual"] or levels["continuous"] or procedure.custom_generators
    own = own or not condition.is_listed
    answers, most = examinees * len(condition.qmatrix.values), MOST_CHANCES if own else MOST_ANSWERS
    check_count("(N + newcomers) × items", answers, 1, most)


def _described(true: QMatrix, given: QMatrix) -> dict[str, Any]:
    rows, given_rows = (" ".join(labels_of(qmatrix.values)) for qmatrix in (true, given))
    described = {"attributes": true.attributes, "items": " ".join(true.items), "rows": rows}
    steps = {"steps": true.steps} if true.steps else {}
    return described | steps | ({"fitted_rows": given_rows} if given_rows != rows else {})


def _digest(population: Calibration) -> str:
    """Of its numbers alone, which a later format of the model's file does not change."""
    model = Model(population)
    if population.layout.space.is_listed:
        tables = model.success_probabilities.to_numpy(), model.class_probabilities.to_numpy()
    else:
        tables = population.cells, population.classifier.rates
    return hashlib.sha256(b"".join(table.round(9).tobytes() for table in tables)).hexdigest()

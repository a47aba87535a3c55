"""A simulation study: its design, and running it into a folder."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from joblib import delayed

from cdarel.cdm.classifier import read_rule
from cdarel.cdm.profiles import labels_of
from cdarel.reliability.custom import check_custom
from cdarel.reliability.formulas.catalogue import MEANINGS, PAPERS
from cdarel.reliability.formulas.draws import DEFAULT_DRAWS
from cdarel.simulation.conditions import FACTORS, cross
from cdarel.simulation.folder import claim, open_store
from cdarel.simulation.replication import Procedure
from cdarel.simulation.results import StudyResults
from cdarel.simulation.truth import check_administrations
from cdarel.simulation.user_code import fingerprint, load_function
from cdarel.simulation.workers import workers
from cdarel.support.errors import CdarelError, check_choice, check_count
from cdarel.support.files import PathLike
from cdarel.support.parallel import job_count, with_progress

DEFAULT_INDICES = (*PAPERS, "retest", "retest_refit", "accuracy")
_SETTINGS = (
    "replications", "seed", "administrations", "draws", "refits", "rule", "threshold", "indices",
    "custom_indices",
)  # fmt: skip


class Study:
    """Every factor takes one level or a list of them; docs/studies.md lists the factors.

    replications: per condition.
    administrations: the retests that give each replication's truth.
    draws: per examinee, for the bootstrap indices.
    refits: for `retest_refit` and the other indices that need them.
    indices: the built-in indices to judge.
    custom_indices: your own, by name: functions of (fit, rng), or "file.py:function".
    folder: where files that the design names are looked for.
    """

    def __init__(
        self,
        *,
        replications: int = 30,
        seed: int = 0,
        administrations: int = 200,
        draws: int = DEFAULT_DRAWS,
        refits: int = 96,
        rule: str = "map",
        threshold: float = 0.5,
        indices: Sequence[str] = DEFAULT_INDICES,
        custom_indices: Mapping[str, Any] | None = None,
        folder: PathLike = ".",
        **factors: Any,
    ) -> None:
        _check_keys(factors)
        self.conditions = cross(factors, Path(folder))
        self.replications = check_count("replications", replications, least=1)
        if isinstance(custom_indices, Mapping):
            custom_indices = {
                name: load_function(index, Path(folder)) if isinstance(index, str) else index
                for name, index in custom_indices.items()
            }
        names = indices if isinstance(indices, list | tuple) else [indices]
        self.procedure = Procedure(
            check_count("seed", seed),
            check_administrations(administrations, max(c.levels["N"] for c in self.conditions)),
            check_count("draws", draws, least=2),
            check_count("refits", refits, least=2),
            read_rule(rule, threshold),
            tuple(dict.fromkeys(check_choice("index", name, MEANINGS) for name in names)),
            check_custom(custom_indices, MEANINGS),
        )
        if not self.procedure.indices and not self.procedure.custom:
            raise CdarelError("The study has no index to judge. List at least one in indices.")
        self._code = {name: fingerprint(index) for name, index in self.procedure.custom.items()}

    @classmethod
    def from_toml(cls, path: PathLike) -> "Study":
        """The file's keys are this class's keywords; other files are looked for beside it."""
        try:
            config = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
            _check_keys(config)
            return cls(**config, folder=Path(path).parent)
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
    ) -> StudyResults:
        """Run what `out` does not hold yet, on `jobs` processes or a Dask scheduler's workers."""
        folder = Path(out)
        with workers(job_count(jobs), scheduler) as parallel:
            claim(folder, self._description())
            with open_store(folder, writing=True) as store:
                done = np.zeros((len(self.conditions), self.replications), bool)
                for place in store.finished():
                    done[place] = True
                # As bytes, a task carries all it needs, so that any worker can take it over.
                parcels = [cloudpickle.dumps((self.procedure, c)) for c in self.conditions]
                outcomes = parallel(
                    delayed(_replicate)(parcel, condition, number)
                    for number in range(self.replications)
                    for condition, parcel in enumerate(parcels)
                    if not done[condition, number]
                )
                shown = with_progress(
                    outcomes, "Replications", done.size, progress, int(done.sum())
                )
                for outcome in shown:
                    store.add(*outcome)
        results = StudyResults(folder)
        results.write_summaries()
        return results

    def _description(self) -> dict[str, Any]:
        """All that decides the numbers."""
        procedure = self.procedure
        return {
            "seed": procedure.seed,
            "replications": self.replications,
            "administrations": procedure.administrations,
            "draws": procedure.draws,
            "refits": procedure.refits,
            "rule": str(procedure.rule),
            "indices": procedure.indices,
            "custom_indices": self._code,
            "qmatrices": {
                "{qmatrix}, K = {K}, J = {J}".format(**c.levels): {
                    "attributes": c.qmatrix.attributes,
                    "items": " ".join(c.qmatrix.items),
                    "rows": " ".join(labels_of(c.qmatrix.values)),
                }
                for c in self.conditions
            },
            "conditions": [condition.levels for condition in self.conditions],
        }

    def __repr__(self) -> str:
        return f"Study of {len(self.conditions):,} conditions × {self.replications:,} replications"


def _check_keys(keys: Mapping[str, Any]) -> None:
    known = {name.lower(): name for name in (*FACTORS, *_SETTINGS)}
    for key in keys:
        if key not in known.values() and key.lower() in known:
            raise CdarelError(f"Unknown key {key!r}. Did you mean {known[key.lower()]!r}?")
        check_choice("key", key, known.values())


def _replicate(parcel: bytes, condition: int, number: int) -> tuple[int, int, dict[str, Any]]:
    procedure, design = cloudpickle.loads(parcel)
    return condition, number, procedure.replicate(design, number)

"""A study's results: the indices against each truth, the outcomes, and parameter recovery."""

from collections import Counter
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from cdarel.simulation.storage.folder import SUMMARIES, Manifest
from cdarel.simulation.storage.store import DATABASE, open_store
from cdarel.simulation.summaries import observations
from cdarel.simulation.summaries.pooled import Factors, Pooled, poolings
from cdarel.simulation.summaries.tally import Records
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import CdarelError, check_choice, check_flag
from cdarel.support.files import PathLike, as_path
from cdarel.support.parallel import with_progress

_FIGURES = ["truth", "bias", "rmse", "truth_se", "bias_se", "rmse_se"]
_COVERAGE = ["coverage", "coverage_se", "width"]
_ERRORS_KEPT, _ERRORS_SHOWN = 100, 3


def load_study(folder: PathLike) -> "StudyResults":
    """Open a study's folder, finished or not, of this or any earlier release.

    Args:
        folder: where `Study.run` or `cdarel study` put it.

    Returns:
        The results of the replications that it holds.

    Example:
        >>> import tempfile
        >>> from cdarel import simulation
        >>> study = simulation.Study(N=100, replications=2, indices="accuracy")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = study.run(folder, jobs=1)
        ...     simulation.load_study(folder).finished
        2
    """
    return StudyResults(as_path(folder))


class StudyResults(Displayable):
    """What `Study.run` and `load_study` return. A column that ends in `_se` is a Monte Carlo error.

    Args:
        folder: the study's. Pooled and detailed tables read it again.
        report: prepare the report's pooled tables in the same reading.
        progress: show it on standard error, once a reading has taken a second.

    Attributes:
        conditions: a row for each, with K, rho, J, N and the other factors that vary.
        truths: those that the study computed.
        planned: the number of replications in all conditions.
        finished: how many of them the folder holds.
        failed: how many of those met an error.
        errors: how often each error was met.
        unconverged: the number of fits that did not converge.
        notices: the commonest errors, and any damage to the database.
        manifest: the content of manifest.json.

    Example:
        >>> import tempfile
        >>> from cdarel import simulation
        >>> study = simulation.Study(N=[100, 200], replications=2, indices="accuracy")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     study.run(folder, jobs=1).conditions["N"].tolist()
        [100, 200]
    """

    def __init__(self, folder: Path, report: bool = False, progress: bool = True) -> None:
        self._progress = progress
        self._manifest = manifest = Manifest.read(folder)
        self.folder, self.manifest, self._design = folder, manifest.document, manifest.design
        self._pooled = Pooled(manifest, self._records)
        self.conditions: pd.DataFrame = self._pooled.conditions
        self.truths: tuple[str, ...] = tuple(self._design["truths"])
        self.planned: int = len(self.conditions) * self._design["replications"]
        self.finished = self.failed = self.unconverged = 0
        self._damaged = False
        self.errors: Counter[str] = Counter()
        by_factor = [pooling for _, pooling in poolings(self.conditions)] if report else []
        self._pooled.prepare([tuple(self.conditions), *by_factor], self._counted(self._records()))
        self.notices = [f"{n:,} × {error}" for error, n in self.errors.most_common(_ERRORS_SHOWN)]
        if self._damaged:
            self.notices.append(
                f"{DATABASE} is damaged, and only its sound replications are counted. Running the "
                "study again redoes the rest."
            )

    def table(
        self, against: str | None = None, by: Factors = None, each: bool = False
    ) -> pd.DataFrame:
        """How well each index estimates a truth.

        Args:
            against: "refit", "fixed", "accuracy", "new_accuracy" or "new_retest". By default the
                first of them that the study computed and that suits one of its indices.
            by: the factors to keep apart; the conditions are pooled over the others.
            each: give each attribute its rows, in place of the mean over them and the pattern.

        Returns:
            By condition, `level` and `index`: the mean `truth`, `bias` and `rmse`; the counts of
            `replications`, of `failures` to give a value, and of `unconverged` fits; and if there
            are intervals, their `coverage` and `width`.

        Example:
            >>> import tempfile
            >>> from cdarel import simulation
            >>> study = simulation.Study(N=[100, 200], replications=2, indices="accuracy")
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     table = study.run(folder, jobs=1).table("new_accuracy", by=[])
            >>> table[["level", "index", "replications"]]
                   level     index  replications
            0  attribute  accuracy             4
            1    pattern  accuracy             4
        """
        names = [*self._design["indices"], *self._design["custom_indices"]]
        suited = (t for t in self.truths for n in names if observations.is_judged_against(n, t))
        default = next(suited, self.truths[0])
        truth = check_choice("truth", default if against is None else against, SUMMARIES)
        if truth not in self.truths:
            raise CdarelError(
                f"This study did not compute the truth {truth!r}. List it in truths, and run the "
                "study into another folder."
            )
        factors, each = self._pooled.factors(by), check_flag("each", each)
        place, detail = ("attribute", observations.of_each_attribute) if each else ("level", None)
        rows = self._pooled.rows(truth, [place, "index"], factors, detail)
        if not each:
            rows = self._pooled.with_valueless(rows, factors, names, truth).sort_values("level")
        ranks = {name: rank for rank, name in enumerate(names)}
        rows["rank"] = rows["index"].map(ranks)
        rows = rows.sort_values(
            ["group", "rank"] if each else ["group", "level", "rank"], kind="stable"
        )
        rows["failures"] = rows["replications"] - rows["estimated"]
        counts = ["replications", "failures", "unconverged"]
        intervals = _COVERAGE * bool(rows["intervals"].any())
        return self._pooled.labelled(
            rows, factors, [place, "index", *_FIGURES, *counts, *intervals]
        )

    def outcomes(self, by: Factors = None) -> pd.DataFrame:
        """How well the diagnoses really did, and your own outcomes, each summarised as itself.

        Args:
            by: the factors to keep apart; the conditions are pooled over the others.

        Returns:
            By condition and `outcome`: its `mean` and `sd` over the `replications` that gave it a
            value, and the number of `failures`.

        Example:
            >>> import tempfile
            >>> from cdarel import simulation
            >>> own = {"examinees": lambda replication, rng: len(replication.true_profiles)}
            >>> study = simulation.Study(N=100, replications=2, indices=[], custom_outcomes=own)
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     outcomes = study.run(folder, jobs=1).outcomes()
            >>> outcomes.query("outcome == 'examinees'")["mean"].tolist()
            [100.0]
        """
        factors = self._pooled.factors(by)
        rows = self._pooled.rows("outcome", ["outcome"], factors)
        count = rows["estimated"]
        variance = (rows["rmse"] ** 2 - rows["bias"] ** 2).clip(lower=0) * count
        figures = {
            "mean": rows["bias"],
            "sd": np.sqrt(variance / (count - 1).where(count > 1)),
            "mean_se": rows["bias_se"],
            "replications": count,
            "failures": rows["observed"] - count,
        }
        return self._pooled.labelled(rows.assign(**figures), factors, ["outcome", *figures])

    def recovery(self, by: Factors = None, each: bool = False) -> pd.DataFrame:
        """How well the fits recover the item parameters and the profiles' shares.

        Args:
            by: the factors to keep apart; the conditions are pooled over the others.
            each: give each item, profile and attribute its row, under `name`.

        Returns:
            By condition and `parameter`: the mean `truth`, `bias` and `rmse` of so many
            `estimates`, and the `coverage` and `width` of so many 95% `intervals`.

        Example:
            >>> import tempfile
            >>> from cdarel import simulation
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     results = simulation.Study(replications=2, indices=[]).run(folder, jobs=1)
            >>> results.recovery()["parameter"].tolist()
            ['guess', 'slip', 'share', 'mastery_rate']
        """
        factors, each = self._pooled.factors(by), check_flag("each", each)
        names = ["parameter", "name"] if each else ["parameter"]
        rows = self._pooled.rows(
            "recovery", names, factors, observations.of_each_parameter if each else None
        )
        columns = [*names, *_FIGURES, *_COVERAGE, "estimates", "intervals"]
        return self._pooled.labelled(
            rows.rename(columns={"estimated": "estimates"}), factors, columns
        )

    @cached_property
    def replications(self) -> pd.DataFrame:
        """A row for each replication, level and index, with the estimate and the truths."""
        rows = [
            (condition, number, level, name, value, *map(record["truths"][level].get, self.truths))
            for condition, number, record in self._records()
            for level, estimates in record["estimates"].items()
            for name, value in estimates.items()
        ]
        return self._pooled.by_replication(
            rows, ["level", "index", "estimate", *(f"truth_{truth}" for truth in self.truths)]
        )

    @cached_property
    def replication_outcomes(self) -> pd.DataFrame:
        """A row for each replication and outcome, with its `value`."""
        rows = [
            (condition, number, key[1], value)
            for condition, number, record in self._records()
            for key, _, value, _, _ in observations.of_everything(self._design, record)
            if key[0] == "outcome"
        ]
        return self._pooled.by_replication(rows, ["outcome", "value"])

    @property
    def headline(self) -> str:
        """The counts, in a sentence."""
        conditions = f"{len(self.conditions):,} condition{'s' * (len(self.conditions) > 1)}"
        return (
            f"{self.finished:,} of {self.planned:,} replications in {conditions}: "
            f"{self.failed:,} failed, {self.unconverged:,} fits did not converge."
        )

    def blocks(self, full: bool) -> list[Block]:
        blocks: list[Block] = [self.headline, *self.notices]
        tables = {truth: self.table(truth) for truth in self.truths}
        for truth in [truth for truth, table in tables.items() if len(table)][:1]:
            means = tables[truth].pivot_table("rmse", "index", "level", sort=False)
            blocks += [f"Mean RMSE against the {truth} truth", means.rename_axis(columns=None)]
        outcomes = self.outcomes()
        if len(outcomes):
            means = outcomes.assign(model=outcomes.get("model", "mean")).pivot_table(
                "mean", "outcome", "model", sort=False
            )
            blocks += ["Outcomes, as means over the conditions", means.rename_axis(columns=None)]
        if full:
            whole = (*tables.values(), outcomes, self.recovery())
            blocks += [table.set_index(list(self.conditions)) for table in whole if len(table)]
        return blocks

    def _records(self) -> Records:
        with open_store(self.folder, self._manifest.shape, progress=self._progress) as store:
            self._damaged = store.was_damaged
            records = store.records(self._manifest.order)
            yield from with_progress(records, "Summarising", len(store), self._progress)

    def _counted(self, records: Records) -> Records:
        for condition, number, record in records:
            self.finished, self.failed = self.finished + 1, self.failed + bool(record["errors"])
            self.unconverged += record["unconverged"]
            full = len(self.errors) >= _ERRORS_KEPT
            self.errors.update(e for e in record["errors"] if e in self.errors or not full)
            yield condition, number, record

"""How often diagnoses are really right, and really agree, when the true profiles are known."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdarel.cdm.classifier import Rule
from cdarel.cdm.cohort import Cohort, Roster
from cdarel.cdm.data import Data, Membership
from cdarel.cdm.ladders import Ladders
from cdarel.cdm.settings import ModelChoice, read_settings
from cdarel.inputs import QMatrix, Responses, read_qmatrix
from cdarel.reliability.refits.retesting import real_accuracy, real_agreement
from cdarel.simulation.diagnosers import Diagnoser, FittedModel
from cdarel.simulation.generators import Seed, draw_scores, read_chances, read_profiles, read_seed
from cdarel.support.errors import CdarelError, check_count
from cdarel.support.parallel import checkpoint, counting_steps
from cdarel.support.typing import Floats, Integers

# Of the calibration sample's examinees in further administrations, and of new examinees.
OWN_TRUTHS, NEW_TRUTHS = ("refit", "fixed", "accuracy"), ("new_accuracy", "new_retest")
TRUTHS = (*OWN_TRUTHS, *NEW_TRUTHS)
MOST_DECISIONS, MOST_ADMINISTRATIONS = 2**26, 100_000


class Examinees(NamedTuple):
    profiles: Integers  # examinees × attributes
    groups: Integers  # the last group is the focal one
    chances: Floats  # steps × columns
    columns: Integers  # each examinee's

    def part(self, rows: slice) -> "Examinees":
        return Examinees(self.profiles[rows], self.groups[rows], self.chances, self.columns[rows])


@dataclass(eq=False)
class Truths:
    """Each of the `values` is by attribute, then for the pattern."""

    diagnoser: Diagnoser
    missing: float = 0.0
    values: dict[str, Floats] = field(default_factory=dict)
    unconverged: int = 0

    def add_retests(
        self, sample: Examinees, wanted: Collection[str], count: int, rng: np.random.Generator
    ) -> None:
        cohort, space = self.cohort(sample), self.diagnoser.space
        refitted, fixed = [], []
        for sitting in self._sittings(cohort, count, rng):
            if "refit" in wanted:
                diagnoses, converged = self.diagnoser.refitted(sitting)
                refitted.append(diagnoses)
                self.unconverged += not converged
            if "fixed" in wanted or "accuracy" in wanted:
                fixed.append(self.diagnoser.fixed(sitting))
        if refitted:
            self.values["refit"] = real_agreement(space, cohort, refitted)
        if fixed:
            self._add("fixed", "accuracy", cohort, fixed)

    def add_newcomers(self, newcomers: Examinees, rng: np.random.Generator) -> None:
        cohort = self.cohort(newcomers)
        diagnoses = list(map(self.diagnoser.fixed, self._sittings(cohort, 2, rng)))
        self._add("new_retest", "new_accuracy", cohort, diagnoses)

    def cohort(self, examinees: Examinees) -> Cohort:
        like = self.diagnoser.data
        groups = like.groups
        if groups:
            codes = np.searchsorted(groups.names, (examinees.groups + 1).astype(str))
            groups = Membership(codes, groups.names)
        return Cohort(
            Roster(like, len(examinees.columns), None, groups, None),
            examinees.chances[like.items.order],
            examinees.columns,
            self.diagnoser.space.masks(examinees.profiles),
        )

    def _add(self, retest: str, accuracy: str, cohort: Cohort, diagnoses: list[Integers]) -> None:
        space = self.diagnoser.space
        self.values[retest] = real_agreement(space, cohort, diagnoses)
        self.values[accuracy] = np.mean(
            [real_accuracy(space, cohort, d) for d in diagnoses], axis=0
        )

    def _sittings(self, cohort: Cohort, count: int, rng: np.random.Generator) -> Iterator[Data]:
        """Each has its own missing answers."""
        ladders, order = cohort.roster.like.ladders, cohort.roster.like.items.order
        for _ in range(count):
            if self.missing:
                gaps = rng.random((len(ladders.items), cohort.roster.size)) < self.missing
                cohort = replace(
                    cohort, roster=replace(cohort.roster, gaps=gaps[ladders.item_of[order]])
                )
            yield cohort.administer(rng)
            checkpoint(1)


def check_administrations(administrations: Any, examinees: int) -> int:
    count = check_count("administrations", administrations, 2, MOST_ADMINISTRATIONS)
    if count * examinees > MOST_DECISIONS:
        raise CdarelError(
            f"{examinees:,} examinees × {count:,} administrations is more than the limit of "
            f"{MOST_DECISIONS:,}. Use fewer administrations."
        )
    return count


def as_data(scores: Integers, qmatrix: QMatrix) -> Data:
    return Data.of(
        Responses(scores, pd.RangeIndex(len(scores)), qmatrix.items), Ladders.of(qmatrix)
    )


def retest_truth(
    profiles: Any,
    qmatrix: Any,
    items: Any,
    model: ModelChoice = "dina",
    *,
    fit_model: ModelChoice | None = None,
    administrations: int = 200,
    levels: bool = False,
    seed: Seed = None,
    **fit_options: Any,
) -> pd.DataFrame:
    """Give the same examinees a test many times, and see how their MAP diagnoses do.

    Args:
        profiles: examinees × attributes.
        qmatrix: items × attributes, as for `cdarel.fit`.
        items: a table or dict with guess and slip, as `item_parameters` returns.
        model: the rule that generates the answers, as for `responses`.
        fit_model: the model that is fitted, such as "flexible". By default it is that rule.
        administrations: how many times.
        levels: an entry of the Q-matrix above 1 is the level that the item needs.
        seed: a whole number or a numpy generator.
        **fit_options: those of `cdarel.fit`, such as prior= and structure=.

    Returns:
        A row for each attribute and for the "pattern". The columns are "refit", the agreement when
        each administration is calibrated anew; "fixed", when one further administration's
        calibration scores them all; and that calibration's "accuracy". `.attrs["unconverged"]`
        counts the fits that did not converge.

    Example:
        >>> from cdarel import simulation
        >>> people, qmatrix = simulation.profiles(300, 2, seed=0), [[1, 0], [0, 1]] * 4
        >>> items = {"guess": 0.1, "slip": 0.1}
        >>> truth = simulation.retest_truth(people, qmatrix, items, administrations=20, seed=0)
        >>> bool(truth.loc["pattern", "accuracy"] > 0.9)
        True
    """
    needs, rng = read_qmatrix(qmatrix, levels=levels), read_seed(seed)
    settings = read_settings(needs, model if fit_model is None else fit_model, **fit_options)
    known = read_profiles(profiles, needs)
    chances, columns = read_chances(known, needs, items, model)
    count = check_administrations(administrations, len(known))
    data = as_data(draw_scores(Ladders.of(needs), chances, columns, rng), needs)
    with counting_steps("Retesting", "steps"):
        fitted = FittedModel(needs, settings, data, Rule())
        truths, sample = Truths(fitted), Examinees(known, 0 * columns, chances, columns)
        truths.add_retests(sample, OWN_TRUTHS, count, rng)
    table = pd.DataFrame(truths.values, [*needs.attributes, "pattern"])
    table.attrs["unconverged"] = truths.unconverged + (not fitted.fit.converged)
    return table

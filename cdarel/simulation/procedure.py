"""What every replication does: draw a world, diagnose its sample, and find the truths."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cdarel.cdm.groups.dif import dif
from cdarel.cdm.result import Fit
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.custom import custom_values
from cdarel.reliability.estimating import Request, estimate_indices
from cdarel.reliability.formulas.catalogue import ADJUSTED
from cdarel.reliability.formulas.indices import Values
from cdarel.simulation.conditions import Condition
from cdarel.simulation.diagnosers import Diagnoser, FittedModel, OwnClassifier
from cdarel.simulation.recovery import recovered
from cdarel.simulation.replication import Replication
from cdarel.simulation.storage.store import Record
from cdarel.simulation.truth import NEW_TRUTHS, OWN_TRUTHS, Truths, as_data
from cdarel.simulation.user_code.loading import Functions
from cdarel.simulation.user_code.returned import as_outcomes, finite
from cdarel.simulation.worlds.streams import Part, Streams
from cdarel.simulation.worlds.world import World, draw_world
from cdarel.support.parallel import generator
from cdarel.support.typing import Flags

_LONGEST_ERROR = 500


@dataclass(frozen=True, eq=False)
class Procedure:
    seed: int
    administrations: int
    newcomers: int
    draws: int
    refits: int
    indices: tuple[str, ...]
    truths: tuple[str, ...]
    intervals: bool
    recovery: bool
    custom_indices: Functions
    custom_outcomes: Functions
    custom_classifiers: Functions
    custom_generators: Functions

    def replicate(self, condition: Condition, number: int) -> Record:
        """A record in plain types. A failure is recorded, never raised or drawn again."""
        failure = _blank(condition)
        with _recording_errors(failure):
            return self._results(condition, number)
        return failure

    def _results(self, condition: Condition, number: int) -> Record:
        stream, levels = partial(generator, self.seed, condition.stream, number), condition.levels
        own_generator = self.custom_generators.get(str(levels["true_model"]))
        newcomers = self.newcomers if set(NEW_TRUTHS) & set(self.truths) else 0
        world = draw_world(condition, newcomers, own_generator, stream)
        diagnoser = self._diagnoser(condition, world, stream)
        replication = Replication(condition, number, world, diagnoser)
        truths = Truths(diagnoser, levels["missing"])
        if set(OWN_TRUTHS) & set(self.truths):
            truths.add_retests(
                world.sample, self.truths, self.administrations, stream(Part.RETESTS)
            )
        if newcomers:
            truths.add_newcomers(world.newcomers, stream(Part.NEW_SITTINGS))
        record = _blank(condition)
        record["unconverged"] = truths.unconverged
        true = {name: truths.values[name].tolist() for name in self.truths}
        record["truths"] = {
            "attribute": {name: float(np.mean(own[:-1])) for name, own in true.items()},
            "pattern": {name: own[-1] for name, own in true.items()},
        }
        right = replication.diagnoses.to_numpy() == world.sample.profiles
        shares = {"attribute": right.mean(), "pattern": right.all(axis=1).mean()}
        record["outcomes"] = as_outcomes("sample_accuracy", shares)
        if isinstance(diagnoser, FittedModel):
            fit = replication.fit = diagnoser.fit
            by_attribute = {name: own[:-1] for name, own in true.items()}
            record["attributes"] = {"names": fit.attributes, "truths": by_attribute}
            replication.assessment = self._add_indices(record, fit, condition, stream)
            if fit.data.groups:
                with _recording_errors(record, "dif"):
                    record["outcomes"] |= as_outcomes("dif", _detection(fit, world.dif))
            if self.recovery and not own_generator:
                with _recording_errors(record, "recovery"):
                    record["recovery"] = recovered(condition, replication, fit)
        for name, function in self.custom_outcomes.items():
            found: dict = {name: None}
            with _recording_errors(record, name):
                found = as_outcomes(name, function(replication, stream(Part.OUTCOMES)))
            record["outcomes"] |= found
        return record

    def _diagnoser(self, condition: Condition, world: World, stream: Streams) -> Diagnoser:
        levels, settings = condition.levels, condition.fitted
        data = as_data(world.scores, world.given)
        if settings is None:
            function = self.custom_classifiers[levels["model"]]
            return OwnClassifier(function, data, world.given, stream(Part.CLASSIFIER))
        if levels["model"] == "true" and levels["true_model"] == "mixed":
            settings = settings._replace(rules=world.items.rules)
        if levels["groups"] > 1 and levels["fit_groups"]:
            data = data.labelled(world.sample.groups + 1)
        return FittedModel(world.given, settings, data, condition.rule)

    def _add_indices(
        self, record: Record, fit: Fit, condition: Condition, stream: Streams
    ) -> Assessment:
        seed = int(stream(Part.INDICES).integers(2**63))
        request = Request(condition.rule, self.refits, seed, self.draws, wanted=self.indices)
        estimates = estimate_indices(fit, replace(request, intervals=self.intervals))
        record["unconverged"] += estimates.unconverged + (not fit.converged)
        values = Values({}, {})
        values.update(estimates.values)
        for name, function in self.custom_indices.items():
            with _recording_errors(record, name):
                values.update(
                    custom_values({name: function}, fit, partial(stream, Part.OWN_INDICES))
                )
        names, record["intervals"] = (*self.indices, *self.custom_indices), {}
        ends = estimates.intervals.lower, estimates.intervals.upper
        for level, found, lower, upper in zip(Values._fields, values, *ends, strict=True):
            record["estimates"][level] = {n: finite(found[n].mean()) for n in names if n in found}
            record["intervals"][level] = {
                n: [_plain(lower[n]), _plain(upper[n])]
                for n in names
                if (self.intervals or n in ADJUSTED) and n in lower and np.isfinite(lower[n]).any()
            }
        own = values.attribute
        record["attributes"]["estimates"] = {n: _plain(own[n]) for n in names if n in own}
        return Assessment(fit, estimates)


def _detection(fit: Fit, differing: Flags) -> dict[str, float | None]:
    """A graded item is flagged if any of its steps is."""
    flagged = np.logical_or.reduceat(dif(fit)["flagged"].to_numpy(bool), fit.data.ladders.firsts)
    hits, false = flagged[differing], flagged[~differing]
    return {
        "power": hits.mean() if hits.size else None,
        "false_alarms": false.mean() if false.size else None,
        "any_false_alarm": float(false.any()),
    }


def lost_record(condition: Condition) -> Record:
    cause = "The replication killed its worker each time, perhaps for lack of memory."
    return {"lost": True} | _blank(condition) | {"errors": [cause]}


def _blank(condition: Condition) -> Record:
    own = {} if condition.fitted else {"classifier": condition.levels["model"]}
    return {"truths": {}, "estimates": {}, "unconverged": 0, "errors": [], **own}


@contextmanager
def _recording_errors(record: Record, source: str = "") -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        words = filter(None, (source, type(error).__name__, str(error)[:_LONGEST_ERROR]))
        record["errors"].append(": ".join(words))


def _plain(values: np.ndarray) -> list[float | None]:
    return list(map(finite, np.ravel(values)))

"""A study's factors, crossed into validated conditions."""

import json
import math
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classifier import Rule, read_rule
from cdarel.cdm.data import MOST_GROUPS
from cdarel.cdm.layout import Layout
from cdarel.cdm.settings import Settings, read_settings
from cdarel.cdm.skills import Skills
from cdarel.inputs import QMatrix
from cdarel.simulation.factors import (
    FACTORS,
    MOST_EXAMINEES,
    RANGES,
    levels_of,
    name_of,
    read_number,
    read_rates,
)
from cdarel.simulation.generators import read_ranges, read_true_rules
from cdarel.simulation.instruments import INSTRUMENT_FACTORS, Instrument, read_instruments
from cdarel.simulation.qmatrices import can_list, count_of, with_errors
from cdarel.support.errors import CdarelError, check_choice, check_count, check_flag, listed
from cdarel.support.typing import Floats, Integers

PROTOCOLS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {"tol": 1e-3, "accelerate": False, "monotone": False, "starts": 1},
}
# Conditions that agree on these and on the Q-matrix share their random numbers.
_SEEDING = ("rho", "N", "guess", "slip", "mastery_rate", "true_model", "hierarchy")
_MOST_STATES = 2**12  # where the profiles are not listed
_FIXED_BY_POPULATION = (
    "qmatrix", "K", "steps", "levels", "rho", "guess", "slip", "mastery_rate", "true_model",
    "hierarchy", "continuous", "impact",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Condition:
    levels: dict[str, Any]  # by factor, in plain types
    qmatrix: QMatrix
    given: QMatrix  # to the fit, before any errors
    population: Calibration | None
    truth: Settings
    fitted: Settings | None  # None for a user's classifier
    rule: Rule

    @property
    def stream(self) -> int:
        """Depends on what generates the data, and not on what else the study holds."""
        seeding = [self.levels[name] for name in _SEEDING]
        return zlib.crc32(json.dumps([seeding, self.qmatrix.values.tolist()]).encode())

    @property
    def test_name(self) -> str:
        levels = self.levels
        more = [n for n in ("steps", "levels", "fit_qmatrix") if levels[n] != FACTORS[n]]
        return ", ".join([levels["qmatrix"], *(f"{n} = {levels[n]}" for n in ("K", "J", *more))])

    def with_starts(self, starts: int) -> "Condition":
        fitted = self.fitted and self.fitted._replace(starts=starts)
        return replace(self, levels=self.levels | {"starts": starts}, fitted=fitted)

    @cached_property
    def tops(self) -> Integers:
        """Each attribute's highest level."""
        return self.qmatrix.values.max(axis=0).astype(int)

    @cached_property
    def skills(self) -> list[Skills]:
        """Of the reference groups, then of the focal group."""
        rho, impact = self.levels["rho"], self.levels["impact"]
        rates = read_rates(self.levels["mastery_rate"], self.qmatrix.attributes)
        return [Skills.of(rho, rates, self.tops, shift) for shift in (0, impact)]

    @property
    def is_listed(self) -> bool:
        """Whether the world lists every permitted profile, as `profiles` and `shares` need."""
        if self.population:
            return self.population.layout.space.is_listed
        return bool(self.truth.hierarchy) or can_list(self.qmatrix)

    @cached_property
    def layout(self) -> Layout:
        return self.population.layout if self.population else Layout(self.qmatrix, self.truth)

    @cached_property
    def profiles(self) -> Integers:
        """The permitted ones × attributes."""
        return self.layout.space.values(self.layout.space.profiles)

    @cached_property
    def mastery_rates(self) -> Floats:
        """By attribute, in all groups together."""
        if self.population:
            return self.population.classifier.rates[self.layout.space.first_bits]
        if self.is_listed:
            others, focal = (shares @ (self.profiles > 0) for shares in self.shares)
        else:
            others, focal = (skills.mastery_rates for skills in self.skills)
        return others + (focal - others) / self.levels["groups"]

    @cached_property
    def shares(self) -> list[Floats]:
        """As `skills`, by profile."""
        if self.population:
            return [self.population.shares] * 2
        reference = self.skills[0].shares(self.profiles)
        return [
            reference,
            self.skills[1].shares(self.profiles) if self.levels["impact"] else reference,
        ]


def cross(
    factors: Mapping[str, Any],
    folder: Path,
    generators: Collection[str],
    classifiers: Collection[str],
) -> list[Condition]:
    """Files are looked for in `folder`. The user's generators and classifiers come by name."""
    given = {**FACTORS, **_implied(factors, generators, classifiers), **factors}
    levels = {
        name: levels_of(name, given[name]) for name in FACTORS if name not in INSTRUMENT_FACTORS
    }
    for factor, own in (("true_model", generators), ("model", classifiers)):
        if unused := [name for name in own if name not in levels[factor]]:
            raise CdarelError(f"Nothing uses {listed(unused)}. Add it to the levels of {factor}.")
    tests = read_instruments(given, folder, math.prod(map(len, levels.values())))
    if any(test.population for test in tests):
        if clash := [name for name in _FIXED_BY_POPULATION if name in factors]:
            raise CdarelError(f"A population leaves no room for {listed(clash)}. Leave one out.")
        levels |= {name: [None] for name in ("rho", "guess", "slip", "mastery_rate")}
    conditions, checked = [], set[Any]()
    for test, chosen in product(tests, product(*levels.values())):
        own_levels = test.levels | dict(zip(levels, chosen, strict=True))
        conditions.append(_condition(own_levels, test, generators, classifiers))
        _check_size(conditions[-1], checked)
    _check_crossing(conditions, levels)
    return sorted(
        conditions, key=lambda c: [c.levels[name] or 0 for name in ("K", "rho", "J", "N")]
    )


def _implied(
    factors: Mapping[str, Any], generators: Collection[str], classifiers: Collection[str]
) -> dict[str, Any]:
    """Defaults that follow from the other keys."""
    implied: dict[str, Any] = {"model": ["true", *classifiers]}
    if generators:
        implied["true_model"] = list(generators)
    if {"impact", "dif_items"} & factors.keys():
        implied["groups"] = 2
    return implied


def _condition(
    levels: dict[str, Any],
    test: Instrument,
    generators: Collection[str],
    classifiers: Collection[str],
) -> Condition:
    qmatrix = test.qmatrix
    levels["N"] = check_count("N", levels["N"], 2, MOST_EXAMINEES)
    for name in RANGES.keys() - ({"rho"} if test.population else set()):
        levels[name] = read_number(name, levels[name])
    _check_groups(levels)
    for name in ("fit_hierarchy", "fit_groups"):
        levels[name] = check_flag(name, levels[name])
    if test.population:
        settings = test.population.settings
        truth = settings._replace(rules=settings.rules[: levels["J"]])
        levels["true_model"], levels["hierarchy"] = (
            settings.name,
            list(settings.hierarchy) or "none",
        )
    else:
        truth = _read_truth(levels, qmatrix, generators)
    levels["prior"] = check_choice("prior", levels["prior"] or "none", ("none", "weak"))
    rule = read_rule(levels["rule"], levels["threshold"], qmatrix.attributes)
    levels["rule"] = rule.name
    fitted = None if levels["model"] in list(classifiers) else _read_fitted(levels, test, truth)
    with_errors(
        test.given, count_of(levels["q_errors"], test.given.values.size), np.random.default_rng(0)
    )
    ordered = {name: levels[name] for name in FACTORS}
    return Condition(ordered, qmatrix, test.given, test.population, truth, fitted, rule)


def _read_truth(levels: dict[str, Any], qmatrix: QMatrix, generators: Collection[str]) -> Settings:
    levels["guess"], levels["slip"] = read_ranges(levels["guess"], levels["slip"]).tolist()
    read_rates(levels["mastery_rate"], qmatrix.attributes)
    hierarchy, model = levels["hierarchy"], levels["true_model"]
    if isinstance(hierarchy, str):
        linear = check_choice("hierarchy", hierarchy, ("none", "linear")) == "linear"
        hierarchy = list(pairwise(qmatrix.attributes)) if linear else None
    if model in list(generators):
        if levels["continuous"] or levels["dif_items"]:
            raise CdarelError(
                "Your generator sets the chances, so continuous and dif_items must be 0."
            )
        if levels["model"] == "true":
            raise CdarelError(f'State the model to fit to {model!r}, such as model = "dina".')
    drawn_later = model in ["mixed", *generators]
    return read_true_rules(qmatrix, "dina" if drawn_later else model, hierarchy)


def _read_fitted(levels: dict[str, Any], test: Instrument, truth: Settings) -> Settings:
    model, starts = levels["model"], levels["starts"]
    choices = {
        "structure": levels["structure"],
        "hierarchy": truth.hierarchy if levels["fit_hierarchy"] else None,
        "prior": None if levels["prior"] == "none" else levels["prior"],
        "max_iter": levels["max_iter"],
        **PROTOCOLS[check_choice("protocol", levels["protocol"], PROTOCOLS)],
        **({} if starts == "auto" else {"starts": starts}),
    }
    if model == "true":
        model = truth.rules if truth.name == "mixed" else truth.name
    return read_settings(test.given, model, **choices)


def _check_groups(levels: dict[str, Any]) -> None:
    groups = levels["groups"] = check_count(
        "groups", levels["groups"], 1, min(MOST_GROUPS, levels["N"])
    )
    if groups == 1 and (levels["impact"] or levels["dif_items"]):
        raise CdarelError("impact and dif_items need groups of at least 2.")


def _check_size(condition: Condition, checked: set[Any]) -> None:
    """Laying a test out refuses one past the size limits."""
    if condition.is_listed:
        layouts = [(condition.qmatrix, condition.truth)]
    else:
        states = ((condition.qmatrix.values > 0) * condition.tops + 1).prod(axis=1, dtype=float)
        check_count(
            "The number of states of one item's attributes", int(states.max()), 2, _MOST_STATES
        )
        layouts = []
    if condition.fitted:
        layouts.append((condition.given, condition.fitted))
    for qmatrix, settings in layouts:
        if (key := (qmatrix, settings.hierarchy, settings.name)) not in checked:
            Layout(qmatrix, settings)
            checked.add(key)


def _check_crossing(conditions: list[Condition], levels: dict[str, list[Any]]) -> None:
    """Refuse a factor that would repeat conditions, or do nothing."""
    if len({name_of(condition.levels) for condition in conditions}) < len(conditions):
        raise CdarelError("A factor lists a level twice, in two forms such as 0 and 0.0.")
    if len(levels["threshold"]) > 1 and all(c.rule.name != "eap" for c in conditions):
        raise CdarelError('threshold matters only to rule = "eap". Add that rule.')
    sized, some = (
        any(c.levels[name] for c in conditions for name in names)
        for names in (("dif_guess", "dif_slip"), ("dif_items",))
    )
    if sized != some:
        raise CdarelError("DIF needs both dif_items, and dif_guess or dif_slip.")

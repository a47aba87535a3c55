"""The true profiles of one replication's examinees, and the skills behind them."""

from itertools import product

import numpy as np

from cdarel.cdm.layout import Layout
from cdarel.cdm.settings import Settings
from cdarel.engine.draw import draw_classes
from cdarel.simulation.conditions import Condition
from cdarel.simulation.worlds.streams import Part, Streams
from cdarel.support.typing import Flags, Floats, Integers


class People:
    """The sample, drawn from `rng`, and then the newcomers."""

    profiles: Integers  # those that the items' table has a column for, × attributes
    places: Integers  # by examinee: their profile's

    def __init__(self, condition: Condition, newcomers: int) -> None:
        levels = condition.levels
        self.condition = condition
        self.groups: Integers = np.arange(levels["N"] + newcomers) % levels["groups"]
        self.focal: Flags = self.groups == max(levels["groups"] - 1, 1)

    def layout(self, truth: Settings) -> Layout:
        """Of `profiles`. A saved population needs neither this nor the next."""
        raise NotImplementedError

    def blended(self, tables: list[Floats], rng: np.random.Generator) -> Floats:
        """Steps × examinees under continuous skills, from the reference and the focal table."""
        raise NotImplementedError


class FromShares(People):
    """Every permitted profile is listed with its share."""

    def __init__(
        self, condition: Condition, newcomers: int, rng: np.random.Generator, stream: Streams
    ) -> None:
        super().__init__(condition, newcomers)
        reference, focal = condition.shares
        sample = draw_classes(reference, condition.levels["N"], rng)
        places = np.append(sample, draw_classes(reference, newcomers, stream(Part.NEWCOMERS)))
        if condition.levels["impact"]:
            shifted = draw_classes(focal, len(places), stream(Part.IMPACT))
            places = np.where(self.focal, shifted, places)
        self.profiles, self.places = condition.profiles, places

    def layout(self, truth: Settings) -> Layout:
        condition = self.condition
        return condition.layout if truth == condition.truth else Layout(condition.qmatrix, truth)

    def blended(self, tables: list[Floats], rng: np.random.Generator) -> Floats:
        slope, groups = self.condition.levels["continuous"], (~self.focal, self.focal)
        chances = np.empty((len(tables[0]), len(self.places)))
        for skills, table, members in zip(self.condition.skills, tables, groups, strict=True):
            if members.any():
                values = skills.behind(self.profiles[self.places[members]], rng)
                chances[:, members] = skills.blend(values, slope, self.profiles, table)
        return chances


class FromSkills(People):
    """The profiles are too many to list, so each examinee's skills are drawn, and cut.

    The items' table has the profiles that occur, and every state of each item's own attributes.
    """

    def __init__(
        self, condition: Condition, newcomers: int, rng: np.random.Generator, stream: Streams
    ) -> None:
        super().__init__(condition, newcomers)
        levels, skills = condition.levels, condition.skills[0]
        drawn = [skills.draw(levels["N"], rng), skills.draw(newcomers, stream(Part.NEWCOMERS))]
        self._skills = np.vstack(drawn) + levels["impact"] * self.focal[:, None]
        own = skills.profiles_of(self._skills)
        self._states = [self._states_of(row) for row in condition.qmatrix.values]
        self._known = np.vstack([own, *self._states])
        self._layout = Layout(condition.qmatrix, condition.truth, known=self._known)
        self.profiles = self._layout.space.values(self._layout.space.profiles)
        self.places = self._places_of(own)

    def layout(self, truth: Settings) -> Layout:
        if truth == self.condition.truth:
            return self._layout
        return Layout(self.condition.qmatrix, truth, known=self._known)

    def blended(self, tables: list[Floats], rng: np.random.Generator) -> Floats:
        condition, groups = self.condition, (~self.focal, self.focal)
        chances = np.empty((len(tables[0]), len(self.places)))
        for step, states in enumerate(self._states):
            needed, columns = np.flatnonzero(states.any(axis=0)), self._places_of(states)
            skills, values = condition.skills[0].of_attributes(needed), self._skills[:, needed]
            for table, members in zip(tables, groups, strict=True):
                if members.any():
                    chances[step, members] = skills.blend(
                        values[members],
                        condition.levels["continuous"],
                        states[:, needed],
                        table[[step]][:, columns],
                    )
        return chances

    def _states_of(self, row: Integers) -> Integers:
        """The profiles that have nothing but attributes of this row of the Q-matrix."""
        return np.array(list(product(*map(range, self.condition.tops * (row > 0) + 1))))

    def _places_of(self, profiles: Integers) -> Integers:
        space = self._layout.space
        return space.profiles.searchsorted(space.masks(profiles))


class FromNetwork(People):
    """A saved model that lists no profiles draws them. Each examinee has a column of their own."""

    def __init__(
        self, condition: Condition, newcomers: int, rng: np.random.Generator, stream: Streams
    ) -> None:
        super().__init__(condition, newcomers)
        assert condition.population
        sizes = (condition.levels["N"], rng), (newcomers, stream(Part.NEWCOMERS))
        drawn = [condition.population.draw(*own) for own in sizes if own[0]]
        masks, success, _ = zip(*drawn, strict=True)
        self.profiles = condition.layout.space.values(np.concatenate(masks))
        self.places = np.arange(len(self.profiles))
        self.success: Floats = np.hstack(success)  # steps in the canonical order × examinees


def draw_people(
    condition: Condition, newcomers: int, rng: np.random.Generator, stream: Streams
) -> People:
    if condition.is_listed:
        return FromShares(condition, newcomers, rng, stream)
    return (FromNetwork if condition.population else FromSkills)(condition, newcomers, rng, stream)

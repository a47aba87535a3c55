"""The true world of one replication, as plain arrays in the order of the Q-matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from cdarel.cdm.assumed import assumed_cells
from cdarel.cdm.calibration import Calibration
from cdarel.cdm.ladders import Ladders
from cdarel.cdm.model import Model
from cdarel.engine.draw import draw_classes
from cdarel.inputs import MISSING, QMatrix
from cdarel.simulation.conditions import Condition
from cdarel.simulation.generators import draw_item_values, draw_scores
from cdarel.simulation.qmatrices import as_frame, count_of, with_errors
from cdarel.simulation.truth import Examinees
from cdarel.simulation.user_code.returned import as_array, as_profiles
from cdarel.simulation.worlds.people import FromNetwork, People, draw_people
from cdarel.simulation.worlds.streams import Part, Streams
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Flags, Floats, Integers

MIXED_RULES = ("dina", "dino", "acdm", "gdina")
_DIF_BOUNDS = (0.01, 0.99)


class Items(NamedTuple):
    """By step, and as the reference group meets them."""

    rules: tuple[str, ...]  # by item
    guess: Floats
    slip: Floats
    success: Floats  # steps × nodes of a saved model's residual ability × profiles
    node_shares: Floats


@dataclass(frozen=True, eq=False)
class World:
    items: Items
    dif: Flags  # by item
    sample: Examinees
    newcomers: Examinees
    scores: Integers  # the sample's, by item
    given: QMatrix  # the one that the fit is given


def draw_world(
    condition: Condition, newcomers: int, generator: Callable[..., Any] | None, stream: Streams
) -> World:
    levels, ladders, rng = condition.levels, Ladders.of(condition.qmatrix), stream(Part.SAMPLE)
    size = levels["N"]
    people = draw_people(condition, newcomers, rng, stream)
    places, items = people.places, _draw_items(condition, people, rng, stream)
    dif = stream(Part.DIF).permutation(levels["J"]) < count_of(levels["dif_items"], levels["J"])
    everyone = Examinees(
        people.profiles[places], people.groups, *_chances(condition, people, items, dif, stream)
    )
    if generator:
        everyone = _from_generator(generator, condition.qmatrix, items, everyone, stream)
    if levels["residual"]:
        abilities = levels["residual"] * stream(Part.RESIDUAL).standard_normal(len(places))
        chances = logit(everyone.chances).take(everyone.columns, axis=1) + abilities
        everyone = everyone._replace(
            chances=expit(chances, chances), columns=np.arange(len(places))
        )
    sample = everyone.part(slice(size))
    scores = draw_scores(ladders, sample.chances, sample.columns, rng)
    if levels["missing"]:
        scores[stream(Part.GAPS).random(scores.shape) < levels["missing"]] = MISSING
    wrong = count_of(levels["q_errors"], condition.given.values.size)
    given = with_errors(condition.given, wrong, stream(Part.Q_ERRORS))
    return World(items, dif, sample, everyone.part(slice(size, None)), scores, given)


def _draw_items(
    condition: Condition, people: People, rng: np.random.Generator, stream: Streams
) -> Items:
    levels, rules = condition.levels, condition.truth.rules
    if condition.population:
        return _items_of(condition.population, condition, people)
    if levels["true_model"] == "mixed":
        rules = _mixed_rules(condition.qmatrix, stream(Part.RULES))
    layout = people.layout(condition.truth._replace(rules=rules))
    guess, slip = draw_item_values(np.array([levels["guess"], levels["slip"]]), layout.steps, rng)
    cells = layout.cell_by_class[layout.items.positions][:, layout.class_of]
    return Items(
        rules, guess, slip, assumed_cells(layout, guess, slip, rng)[cells][:, None], np.ones(1)
    )


def _items_of(population: Calibration, condition: Condition, people: People) -> Items:
    layout, rules = population.layout, condition.truth.rules
    steps = layout.items.positions[: len(condition.qmatrix.values)]
    guess, slip = Model(population).items.to_numpy()[: len(steps)].T
    if isinstance(people, FromNetwork):
        return Items(rules, guess, slip, people.success[steps, None], np.ones(1))
    nodes = population.classifier.joint_shares
    table = population.table.success[steps, : nodes.size].reshape(-1, *nodes.shape)
    return Items(rules, guess, slip, table[:, :, layout.class_of], nodes.sum(axis=1))


def _mixed_rules(qmatrix: QMatrix, rng: np.random.Generator) -> tuple[str, ...]:
    """Dealt out evenly among the items on several attributes; on one, the rules are all alike."""
    widest = np.maximum.reduceat((qmatrix.values > 0).sum(axis=1), Ladders.of(qmatrix).firsts)
    turns = np.lexsort((rng.random(len(widest)), widest == 1)).argsort()
    return tuple(np.resize(rng.permutation(MIXED_RULES), len(turns))[turns].tolist())


def _chances(
    condition: Condition, people: People, items: Items, dif: Flags, stream: Streams
) -> tuple[Floats, Integers]:
    """Steps × columns, and each examinee's column."""
    levels, places = condition.levels, people.places
    tables = [items.success.reshape(len(items.guess), -1)] * 2
    if dif.any():
        steps = dif[Ladders.of(condition.qmatrix).item_of]
        shifted = _shifted(tables[0], items, levels["dif_guess"], levels["dif_slip"])
        tables[1] = np.where(steps[:, None], shifted, tables[0])
    if levels["continuous"]:
        return people.blended(tables, stream(Part.SKILLS)), np.arange(len(places))
    nodes = draw_classes(items.node_shares, len(places), stream(Part.NODES))
    columns = places + len(people.profiles) * nodes
    if not dif.any():
        return np.ascontiguousarray(tables[0]), columns
    return np.hstack(tables), columns + people.focal * tables[0].shape[1]


def _shifted(success: Floats, items: Items, more_guess: float, more_slip: float) -> Floats:
    """Each chance keeps its place between the guess and 1 − the slip."""
    low, high = items.guess[:, None], 1 - items.slip[:, None]
    place = np.divide(success - low, high - low, out=np.zeros(success.shape), where=high != low)
    return (success + more_guess * (1 - place) - more_slip * place).clip(*_DIF_BOUNDS)


def _from_generator(
    generator: Callable[..., Any], qmatrix: QMatrix, items: Items, drawn: Examinees, stream: Streams
) -> Examinees:
    """One call serves the sample and the newcomers, so that they meet the same items."""
    needs = as_frame(qmatrix)
    profiles = pd.DataFrame(drawn.profiles, columns=needs.columns, copy=True)
    values = pd.DataFrame({"guess": items.guess, "slip": items.slip}, needs.index)
    result = generator(profiles, needs.copy(), values, stream(Part.GENERATOR))
    profiles, chances = result if isinstance(result, tuple) else (profiles, result)
    chances = as_array(chances, len(drawn.groups), needs.index, "Your generator's chances")
    if not ((chances >= 0) & (chances <= 1)).all() or np.isin(chances, (0, 1)).all():
        raise CdarelError(
            "Your generator must return the chances of a right answer, between 0 and 1, and not "
            "the answers: those are drawn anew for each administration."
        )
    own = as_profiles(profiles, len(chances), qmatrix, "Your generator's profiles")
    return Examinees(own, drawn.groups, np.ascontiguousarray(chances.T), np.arange(len(own)))

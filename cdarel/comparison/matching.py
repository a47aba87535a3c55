"""Whether two fits are to the same answers, in whatever order of rows and items."""

from collections.abc import Iterator

import numpy as np

from cdarel.cdm.data import Data
from cdarel.cdm.ladders import Ladders
from cdarel.cdm.result import Fit
from cdarel.irt import IrtFit
from cdarel.support.typing import Integers

AnyFit = Fit | IrtFit


def data_of(fit: AnyFit) -> Data:
    if isinstance(fit, Fit):
        return fit.data
    return Data.of(fit.responses, Ladders(fit.responses.items))


def order_by_name(fit: AnyFit) -> Integers:
    return np.argsort(fit.responses.items)


def steps_of(data: Data, items: Integers) -> Integers:
    """The steps of these items, in their order."""
    return items.argsort()[data.ladders.item_of].argsort(kind="stable")


def matching_order(fit: AnyFit, reference: AnyFit) -> Integers | None:
    """The fit's items that are the reference's in name order; None if the answers differ."""
    if (fit.n_examinees, fit.n_items) != (reference.n_examinees, reference.n_items):
        return None
    own, other, by_name = data_of(fit), data_of(reference), order_by_name(reference)
    wanted = other.sample.pack(steps_of(other, by_name))[0]
    for order in _candidates(own, other):
        found = own.sample.pack(steps_of(own, order[by_name]))[0]
        if np.array_equal(found.codes, wanted.codes) and np.allclose(
            found.weights, wanted.weights, rtol=1e-9
        ):
            return order[by_name]
    return None


def _candidates(own: Data, other: Data) -> Iterator[Integers]:
    """Ways to pair the items: by name, and for arrays or renamed items by place or content."""
    yield np.argsort(own.ladders.items)[np.argsort(other.ladders.items).argsort()]
    yield np.arange(len(own.ladders.items))
    first, second = (data.items.positions[data.ladders.firsts].argsort() for data in (own, other))
    yield first[second.argsort()]

"""Whether two fits are to the same answers, in whatever order of rows and items."""

from collections.abc import Iterator

import numpy as np

from cdarel.cdm.layout_kernels import item_signatures
from cdarel.cdm.result import Fit
from cdarel.engine.patterns import by_item
from cdarel.irt import IrtFit
from cdarel.support.typing import Integers

AnyFit = Fit | IrtFit


def order_by_name(fit: AnyFit) -> Integers:
    return np.argsort(fit.responses.items)


def matching_order(fit: AnyFit, reference: AnyFit) -> Integers | None:
    """The fit's items that are the reference's in name order; None if the answers differ."""
    if (fit.n_examinees, fit.n_items) != (reference.n_examinees, reference.n_items):
        return None
    by_name = order_by_name(reference)
    wanted = reference.sample.pack(by_name)[0]
    for order in _candidates(fit, reference):
        found = fit.sample.pack(order[by_name])[0]
        if np.array_equal(found.codes, wanted.codes) and np.allclose(
            found.weights, wanted.weights, rtol=1e-9
        ):
            return order[by_name]
    return None


def _candidates(fit: AnyFit, reference: AnyFit) -> Iterator[Integers]:
    """Ways to pair the items: by name, and for arrays or renamed items by place or content."""
    yield order_by_name(fit)[order_by_name(reference).argsort()]
    yield np.arange(fit.n_items)
    own, other = (
        item_signatures(by_item(sample.answers), sample.counts).argsort(kind="stable")
        for sample in (fit.sample, reference.sample)
    )
    yield own[other.argsort()]

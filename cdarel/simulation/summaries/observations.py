"""What a replication's record contributes to each table of results."""

from collections.abc import Iterator

from cdarel.reliability.formulas.catalogue import MEANINGS
from cdarel.simulation.storage.folder import Design
from cdarel.simulation.storage.store import Record
from cdarel.simulation.summaries.tally import Observation

LEVELS = ("attribute", "pattern")
FITS = ("fits",)


def is_judged_against(index: str, truth: str) -> bool:
    """A user's own index is judged against every truth."""
    return index not in MEANINGS or index.startswith("accuracy") == truth.endswith("accuracy")


def of_everything(design: Design, record: Record) -> Iterator[Observation]:
    """The first word of a key names its table."""
    if "classifier" not in record:
        yield FITS, 0, record["unconverged"], None, None
    yield from _of_indices(record)
    for level, truths in record["truths"].items():
        for truth, value in truths.items():
            yield ("outcome", f"{truth}.{level}"), 0, value, None, None
    failed = dict.fromkeys(f"{truth}.{level}" for truth in design["truths"] for level in LEVELS)
    for name, value in (record.get("outcomes", {}) if record["truths"] else failed).items():
        yield ("outcome", name), 0, value, None, None
    for (_, kind, _), *values in of_each_parameter(record):
        yield ("recovery", kind), *values  # type: ignore[misc]


def _of_indices(record: Record) -> Iterator[Observation]:
    """An attribute's value is a mean over the attributes, but each has its own interval."""
    for level, estimates in record["estimates"].items():
        intervals = record.get("intervals", {}).get(level, {})
        for truth, true in record["truths"][level].items():
            for name, estimate in estimates.items():
                if not is_judged_against(name, truth):
                    continue
                yield (truth, level, name), true, estimate, None, None
                if name in intervals:
                    each = record["attributes"]["truths"][truth] if level == "attribute" else [true]
                    for own, lower, upper in zip(each, *intervals[name], strict=True):
                        yield (truth, level, name), own, None, lower, upper


def of_each_attribute(record: Record) -> Iterator[Observation]:
    if not (attributes := record.get("attributes")):
        return
    for truth, true in attributes["truths"].items():
        for name, estimates in attributes["estimates"].items():
            ends = record["intervals"]["attribute"].get(name, [[None] * len(true)] * 2)
            if is_judged_against(name, truth):
                for attribute, *values in zip(
                    attributes["names"], true, estimates, *ends, strict=True
                ):
                    yield (truth, attribute, name), *values  # type: ignore[misc]


def of_each_parameter(record: Record) -> Iterator[Observation]:
    for kind, parameters in record.get("recovery", {}).items():
        for name, (true, estimate, margin) in parameters.items():
            low, high = (None, None) if margin is None else (estimate - margin, estimate + margin)
            yield ("recovery", kind, name), true, estimate, low, high

"""Groups compared, for people: the items first, then the mastery rates, then the diagnoses."""

import numpy as np
import pandas as pd

from cdarel.cdm.classifier import Rule
from cdarel.cdm.groups.findings import flagged_items, little_power, whole_test_shift
from cdarel.cdm.groups.unlisted import fit_any_groups
from cdarel.reliability.refits.groups import LEAST_EXAMINEES, Groups
from cdarel.reliability.tables import interval_text, readable
from cdarel.support.display import Block
from cdarel.support.errors import listed

_GAPS_SHOWN = 18


def item_sentences(groups: Groups, rule: Rule) -> list[str]:
    """What the tests of the items found, and what that changes."""
    tests, names = groups.item_tests, groups.names
    untested = np.count_nonzero((tests.tests.df == 0) & tests.fit.base.layout.items.answered)
    clear = "No item was found to work differently between the groups."
    sentences = [clear] if tests.tests.df.any() else []
    if items := flagged_items(tests, tuple(f"harder for {name}" for name in names)):
        sentences = [
            f"Items that work differently between the groups (DIF): {items}. The figures by group "
            "give each group its own chances on these.",
            _impact(groups, rule),
        ]
    if untested:
        sentences.append(
            f"{untested:,} of the items could not be tested: that takes answers that vary, in two "
            "groups."
        )
    if tiny := [names[group] for group in np.flatnonzero(tests.samples.sizes < LEAST_EXAMINEES)]:
        sentences.append(
            f"With fewer than {LEAST_EXAMINEES} examinees, {listed(tiny)} gets no plain indices."
        )
    return [*sentences, *whole_test_shift(tests, names), *little_power(tests, names)]


def _impact(groups: Groups, rule: Rule) -> str:
    freed, space = groups.fit, groups.space
    base, blocks, changed = freed.base, freed.blocks, []
    for group in blocks.groups:
        patterns, fair = blocks.patterns.rows(blocks.rows(group)), freed.pooled_classifier(group)
        differs = fair.decide(patterns, rule)[0] != base.classifier.decide(patterns, rule)[0]
        changed.append(np.average(differs, weights=patterns.weights))
    errors = (fit_any_groups(base, blocks).rates - freed.rates) @ np.eye(len(space.levels))[
        space.owners
    ]
    distortion, order = np.ptp(errors, axis=0), np.argsort(changed)[::-1]
    where = listed((f"{changed[group]:.0%} in {groups.names[group]}" for group in order), 4)
    return (
        f"Left common, they would distort a gap by up to {distortion.max():.2f} "
        f"({space.attributes[distortion.argmax()]}). The diagnoses do leave them common; freeing "
        f"them would change the profile of {where}."
    )


def gap_table(groups: Groups, differences: pd.DataFrame) -> pd.DataFrame:
    """Each difference in mastery, turned so that it is positive."""
    from scipy.special import ndtri  # slow to import

    rows = differences[differences["index"] == groups.rate]
    turned, pairs = rows["estimate"] < 0, len(rows) // len(groups.space.attributes)
    gap, lower = rows["estimate"].abs(), rows["lower"].mask(turned, -rows["upper"])
    columns = {
        "attribute": rows["attribute"],
        "higher": rows["group"].mask(turned, rows["versus"]),
        "than": rows["versus"].mask(turned, rows["group"]),
        "gap": gap,
        "lower": lower,
        "upper": rows["upper"].mask(turned, -rows["lower"]),
        # Bonferroni's correction, for the pairs of groups that are compared on each attribute.
        "clear": gap > (gap - lower) * ndtri(0.025 / pairs) / ndtri(0.025),
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def group_blocks(
    groups: Groups, table: pd.DataFrame, gaps: pd.DataFrame, names: list[str]
) -> list[Block]:
    """`names` are the indices of the diagnoses to show."""
    what = "mean level" if groups.space.has_levels else "mastery"
    blocks: list[Block] = [
        f"By group: {what}, and how often the diagnosis is right and a retest agrees",
        readable(table, [groups.rate, *names], intervals=True),
    ]
    shown, title = gaps, f"Gaps in {what}"
    if len(gaps) > _GAPS_SHOWN:
        shown = gaps.sort_values(["clear", "gap"], ascending=False).head(_GAPS_SHOWN)
        title += f": the {_GAPS_SHOWN} clearest of {len(gaps):,}"
    rows = [
        (
            f"{row.higher} above {row.than}",
            interval_text(row.gap, row.lower, row.upper),
            "-" if np.isnan(row.lower) else "yes" if row.clear else "no",
        )
        for row in shown.itertuples()
    ]
    index = pd.Index(shown["attribute"], name=None).rename(None)
    return [*blocks, title, pd.DataFrame(rows, index, ["direction", "gap", "beyond chance"])]

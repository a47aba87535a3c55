"""An assessment as sentences and tables, for a terminal or a notebook."""

from typing import TYPE_CHECKING

from cdarel.reliability.formulas.catalogue import (
    JUDGED,
    MEANINGS,
    PAPERS,
    PLAIN,
)
from cdarel.reliability.group_tables import group_blocks
from cdarel.reliability.refits.groups import rate_name
from cdarel.reliability.summary_tables import (
    summary_blocks,
)
from cdarel.reliability.tables import names_in, readable
from cdarel.support.display import Block

if TYPE_CHECKING:
    from cdarel.reliability.assessment import Assessment


def index_blocks(result: "Assessment", full: bool = False) -> list[Block]:
    """The verdict first and the literature's indices last, without headline or notices."""
    tidy, judged = result.tidy(), bool(result.estimates.judgement)
    caveat = " [95% interval]" if judged else ", NOT adjusted for the sample or for misfit"
    shown = [*result.leading, *result.tie_index]
    blocks: list[Block] = [
        f"How often the diagnosis ({result.rule}) is right, and a retest agrees{caveat}",
        readable(tidy, shown, intervals=True),
        *(f"{verdict.attribute}: {verdict.sentence}" for verdict in result.verdicts),
        *filter(None, [result.profile_verdict]),
        "",
    ]
    if judged:
        blocks += [
            "How often diagnoses from two halves of the test agree: as observed, as expected "
            "of the figures above, and as the fitted model expects",
            result.halves,
        ]
    rest = [name for name in names_in(tidy) if name not in shown]
    for title, names in (
        (
            "How often masters, and non-masters, are recognised",
            [n for n in rest if n in JUDGED],
        ),
        ("Your own indices", [name for name in rest if name not in MEANINGS]),
    ):
        blocks += [title, readable(tidy, names, intervals=True)] if names else []
    blocks += summary_blocks(result.summaries, result.by_value if full else None)
    blocks += [*_drift_blocks(result, full), *_group_blocks(result, full)]
    other = result.dina if result.dina and result.fit.name != "dina" else None
    if full:
        plain = [name for name in rest if name in MEANINGS and name not in JUDGED]
        table = readable(tidy, plain, intervals=True).T
        blocks += ["The other indices, which take the fitted model as true", table]
    if other or not full:
        blocks += _literature_blocks(other or result, PLAIN if judged or other else ())
    return blocks


def _literature_blocks(result: "Assessment", first: tuple[str, ...]) -> list[Block]:
    tidy = result.tidy()
    ties = result.tie_index if first else []
    names = [name for name in (*first, *ties, *PAPERS) if name in names_in(tidy)]
    title = f"As the literature reports them, taking {result.fit.calibration.rule_title} as true"
    return [title, readable(tidy, names)]


def _drift_blocks(result: "Assessment", full: bool) -> list[Block]:
    if not result.estimates.drift:
        return []
    rates = readable(result.tidy(), [rate_name(result.fit.calibration.layout.space)], True)
    tests = [result.drift] if full else [""]
    return ["Mastery among these examinees", rates, *result.drift_findings, *tests]


def _group_blocks(result: "Assessment", full: bool = False) -> list[Block]:
    if not (groups := result.estimates.groups):
        return []
    names = [*result.leading, *result.tie_index]
    blocks = [*result.dif_findings, result.dif if full else ""]
    blocks += group_blocks(groups, result.groups, result.gaps, names)
    if full or len(groups.names) == 2:
        title = "Differences between the groups' diagnoses: the first less the second"
        blocks += [title, readable(result.group_differences, names, intervals=True)]
    return blocks

"""The reports, as self-contained HTML. They only render what they are given."""

import re

import pandas as pd

from cdarel.inputs import Responses
from cdarel.irt.result import IrtFit
from cdarel.programmes.result import Transitions
from cdarel.programmes.retest import Agreement
from cdarel.reliability.formulas.catalogue import ADJUSTED
from cdarel.report import methods
from cdarel.report.gathering import Evidence
from cdarel.report.references import references
from cdarel.report.rendering import render
from cdarel.report.views import abilities, examinees, groups, items, reliability, sittings
from cdarel.support.display import likelihood_line

_NAMED = re.compile(r"^No answers from examinee .*: (?=kept|left out)", re.DOTALL)


def diagnostic_page(evidence: Evidence, title: str) -> str:
    result, paragraphs = evidence.result, methods.of_diagnoses(evidence)
    judgement = result.estimates.judgement
    on_verdict = {result.shortfall, *result.fit.notices, *(judgement.notices if judgement else ())}
    leading = [notice for notice in result.notices if notice in on_verdict]
    return render(
        "diagnostic.html",
        **vars(evidence),
        title=title,
        evidence=evidence,
        fit=result.fit,
        adjusted=result.leading == ADJUSTED,
        has_levels=result.fit.calibration.layout.space.has_levels,
        notices=_for_everyone(leading, result.fit.responses),
        index_notices=[notice for notice in result.notices if notice not in leading],
        index_tables=reliability.index_tables(result),
        reliability=reliability,
        examinees=examinees,
        groups=groups,
        items=items,
        methods=paragraphs,
        references=references(paragraphs),
    )


def irt_page(fit: IrtFit, table: pd.DataFrame, decisions: pd.Series | None, title: str) -> str:
    paragraphs, information = methods.of_abilities(fit, decisions), fit.information()["information"]
    varied = list(fit.items.dropna(how="all").index)
    return render(
        "irt.html",
        title=title,
        fit=fit,
        notices=_for_everyone(fit.notices, fit.responses),
        decisions=None if decisions is None else abilities.decision_table(decisions),
        information=information,
        spread=abilities.ability_shares(fit, information.index.to_numpy()[::2]),
        curves=abilities.item_curves(fit, varied[: abilities.MOST_CURVES]),
        varied=len(varied),
        items=abilities.item_table(fit, table),
        methods=paragraphs,
        references=references(paragraphs),
    )


def sittings_page(result: Transitions | Agreement, title: str) -> str:
    changed = isinstance(result, Transitions)
    paragraphs = methods.of_sittings(result)
    return render(
        "transitions.html" if changed else "agreement.html",
        title=title,
        result=result,
        likelihood=changed and likelihood_line(result),
        sittings=sittings,
        methods=paragraphs,
        references=references(paragraphs),
    )


def _for_everyone(notices: list[str], responses: Responses) -> list[str]:
    """Without examinees' names, and without what the section on the input says."""
    silent = int((responses.values.max(axis=1) < 0).sum())
    nameless = f"No answers from {silent:,} examinee{'s' * (silent > 1)}: "
    return [_NAMED.sub(nameless, notice) for notice in notices if notice not in responses.notes]

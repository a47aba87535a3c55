"""Self-contained HTML pages."""

from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from cdarel.cdm.checks import Checks, StandardErrors
from cdarel.irt.fitting import fit_validated
from cdarel.irt.result import IrtFit
from cdarel.planning.planning import plan
from cdarel.planning.result import Plan
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.formulas.catalogue import ADJUSTED, MEANINGS, PAPERS, PLAIN
from cdarel.reliability.tables import names_in, readable
from cdarel.reliability.verdicts import percent
from cdarel.report import plots, prose
from cdarel.report.figures import as_data_url
from cdarel.report.tables import irt_item_table
from cdarel.support.display import cell_text
from cdarel.support.errors import CdarelError
from cdarel.version import __version__

DEFAULT_TARGET = 0.9
# Items × profiles beyond which planning takes minutes, and is left to `cdarel plan`.
_MOST_PLANNED_CELLS = 2**14
_PROFILES_SHOWN = 16
_CONFUSION_SHOWN = 8
_INTERVAL_COLUMNS = 7
_PAIRS_SHOWN = 5


def _render(template: str, **context: Any) -> str:
    pages = Environment(
        loader=PackageLoader("cdarel.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(cell=cell_text, percent=percent, image=as_data_url)
    return pages.get_template(template).render(version=__version__, plots=plots, **context)


def diagnostic_page(
    result: Assessment, checks: Checks, errors: StandardErrors, title: str, target: float
) -> str:
    fit, tidy = result.fit, result.tidy()
    names = names_in(tidy)
    leading = (*ADJUSTED, *PAPERS, *PLAIN, "retest_refit", "undetermined")
    main = [name for name in names if name in leading or name not in MEANINGS]
    methods, common = (
        prose.diagnostic_methods(result),
        result.by_profile.nlargest(_PROFILES_SHOWN, "share"),
    )
    return _render(
        "diagnostic.html",
        title=title,
        result=result,
        fit=fit,
        adjusted=result.leading == ADJUSTED,
        main_tables=_index_tables(tidy, main),
        other_tables=_index_tables(tidy, [name for name in names if name not in main]),
        meanings=MEANINGS,
        groups=[block for block in result.group_blocks() if isinstance(block, pd.DataFrame)],
        by_profile=common,
        confusion=_confusion(result, common.index[:_CONFUSION_SHOWN]),
        checks=checks,
        pairs=None if checks.pairs is None else checks.pairs.head(_PAIRS_SHOWN),
        items=_item_table(result, checks, errors),
        errors=errors,
        baseline=_single_ability(result),
        advice=_advice(result, target),
        methods=methods,
        references=prose.references(methods),
    )


def irt_page(fit: IrtFit, decisions: pd.Series | None, title: str) -> str:
    context = {"items": irt_item_table(fit), "methods": prose.irt_methods(fit)}
    return _render("irt.html", title=title, fit=fit, decisions=decisions, **context)


def _index_tables(tidy: pd.DataFrame, names: list[str]) -> list[pd.DataFrame]:
    """Indices × attributes, cut into tables that fit across a printed page."""
    table = readable(tidy, names, intervals=True).T
    count = -(-table.shape[1] // _INTERVAL_COLUMNS)
    step = -(-table.shape[1] // count)
    parts = (table.iloc[:, first : first + step] for first in range(0, table.shape[1], step))
    return [part[(part != "").any(axis=1)] for part in parts]


def _confusion(result: Assessment, labels: pd.Index) -> pd.DataFrame | None:
    if len(labels[0]) > _CONFUSION_SHOWN:
        return None  # such labels would not fit across the page
    given = result.by_profile["diagnosed"].nlargest(_CONFUSION_SHOWN)
    return result.confusion.loc[labels, given.index[given > 0]]


def _item_table(result: Assessment, checks: Checks, errors: StandardErrors) -> pd.DataFrame:
    fit, table = result.fit, errors.items
    columns = {"needs": [", ".join(fit.qmatrix.columns[row > 0]) for row in fit.qmatrix.to_numpy()]}
    for name in ("guess", "slip"):
        status = table[f"{name}_status"]
        columns[name] = table[name]
        columns[f"{name} SE"] = table[f"{name}_se"].map(cell_text).where(status == "ok", status)
    columns |= {"discrimination": checks.items["discrimination"], "RMSD": checks.items["rmsd"]}
    return pd.DataFrame(columns, table.index)


def _single_ability(result: Assessment) -> dict[str, Any] | None:
    fit = result.fit
    try:
        rival = fit_validated(fit.responses, "2pl")
    except CdarelError:
        return None  # too few items to fit it
    rows = [(model.loglik, model.n_parameters, model.aic, model.bic) for model in (fit, rival)]
    table = pd.DataFrame(
        rows, [fit.title, "One ability (2PL)"], ["log-likelihood", "parameters", "AIC", "BIC"]
    )
    return {"table": table, "by_aic": rival.aic < fit.aic, "by_bic": rival.bic < fit.bic}


def _advice(result: Assessment, target: float) -> Plan | str:
    """A plan, or why there is none."""
    fit = result.fit
    if result.shortfall:
        return "The sample is too small for the fitted model to support a forecast."
    if fit.n_items * len(fit.calibration.layout.space.profiles) > _MOST_PLANNED_CELLS:
        return (
            "For a test this large the search can take minutes. Run: "
            f"cdarel plan model.json --target {target:g}"
        )
    return plan(fit, target=target, seed=result.estimates.request.seed)

"""cdarel assess"""

from argparse import Namespace
from pathlib import Path
from typing import Any

import cdarel
from cdarel.cdm.groups.recipe import InGroups
from cdarel.cdm.result import Fit, dina_of_auto
from cdarel.cdm.settings import read_settings
from cdarel.cli.common import given, inputs, notify, show, show_json
from cdarel.cli.feedback import check_feedback, give_feedback
from cdarel.cli.fitting import DESIGN, default_model, fit_or_classify
from cdarel.estimation.fitting import recipe_for
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.printing import index_blocks
from cdarel.support.display import Block
from cdarel.support.errors import CdarelError, check_between
from cdarel.support.files import check_free

_ASSESSING = ("replicates", "rule", "threshold", "seed", "group", "bands", "jobs", *DESIGN)


def execute(options: Namespace) -> None:
    sources = inputs(options, "responses", *["qmatrix"] * bool(options.example or options.qmatrix))
    if options.out:
        from cdarel.report.writing import DIAGNOSTIC_FILES

        paths = [Path(options.out, name) for name in DIAGNOSTIC_FILES]
        check_free(paths, options.overwrite, [*sources, options.key, options.anchors])
    if options.target is not None:
        check_between("target", options.target, 0, 1)
    check_feedback(options)
    if options.calibrate_groups and not options.group:
        raise CdarelError("--calibrate-groups needs --group, the column that names the groups.")
    grouped = given(options, "group") if options.calibrate_groups else {}
    subject = fit_or_classify(options, sources, default_model(options), grouped)
    check_feedback(options, subject.classification if isinstance(subject, Fit) else subject)
    if options.compare and not isinstance(subject, Fit):
        raise CdarelError("--compare fits models, so it needs the Q-matrix in place of the model.")
    rivals = _compared(subject, options.compare) if options.compare else []
    result = _assess(subject, options)
    fit, choice = result.fit, result.fit.calibration.estimation.choice
    # The checks are part of a thorough run; --replicates 0 asks for a quick one.
    thorough = options.replicates != 0 or options.full or options.out
    checks = None
    if thorough:
        from cdarel.reliability.checking import with_dif  # a quick run need not import the checks

        checks = with_dif(cdarel.check(fit, **given(options, "effort")), result)
    comparison = cdarel.compare(*rivals, **given(options, "seed", "jobs")) if rivals else None

    reason = [choice.reason] if choice else []
    if options.json:
        show_json(_document(result, checks, comparison))
    else:
        heading = [*fit.responses.describe(), *fit.headline(), *reason]
        show([*heading, *_blocks(result, checks, comparison, options.full)])
    notify(notice for notice in result.notices if notice not in [*reason, *fit.responses.notes])
    if options.out:
        written = given(options, "title", "target", "overwrite")
        report = cdarel.write_report(result, options.out, checks=checks, **written)
        notify([f"Wrote {report} and its tables."])
    give_feedback(options, result)


def _document(result: Assessment, checks: Any, comparison: Any) -> dict[str, Any]:
    document = {**result.to_dict(), "input": result.fit.responses.describe()}
    if checks:
        document["checks"] = {
            **checks.overall.to_dict(),
            "conclusion": checks.conclusion,
            "problems": checks.problems,
            "remarks": checks.remarks,
            "skipped": checks.skipped,
        }
    if comparison:
        document["comparison"] = {
            "models": comparison.models.to_dict("index"),
            "tests": comparison.tests.reset_index().to_dict("records"),
        }
    return document


def _blocks(result: Assessment, checks: Any, comparison: Any, full: bool) -> list[Block]:
    blocks: list[Block] = ["", *index_blocks(result, full)]
    if checks:
        blocks += ["", *checks.blocks(full)]
    if full:
        blocks += ["", *cdarel.standard_errors(result.fit).blocks(False)]
    if comparison:
        blocks += ["", *comparison.blocks(False)]
    return blocks


def _assess(fit: Any, options: Namespace) -> Assessment:
    settings = given(options, *_ASSESSING)
    if options.draws is not None:
        settings["draws"] = options.draws or None
    return cdarel.assess(fit, **settings)


def _compared(fit: Any, names: list[str]) -> list[Any]:
    # Likelihood-ratio tests need a maximum of the likelihood, which auto always has of DINA.
    fit = dina_of_auto(fit) or fit
    return [fit, *(_rival(name, fit) for name in names)]


def _rival(name: str, fit: Fit) -> Any:
    """Another model of the answers that were read, under the same settings."""
    from cdarel.irt.curves import TITLES  # only --compare pays for this import

    if name.lower() in TITLES:
        return cdarel.irt.fit_validated(fit.responses, name)
    qmatrix = fit.recipe.qmatrix
    recipe = recipe_for(
        qmatrix, fit.recipe.settings._replace(rules=read_settings(qmatrix, name).rules)
    )
    if isinstance(fit.recipe, InGroups):
        recipe = InGroups(recipe)
    return Fit(recipe, fit.data, recipe.calibrate(fit.data))

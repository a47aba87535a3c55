"""cdarel assess"""

from argparse import Namespace
from pathlib import Path
from typing import Any

import cdarel
from cdarel.cdm.fitting import recipe_for
from cdarel.cdm.result import Fit
from cdarel.cdm.settings import read_settings
from cdarel.cli.common import given, inputs, model_options, notify, show, show_json
from cdarel.cli.reading import reading_options
from cdarel.reliability.assessing import DEFAULT_REPLICATES, check_replicates
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.formulas.catalogue import PLAIN
from cdarel.reliability.tables import readable
from cdarel.support.display import Block
from cdarel.support.errors import check_between
from cdarel.support.files import check_free

_FITTING = (
    "structure",
    "prior",
    "monotone",
    "accelerate",
    "starts",
    "seed",
    "tol",
    "max_iter",
    "graded",
    "levels",
)
_ASSESSING = ("rule", "threshold", "seed", "group", "cluster", "bands", "jobs")


def execute(options: Namespace) -> None:
    sources = inputs(options, "responses", *["qmatrix"] * bool(options.example or options.qmatrix))
    if options.out:
        from cdarel.report.writing import DIAGNOSTIC_FILES

        paths = [Path(options.out, name) for name in DIAGNOSTIC_FILES]
        check_free(paths, options.overwrite, [*sources, options.key])
    if options.target is not None:
        check_between("target", options.target, 0, 1)
    fitting = {**model_options(options), **given(options, *_FITTING), **reading_options(options)}
    fit = cdarel.fit(*sources, **fitting)
    rivals = [_rival(name, fit) for name in options.compare or ()]
    result = _assess(fit, options)
    # The checks are part of a thorough run; --replicates 0 asks for a quick one.
    thorough = options.replicates != 0 or options.full or options.out
    checks = cdarel.check(fit, **given(options, "effort")) if thorough else None
    comparison = (
        cdarel.compare(fit, *rivals, **given(options, "seed", "jobs"), progress=True)
        if rivals
        else None
    )

    if options.json:
        document = {**result.to_dict(), "input": fit.responses.describe()}
        if checks:
            document["checks"] = {
                **checks.overall.to_dict(),
                "problems": checks.problems,
                "skipped": checks.skipped,
            }
        if comparison:
            document["comparison"] = {
                "models": comparison.models.to_dict("index"),
                "tests": comparison.tests.reset_index().to_dict("records"),
            }
        show_json(document)
    else:
        blocks: list[Block] = [*result.index_blocks(options.full), *result.verdict_lines()]
        if checks:
            blocks += ["", *checks.blocks(options.full)]
        if options.full:
            blocks += ["", *cdarel.standard_errors(fit).blocks(False)]
        if comparison:
            blocks += ["", *comparison.blocks(False)]
        show(blocks)
    notify(result.notices)
    if options.out:
        written = given(options, "title", "target", "overwrite")
        report = cdarel.write_report(result, options.out, checks=checks, **written)
        notify([f"Wrote {report} and its tables."])


def _assess(fit: Fit, options: Namespace) -> Assessment:
    settings = given(options, *_ASSESSING)
    if options.draws is not None:
        settings["draws"] = options.draws or None
    replicates = DEFAULT_REPLICATES if options.replicates is None else options.replicates
    if options.json:
        return cdarel.assess(fit, replicates, **settings)
    check_replicates(fit, replicates)
    plain = cdarel.assess(fit, replicates=0, **settings)
    show([*fit.responses.describe(), *fit.headline()])
    if not replicates:
        return plain
    table = readable(plain.tidy(), [*PLAIN, *plain.tie_index])
    show(["Plain estimates, while the refits run", table])
    return cdarel.assess(fit, replicates, **settings)


def _rival(name: str, fit: Fit) -> Any:
    """Another model of the answers that were read, under the same settings."""
    from cdarel.irt.curves import TITLES  # only --compare pays for this import

    if name.lower() in TITLES:
        return cdarel.irt.fit_validated(fit.responses, name)
    qmatrix = fit.recipe.qmatrix
    recipe = recipe_for(
        qmatrix, fit.recipe.settings._replace(rules=read_settings(qmatrix, name).rules)
    )
    return Fit(recipe, fit.data, recipe.calibrate(fit.data))

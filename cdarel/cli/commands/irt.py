"""cdarel irt"""

from argparse import Namespace
from pathlib import Path

import cdarel
from cdarel.cli.arguments.reading import reading_options
from cdarel.cli.common import given, inputs, notify, show, show_json, without_notices
from cdarel.irt.reading import read_answers
from cdarel.support.display import Block, model_facts
from cdarel.support.files import check_free


def execute(options: Namespace) -> None:
    (source,) = inputs(options, "responses")
    if options.out:
        from cdarel.report.writing import IRT_FILES

        check_free(
            [Path(options.out, name) for name in IRT_FILES],
            options.overwrite,
            [source, options.key],
        )
    settings = given(options, "model", "prior", "D", "tol", "max_iter")
    if options.prior == "none":
        settings["prior"] = None
    responses = read_answers(source, options.items, **reading_options(options))
    fit = cdarel.irt.fit_validated(responses, **settings)
    decisions = None if options.cut is None else cdarel.pass_fail(fit, options.cut)
    if options.json:
        document = {
            "model": model_facts(fit),
            "marginal_reliability": fit.marginal_reliability,
            "reliability_interval": list(fit.reliability_interval),
            "cronbach_alpha": fit.cronbach_alpha,
            "alpha_interval": list(fit.alpha_interval),
            "ability_sd": fit.ability_sd,
            "items": fit.items.join(fit.item_fit).to_dict("index"),
            "pass_fail": None if decisions is None else decisions.to_dict(),
            "input": fit.responses.describe(),
            "notices": fit.notices,
        }
        show_json(document)
    else:
        blocks: list[Block] = [*fit.responses.describe(), *without_notices(fit, full=True)]
        if decisions is not None:
            blocks.append(decisions.dropna().to_frame(f"pass/fail at {options.cut:g}"))
        show(blocks)
    notify([notice for notice in fit.notices if notice not in fit.responses.notes])
    if options.out:
        path = cdarel.write_report(fit, options.out, **given(options, "title", "cut", "overwrite"))
        notify([f"Wrote {path} and its tables."])

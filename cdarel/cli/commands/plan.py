"""cdarel plan"""

from argparse import Namespace
from typing import Any

import cdarel
from cdarel.cli.arguments.reading import reading_options
from cdarel.cli.common import given, inputs, model_options, show, show_json
from cdarel.cli.fitting import is_saved_model
from cdarel.inputs import QMatrix, read_qmatrix
from cdarel.support.errors import CdarelError

_PLANNING = (
    "levels",
    "target",
    "index",
    "level",
    "max_added",
    "guess",
    "slip",
    "correlation",
    "mastery_rate",
    "seed",
)


def execute(options: Namespace) -> None:
    (source,) = inputs(options, "test")
    model, saved = model_options(options), is_saved_model(source)
    if options.responses and not saved:
        raise CdarelError(
            "--responses goes with a saved model. To plan from a Q-matrix and its answers, run "
            "cdarel assess RESPONSES QMATRIX --target P --out DIR."
        )
    unread = reading_options(options).keys() - {"sheet", "encoding"}
    if unread and not options.responses:
        option = min(unread).replace("_", "-")
        raise CdarelError(f"--{option} tells how to read answers. Name them with --responses.")
    test: Any
    if options.example:
        # As `cdarel assess` fits it, so that both start from one verdict.
        fitting = {"model": "auto", **model, **given(options, "seed")}
        test, model = (
            cdarel.fit(source, getattr(cdarel.datasets, options.example)()[1], **fitting),
            {},
        )
    elif saved:
        test = cdarel.load(source)
        if options.responses:
            test = test.classify(options.responses, **reading_options(options))
    else:
        test = read_qmatrix(source, **given(options, "sheet", "encoding", "levels"))
    result = cdarel.plan(test, **model, **given(options, *_PLANNING))
    fitted = not isinstance(test, QMatrix)
    if options.json:
        costs = {"removal_costs": result.removal_costs().to_dict("index")} if fitted else {}
        show_json({**result.to_dict(), **costs})
    else:
        show(result.blocks(full=fitted))

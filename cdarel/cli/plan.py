"""cdarel plan"""

from argparse import Namespace
from typing import Any

import cdarel
from cdarel.cli.common import given, inputs, model_options, show, show_json
from cdarel.inputs import read_qmatrix

_PLANNING = (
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
    test: Any
    if options.example:
        test = cdarel.fit(*getattr(cdarel.datasets, options.example)())
    elif source.lower().endswith(".json"):
        test = cdarel.load(source)
    else:
        test = read_qmatrix(source, **given(options, "sheet", "encoding"))
    result = cdarel.plan(test, **model_options(options), **given(options, *_PLANNING))
    fitted = isinstance(test, cdarel.Model | cdarel.Fit)
    if options.json:
        costs = {"removal_costs": result.removal_costs().to_dict("index")} if fitted else {}
        show_json({**result.to_dict(), **costs})
    else:
        show(result.blocks(full=False))
        if fitted:
            show(result.removal_blocks())

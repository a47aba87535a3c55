"""cdarel transitions"""

from argparse import Namespace

import cdarel
from cdarel.cli.arguments.reading import reading_options
from cdarel.cli.common import given
from cdarel.cli.fitting import default_model, fitting_options
from cdarel.cli.sittings import WORK, check_place, present
from cdarel.programmes.result import TABLES


def execute(options: Namespace) -> None:
    pair = options.qmatrix, options.second_qmatrix
    check_place(options, TABLES, *pair)
    result = cdarel.transitions(
        options.first,
        options.second,
        pair if options.second_qmatrix else options.qmatrix,
        **{"model": default_model(options), **fitting_options(options)},
        **given(options, "forgetting", *WORK),
        **reading_options(options),
    )
    present(result, options, options.full)

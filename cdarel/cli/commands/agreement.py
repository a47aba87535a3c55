"""cdarel agreement"""

from argparse import Namespace

import cdarel
from cdarel.cdm.model import Model
from cdarel.cli.arguments.reading import reading_options
from cdarel.cli.common import given
from cdarel.cli.fitting import default_model, fit_or_classify
from cdarel.cli.sittings import WORK, check_place, present
from cdarel.programmes.retest import TABLES


def execute(options: Namespace) -> None:
    check_place(options, TABLES, options.test)
    first = fit_or_classify(options, [options.first, options.test], default_model(options))
    # The weights are the first sitting's.
    reading = {name: own for name, own in reading_options(options).items() if name != "weights"}
    second = Model(first.calibration).classify(options.second, **reading)
    present(cdarel.agreement(first, second, **given(options, "rule", "threshold", *WORK)), options)

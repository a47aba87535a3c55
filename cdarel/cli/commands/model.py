"""cdarel model"""

from argparse import Namespace
from pathlib import Path

import cdarel
from cdarel.cli.common import given, model_options, notify, show
from cdarel.support.files import check_free


def execute(options: Namespace) -> None:
    sources = options.qmatrix, options.items, options.shares
    check_free([Path(options.out)], options.overwrite, sources)
    chosen = model_options(options) | given(options, "link", "levels", "examinees")
    model = cdarel.from_parameters(*sources, **chosen)
    model.save(options.out, options.overwrite)
    show(model.blocks(full=True))
    notify([f"Wrote {options.out}."])

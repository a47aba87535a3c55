"""cdarel dif"""

from argparse import Namespace
from pathlib import Path

import cdarel
from cdarel.cli.common import given, notify, show, show_json
from cdarel.cli.fitting import DESIGN, fit_or_classify
from cdarel.report.tables import plain_csv, with_labels
from cdarel.support.errors import CdarelError, listed
from cdarel.support.files import check_free, write_files


def execute(options: Namespace) -> None:
    sources = [options.responses, options.test]
    if options.out:
        check_free([Path(options.out)], options.overwrite, [*sources, options.key])
    subject = fit_or_classify(options, sources, "dina")
    if isinstance(subject, cdarel.Fit) and not options.group:
        raise CdarelError("Name the groups' column with --group, or give a model.json for drift.")
    table = cdarel.dif(subject, **given(options, "group", "level", *DESIGN))
    notify([" ".join(subject.responses.describe())])
    if options.out:
        write_files({Path(options.out): plain_csv(with_labels(table))}, options.overwrite)
        notify([f"Wrote {options.out}."])
    if options.json:
        show_json({"items": table.reset_index().to_dict("records")})
        return
    flagged = table.set_axis(subject.calibration.layout.ladders.names).query("flagged").index
    show([table, f"Flagged: {listed(flagged, 40)}." if len(flagged) else "No item is flagged."])

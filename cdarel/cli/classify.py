"""cdarel classify"""

import sys
from argparse import Namespace
from pathlib import Path

from cdarel.cdm.model import load
from cdarel.cli.common import notify, show_json
from cdarel.cli.reading import reading_options
from cdarel.report.tables import examinee_table
from cdarel.support.files import check_free, write_files
from cdarel.support.spreadsheet import csv_text


def execute(options: Namespace) -> None:
    if options.out:
        check_free(
            [Path(options.out)], options.overwrite, [options.saved, options.responses, options.key]
        )
    cohort = load(options.saved).classify(options.responses, **reading_options(options))
    table = examinee_table(cohort, options.rule, options.threshold)
    notify([" ".join(cohort.responses.describe())])
    if options.out:
        write_files({Path(options.out): csv_text(table)}, options.overwrite)
        notify([f"Wrote {options.out}."])
    if options.json:
        show_json({"examinees": table.to_dict("records")})
    elif not options.out:
        sys.stdout.flush()
        sys.stdout.buffer.write(csv_text(table).encode())

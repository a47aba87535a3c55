"""cdarel classify"""

import sys
from argparse import Namespace
from pathlib import Path

from cdarel.cdm.model import load
from cdarel.cli.arguments.reading import reading_options
from cdarel.cli.common import given, notify, show_json_rows
from cdarel.cli.feedback import check_feedback, give_feedback
from cdarel.report.tables import examinee_table
from cdarel.support.files import check_free, write_files
from cdarel.support.spreadsheet import csv_text


def execute(options: Namespace) -> None:
    if options.out:
        check_free(
            [Path(options.out)], options.overwrite, [options.saved, options.responses, options.key]
        )
    check_feedback(options)
    cohort = load(options.saved).classify(options.responses, **reading_options(options))
    check_feedback(options, cohort)
    decision = given(options, "rule", "threshold")
    table = examinee_table(cohort, **decision, exact=options.json and not options.out)
    notify([" ".join(cohort.responses.describe()), *cohort.shift_notices()])
    if options.out:
        write_files({Path(options.out): csv_text(table)}, options.overwrite)
        notify([f"Wrote {options.out}."])
    if options.json:
        show_json_rows("examinees", table)
    elif not options.out:
        sys.stdout.flush()
        sys.stdout.buffer.write(csv_text(table).encode())
    give_feedback(options, cohort, **decision)

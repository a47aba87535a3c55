"""--feedback, for assess and classify."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import cdarel
from cdarel.cli.common import notify


def check_feedback(options: Namespace, cohort: Any = None) -> None:
    """Refuse before the long work: the place at once, and the class once it has been read."""
    if options.feedback is not None:
        from cdarel.report.feedback import check_class, check_place

        check_place(Path(options.feedback), options.overwrite)
        if cohort is not None:
            check_class(cohort)


def give_feedback(options: Namespace, diagnosed: Any, **decision: Any) -> None:
    if options.feedback is not None:
        overview = cdarel.write_feedback(
            diagnosed,
            options.feedback,
            title=options.title,
            overwrite=options.overwrite,
            **decision,
        )
        notify([f"Wrote {overview} and a page for each pupil. These files name the pupils."])

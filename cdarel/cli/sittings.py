"""What the commands on two sittings share."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cdarel
from cdarel.cli.common import given, notify, show, show_json, without_notices
from cdarel.cli.fitting import DESIGN
from cdarel.support.files import check_free

WORK = ("replicates", "seed", "jobs", *DESIGN)


def check_place(options: Namespace, tables: Iterable[str], *tests: str | None) -> None:
    if options.out:
        names = ["report.html", *(f"{name}.csv" for name in tables)]
        sources = [options.first, options.second, options.key, *tests]
        check_free([Path(options.out, name) for name in names], options.overwrite, sources)


def present(result: Any, options: Namespace, full: bool = False) -> None:
    if options.json:
        show_json(result.to_dict())
    else:
        show(without_notices(result, full))
    notify(result.notices)
    if options.out:
        report = cdarel.write_report(result, options.out, **given(options, "title", "overwrite"))
        notify([f"Wrote {report} and its tables."])

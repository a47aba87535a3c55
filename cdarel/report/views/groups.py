"""Groups of examinees, and the differences between them."""

from cdarel.reliability.assessment import Assessment
from cdarel.reliability.formulas.catalogue import MEANINGS, PLAIN
from cdarel.report.views.reliability import labelled
from cdarel.report.views.table import Column, Table, figures, table_of


def group_tables(result: Assessment) -> list[Table]:
    if not result.estimates.groups:
        return []
    columns = {
        name: Column(name, MEANINGS[name]) for name in ("mastery_rate", *PLAIN, *result.tie_index)
    }
    return [
        table_of(figures(labelled(tidy), [*labels, "attribute"]), columns, "", "indices.csv", row)
        for tidy, labels, row in (
            (result.groups, ["group"], "{}: {}"),
            (result.group_differences, ["group", "versus"], "{} less {}: {}"),
        )
    ]

"""The files that summarise a study: CSV tables, report.html and tables.tex."""

from cdarel.simulation.report.exhibits import design_of, sections_of
from cdarel.simulation.report.latex import latex_document, latex_table
from cdarel.simulation.results import StudyResults
from cdarel.simulation.storage.folder import OUTCOMES, RECOVERY, REPORT, SUMMARIES, TABLES
from cdarel.support.files import write_files
from cdarel.support.spreadsheet import csv_text
from cdarel.support.templates import page_templates
from cdarel.version import __version__


def write_summaries(results: StudyResults) -> None:
    tables = {SUMMARIES[truth]: results.table(truth) for truth in results.truths}
    tables[OUTCOMES] = results.outcomes()
    if results.manifest["design"]["recovery"]:
        tables[RECOVERY] = results.recovery()
    sections = sections_of(results)
    pages = page_templates(__name__, ".")
    page = pages.get_template("study.html").render(
        results=results,
        design=design_of(results),
        sections=sections,
        latex=latex_table,
        version=__version__,
    )
    exhibits = [exhibit for section in sections for exhibit in section.exhibits]
    texts = {name: csv_text(table) for name, table in tables.items()}
    texts |= {REPORT: page, TABLES: latex_document(exhibits)}
    write_files({results.folder / name: text for name, text in texts.items()}, overwrite=True)

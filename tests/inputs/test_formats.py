"""Workbooks, and the files of R, SPSS, Stata and SAS."""

import struct
import tracemalloc
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import rdata

from cdarel.inputs import read_qmatrix, read_responses, read_test
from cdarel.support.errors import CdarelError


@pytest.mark.parametrize("ending", ["sav", "dta", "xpt"])
def test_statistical_files(ending, quiz, tmp_path, same):
    path = tmp_path / f"responses.{ending}"
    frame = quiz.responses.reset_index().assign(id=2024010000.0 + np.arange(30), born=1e15)
    formats = {"born": {"sav": "DATE11", "dta": "%td", "xpt": "DATE9"}[ending]}
    writer = getattr(pyreadstat, f"write_{ending.replace('xpt', 'xport')}")
    writer(frame.assign(town="Århus"), str(path), variable_format=formats)
    read, _ = same(path, encoding=None if ending == "xpt" else "gbk")
    assert list(map(str, read.examinees[:2])) == ["2024010000", "2024010001"]
    assert read.labels("town", "group")[0] == "Århus"


def test_files_of_r(quiz, tmp_path, same):
    responses, qmatrix = (
        frame.set_axis(frame.index.astype(object)) for frame in (quiz.responses, quiz.qmatrix)
    )
    rdata.write_rds(tmp_path / "one.rds", responses)
    assert same(tmp_path / "one.rds")[0].examinees.tolist() == quiz.ids
    rdata.write_rda(tmp_path / "list.RData", {"study": {"skills": qmatrix, "dat": responses}})
    same(tmp_path / "list.RData", tmp_path / "list.RData")
    same(tmp_path / "list.RData", sheet="dat")
    matrices = {"simdat": quiz.values, "simQ": quiz.marks, "simalpha": quiz.values[:, :3]}
    rdata.write_rda(tmp_path / "bare.rda", {k: v.astype(float) for k, v in matrices.items()})
    same(tmp_path / "bare.rda", tmp_path / "bare.rda")
    (tmp_path / "text.rds").write_text("id,item1\n1,0\n")
    with pytest.raises(CdarelError, match="as a file of R"):
        same(tmp_path / "text.rds")


def test_an_arrow_table(quiz, same):
    arrow = pytest.importorskip("pyarrow")
    table = arrow.Table.from_pandas(quiz.responses.reset_index())
    assert same(table)[0].examinees.tolist() == quiz.ids


def rows_of(frame):
    return [[frame.index.name, *frame.columns], *map(list, frame.itertuples())]


@pytest.fixture
def book(tmp_path):
    def book(cells=(), **sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for title, frame in sheets.items():
            sheet = workbook.create_sheet(title)
            for row in rows_of(frame):
                sheet.append(row)
        for title, place, value in cells:
            workbook[title][place] = value
        workbook.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return book


@pytest.mark.parametrize("corners", [("Name", "Question"), (None, None), ("Elev", "Opgave")])
@pytest.mark.parametrize("titles", [("Marks", "Skills"), ("Ark1", "Ark2")])
def test_one_workbook_takes_one_try(corners, titles, quiz, book):
    marks = quiz.responses.rename_axis(corners[0])
    roster = pd.DataFrame({"room": "3a", "born": 2020}, quiz.responses.index)
    for skills in (quiz.qmatrix.rename_axis(corners[1]), quiz.qmatrix.T):
        path = book(Roster=roster, **{titles[1]: skills, titles[0]: marks})
        for read, q in (read_test(path), read_test(path, path)):
            np.testing.assert_array_equal(read.values, quiz.values)
            np.testing.assert_array_equal(q.values, quiz.marks)


def test_the_key_on_a_third_sheet(quiz, book):
    key = pd.DataFrame({"key": "A"}, quiz.qmatrix.index)
    path = book(One=key, Two=quiz.responses.map("BA".__getitem__), Three=quiz.qmatrix)
    np.testing.assert_array_equal(read_test(path, key=path)[0].values, quiz.values)


def test_a_choice_of_sheet_is_left_to_the_user(quiz, book):
    path = book(Marks=quiz.responses, Old=1 - quiz.qmatrix, New=quiz.qmatrix)
    with pytest.raises(CdarelError, match=r"Old and New.*--qmatrix-sheet NAME"):
        read_test(path)
    with pytest.raises(CdarelError, match=r"Old and New.* --sheet NAME"):
        read_qmatrix(path)


def test_formulas_without_a_value(quiz, book, same):
    with_total = quiz.responses.assign(total="=SUM(B2:G2)")
    same(book([("Marks", "A32", "Total"), ("Marks", "B32", "=SUM(B2:B31)")], Marks=with_total))
    with pytest.raises(CdarelError, match="row 5, column item2: found a formula without a stored"):
        same(book([("Marks", "C5", "=1*1")], Marks=quiz.responses))
    with pytest.raises(CdarelError, match="row 2, column add: found a formula without a stored"):
        read_qmatrix(book(Q=quiz.qmatrix.assign(add="=1*1")))


@pytest.mark.parametrize("place", ["CQ1048576", "XFD1048576"])
def test_a_cell_far_from_the_table(place, quiz, book, same):
    tracemalloc.start()
    read, _ = same(book([("Marks", place, 1)], Marks=quiz.responses))
    assert place in read.notes[0]
    same(book([("Notes", place, "x")], Notes=pd.DataFrame(), Marks=quiz.responses))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def write_ods(path, rows, ending=""):
    def cell(value):
        kind = 'string" office:string-value' if isinstance(value, str) else 'float" office:value'
        return f'<table:table-cell office:value-type="{kind}="{value}"/>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table")
    )
    with ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Marks">{body}{ending}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def write_xlsb(path, rows):
    """The few records of the binary format that a sheet of numbers and text needs."""

    def record(kind, data=b""):
        code = bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7])
        return code + bytes([len(data)]) + data

    def wide(word):
        return struct.pack("<I", len(word)) + word.encode("utf-16-le")

    sheet = record(129) + record(148, struct.pack("<4I", 0, len(rows) - 1, 0, 6)) + record(145)
    for n, row in enumerate(rows):
        sheet += record(0, struct.pack("<I", n) + bytes(13))
        for column, value in enumerate(row):
            kind, data = (
                (6, wide(value)) if isinstance(value, str) else (5, struct.pack("<d", value))
            )
            sheet += record(kind, struct.pack("<II", column, 0) + data)
    listing = record(143) + record(156, bytes(8) + wide("r1") + wide("Marks")) + record(144)
    link = '<Relationships><Relationship Id="r1" Target="{}" Type="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    with ZipFile(path, "w") as archive:
        archive.writestr("_rels/.rels", link.format("xl/workbook.bin", kinds + "officeDocument"))
        archive.writestr(
            "xl/workbook.bin", record(131) + listing + record(157, bytes(26)) + record(132)
        )
        archive.writestr(
            "xl/_rels/workbook.bin.rels", link.format("worksheets/s.bin", kinds + "worksheet")
        )
        archive.writestr("xl/worksheets/s.bin", sheet + record(146) + record(130))


def write_xls(path, rows):
    import xlwt

    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Marks")
    for n, row in enumerate(rows):
        for column, value in enumerate(row):
            sheet.write(n, column, value)
    workbook.save(path)


@pytest.mark.parametrize("writer", [write_ods, write_xls, write_xlsb])
def test_other_workbooks(writer, quiz, tmp_path, same):
    path = tmp_path / writer.__name__.replace("_", ".")
    writer(path, rows_of(quiz.responses))
    assert same(path)[0].examinees.tolist() == quiz.ids


def test_far_cells_and_formulas_in_ods(quiz, tmp_path, same):
    path, rows = tmp_path / "book.ods", rows_of(quiz.responses)
    gap = '<table:table-row table:number-rows-repeated="1048000"/>'
    far = (
        '<table:table-row><table:table-cell table:number-columns-repeated="1000"/>'
        '<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
    )
    write_ods(path, rows, gap + far)
    same(path)
    many = '<table:table-row table:number-rows-repeated="2000">{}</table:table-row>'
    one = '<table:table-cell office:value-type="float" office:value="1"/>'
    write_ods(path, [["item1"], [0]], many.format(one))
    assert len(read_responses(path).values) == 2001
    cells = '<table:table-cell table:formula="of:=1"/>' * 7
    write_ods(path, rows, f"<table:table-row>{cells}</table:table-row>")
    with pytest.raises(CdarelError, match="without a stored value"):
        same(path)


def test_workbook_sheets(quiz, tmp_path, same):
    def book(**sheets):
        with pd.ExcelWriter(tmp_path / "book.xlsx") as writer:
            pd.DataFrame({"About": ["A quiz"]}).to_excel(writer, sheet_name="Notes", index=False)
            for name, frame in sheets.items():
                frame.to_excel(writer, sheet_name=name, startrow=2, startcol=1)
        return tmp_path / "book.xlsx"

    path = book(Skills=quiz.qmatrix, Marks=quiz.responses)
    assert same(path, path)[0].examinees.tolist() == quiz.ids
    path = book(Autumn=1 - quiz.responses, Spring=quiz.responses)
    with pytest.raises(CdarelError, match=r"Autumn and Spring.*--sheet"):
        same(path)
    with pytest.raises(CdarelError, match="no sheet 'Winter'"):
        same(path, sheet="Winter")
    same(path, sheet="spring")
    same(path, sheet=3)
    with pytest.raises(CdarelError, match="row 4, column item2: found #REF!"):
        same(book(Marks=quiz.responses.assign(item2="#REF!")))


def test_spss_values_count_not_their_labels(quiz, tmp_path, same):
    labels = {item: {0: "no", 1: "yes"} for item in quiz.items}
    path = tmp_path / "responses.sav"
    pyreadstat.write_sav(quiz.responses.reset_index(), str(path), variable_value_labels=labels)
    assert same(path)[0].examinees.tolist() == quiz.ids

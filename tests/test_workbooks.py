import datetime
import zipfile

import pytest
import xlsxwriter
from helpers import items

import aglab


@pytest.fixture
def path(tmp_path):
    return tmp_path / "list.xlsx"


def test_a_workbook(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Read me").write("A1", "Notes on the lists")
        sheet = book.add_worksheet("Sheet2")
        sheet.write("B2", "My conditions")
        for number, row in enumerate([["item", "legal"], [1213, 1], ["007", True], [3121, 0]], 4):
            sheet.write_row(number, 1, row)
    source = {"file": path, "column": "Item", "split": "letters"}
    assert items(source | {"where": {"legal": [1, "true"]}}) == ["1 2 1 3", "0 0 7"]
    with pytest.raises(aglab.InputError, match=r"unknown sheet 'Sheet1'. Did you mean 'Sheet2'"):
        items(source | {"sheet": "Sheet1"})


def test_columns_are_counted_from_a_and_the_ending_does_not_matter(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet().write_row("B3", ["a b", "c d"])
    assert items({"file": path.rename(path.with_suffix(".xls")), "column": 2}) == ["a b"]


def test_a_merged_label_holds_for_all_its_rows(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("B1:C1", "A title")
        sheet.write_row("B2", ["role", "item"])
        sheet.write_column("C3", ["a b", "b c", "c d", "d a"])
        sheet.merge_range("B3:B5", "study")
        sheet.write("B6", "test")
    assert items({"file": path, "column": "item", "where": {"role": "study"}}) == ["a b", "b c", "c d"]


LOSSES = {
    "#N/A": lambda sheet, cell: sheet.write_formula(cell, "=NA()", None, "#N/A"),
    "never computed": lambda sheet, cell: sheet.write_formula(cell, "=A2"),
    "a date": lambda sheet, cell: sheet.write_datetime(cell, datetime.date(2001, 1, 2)),
    "rounded": lambda sheet, cell: sheet.write_number(cell, 12131213121312131213),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_cell_that_lost_its_text_is_refused_if_it_is_used(path, loss):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["item", "a b", "b a"])
        sheet.write_column("B1", ["other", "c d"])
        LOSSES[loss](sheet, "B3")
    assert items({"file": path, "column": "item"}) == ["a b", "b a"]
    for keys in ({"column": "other"}, {"column": "item", "where": {"other": "c d"}}):
        with pytest.raises(aglab.InputError, match=f"(?=.*cell B3)(?=.*{loss})"):
            items({"file": path, **keys})


def test_a_formula_counts_by_its_stored_value_and_is_refused_without_one(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["item", "a b"])
        sheet.write_formula("A3", "=A2", None, "c d")
    assert items({"file": path, "column": "item"}) == ["a b", "c d"]
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(bare := path.with_stem("bare"), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b' t="str"', b"").replace(b"<v>c d</v>", b"<v />"))
    with pytest.raises(aglab.InputError, match="cell A3 holds a formula"):
        items({"file": bare, "column": "item"})


def test_digits_are_read_as_the_sheet_shows_them(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", [123, 3102, 31021], book.add_format({"num_format": "0000"}))
        sheet.write_column("B1", [121, 21], book.add_format({"num_format": "0\\-0\\-0"}))
        sheet.write_column("C1", [12, 21], book.add_format({"num_format": "0.000"}))
    assert items({"file": path, "column": 1, "split": "letters"}) == ["0 1 2 3", "3 1 0 2", "3 1 0 2 1"]
    assert items({"file": path, "column": 2, "split": "-"}) == ["1 2 1", "0 2 1"]
    assert items({"file": path, "column": 3, "split": "letters"}) == ["1 2", "2 1"]


def write_ods(path, *cells):
    spaces = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "text", "calcext"))
    rows = "".join(f"<table:table-row>{cell}</table:table-row>" for cell in cells)
    table = f'<office:body><office:spreadsheet><table:table table:name="One">{rows}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        file.writestr(
            "content.xml", f"<office:document-content {spaces}>{table}</office:body></office:document-content>"
        )


def test_an_open_document_workbook(tmp_path):
    cell = '<table:table-cell office:value-type="string"{}><text:p>{}</text:p></table:table-cell>'
    cells = [cell.format("", text) for text in ("item", "ba po", "po ba")]
    write_ods(tmp_path / "list.ods", *cells)
    assert items({"file": tmp_path / "list.ods", "column": "item"}) == ["ba po", "po ba"]
    write_ods(tmp_path / "list.ods", *cells, cell.format(' office:string-value="" calcext:value-type="error"', "#N/A"))
    with pytest.raises(aglab.InputError, match="holds an error"):
        items({"file": tmp_path / "list.ods", "column": "item"})

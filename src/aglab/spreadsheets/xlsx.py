"""Two things about an XLSX file's cells that Calamine does not report."""

import io
import re
import zipfile
from typing import NamedTuple
from xml.etree import ElementTree

_FORMULA = re.compile(rb'<c r="([A-Z]+\d+)"([^>]*)>\s*<f[^>]*?(?:/>|>[^<]*</f>)\s*(?:<v\s*/>|<v>(0?)</v>)?\s*</c>')
_STYLED = re.compile(rb'<c r="([A-Z]+\d+)"[^>]*? s="(\d+)"')
_DIGIT_PLACES = re.compile(r"0([-. /_]*0)+")  # a number format such as 0000 or 0-0-0
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"


class SheetXml(NamedTuple):
    """The members of the file that describe one sheet. All are empty for another kind of workbook."""

    book: bytes = b""
    sheet: bytes = b""
    styles: bytes = b""


def sheet_xml(contents: bytes, sheet: str) -> SheetXml:
    if not zipfile.is_zipfile(io.BytesIO(contents)):
        return SheetXml()
    with zipfile.ZipFile(io.BytesIO(contents)) as file:

        def member(name: str) -> bytes:
            return file.read(name) if name in file.namelist() else b""

        book = member("xl/workbook.xml")
        if not book:
            return SheetXml()
        sheets = ElementTree.fromstring(book).findall(".//{*}sheet")
        relation = {each.get("name"): each.get(_RELATION) for each in sheets}.get(sheet)
        links = ElementTree.fromstring(member("xl/_rels/workbook.xml.rels"))
        target = {each.get("Id"): each.get("Target", "") for each in links}.get(relation, "")
        path = target[1:] if target.startswith("/") else f"xl/{target}"
        return SheetXml(book, member(path), member("xl/styles.xml"))


def uncomputed(xml: SheetXml) -> list[str]:
    """The addresses of formulas that a script wrote, with no value or a placeholder of 0."""
    if b"<f" not in xml.sheet:
        return []
    never_opened = b'fullCalcOnLoad="1"' in xml.book
    return [
        address.decode()
        for address, attributes, zero in _FORMULA.findall(xml.sheet)
        if (never_opened if zero else b't="str"' not in attributes)  # a computed text may be empty
    ]


def digit_places(xml: SheetXml) -> dict[str, str]:
    """By address, the formats that show 123 as 0123 or as 1-2-3."""
    if b"formatCode" not in xml.styles:
        return {}
    styles = ElementTree.fromstring(xml.styles)
    codes = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.findall("{*}numFmts/{*}numFmt")}
    wanted = {}
    for index, style in enumerate(styles.findall("{*}cellXfs/{*}xf")):
        code = codes.get(style.get("numFmtId"), "")
        code = re.sub(r'[\\"]', "", code)  # a literal character is quoted, or follows a backslash
        if _DIGIT_PLACES.fullmatch(code) and code.count(".") != 1:  # a single point is the decimal point
            wanted[index] = code
    styled = _STYLED.findall(xml.sheet) if wanted else []
    return {address.decode(): wanted[int(style)] for address, style in styled if int(style) in wanted}

"""Rows and cells, and what their text means."""

import math
import re
import unicodedata
from typing import NamedTuple

from aglab.errors import InputError

# As spreadsheets write them in any language: #N/A, #NV, #VALUE!, #¡DIV/0!, #ЗНАЧ!, #NAAM?
_ERROR = re.compile(r"#(\w/\w|NV|[¡¿]?[A-ZÀ-ÞА-Я/0 ]{3,}[!?])|Err:\d{3}")
_MONTHS = (
    "jan|ene|gen|feb|fév|fev|mar|mär|mrz|apr|avr|abr|ma[yig]|mei|ju[nli]|giu|lug|a[ug]|aoû|se[pt]|o[ckut]|nov|d[eéi]"
)
_DATES = (
    r"(19|20)\d\d[-/]\d\d?[-/]\d\d?([ T][\d:]+)?",
    r"\d\d?[-/.]\d\d?[-/.](19|20)\d\d",
    rf"\d\d(-|\. )({_MONTHS})[^\W\d]{{0,2}}\.?(-\d+)?",
    r"\d\d?-(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(-\d+)?",
    r"(\d+年)?\d\d?月\d\d?日",
)
_DATE = re.compile("|".join(_DATES), re.IGNORECASE)
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d\d\d?")
AS_TEXT = "Format the column as text, and type it again."


class Row(NamedTuple):
    line: int  # from 1
    cells: list[str]  # without outer spaces, up to the last one that is filled
    width: int  # with the empty ones at the end

    def text(self, index: int) -> str:
        """Whatever a cell holds, for looking at the table's layout."""
        return self.cells[index] if index < len(self.cells) else ""

    def cell(self, index: int) -> str:
        """A cell's text, unless the workbook has lost it."""
        text = self.text(index)
        if isinstance(text, Lost):
            raise InputError(text.fault)
        if text[:1] in "#E" and _ERROR.fullmatch(text):
            raise InputError(f"line {self.line}: a cell holds the spreadsheet error {text}. Mend it and save again.")
        return text


class Lost(str):
    """A workbook's cell that no longer holds what was typed. That matters only if the cell is used."""

    fault: str


def lost(text: str, fault: str) -> Lost:
    cell = Lost(text)
    cell.fault = fault
    return cell


def refuse_converted(text: str, line: int) -> None:
    """A spreadsheet turns 1-2-1 into a date and a long string of digits into a rounded number, and exports that."""
    if text[:1].isdigit() and (_DATE.fullmatch(text) or _ROUNDED.fullmatch(text)):
        raise InputError(
            f"line {line}: a spreadsheet seems to have made a date or a number, {text}, of an item. {AS_TEXT}"
        )


def whole(text: str) -> str:
    """Programs save a column of whole numbers with gaps as decimals: 3.0 is 3."""
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def label(text: object) -> str:
    """A header or a label as it is compared: without regard to case, spacing or invisible marks, and 1.0 as 1."""
    visible = str(text)
    if not visible.isascii():
        visible = "".join(char for char in unicodedata.normalize("NFC", visible) if unicodedata.category(char) != "Cf")
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(visible.casefold().split()))


def refuse_thousands(cells: list[tuple[str, int]]) -> None:
    """For a column's texts and lines. Beside 850, and with no other decimals, 1.200 may be twelve hundred."""
    pointed = [(text, line) for text, line in cells if "." in text]
    if 0 < len(pointed) < len(cells) and all(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text) for text, _ in pointed):
        text, line = pointed[0]
        raise InputError(
            f"line {line}: '{text}' could be a decimal or a thousand. Write {text.replace('.', '')} or {text}0."
        )


def number(cell: str, line: int) -> float:
    """A number written with a decimal point or a decimal comma."""
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell):
        raise InputError(f"line {line}: '{cell}' could be a decimal or a thousand. Write it with a point or in full.")
    try:
        value = float(cell.replace(",", ".").replace("−", "-").removesuffix("%"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"line {line}: found '{cell[:40]}', expected a number.")
    return value / 100 if cell.endswith("%") else value

"""One self-contained HTML page, built block by block. All text is escaped."""

import base64
import math
from importlib.resources import files
from pathlib import Path
from typing import Any

import polars as pl
from jinja2 import Environment
from matplotlib.figure import Figure
from rich.cells import cell_len

from aglab.common.formatting import cell_text, printable
from aglab.common.writing import write_text
from aglab.report.style import save
from aglab.version import __version__

ROWS = 200
_LONG = 26  # letters, past which a cell wraps
_LONG_WIDTH = 9  # rem
_LETTER = 0.54  # rem, in a wide font


class Page:
    def __init__(self, folder: Path, title: str, *lead: str) -> None:
        self._folder = folder
        self._title = title
        self._blocks = list[dict[str, Any]]()
        self.text(*lead)

    def heading(self, text: str) -> None:
        self._blocks.append({"kind": "heading", "text": text})

    def text(self, *paragraphs: str, kind: str = "text") -> None:
        """`kind` is text, notice or code."""
        self._blocks += [{"kind": kind, "text": text} for text in paragraphs if text]

    def table(self, table: pl.DataFrame, otherwise: str = "", rows: int | None = None) -> None:
        """`rows` is the size of the whole table, if this is only its beginning."""
        if table.is_empty():
            self.text(otherwise)
            return
        texts = [[cell_text(value) for value in row] for row in table.head(ROWS).iter_rows()]
        numeric = [kind.is_numeric() for kind in table.dtypes]
        width = math.ceil(sum(map(_width, table.columns, zip(*texts))))
        self._blocks.append(
            {"kind": "table", "columns": table.columns, "numeric": numeric, "rows": texts, "width": width}
        )
        if (rows := rows or len(table)) > ROWS:
            self.text(f"The first {ROWS} of {rows:,} rows; the CSV file has all.")

    def card(self, title: str, verdict: str, facts: dict[str, str]) -> None:
        self._blocks.append({"kind": "card", "title": title, "verdict": verdict, "facts": facts})

    def figure(self, name: str, figure: Figure, caption: str, kinds: tuple[str, ...] = ("svg", "png")) -> None:
        """Show a figure, and save it under figures/."""
        self.image(save(figure, self._folder / "figures" / name, kinds), caption)

    def image(self, svg: bytes, caption: str) -> None:
        self._blocks.append({"kind": "figure", "image": base64.b64encode(svg).decode(), "caption": caption})

    def write(self) -> Path:
        template = Environment(autoescape=True).from_string((files("aglab.report") / "page.html").read_text("utf-8"))
        widths = sorted({block["width"] for block in self._blocks if block["kind"] == "table"})
        text = template.render(title=self._title, blocks=self._blocks, widths=widths, long=_LONG, version=__version__)
        write_text(path := self._folder / "report.html", printable(text))
        return path


def _width(name: str, cells: tuple[str, ...]) -> float:
    """The room that a column needs, in rem. A header wraps between words, and a long cell anywhere."""
    widths = [_LONG_WIDTH if len(cell) > _LONG else _LETTER * cell_len(cell) for cell in cells]
    return 1 + max(*widths, *(1.1 * _LETTER * cell_len(word) for word in name.split(" ")))

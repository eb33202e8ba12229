"""One self-contained HTML page, built block by block. All text is escaped."""

import base64
from importlib.resources import files
from pathlib import Path
from typing import Any

import polars as pl
from jinja2 import Environment
from matplotlib.figure import Figure

from aglab.common.formatting import cell_text, printable
from aglab.common.writing import write_text
from aglab.report.style import save
from aglab.version import __version__

_ROWS = 200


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

    def table(self, table: pl.DataFrame, otherwise: str = "") -> None:
        if table.is_empty():
            self.text(otherwise)
            return
        rows = [[cell_text(value) for value in row] for row in table.head(_ROWS).iter_rows()]
        numeric = [kind.is_numeric() for kind in table.dtypes]
        self._blocks.append({"kind": "table", "columns": table.columns, "numeric": numeric, "rows": rows})
        if len(table) > _ROWS:
            self.text(f"The first {_ROWS} of {len(table):,} rows; the CSV file has all.")

    def card(self, title: str, verdict: str, facts: dict[str, str]) -> None:
        self._blocks.append({"kind": "card", "title": title, "verdict": verdict, "facts": facts})

    def figure(self, name: str, figure: Figure, caption: str, kinds: tuple[str, ...] = ("svg", "png")) -> None:
        """Show a figure, and save it under figures/."""
        image = base64.b64encode(save(figure, self._folder / "figures" / name, kinds)).decode()
        self._blocks.append({"kind": "figure", "image": image, "caption": caption})

    def write(self) -> Path:
        template = Environment(autoescape=True).from_string((files("aglab.report") / "page.html").read_text("utf-8"))
        write_text(
            path := self._folder / "report.html",
            printable(template.render(title=self._title, blocks=self._blocks, version=__version__)),
        )
        return path

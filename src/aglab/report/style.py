"""How figures look and are saved: fit for print, and legible without telling colours apart."""

import io
import textwrap
import warnings
from colorsys import hsv_to_rgb
from itertools import chain, count, cycle
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from aglab.common.formatting import printable
from aglab.common.writing import writing

COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito's
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
MARKERS = "os^Dv"
GREY = "#666666"
CHANCE: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1, "zorder": 0}  # a line


def literal(text: object, width: int = 48) -> str:
    """A user's text as Matplotlib will show it unchanged: wrapped, and with no dollar sign starting mathematics."""
    return textwrap.fill(printable(str(text)), width, max_lines=3, placeholder=" …").replace("$", r"\$")


def looks() -> Any:
    """Colour, dash and marker for one series after another. Later hues are a golden angle apart, and so all differ."""
    later = (to_hex(hsv_to_rgb((0.75 + 0.382 * n) % 1, 0.75, (0.55, 0.8)[n % 2])) for n in count())
    return zip(chain(COLORS, later), cycle(DASHES), cycle(MARKERS))


def panels(
    rows: int = 1, columns: int = 1, width: float = 6.5, height: float = 3.2, **shared: Any
) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    return figure, [tidy(each) for each in axes]


def grid(count: int, height: float = 2.4, across: int = 3, **shared: bool) -> tuple[Figure, list[Axes]]:
    """So many panels, in rows."""
    columns = min(count, across)
    rows = -(-count // columns)
    figure, axes = panels(rows, columns, 6.5, rows * height + 0.2, **shared)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def tidy(axes: Axes | None) -> Axes:
    """The axes in the house style; new ones, shown by pyplot, if none are given."""
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.subplots(layout="constrained")[1]
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    return axes


def legend(axes: Axes | Figure, handles: list, labels: list, **place: Any) -> None:
    """Labels are set afterwards, because Matplotlib hides one that starts with an underscore."""
    if not handles:
        return
    box = axes.legend(handles, ["x"] * len(handles), frameon=False, fontsize=9, **place)
    for text, label in zip(box.get_texts(), labels):
        text.set_text(literal(label, 34))


def render(figure: Figure, kind: str) -> bytes:
    with matplotlib.rc_context({"svg.hashsalt": "aglab", "svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG keeps the text, for the reader's fonts
        figure.savefig(buffer := io.BytesIO(), format=kind, dpi=300, metadata={"Date": None} if kind == "svg" else None)
    return buffer.getvalue()


def save(figure: Figure, stem: Path, kinds: tuple[str, ...] = ("svg", "png")) -> bytes:
    """Write the figure in each format, and give the first."""
    images = [render(figure, kind) for kind in kinds]
    for kind, image in zip(kinds, images):
        with writing(stem.with_name(f"{stem.name}.{kind}")) as temporary:
            temporary.write_bytes(image)
    return images[0]

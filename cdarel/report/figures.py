"""Matplotlib figures in one style, in which users' names stay plain text."""

import base64
import io
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from cdarel.support.display import printable

BLUE, ORANGE, GREY = "#1f5fa8", "#c8551b", "#9aa3ad"
WIDTH = 8.0
_LONGEST_NAME = 32
_WIDE_FONTS = (
    "Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "Microsoft YaHei", "SimHei",
    "PingFang SC", "Hiragino Sans GB", "Arial Unicode MS", "WenQuanYi Zen Hei",
)  # fmt: skip


class Plot(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=110)
        return buffer.getvalue()


def new_figure(
    height: float, panels: int = 1, columns: int = 1, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    figure = Plot((WIDTH, height), layout="constrained")
    grid = figure.subplots(-(-panels // columns), columns, squeeze=False, **sharing).ravel()
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
        axes.set_axisbelow(True)
    for place in range(panels, len(grid)):
        grid[place].remove()
        grid[place - columns].xaxis.set_tick_params(labelbottom=True)
    return figure, list(grid[:panels])


@cache
def _name_style() -> dict[str, Any]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = ["DejaVu Sans", *(name for name in _WIDE_FONTS if name in installed), "sans-serif"]
    return {"parse_math": False, "usetex": False, "fontfamily": fonts}


def _shortened(name: str, longest: int) -> str:
    name = printable(str(name))
    return name if len(name) <= longest else f"{name[: longest - 7]}…{name[-6:]}"


def set_names(axis: Axis, names: Sequence[str], longest: int = _LONGEST_NAME, **style: Any) -> None:
    labels = [_shortened(name, longest) for name in names]
    axis.set_ticks(range(len(labels)), labels, **{**_name_style(), **style})


def set_name(axes: Axes, name: str, longest: int = 22) -> None:
    axes.set_title(_shortened(name, longest), fontsize=9, **_name_style())


def as_data_url(figure: Figure) -> str:
    """SVG whose text is left to the reader's fonts, which cover more scripts than ours."""
    buffer = io.BytesIO()
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "cdarel"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()

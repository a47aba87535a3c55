"""Matplotlib figures in one style, in which users' names stay plain text."""

import io
from collections.abc import Callable, Sequence
from functools import cache, wraps
from typing import Any, ParamSpec

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from cdarel.support.display import printable

Arguments = ParamSpec("Arguments")

BLUE, ORANGE, GREY = "#1f5fa8", "#c8551b", "#9aa3ad"
WIDTH = 8.0
NAME_SIZE = 9  # points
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


def in_own_style(plot: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    """The layout counts on its own font sizes, and LaTeX would choke on "%" and on names."""

    @wraps(plot)
    def styled(*arguments: Arguments.args, **options: Arguments.kwargs) -> Figure:
        with matplotlib.style.context("default"):
            return plot(*arguments, **options)

    return styled


def new_figure(
    height: float, panels: int = 1, columns: int = 1, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    figure = Plot((WIDTH, height), layout="constrained")
    grid = figure.subplots(-(-panels // columns), columns, squeeze=False, **sharing).ravel()
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=NAME_SIZE)
        axes.set_axisbelow(True)
        # Later ticks copy the first, which must therefore be made now, in this style.
        for axis in (axes.xaxis, axes.yaxis):
            axis.get_major_ticks(1)
    for place in range(panels, len(grid)):
        grid[place].remove()
        grid[place - columns].xaxis.set_tick_params(labelbottom=True)
    return figure, list(grid[:panels])


@cache
def _name_style() -> dict[str, Any]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = ["DejaVu Sans", *(name for name in _WIDE_FONTS if name in installed), "sans-serif"]
    return {"parse_math": False, "fontfamily": fonts, "fontsize": NAME_SIZE}


def _ems(text: str) -> float:
    """A generous width: no font can be asked, since the user's may lack the script."""
    return sum(
        1.1 if c in "MWmw@%" or ord(c) > 0x24F else 0.8 if c.isupper() else 0.64 for c in text
    )


def fitted(name: str, inches: float, lines: int) -> str:
    """Wrapped to the width. One that is still too long loses its middle, since ends differ most."""
    room, rest = inches * 72 / NAME_SIZE, printable(str(name))
    done: list[str] = []
    while _ems(rest) > room and len(done) < lines - 1:
        cut = _fitting(rest, room)
        cut = rest.rfind(" ", cut // 2, cut) + 1 or cut
        done, rest = [*done, rest[:cut].rstrip()], rest[cut:]
    if _ems(rest) > room:
        head = "" if done else rest[: _fitting(rest, room / 2)]
        rest = f"{head}…{rest[-_fitting(rest[::-1], room - _ems(head + '…')) :]}"
    return "\n".join([*done, rest])


def _fitting(text: str, room: float) -> int:
    return next((n for n in range(1, len(text)) if _ems(text[: n + 1]) > room), len(text))


def set_names(axis: Axis, names: Sequence[str], inches: float, lines: int, **style: Any) -> None:
    labels = [fitted(name, inches, lines) for name in names]
    axis.set_ticks(range(len(labels)), labels, **{**_name_style(), **style})


def set_name(axes: Axes, name: str, columns: int) -> None:
    axes.set_title(fitted(name, (WIDTH - 1) / columns - 0.15, 2), **_name_style())

"""Where a plot's points, lines and ticks go. The page draws them as SVG.

A report has dozens of small panels, which matplotlib would take longer to draw than a small
study takes to run.
"""

import math
from numbers import Real
from typing import Any, NamedTuple

from cdarel.support.display import cell_text, printable

LEFT, RIGHT, TOP, BOTTOM = 46, 274, 8, 148
_Z = 1.96
_TICKS, _MOST_LABELS, _LONGEST_LABEL = 5, 10, 16
_LETTERS_ACROSS = 36


class Point(NamedTuple):
    x: float
    y: float
    low: float
    high: float
    text: str


class Panel(NamedTuple):
    factor: str
    labels: list[tuple[float, str]]
    slanted: bool
    joined: bool  # lines join only levels that are numbers
    lines: dict[int, list[Point]]  # by colour


class Plot(NamedTuple):
    series: dict[int, str]  # by colour
    ticks: list[tuple[float, str]]
    target: float | None
    panels: list[Panel]


class _Scale(NamedTuple):
    low: float
    high: float

    def __call__(self, value: float) -> float:
        return round(BOTTOM + (TOP - BOTTOM) * (value - self.low) / (self.high - self.low), 1)


def plot_of(panels: dict[str, list[tuple]], target: float | None, names: list[Any]) -> Plot:
    """By factor, points of (level, series, value, error). The panels share their scale.

    A series takes its colour from its place in `names`, and so keeps it from plot to plot.
    """
    points = [point for own in panels.values() for point in own]
    ends = [value + side * _margin(error) for *_, value, error in points for side in (-1, 1)]
    ticks = _ticks([*ends, *([] if target is None else [target])])
    scale, present = _Scale(ticks[0], ticks[-1]), {point[1] for point in points}
    colours = {name: colour for colour, name in enumerate(names) if name in present}
    decimals = max(-math.floor(math.log10(ticks[1] - ticks[0]) + 0.01), 0)
    style = f".{decimals}f" if decimals < 5 and ticks[-1] - ticks[0] < 1e5 else ".4g"
    return Plot(
        {colour: printable(str(name)) for name, colour in colours.items()},
        [(scale(tick), format(tick, style).replace("-", "−")) for tick in ticks],
        None if target is None else scale(target),
        [_panel(factor, own, colours, scale) for factor, own in panels.items()],
    )


def _margin(error: float) -> float:
    return _Z * error if math.isfinite(error) else 0


def _ticks(values: list[float]) -> list[float]:
    """Round numbers that enclose the values."""
    low, high = min(values), max(values)
    span = max(high - low, abs(high) / 1000) or 1
    unit = 10.0 ** math.floor(math.log10(span / _TICKS))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size * _TICKS >= span)
    first, last = math.floor(low / step), math.ceil(high / step)
    return [place * step for place in range(first - (first == last), last + 1)]


def _panel(factor: str, points: list[tuple], colours: dict[Any, int], scale: _Scale) -> Panel:
    series = list(colours)
    levels = list(dict.fromkeys(point[0] for point in points))
    if numeric := all(isinstance(level, Real) and not isinstance(level, bool) for level in levels):
        levels.sort()
    slot = (RIGHT - LEFT) / len(levels)
    centres = {level: LEFT + slot * (place + 0.5) for place, level in enumerate(levels)}
    gap = min(9.0, 0.7 * slot / len(series))
    lines: dict[int, list[Point]] = {}
    for level, name, value, error in sorted(points, key=lambda point: centres[point[0]]):
        place, margin = series.index(name), _margin(error)
        x = round(centres[level] + gap * (place - (len(series) - 1) / 2), 1)
        text = f"{name} at {factor} = {level}: {cell_text(value)} ({cell_text(error)})"
        ends = scale(value - margin), scale(value + margin)
        lines.setdefault(colours[name], []).append(
            Point(x, scale(value), *ends, printable(text.strip()))
        )
    shown = levels[:: -(-len(levels) // _MOST_LABELS)]
    labels = [(round(centres[level], 1), _shortened(str(level))) for level in shown]
    slanted = max(len(text) for _, text in labels) * len(labels) > _LETTERS_ACROSS
    return Panel(factor, labels, slanted, numeric, lines)


def _shortened(text: str) -> str:
    return printable(text if len(text) <= _LONGEST_LABEL else f"{text[:7]}…{text[-8:]}")

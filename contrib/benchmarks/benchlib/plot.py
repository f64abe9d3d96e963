# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Bar charts of ratios, as SVG."""

import math
from collections.abc import Mapping, Sequence
from html import escape

# For each group of bars, the ratio of each series.
Panel = Mapping[str, Mapping[str, float]]

COLOURS = ("#999999", "#0072b2", "#009e73", "#e69f00", "#cc79a7", "#d55e00",
           "#56b4e9", "#333333")
WIDTH = 800
MARGIN = 50
LEGEND_HEIGHT = 55
PANEL_HEIGHT = 190
BARS_HEIGHT = 130


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def _box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return (f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" '
            f'height="{height:.1f}" fill="{fill}"/>')


def _panel(panel: Panel, series: Sequence[str], top: float,
           tenths: range) -> list[str]:
    """Draw PANEL from TOP down, with a grid line at each of TENTHS.

    Bars start at a ratio of 1, so their length is the change.
    """
    def y_of(ratio: float) -> float:
        return top + BARS_HEIGHT * (tenths[-1] - 10 * ratio) / (
            tenths[-1] - tenths[0])

    shapes = []
    for tenth in tenths:
        y = y_of(tenth / 10)
        shapes += [_box(MARGIN, y - 0.5, WIDTH - 1.5 * MARGIN, 1,
                        "#000" if tenth == 10 else "#ddd"),
                   _text(MARGIN - 6, y + 4, f"{10 * tenth - 100:+d}%",
                         'text-anchor="end"')]
    step = (WIDTH - 1.5 * MARGIN) / len(panel)
    bar = step / (len(series) + 1.5)
    for group, (name, ratios) in enumerate(panel.items()):
        left = MARGIN + group * step
        shapes.append(_text(left + step / 2, top + BARS_HEIGHT + 16, name,
                            'text-anchor="middle"'))
        for label, ratio in ratios.items():
            index = series.index(label)
            shapes.append(_box(left + (index + 0.75) * bar,
                               y_of(max(ratio, 1)), bar - 1,
                               abs(y_of(ratio) - y_of(1)),
                               COLOURS[index % len(COLOURS)]))
    return shapes


def ratio_chart(title: str, panels: Mapping[str, Panel]) -> str:
    """Return a picture of PANELS, one below another on the same scale."""
    groups = [group for panel in panels.values() for group in panel.values()]
    series = list(dict.fromkeys(label for group in groups for label in group))
    ratios = [ratio for group in groups for ratio in group.values()]
    tenths = range(math.floor(10 * min([0.9, *ratios])),
                   math.ceil(10 * max([1, *ratios])) + 1)
    height = LEGEND_HEIGHT + PANEL_HEIGHT * len(panels)

    shapes = [_box(0, 0, WIDTH, height, "#fff"),
              _text(MARGIN, 22, title, 'font-size="15" font-weight="bold"')]
    for index, label in enumerate(series):
        left = MARGIN + (WIDTH - 1.5 * MARGIN) * index / len(series)
        shapes += [_box(left, 33, 12, 12, COLOURS[index % len(COLOURS)]),
                   _text(left + 17, 43, label)]
    for index, (name, panel) in enumerate(panels.items()):
        top = LEGEND_HEIGHT + PANEL_HEIGHT * index
        shapes.append(_text(MARGIN, top + 18, name, 'font-weight="bold"'))
        shapes += _panel(panel, series, top + 30, tenths)
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" '
        f'height="{height}" font-family="sans-serif" font-size="12">',
        *shapes, "</svg>\n"])

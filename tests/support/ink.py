"""Telling from its pixels whether a chart on the screen shows its data."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QImage

from pgworkbench.charts.palette import tone_colour
from pgworkbench.domain.records.charts import (
    BarChart,
    IntervalChart,
    LineChart,
    MatrixChart,
    PlanChart,
)
from pgworkbench.gui.kit.theme import theme

# Antialiasing pales a thin line. The greys of the grid and of text are further from any series.
_NEAR = 40


def inked(view):
    """For each series, interval, tile or plan that has something to show: whether it shows."""
    chart, drawing = view.chart, view.drawing
    match chart:
        case BarChart():
            # A bar of zero has no height.
            series = [bars for bars in chart.series if any(_numbers(bars.values))]
            return _coloured(drawing, series)
        case LineChart():
            return _coloured(drawing, [line for line in chart.series if _numbers(line.y)])
        case IntervalChart():
            return _dotted(drawing, chart.rows)
        case MatrixChart():
            return _tiled(drawing, chart)
        case PlanChart():
            return [_lettered(plan.viewport()) for plan in drawing.views]


def _numbers(values):
    return [value for value in values if value is not None and math.isfinite(value)]


def _coloured(plot, series):
    pixels = _pixels(plot, plot.area.adjusted(-4, -4, 4, 4))
    return [_has(pixels, theme().series(each.colour)) for each in series]


def _dotted(plot, rows):
    found = []
    for index, row in enumerate(rows):
        centre = QPointF(float(plot.px(row.ratio)), float(plot.py(index + 0.5)))
        pixels = _pixels(plot, QRectF(centre - QPointF(2, 2), centre + QPointF(2, 2)))
        found.append(_has(pixels, tone_colour(row.tone, dark=theme().dark)))
    return found


def _tiled(plot, chart):
    """Near its left edge, clear of its text, a tile differs from the paper in the plot's corner."""
    image = plot.grab().toImage()
    paper = image.pixelColor(0, image.height() - 1)
    return [
        image.pixelColor(round(float(plot.px(column))) + 3, round(float(plot.py(row + 0.5))))
        != paper
        for row in range(len(chart.rows))
        for column in range(len(chart.columns))
    ]


def _lettered(widget):
    """Plain lines have the colour of text, and marked ones that of a warning."""
    pixels, colours = _pixels(widget, QRectF(widget.rect())), theme().colours
    return _has(pixels, colours.text) or _has(pixels, colours.warn)


def _pixels(widget, area):
    image = widget.grab(area.toRect()).toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    return np.frombuffer(image.constBits(), np.uint8).reshape(-1, 4)[:, :3].astype(int)


def _has(pixels, colour):
    distances = abs(pixels - QColor(colour).getRgb()[:3]).max(axis=1)
    return bool((distances < _NEAR).any())

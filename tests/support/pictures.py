"""Reading an exported chart: its pixels and its texts."""

import io
from xml.etree import ElementTree

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from pgworkbench.charts.render import render
from pgworkbench.domain.records.chart_edits import ChartEdits


def pixels(chart, scale=0.5, **edits):
    return imread(io.BytesIO(render(chart, "png", ChartEdits(**edits), scale=scale)))


def where(image, colour):
    return np.abs(image[..., :3] - to_rgb(colour)).max(axis=2) < 0.01


def texts(chart, **edits):
    root = ElementTree.fromstring(render(chart, "svg", ChartEdits(**edits)))
    return [element.text for element in root.iter("{http://www.w3.org/2000/svg}text")]

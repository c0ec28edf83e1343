"""Telling from its pixels whether a chart on the screen shows its data."""

import numpy as np
from PySide6.QtGui import QImage


def inked(view):
    """For each hot spot of a view that has been drawn: whether anything is painted there.

    Plans have no hot spots, and count as one.
    """
    image = view.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    pixels = np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), -1)
    paper = pixels[0, 0]
    areas = [
        pixels[
            max(int(s.top) - 2, 0) : int(s.bottom) + 3, max(int(s.left) - 2, 0) : int(s.right) + 3
        ]
        for s in view.picture.spots
    ]
    return [bool((area != paper).any()) for area in areas or [pixels]]

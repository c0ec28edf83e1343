"""Tab in the order of the layouts, also for fields that were added after the page was built."""

from collections.abc import Iterator
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QScrollArea, QTabWidget, QWidget


def chain_tab_order(root: QWidget) -> None:
    for earlier, later in pairwise(tab_stops(root)):
        QWidget.setTabOrder(earlier, later)


def tab_stops(widget: QWidget) -> Iterator[QWidget]:
    """The widgets within this one that Tab can reach now, as one would read them."""
    if widget.isHidden() or not widget.isEnabled():
        return
    if isinstance(widget, QScrollArea):
        yield from tab_stops(inner) if (inner := widget.widget()) else ()
    elif isinstance(widget, QTabWidget):
        yield widget.tabBar()
        yield from tab_stops(widget.currentWidget())
    elif widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy():
        yield widget
    elif layout := widget.layout():
        yield from _stops_in(layout)


def _stops_in(layout: QLayout) -> Iterator[QWidget]:
    for item in filter(None, map(layout.itemAt, range(layout.count()))):
        if widget := item.widget():
            yield from tab_stops(widget)
        elif inner := item.layout():
            yield from _stops_in(inner)

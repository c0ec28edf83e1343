"""Line icons from resources/icons, drawn in the current theme at the screen's resolution.

action.setIcon(icon("export"))
icon("warning", "warn")                  # any field of theme.Colours
row(IconLabel("clock"), label("2 min"))
window.setWindowIcon(app_icon())
"""

from functools import cache

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QIcon, QIconEngine, QPainter, QPaintEvent, QPixmap, QPixmapCache
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QWidget

from pgworkbench.gui.kit.theme import theme
from pgworkbench.system.paths import resource


@cache
def icon(name: str, colour: str = "muted") -> QIcon:
    return QIcon(_Engine(name, colour))


def app_icon() -> QIcon:
    return QIcon(str(resource("icons", "pgworkbench.svg")))


class IconLabel(QWidget):
    """An icon that stands by itself."""

    def __init__(self, name: str, colour: str = "muted", size: int = 16) -> None:
        super().__init__()
        self.setFixedSize(size, size)
        self.set_icon(name, colour)

    def set_icon(self, name: str, colour: str = "muted") -> None:
        self._icon = icon(name, colour)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._icon.paint(painter, self.rect())


class _Engine(QIconEngine):
    """Draws an SVG icon in a colour of the theme.

    It looks the colour up at each paint, so that no widget has to be told of a new theme.
    """

    def __init__(self, name: str, colour: str) -> None:
        super().__init__()
        self._name, self._colour = name, colour
        self._svg = resource("icons", f"{name}.svg").read_text(encoding="utf-8")

    def clone(self) -> QIconEngine:
        return _Engine(self._name, self._colour)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        colour = getattr(theme().colours, "faint" if mode == QIcon.Mode.Disabled else self._colour)
        # At the left of a wide box, which is how a button gets a gap before its text.
        side = min(rect.width(), rect.height())
        box = QRectF(rect.x(), rect.y() + (rect.height() - side) / 2, side, side)
        QSvgRenderer(self._svg.replace("currentColor", colour).encode()).render(painter, box)

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        key = f"{self._name} {self._colour} {theme().dark} {mode} {size.width()} {size.height()}"
        pixmap = QPixmap()
        if not size.isEmpty() and not QPixmapCache.find(key, pixmap):
            pixmap = QPixmap(size)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                self.paint(painter, pixmap.rect(), mode, state)
            QPixmapCache.insert(key, pixmap)
        return pixmap

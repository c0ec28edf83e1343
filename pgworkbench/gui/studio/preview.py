"""The exported picture itself, scaled to fit."""

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QSizePolicy, QWidget

from pgworkbench.gui.kit.theme import theme

_MARGIN = 16
_SQUARE = 10
# Behind a transparent picture: squares that suit its text, not the window's theme.
_CHECKS = {False: ("#FFFFFF", "#EEF0F3"), True: ("#1B2029", "#262C38")}


class ChartPreview(QWidget):
    """An exported chart, scaled to fit. `png` holds the bytes on show."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Preview")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(360, 240)
        self.png = b""
        self._image = QImage()
        self._scaled = QPixmap()
        self._scaled_for = QSize()
        self._dark = False

    def show_picture(self, png: bytes, description: str, *, dark: bool) -> None:
        self.png, self._dark = png, dark
        self._image, self._scaled_for = QImage.fromData(png), QSize()
        self.setAccessibleDescription(description)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme().colours
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.border))
            painter.setBrush(QColor(colours.sunken))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 10, 10)
            if self._image.isNull():
                painter.setPen(QColor(colours.muted))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Drawing…")
                return
            picture = self._fitted()
            size = picture.deviceIndependentSize()
            left, top = (self.width() - size.width()) // 2, (self.height() - size.height()) // 2
            place = QRectF(left, top, size.width(), size.height())
            painter.fillRect(place, self._checks())
            painter.drawPixmap(place.topLeft(), picture)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(place.adjusted(-0.5, -0.5, 0.5, 0.5))

    def _fitted(self) -> QPixmap:
        """The picture scaled to the room that it has."""
        # Scaling while painting skips pixels, and makes small type ragged.
        ratio = self.devicePixelRatioF()
        room = (self.size() - QSize(2 * _MARGIN, 2 * _MARGIN)) * ratio
        if room != self._scaled_for:
            image = self._image.scaled(
                room, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            )
            self._scaled, self._scaled_for = QPixmap.fromImage(image), room
            self._scaled.setDevicePixelRatio(ratio)
        return self._scaled

    def _checks(self) -> QPixmap:
        ground, square = map(QColor, _CHECKS[self._dark])
        tile = QPixmap(2 * _SQUARE, 2 * _SQUARE)
        tile.fill(ground)
        with QPainter(tile) as painter:
            for corner in (0, _SQUARE):
                painter.fillRect(corner, corner, _SQUARE, _SQUARE, square)
        return tile

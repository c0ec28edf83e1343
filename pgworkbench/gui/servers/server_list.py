"""Servers in a list: name, address and coloured label."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from pgworkbench.domain.records.servers import Profile, ServerLabel
from pgworkbench.gui.kit.text import plain_tooltip
from pgworkbench.gui.kit.theme import font, theme
from pgworkbench.gui.servers.labels import LABEL_TONES
from pgworkbench.servers.conninfo import describe

_Index = QModelIndex | QPersistentModelIndex
_NOTE = Qt.ItemDataRole.UserRole
_LABEL = Qt.ItemDataRole.UserRole + 1
_ROW_HEIGHT = 54


def address(profile: Profile) -> str:
    user = profile.options.get("user")
    place = (f"{user}@" if user else "") + describe(profile.options)
    return f"{place} via {profile.ssh_tunnel}" if profile.ssh_tunnel else place


class ServerList(QListWidget):
    """A list of servers, each with its name, address and label."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setItemDelegate(_Delegate(self))
        self.setUniformItemSizes(True)
        self.setViewportMargins(4, 4, 4, 4)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def fill(self, profiles: Sequence[Profile], notes: Sequence[str] = ()) -> list[QListWidgetItem]:
        """Replace the list's items. Under each name goes its note, or else its address."""
        self.clear()
        items = []
        for profile, note in zip(profiles, notes or map(address, profiles), strict=True):
            item = QListWidgetItem(profile.name, self)
            item.setData(_NOTE, note)
            item.setData(_LABEL, profile.label.value)
            item.setData(Qt.ItemDataRole.AccessibleDescriptionRole, f"{profile.label}, {note}")
            item.setToolTip(plain_tooltip(f"{profile.name}\n{note}"))
            items.append(item)
        return items


class _Delegate(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        return QSize(120, _ROW_HEIGHT)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        look, colours = QStyleOptionViewItem(option), theme().colours
        self.initStyleOption(look, index)
        look.text = ""
        look.widget.style().drawControl(
            QStyle.ControlElement.CE_ItemViewItem, look, painter, look.widget
        )
        has_box = index.data(Qt.ItemDataRole.CheckStateRole) is not None
        inside = look.rect.adjusted(38 if has_box else 12, 8, -10, -8)
        upper = QRect(inside.left(), inside.top(), inside.width(), 20)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        taken = _badge(painter, upper, ServerLabel(index.data(_LABEL)))
        enabled = bool(look.state & QStyle.StateFlag.State_Enabled)
        painter.setFont(font(13, bold=True))
        name_colour = colours.text if enabled else colours.muted
        _line(painter, upper.adjusted(0, 0, -taken - 8, 0), index.data(), name_colour)
        painter.setFont(font(12))
        _line(painter, inside.adjusted(0, 21, 0, 0), index.data(_NOTE), colours.muted)
        painter.restore()


def _badge(painter: QPainter, line: QRect, label: ServerLabel) -> int:
    """Draw the label's badge at the line's right end, and return its width."""
    tone, colours = LABEL_TONES[label], theme().colours
    painter.setFont(font(11, bold=True))
    width = QFontMetrics(painter.font()).horizontalAdvance(label.value) + 16
    pill = QRect(line.right() - width, line.top(), width, line.height())
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(getattr(colours, f"{tone}_soft")))
    painter.drawRoundedRect(pill, 10, 10)
    painter.setPen(QColor(getattr(colours, tone)))
    painter.drawText(pill, Qt.AlignmentFlag.AlignCenter, label.value)
    return width


def _line(painter: QPainter, place: QRect, text: str, colour: str) -> None:
    shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, place.width())
    painter.setPen(QColor(colour))
    painter.drawText(place, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, shown)
